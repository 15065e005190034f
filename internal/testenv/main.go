// Package testenv is the harness of the end-to-end, fault and benchmark tests.
//
// It starts private SQL and Redis servers and real processes of the product,
// all on loopback and in temporary folders, and talks to them as a frontend
// would. It imports none of the product's packages, so a test built on it can
// rely only on what a user can see.
//
//	func TestMain(m *testing.M) { testenv.Main(m, cli.Main) }
//
//	func TestOrder(t *testing.T) {
//		testenv.Each(t, func(t *testing.T, shop *testenv.Shop) {
//			node := shop.Start()
//			node.Admin().UpsertSkus(testenv.NewSku("shoe", 10))
//			order := node.Buyer("ann").Buy("shoe")
//			...
//		})
//	}
//
// Whatever is started ends with its test. A method that returns no error fails
// the test instead, so it belongs on the test's goroutine; other goroutines
// use the forms that return one, most of which begin with Try.
package testenv

import (
	"os"
	"testing"
)

// productMarker makes the test binary run the product. It lacks the FLASHSALE_
// prefix so that the product never takes it for a setting.
const productMarker = "TESTENV_RUN_PRODUCT"

// mainCalled guards against a missing TestMain, without which each node would
// run the tests again and start nodes of its own.
var mainCalled bool

// Main runs the tests and exits; call it from TestMain. In a process that was
// started as a node or a command it calls run, the product's main, instead.
// Re-executing the test binary needs no build step and carries -race over to
// the nodes.
func Main(m *testing.M, run func()) {
	if os.Getenv(productMarker) != "" {
		run()
		os.Exit(0)
	}
	mainCalled = true
	code := m.Run()
	stopSharedSQL()
	os.Exit(code)
}

// must returns value, or fails the test.
func must[T any](t testing.TB, value T, err error) T {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	return value
}
