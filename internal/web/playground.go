package web

import (
	"crypto/rand"
	_ "embed"
	"html/template"
	"net/http"
	"strings"
)

//go:embed playground/index.html
var playgroundHTML string

var playgroundPage = template.Must(template.New("playground").Parse(playgroundHTML))

// A cdnFile is refused by the browser unless its content has this hash.
type cdnFile struct {
	URL       string `json:"url"`
	Integrity string `json:"integrity"`
}

// GraphiQL 4 is the last line that ships as one file, which one hash can cover.
// The versions must match .ci/package.json, from which the tests answer these addresses.
var (
	// In the order in which they must run.
	graphiqlScripts = []cdnFile{
		{"https://cdn.jsdelivr.net/npm/react@18.2.0/umd/react.production.min.js", "sha256-S0lp+k7zWUMk2ixteM6HZvu8L9Eh//OVrt+ZfbCpmgY="},
		{"https://cdn.jsdelivr.net/npm/react-dom@18.2.0/umd/react-dom.production.min.js", "sha256-IXWO0ITNDjfnNXIu5POVfqlgYoop36bDzhodR6LW5Pc="},
		{"https://cdn.jsdelivr.net/npm/graphiql@4.1.2/graphiql.min.js", "sha256-hnImuor1znlJkD/FOTL3jayfS/xsyNoP04abi8bFJWs="},
	}
	graphiqlStyle = cdnFile{"https://cdn.jsdelivr.net/npm/graphiql@4.1.2/graphiql.min.css", "sha256-MEh+B2NdMSpj9kexQNN3QKc8UzMrCXW/Sx/phcpuyIU="}
)

// servePlaygroundPage serves GraphiQL for the API at /graphql on the same origin.
func servePlaygroundPage(w http.ResponseWriter, r *http.Request) {
	nonce := rand.Text()
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", playgroundPolicy(nonce))
	// The template is fixed, so an error can only mean that the client has gone.
	_ = playgroundPage.Execute(w, map[string]any{
		"Config":         map[string]any{"scripts": graphiqlScripts, "style": graphiqlStyle, "styleNonce": nonce},
		"QuotedEndpoint": shellQuote(origin(r) + "/graphql"),
	})
}

// playgroundPolicy names each CDN file, because allowing the host would allow
// anything that anyone has published there, on a page that holds staff tokens.
func playgroundPolicy(styleNonce string) string {
	scripts := "script-src 'self'"
	for _, f := range graphiqlScripts {
		scripts += " " + f.URL
	}
	return strings.Join([]string{
		"default-src 'none'",
		scripts,
		// GraphiQL's dialogs add a style element.
		"style-src 'self' 'nonce-" + styleNonce + "' " + graphiqlStyle.URL,
		// Its fonts are inside its style sheet.
		"font-src data:",
		"img-src data:",
		"connect-src 'self'",
		"base-uri 'none'",
		"form-action 'none'",
		"frame-ancestors 'none'",
	}, "; ")
}

// origin is the address by which the caller reached us. It is only shown back
// to that caller, so the headers need no trust.
func origin(r *http.Request) string {
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		return "https://" + r.Host
	}
	return "http://" + r.Host
}

func shellQuote(s string) string {
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
