package batch

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

var errStore = errors.New("the store failed")

// behindASlowCall queues the inputs 1 to count behind a batch that holds 0, and lets that batch end with err.
func behindASlowCall(t *testing.T, count int, err error) (batches [][]int, errs []error) {
	release := make(chan struct{})
	b := New(3, func(ins []int) ([]int, error) {
		batches = append(batches, ins)
		if <-release; ins[0] == 0 {
			return ins, err
		}
		return ins, nil
	})
	errs = make([]error, count+1)
	var calls sync.WaitGroup
	for i := range errs {
		calls.Go(func() {
			var out int
			if out, errs[i] = b.Do(t.Context(), i); errs[i] == nil && out != i {
				t.Errorf("call %d got the answer to call %d", i, out)
			}
		})
		synctest.Wait()
	}
	close(release)
	calls.Wait()
	return batches, errs
}

func TestWaitingCallsShareBatchesInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		batches, errs := behindASlowCall(t, 7, nil)
		if want := [][]int{{0}, {1, 2, 3}, {4, 5, 6}, {7}}; !reflect.DeepEqual(batches, want) || errors.Join(errs...) != nil {
			t.Errorf("got %v, %v; want %v", batches, errs, want)
		}
		if waited := time.Since(began); waited != 0 {
			t.Errorf("the calls waited %v for a timer", waited)
		}
	})
}

func TestAFailureEndsAllButTheNextBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, errs := behindASlowCall(t, 5, errStore)
		if want := []error{errStore, nil, nil, nil, errStore, errStore}; !slices.Equal(errs, want) {
			t.Errorf("got %v, want %v", errs, want)
		}
	})
}

func TestAWaitingCallEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		b := New(3, func(ins []int) ([]int, error) { <-release; return ins, nil })
		go func() { _, _ = b.Do(t.Context(), 0) }()
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := b.Do(ctx, 1); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAPanicIsAnErrorAndTheNextCallRuns(t *testing.T) {
	b := New(3, func(ins []int) ([]int, error) { return []int{6 / ins[0]}, nil })
	if _, err := b.Do(t.Context(), 0); err == nil || !strings.Contains(err.Error(), "divide by zero") {
		t.Errorf("got %v", err)
	}
	if out, err := b.Do(t.Context(), 2); out != 3 || err != nil {
		t.Errorf("got %d, %v", out, err)
	}
}

func TestKeyedAsksForEachKeyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var asked [][]string
		release := make(chan struct{})
		keyed := NewKeyed(10, func(keys []string) (map[string]int, error) {
			asked = append(asked, keys)
			<-release
			return map[string]int{"a": len(asked)}, nil
		})
		var calls sync.WaitGroup
		for i, keys := range [][]string{{"a"}, {"b", "a"}, {"a", "c", "b"}} {
			calls.Go(func() {
				// A call is never answered by a look-up that began before it.
				if found, err := keyed.Find(t.Context(), keys...); found["a"] != min(i+1, 2) || err != nil {
					t.Errorf("call %d: %v, %v", i, found, err)
				}
			})
			synctest.Wait()
		}
		close(release)
		calls.Wait()
		if want := [][]string{{"a"}, {"a", "b", "c"}}; !reflect.DeepEqual(asked, want) {
			t.Errorf("asked for %v, want %v", asked, want)
		}
	})
}

func TestEveryRepeatsAtOnceOnlyWhileThereIsMoreAndNoError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		began := time.Now()
		var seconds []float64
		Every(ctx, time.Second, "a chore", func(context.Context) (bool, error) {
			switch seconds = append(seconds, time.Since(began).Seconds()); len(seconds) {
			case 2:
				return false, nil
			case 3:
				return true, errStore
			case 5:
				cancel()
			}
			return true, nil
		})
		if want := []float64{1, 1, 2, 3, 3}; !slices.Equal(seconds, want) {
			t.Errorf("ran at %v, want %v", seconds, want)
		}
	})
}
