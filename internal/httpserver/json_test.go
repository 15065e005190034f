package httpserver

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
	"unicode/utf8"

	"github.com/go-faster/jx"
)

func FuzzValuesAreDecodedAsEncodingJSONDoes(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-0.5e3,true,null,"\u00e9\ud83d\ude00",{}],"b":{"c":[]}}`, ` { "a" : 1 , "a" : [ 2 ] } `, `null`, `12345678901234567890`,
		``, `{`, `{"a":1}x`, `{"a":1}{}`, `{"a":1} "`, `{"a":1} [`, `{"a":01}`, `[1,]`, `"\x"`, "\"\xff\"", "\"\n\"",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var got, want any
		err := decodeJSON(text, func(d *jx.Decoder) (err error) {
			got, err = decodeValue(d)
			return err
		})
		if valid := json.Valid(text) && utf8.Valid(text); valid != (err == nil) {
			t.Fatalf("%q: valid is %v, and the error %v", text, valid, err)
		}
		standard := json.NewDecoder(bytes.NewReader(text))
		standard.UseNumber()
		// The two differ in how many replacement characters stand for a broken surrogate pair.
		if err == nil && standard.Decode(&want) == nil && !reflect.DeepEqual(got, want) && !bytes.Contains(bytes.ToLower(text), []byte(`\ud`)) {
			t.Errorf("%q: got %#v, want %#v", text, got, want)
		}
	})
}
