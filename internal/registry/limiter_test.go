package registry

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// occupy starts requests that hold their permits, or wait for them, until the test ends.
func occupy(t *testing.T, limiter *workLimiter, c cost, clients ...string) {
	var requests sync.WaitGroup
	t.Cleanup(requests.Wait)
	holdUntilEnd := func() error {
		<-t.Context().Done()
		return t.Context().Err()
	}
	for _, client := range clients {
		requests.Go(func() { _ = limiter.run(t.Context(), client, c, holdUntilEnd) })
	}
	synctest.Wait()
}

func TestAPermitIsLeftForOthers(t *testing.T) {
	for name, c := range map[string]struct {
		cost    cost
		clients []string
		asker   string
	}{
		"by one client's searches":       {costSearch, slices.Repeat([]string{"greedy"}, 20), "other"},
		"by many clients' scans":         {costScan, strings.Fields("a b c d e f g h"), "other"},
		"by scans from the same address": {costScan, slices.Repeat([]string{"shared"}, 20), "shared"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				limiter := newWorkLimiter(2)
				occupy(t, limiter, c.cost, c.clients...)
				if err := limiter.run(t.Context(), c.asker, costSearch, func() error { return nil }); err != nil {
					t.Error(err)
				}
			})
		})
	}
}

func TestARequestThatGetsNoPermitIsRefusedAndNotRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter := newWorkLimiter(2)
		occupy(t, limiter, costSearch, "a", "b", "c", "d")
		err := limiter.run(t.Context(), "late", costSearch, func() error {
			t.Error("it ran")
			return nil
		})
		if !errors.Is(err, errOverloaded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestOneShortRequestIsUseButNotLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newWorkLimiter(2)
		_ = l.run(t.Context(), "client", costSearch, func() error { return nil })
		if !l.isInUse() || l.isBusy() {
			t.Errorf("in use: %v, busy: %v", l.isInUse(), l.isBusy())
		}
		time.Sleep(time.Second)
		if l.isInUse() {
			t.Error("it is still in use")
		}
	})
}
