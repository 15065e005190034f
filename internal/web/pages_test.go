package web_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"flashsale/internal/testenv"
	"flashsale/internal/web"
)

func TestRoutes(t *testing.T) {
	for target, contentType := range map[string]string{
		"/":                         "text/html",
		"/console":                  "text/html",
		"/console/":                 "text/html",
		"/playground":               "text/html",
		"/playground/":              "text/html",
		"/playground/playground.js": "javascript",
		"/shop/shop.js":             "javascript",
		"/common/base.css":          "text/css",
	} {
		response := get(target, nil)
		if got := response.Header().Get("Content-Type"); response.Code != http.StatusOK || !strings.Contains(got, contentType) {
			t.Errorf("%s: %d, %s; want 200, %s", target, response.Code, got, contentType)
		}
		policy := response.Header().Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none';") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", target, policy)
		}
	}
	for _, target := range []string{"/nothing", "/common/", "/shop/", "/playground/nothing.js", "/playground/a/playground.js"} {
		if code := get(target, nil).Code; code != http.StatusNotFound {
			t.Errorf("%s: %d, want 404", target, code)
		}
	}
	response := httptest.NewRecorder()
	web.Pages(false).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/shop/shop.js", nil))
	if response.Code != http.StatusNotFound {
		t.Errorf("without the demo shop, its script gives %d", response.Code)
	}
}

func TestDemoShopIsEmbeddedOnly(t *testing.T) {
	testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
		response, err := http.Get(shop.Start().URL + "/")
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if got, want := response.Request.URL.Path, map[bool]string{true: "/", false: "/playground"}[shop.IsEmbedded()]; got != want {
			t.Errorf("/ leads to %s, want %s", got, want)
		}
	})
}
