// Package property runs property tests on the same cases every time, so that a failure is never a matter of luck.
package property

import (
	"flag"
	"testing"

	"pgregory.net/rapid"
)

// The command line is parsed later, so -rapid.seed=0 still asks for random cases.
func init() {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1")
	}
}

// Check fails the test with the smallest case that it finds against the property.
func Check(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, property)
}
