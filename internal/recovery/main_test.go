// Package recovery_test follows orders to their end on real nodes, in good weather and through one fault at a time.
package recovery_test

import (
	"flag"
	"testing"

	"flashsale/internal/cli"
	"flashsale/internal/testenv"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for deadlines to pass, so more of them can overlap than there are cores.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	testenv.Main(m, cli.Main)
}
