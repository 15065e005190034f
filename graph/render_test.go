package graph

import (
	"strings"
	"testing"
	"unique"
)

func TestARenderingWeighsItsSelectionToo(t *testing.T) {
	selection := strings.Repeat("alias:amount ", 200)
	if size := (&rendering{shape: unique.Make(selection), json: []byte(`{"compareAtPrice":null}`)}).size(); size < len(selection) {
		t.Errorf("it weighs %d bytes, and keeps %d alive", size, len(selection))
	}
}
