package httpserver

import "testing"

func TestOrigins(t *testing.T) {
	origins, err := ParseOrigins("https://Shop.example:443/, http://localhost:3000 https://*.preview.example")
	if err != nil {
		t.Fatal(err)
	}
	for origin, want := range map[string]bool{
		"https://shop.example": true, "http://localhost:3000": true, "https://a.b.preview.example": true,
		"http://shop.example": false, "https://shop.example:8443": false, "https://shop.example.other.example": false, "http://localhost": false,
		"https://preview.example": false, "https://apreview.example": false, "http://a.preview.example": false, "null": false,
	} {
		if origins.allow(nil, origin) != want {
			t.Errorf("%s: want %v", origin, want)
		}
	}
	for _, wrong := range []string{"shop.example", "https://shop.example/cart", "https://*", "https://a*.example", "https://ann@shop.example"} {
		if _, err := ParseOrigins(wrong); err == nil {
			t.Errorf("%s was taken for an origin", wrong)
		}
	}
}
