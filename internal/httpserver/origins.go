package httpserver

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/go-chi/cors"
)

// Origins is the sites, beside the API's own, whose pages may use it over HTTP and WebSocket alike.
type Origins []string

// ParseOrigins reads a list with commas or spaces between. An entry is an origin, one with `*.` for its subdomains, or `*` for all.
func ParseOrigins(list string) (origins Origins, err error) {
	for _, entry := range strings.Fields(strings.ToLower(strings.ReplaceAll(list, ",", " "))) {
		entry = strings.TrimSuffix(entry, "/")
		if entry != "*" {
			address, err := url.Parse(entry)
			if err != nil || address.Host == "" || entry != address.Scheme+"://"+address.Host || strings.Contains(strings.TrimPrefix(address.Host, "*."), "*") {
				return nil, fmt.Errorf("%q is not an origin, such as https://shop.example.com", entry)
			}
			// Browsers leave the usual port out.
			entry = strings.TrimSuffix(entry, map[string]string{"http": ":80", "https": ":443"}[address.Scheme])
		}
		origins = append(origins, entry)
	}
	return origins, nil
}

func (o Origins) allow(_ *http.Request, origin string) bool {
	origin = strings.ToLower(origin)
	return slices.ContainsFunc(o, func(entry string) bool {
		before, after, wild := strings.Cut(entry, "*")
		return entry == origin || (wild && strings.HasPrefix(origin, before) && strings.HasSuffix(origin[len(before):], after))
	})
}

// admits reports whether a request comes from outside a browser, from the API's own pages, or from an allowed origin.
func (o Origins) admits(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	_, host, _ := strings.Cut(origin, "://")
	return origin == "" || strings.EqualFold(host, r.Host) || o.allow(r, origin)
}

// withCORS allows any request header, since GraphQL clients add their own, and no cookies, since tokens do not travel in them.
func (o Origins) withCORS(next http.Handler) http.Handler {
	crossing := cors.Handler(cors.Options{
		AllowOriginFunc: o.allow, AllowedMethods: []string{http.MethodGet, http.MethodPost}, AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{"ETag", "Retry-After"}, MaxAge: 7200,
	})(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header["Origin"] == nil {
			next.ServeHTTP(w, r)
		} else {
			crossing.ServeHTTP(w, r)
		}
	})
}
