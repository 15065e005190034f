// Package bench_test measures real nodes on real stores. Each benchmark plays one whole scene, so run it once:
//
//	go test ./internal/bench -run '^$' -bench . -benchtime 1x
package bench_test

import (
	"testing"

	"flashsale/internal/cli"
	"flashsale/internal/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m, cli.Main) }
