package httpserver

import (
	"bytes"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"net/url"

	"github.com/99designs/gqlgen/graphql"
	"github.com/go-faster/jx"

	"flashsale/internal/sale"
)

// requestError is a request that is not GraphQL over HTTP at all.
type requestError struct {
	status  int
	code    sale.ErrorCode
	message string
}

func malformed(format string, args ...any) *requestError {
	return &requestError{http.StatusBadRequest, sale.InvalidInput, fmt.Sprintf(format, args...)}
}

// readInput gives the part of a request that says what is asked: a POST's body or a GET's query string.
func readInput(w http.ResponseWriter, r *http.Request, into *bytes.Buffer) *requestError {
	switch r.Method {
	case http.MethodGet:
		into.WriteString(r.URL.RawQuery)
		return nil
	case http.MethodPost:
	default:
		w.Header().Set("Allow", "GET, POST")
		return &requestError{http.StatusMethodNotAllowed, sale.InvalidInput, "Use GET or POST."}
	}
	if contentType := r.Header.Get("Content-Type"); contentType != plainJSON {
		if mediaType, _, _ := mime.ParseMediaType(contentType); mediaType != plainJSON {
			return &requestError{http.StatusUnsupportedMediaType, sale.InvalidInput, "Send the header `Content-Type: application/json`."}
		}
	}
	// With room for the whole body and the read that finds its end, a buffer never has to grow.
	into.Grow(int(min(max(r.ContentLength, 0), smallBodyBytes)) + bytes.MinRead)
	_, err := into.ReadFrom(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return errTooLarge
	} else if errors.Is(err, errBudgetSpent) {
		return errOverloaded
	} else if err != nil {
		return malformed("The body could not be read.")
	}
	return nil
}

func parseParams(method string, input []byte) (*graphql.RawParams, *requestError) {
	params := &graphql.RawParams{}
	if method == http.MethodPost {
		if problem := measureJSON(input); problem != nil {
			return nil, problem
		}
		if err := decodeJSON(input, func(d *jx.Decoder) error { return decodeParams(d, params) }); err != nil {
			return nil, malformed("The body is not a JSON object of query, variables and operationName: %.200s", err.Error())
		}
	} else {
		values, err := url.ParseQuery(string(input))
		if err != nil {
			return nil, malformed("The query string cannot be read: %.200s", err.Error())
		}
		params.Query, params.OperationName = values.Get("query"), values.Get("operationName")
		for name, into := range map[string]*map[string]any{"variables": &params.Variables, "extensions": &params.Extensions} {
			text := []byte(values.Get(name))
			if problem := measureJSON(text); problem != nil {
				return nil, problem
			}
			if len(text) > 0 && decodeJSON(text, func(d *jx.Decoder) error { return decodeObject(d, into) }) != nil {
				return nil, malformed("The parameter %s is not a JSON object.", name)
			}
		}
	}
	if params.Query == "" && params.Extensions["persistedQuery"] == nil {
		return nil, malformed("The request has no query. To explore the API, open /playground.")
	}
	return params, nil
}
