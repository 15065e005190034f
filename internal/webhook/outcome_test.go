package webhook

import (
	"io"
	"testing"
	"time"
)

func TestRetriesBackOffForThreeDays(t *testing.T) {
	t.Parallel()
	var waited, previous time.Duration
	for failures := 0; ; failures++ {
		o := failure(io.EOF, failures, waited)
		if o.kind == givenUp {
			break
		}
		if want := min(max(2*previous, time.Second), time.Hour); o.delay != want {
			t.Fatalf("after %d failures the delay is %v, want %v", failures+1, o.delay, want)
		}
		waited, previous = waited+o.delay, o.delay
	}
	if waited.Truncate(time.Hour) != 72*time.Hour {
		t.Errorf("given up after %v", waited)
	}
}
