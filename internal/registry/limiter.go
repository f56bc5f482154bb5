package registry

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/limit"
)

var errOverloaded = api.NewError(http.StatusServiceUnavailable, "the registry has more to do than it can; try again shortly")

// A cost says how much of the index a request goes through.
type cost int

const (
	// costSearch is for work that takes a few milliseconds, as a search does.
	costSearch cost = iota
	// costScan is for work that goes through every entry, as counting facets does.
	costScan
)

// A workLimiter is a fair semaphore for work that needs a processor.
// Running more of it at once would only use more memory, and make all of it late.
//
// No client can hold every permit, and scans together hold at most half, so there is room for searches
// even when many clients share one address. A permit that comes free goes to the waiting client that holds the fewest.
type workLimiter struct {
	capacity int

	mu           sync.Mutex
	held         int
	heldByScans  int
	heldByClient map[string]int
	waiting      []*permit

	// workTime is the total time for which permits have been held since periodStart.
	workTime    time.Duration
	periodStart time.Time
	// wasBusy is what [workLimiter.isBusy] found for the previous period.
	wasBusy bool
	// lastWork is when a permit was last released.
	lastWork time.Time
}

// A permit allows one request to run, once granted is closed.
type permit struct {
	client  string
	cost    cost
	granted chan struct{}
}

func newWorkLimiter(processors int) *workLimiter {
	return &workLimiter{capacity: 2 * max(2, processors), heldByClient: map[string]int{}}
}

// run waits for a permit, and then calls work and returns its error.
// If no permit is granted within [limit.QueueWait], or ctx ends first, it fails without calling work.
func (l *workLimiter) run(ctx context.Context, client string, c cost, work func() error) error {
	p := &permit{client: client, cost: c, granted: make(chan struct{})}
	l.mu.Lock()
	l.waiting = append(l.waiting, p)
	l.grantFreePermits()
	l.mu.Unlock()

	var err error
	select {
	case <-p.granted:
	case <-time.After(limit.QueueWait):
		err = errOverloaded
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil && l.stopWaiting(p) {
		return err
	}
	defer l.release(p, time.Now())
	return work()
}

// grantFreePermits starts as many waiting requests as the limits allow. The caller must hold the lock.
func (l *workLimiter) grantFreePermits() {
	for l.held < l.capacity {
		next := l.nextToGrant()
		if next < 0 {
			return
		}
		p := l.waiting[next]
		l.waiting = slices.Delete(l.waiting, next, next+1)
		l.addToCounts(p, 1)
		close(p.granted)
	}
}

// nextToGrant returns the position of the eligible waiting permit whose client holds the fewest, or -1 if there is none.
func (l *workLimiter) nextToGrant() int {
	next := -1
	for i, p := range l.waiting {
		if !l.isEligible(p) {
			continue
		}
		if next < 0 || l.heldByClient[p.client] < l.heldByClient[l.waiting[next].client] {
			next = i
		}
	}
	return next
}

// isEligible reports whether granting p would keep its client within three quarters of the permits, and scans within half.
func (l *workLimiter) isEligible(p *permit) bool {
	if p.cost == costScan && l.heldByScans >= l.capacity/2 {
		return false
	}
	return l.heldByClient[p.client] < l.capacity*3/4
}

// addToCounts records that p has been granted, if delta is 1, or released, if it is -1.
func (l *workLimiter) addToCounts(p *permit, delta int) {
	l.held += delta
	if p.cost == costScan {
		l.heldByScans += delta
	}
	l.heldByClient[p.client] += delta
	if l.heldByClient[p.client] == 0 {
		delete(l.heldByClient, p.client)
	}
}

// stopWaiting takes p out of the queue. It reports false if p has been granted in the meantime, and so must be released.
func (l *workLimiter) stopWaiting(p *permit) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	position := slices.Index(l.waiting, p)
	if position < 0 {
		return false
	}
	l.waiting = slices.Delete(l.waiting, position, position+1)
	return true
}

func (l *workLimiter) release(p *permit, startedAt time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastWork = time.Now()
	l.workTime += l.lastWork.Sub(startedAt)
	l.addToCounts(p, -1)
	l.grantFreePermits()
}

// isBusy reports whether requests have used at least a tenth of one processor, in this period or the previous one.
func (l *workLimiter) isBusy() bool {
	const period = 500 * time.Millisecond
	l.mu.Lock()
	defer l.mu.Unlock()
	if elapsed := time.Since(l.periodStart); elapsed >= period {
		l.wasBusy = l.workTime >= elapsed/10
		l.workTime = 0
		l.periodStart = time.Now()
	}
	return l.wasBusy || l.workTime >= period/10
}

// isInUse reports whether any request has needed a processor in the last second.
func (l *workLimiter) isInUse() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.held > 0 || time.Since(l.lastWork) < time.Second
}
