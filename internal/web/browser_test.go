package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"mime"
	"net/url"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/fetch"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

const (
	npmPackages = "../../.ci/node_modules"
	cdnPrefix   = "https://cdn.jsdelivr.net/npm/"

	// Generous, because it only runs out when a test is failing.
	patience = 60 * time.Second
)

// missing skips a test that lacks a tool, except in CI, where that would hide it for good.
func missing(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("needs %s", what)
	}
	t.Skipf("needs %s", what)
}

func findProgram(t *testing.T, names ...string) string {
	t.Helper()
	for _, name := range names {
		if program, err := exec.LookPath(name); err == nil {
			return program
		}
	}
	missing(t, names[0]+" on the PATH")
	return ""
}

// startBrowser returns a context whose tabs share one headless Chromium.
func startBrowser(t *testing.T) context.Context {
	t.Helper()
	program := findProgram(t, "chromium", "chromium-browser", "google-chrome")
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(program),
		chromedp.WindowSize(1400, 900),
		chromedp.DisableGPU,
		chromedp.WSURLReadTimeout(patience),
		// The pages show numbers and times in the reader's own manner. This zone is never UTC, and has no summer time.
		chromedp.Flag("lang", "en-US"),
		chromedp.Env("TZ=Asia/Kolkata", "LANGUAGE=en_US"),
		// Chromium will not start as root with its sandbox on.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-component-update", true),
		// Interception covers only the pages; this keeps the browser's own requests at home too.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-proxy-server", true),
	)
	ctx, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopAllocator)
	ctx, stopBrowser := chromedp.NewContext(ctx)
	t.Cleanup(stopBrowser)
	if err := chromedp.Do(ctx); err != nil {
		t.Fatalf("starting %s: %v", program, err)
	}
	return ctx
}

// A cdn is given each file that a page asks for, and returns what to answer: nil for a network error.
type cdn func(ctx context.Context, name string, content []byte) []byte

func workingCDN(_ context.Context, _ string, content []byte) []byte { return content }

// readPackageFile reads "react@18.2.0/umd/x.js" from the installed package, which must be that version.
func readPackageFile(address string) ([]byte, error) {
	pkg, file, _ := strings.Cut(address, "/")
	name, version, _ := strings.Cut(pkg, "@")
	manifest, err := os.ReadFile(filepath.Join(npmPackages, name, "package.json"))
	if err != nil {
		return nil, err
	}
	var installed struct{ Version string }
	if err := json.Unmarshal(manifest, &installed); err != nil {
		return nil, err
	}
	if installed.Version != version {
		return nil, fmt.Errorf("the page wants %s, but %s is installed", pkg, installed.Version)
	}
	return os.ReadFile(filepath.Join(npmPackages, name, filepath.FromSlash(file)))
}

// A window is a browser tab, with its own sessionStorage. "Tab" here means one of GraphiQL's.
type window struct {
	t   *testing.T
	ctx context.Context
}

// newWindow fails its test at any uncaught exception or breach of the content security policy.
func newWindow(t *testing.T, browser context.Context, answer cdn) *window {
	t.Helper()
	ctx, cancel := chromedp.NewContext(browser, chromedp.WithNewWindow(true))
	var listeners sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		listeners.Wait()
	})
	w := &window{t: t, ctx: ctx}

	messages := chromedp.Console(ctx)
	listeners.Go(func() {
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.IsException() || strings.Contains(message.Text, "Content Security Policy") {
				t.Errorf("console: %s", message)
			}
		}
	})

	requests := chromedp.Events(ctx, fetch.RequestPaused)
	listeners.Go(func() {
		for request, err := range requests {
			if err != nil {
				return
			}
			listeners.Go(func() { w.intercept(request, answer) })
		}
	})
	if _, err := chromedp.Call(ctx, fetch.Enable, fetch.EnableParams{}); err != nil {
		t.Fatal(err)
	}
	return w
}

// intercept drops the errors of its replies: they mean that the page has moved on.
func (w *window) intercept(request fetch.EventRequestPaused, answer cdn) {
	if u, err := url.Parse(request.Request.URL); err == nil && u.Hostname() == "127.0.0.1" {
		_, _ = chromedp.Call(w.ctx, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: request.RequestID})
		return
	}

	var body []byte
	if address, ok := strings.CutPrefix(request.Request.URL, cdnPrefix); !ok {
		w.t.Errorf("the page asked for %s", request.Request.URL)
	} else if content, err := readPackageFile(address); err != nil {
		w.t.Error(err)
	} else {
		body = answer(w.ctx, path.Base(address), content)
	}

	if body == nil {
		_, _ = chromedp.Call(w.ctx, fetch.FailRequest, fetch.FailRequestParams{
			RequestID:   request.RequestID,
			ErrorReason: network.ErrorReasonInternetDisconnected,
		})
		return
	}
	_, _ = chromedp.Call(w.ctx, fetch.FulfillRequest, fetch.FulfillRequestParams{
		RequestID:    request.RequestID,
		ResponseCode: 200,
		ResponseHeaders: []*fetch.HeaderEntry{
			{Name: "Content-Type", Value: mime.TypeByExtension(path.Ext(request.Request.URL))},
			{Name: "Access-Control-Allow-Origin", Value: "*"},
		},
		Body: body,
	})
}

func try[T any](w *window, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(w.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func do[T any](w *window, action chromedp.Action[T]) T {
	w.t.Helper()
	result, err := try(w, action)
	if err != nil {
		w.t.Fatal(err)
	}
	return result
}

// text evaluates a JavaScript expression.
func (w *window) text(expression string) string {
	w.t.Helper()
	return do(w, chromedp.Evaluate[string](expression))
}

// await waits until a JavaScript expression is truthy. Unlike chromedp.Poll, it outlasts a reload.
func (w *window) await(expression string) {
	w.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		ok, err := try(w, chromedp.Evaluate[bool]("Boolean("+expression+")"))
		if ok {
			return
		}
		if time.Now().After(deadline) {
			w.t.Fatalf("never true: %s (last error: %v)\nthe page says:\n%s", expression, err, w.text("document.body.innerText"))
		}
	}
}

// leave runs a statement that loads a page, and waits for that page's own script.
// chromedp.Navigate would wait for the load event, which a hanging CDN holds back.
func (w *window) leave(statement string) {
	w.t.Helper()
	do(w, chromedp.Evaluate[chromedp.Void]("window.left = true; setTimeout(() => {"+statement+"})"))
	w.await(`!window.left && document.querySelector("body > [id]:not([hidden])")`)
}

func (w *window) visit(link string) {
	w.t.Helper()
	w.leave(fmt.Sprintf("location.href = %q", link))
}

func (w *window) reload() {
	w.t.Helper()
	w.leave("location.reload()")
}

func (w *window) click(selector string) {
	w.t.Helper()
	do(w, chromedp.Click(chromedp.CSS(selector)))
}

// screenshot saves a picture for a person to look at, if FLASHSALE_TEST_SCREENSHOTS names a folder.
func (w *window) screenshot(name string) {
	w.t.Helper()
	if dir := os.Getenv("FLASHSALE_TEST_SCREENSHOTS"); dir != "" {
		if err := os.WriteFile(filepath.Join(dir, name+".png"), do(w, chromedp.CaptureScreenshot()), 0o600); err != nil {
			w.t.Fatal(err)
		}
	}
}
