package httpserver

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"unicode/utf8"

	"github.com/99designs/gqlgen/graphql"
	"github.com/go-faster/jx"
)

const (
	// maxValues is over twice what 1,000 SKUs with every field take. Decoded, a value takes many times its bytes.
	maxValues = 50_000
	// maxNesting bounds a decoder's stack, which a connection keeps after its request.
	maxNesting = 64
)

var (
	errTooManyValues = tooLarge("A request has at most %d JSON values.", maxValues)
	errTooDeep       = tooLarge("A request's JSON nests at most %d brackets deep.", maxNesting)
)

// measureJSON counts the separators outside strings, which is far quicker than decoding.
func measureJSON(text []byte) *requestError {
	if len(text) <= maxValues && bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) <= maxNesting {
		return nil
	}
	values, nesting, quoted := 0, 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == ',':
			values++
		case c == '[' || c == '{':
			values, nesting = values+1, nesting+1
		case c == ']' || c == '}':
			nesting--
		}
		if values > maxValues {
			return errTooManyValues
		} else if nesting > maxNesting {
			return errTooDeep
		}
	}
	return nil
}

// decodeJSON reads one value with jx, since encoding/json would take a tenth of an order's time.
func decodeJSON(text []byte, read func(*jx.Decoder) error) error {
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return errors.New("it is empty")
	case !utf8.Valid(text):
		return errors.New("it is not UTF-8")
	}
	d := jx.GetDecoder()
	defer jx.PutDecoder(d)
	d.ResetBytes(text)
	err := read(d)
	if err == nil && !errors.Is(d.Skip(), io.EOF) {
		return errors.New("more text follows it")
	}
	return err
}

func decodeParams(d *jx.Decoder, params *graphql.RawParams) error {
	return d.ObjBytes(func(d *jx.Decoder, key []byte) (err error) {
		if d.Next() == jx.Null {
			return d.Null()
		}
		switch string(key) {
		case "query":
			params.Query, err = d.Str()
		case "operationName":
			params.OperationName, err = d.Str()
		case "variables":
			err = decodeObject(d, &params.Variables)
		case "extensions":
			err = decodeObject(d, &params.Extensions)
		default:
			err = d.Skip()
		}
		return err
	})
}

func decodeObject(d *jx.Decoder, into *map[string]any) error {
	if d.Next() == jx.Null {
		return d.Null()
	}
	object := map[string]any{}
	*into = object
	return d.Obj(func(d *jx.Decoder, key string) (err error) {
		object[key], err = decodeValue(d)
		return err
	})
}

// decodeValue gives the types that gqlgen expects of encoding/json with UseNumber.
func decodeValue(d *jx.Decoder) (any, error) {
	switch d.Next() {
	case jx.String:
		return d.Str()
	case jx.Bool:
		return d.Bool()
	case jx.Number:
		number, err := d.Raw()
		return json.Number(number), err
	case jx.Object:
		var object map[string]any
		err := decodeObject(d, &object)
		return object, err
	case jx.Array:
		items := []any{}
		err := d.Arr(func(d *jx.Decoder) error {
			item, err := decodeValue(d)
			items = append(items, item)
			return err
		})
		return items, err
	}
	return nil, d.Null()
}
