// Package fair decides whose turn it is, among the hosts that a registry crawls or probes.
package fair

import (
	"maps"
	"slices"
	"time"

	"github.com/placard/placard/internal/hostname"
)

// These limit the jobs that run at once.
const (
	// MaxFastJobs may run at once, not counting those that have run for longer than SlowAfter.
	// Slow jobs count only towards MaxJobs, so that slow sites hold up no others.
	MaxFastJobs = 32
	MaxJobs     = 512
	SlowAfter   = time.Second

	// While searches need the processor, maxFastJobsWhenBusy replaces MaxFastJobs, and a job starts only when the
	// previous one has ended or has run for BusyStartDelay. Jobs that wait on the network then overlap,
	// and those that compute do not. No searcher can slow the work further than that.
	maxFastJobsWhenBusy = 8
	BusyStartDelay      = 50 * time.Millisecond

	// maxJobsPerDomain applies to a registrable domain, however many subdomains it creates.
	maxJobsPerDomain = 16
)

// A Queue holds the jobs that a scheduler has leased, and decides which starts next.
// It divides the concurrent jobs fairly among registrable domains.
type Queue[T comparable] struct {
	hostOf func(T) string
	// running holds the time at which each running job started.
	running         map[T]time.Time
	runningByDomain map[string]int
	// waiting holds each domain's queue of jobs. waitingDomains lists its keys, the one that has waited longest first.
	waiting        map[string][]T
	waitingDomains []string
}

// NewQueue returns an empty queue. hostOf returns the host that a job sends its requests to.
func NewQueue[T comparable](hostOf func(T) string) *Queue[T] {
	return &Queue[T]{
		hostOf:          hostOf,
		running:         map[T]time.Time{},
		runningByDomain: map[string]int{},
		waiting:         map[string][]T{},
	}
}

func (q *Queue[T]) domainOf(job T) string { return hostname.Registrable(q.hostOf(job)) }

// HasRoom reports whether the overall limits let another job start now.
func (q *Queue[T]) HasRoom(isBusy bool) bool {
	fastLimit := MaxFastJobs
	if isBusy {
		fastLimit = maxFastJobsWhenBusy
	}
	fastJobs := 0
	for _, startedAt := range q.running {
		age := time.Since(startedAt)
		if isBusy && age < BusyStartDelay {
			return false
		}
		if age < SlowAfter {
			fastJobs++
		}
	}
	return fastJobs < fastLimit && len(q.running) < MaxJobs
}

// domainHasRoom reports whether a domain may start another job. A domain's limit shrinks as the total nears MaxJobs,
// so that the last jobs go to domains that have none.
func (q *Queue[T]) domainHasRoom(domain string) bool {
	free := MaxJobs - len(q.running)
	domainLimit := min(max(free/maxJobsPerDomain, 1), maxJobsPerDomain)
	return q.runningByDomain[domain] < domainLimit
}

// IdleDomains returns the number of domains that have a job waiting, and none running.
func (q *Queue[T]) IdleDomains() int {
	count := 0
	for _, domain := range q.waitingDomains {
		if q.runningByDomain[domain] == 0 {
			count++
		}
	}
	return count
}

// HasWaiting reports whether any job of a host's domain is waiting.
func (q *Queue[T]) HasWaiting(host string) bool {
	return len(q.waiting[hostname.Registrable(host)]) > 0
}

// WaitingDomains returns the domains that have a job waiting. The caller must not change the slice.
func (q *Queue[T]) WaitingDomains() []string { return q.waitingDomains }

// Running returns the number of jobs that have started, and not finished.
func (q *Queue[T]) Running() int { return len(q.running) }

// Add puts a leased job at the end of its domain's queue.
func (q *Queue[T]) Add(job T) {
	domain := q.domainOf(job)
	if len(q.waiting[domain]) == 0 {
		q.waitingDomains = append(q.waitingDomains, domain)
	}
	q.waiting[domain] = append(q.waiting[domain], job)
}

// StartNext marks a job as running and returns it, or returns the zero value if none may start.
// It chooses the domain that has the fewest jobs running, and then moves that domain to the back.
func (q *Queue[T]) StartNext() (job T) {
	next := -1
	for i, domain := range q.waitingDomains {
		if !q.domainHasRoom(domain) {
			continue
		}
		if next < 0 || q.runningByDomain[domain] < q.runningByDomain[q.waitingDomains[next]] {
			next = i
		}
	}
	if next < 0 {
		return job
	}

	domain := q.waitingDomains[next]
	job, rest := q.waiting[domain][0], q.waiting[domain][1:]
	q.waitingDomains = slices.Delete(q.waitingDomains, next, next+1)
	delete(q.waiting, domain)
	// Adding the domain's other jobs again puts the domain at the back.
	for _, other := range rest {
		q.Add(other)
	}
	q.running[job] = time.Now()
	q.runningByDomain[domain]++
	return job
}

// Finish removes a job that has ended.
func (q *Queue[T]) Finish(job T) {
	domain := q.domainOf(job)
	delete(q.running, job)
	q.runningByDomain[domain]--
	if q.runningByDomain[domain] == 0 {
		delete(q.runningByDomain, domain)
	}
}

// All returns the jobs that are running or waiting.
func (q *Queue[T]) All() []T {
	jobs := slices.Collect(maps.Keys(q.running))
	for _, waiting := range q.waiting {
		jobs = append(jobs, waiting...)
	}
	return jobs
}
