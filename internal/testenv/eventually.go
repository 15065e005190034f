package testenv

import (
	"testing"
	"time"
)

// Patience bounds a wait whose length is not what the test is about. It is
// generous because a passing test never spends it, and CI machines stall.
const Patience = 30 * time.Second

// Eventually calls check until it returns nil, and fails the test with its
// last error if that takes longer than within.
func Eventually(t testing.TB, within time.Duration, check func() error) {
	t.Helper()
	if err := poll(within, check); err != nil {
		t.Fatalf("still, after %v: %v", within, err)
	}
}

// poll judges by when a check began, so that the last one starts after the
// deadline and a stall in the test is not blamed on the product.
func poll(within time.Duration, check func() error) error {
	deadline := time.Now().Add(within)
	for pause := time.Millisecond; ; pause = min(2*pause, 25*time.Millisecond) {
		last := time.Now().After(deadline)
		if err := check(); err == nil || last {
			return err
		}
		time.Sleep(pause)
	}
}
