// Package web serves the pages that people open in a browser.
package web

import (
	"embed"
	"net/http"
)

//go:embed common console shop playground/*.js playground/*.css
var files embed.FS

// policy lets a page run our own files and talk to our own API, and makes the browser refuse to parse any string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; " +
	"frame-ancestors 'none'; require-trusted-types-for 'script'; img-src data:"

// Pages serves /console, /playground and, if asked to, the demo shop at /. Without it, / leads to the playground.
func Pages(demoShop bool) http.Handler {
	mux := http.NewServeMux()
	mount := func(folder string, page http.HandlerFunc, paths ...string) {
		mux.Handle("GET /"+folder+"/{file}", http.FileServerFS(files))
		for _, path := range paths {
			mux.Handle("GET "+path, page)
		}
	}
	mount("common", nil)
	mount("playground", servePlaygroundPage, "/playground", "/playground/{$}")
	mount("console", page("console", policy), "/console", "/console/{$}")
	if demoShop {
		mount("shop", page("shop", policy+" https:"), "/{$}") // A SKU's picture is wherever its imageUrl says.
	} else {
		mux.Handle("GET /{$}", http.RedirectHandler("/playground", http.StatusFound))
	}

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The file names carry no version, and an old script must not meet a new page.
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		// A page replaces this. An escaped slash can still make the file server list a folder or send its index.html.
		w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		mux.ServeHTTP(w, r)
	})
}

func page(folder, policy string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		http.ServeFileFS(w, r, files, folder+"/index.html")
	}
}
