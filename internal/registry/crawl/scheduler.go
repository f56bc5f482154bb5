package crawl

import (
	"context"
	"sync"
	"time"

	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/registry/fair"
)

const (
	// pollInterval is how often the scheduler looks for sources that have fallen due, and for crawls that have become slow.
	pollInterval = fair.SlowAfter / 4
	// More sources are leased when fewer domains than minIdleDomains are waiting to start. It counts domains and not sources,
	// so that a domain with a long queue cannot keep the sources that fell due after it from being leased.
	minIdleDomains = fair.MaxFastJobs / 4
)

// A scheduler is one run of the crawler. It leases the sources that are due, and starts their crawls as the limits allow.
type scheduler struct {
	*Crawler
	done func(Outcome)
	// passStart is zero for a run that goes on for ever. Otherwise the run crawls the sources that were due by then, and stops.
	passStart time.Time
	queue     *fair.Queue[*store.Source]
	// mayClaim is false while asking the store for sources would bring nothing new.
	mayClaim bool
}

// A finishedCrawl is what a crawl's goroutine sends back to the scheduler.
type finishedCrawl struct {
	source  *store.Source
	outcome Outcome
	err     error
}

func (c *Crawler) newScheduler(done func(Outcome), passStart time.Time) *scheduler {
	queue := fair.NewQueue(func(source *store.Source) string { return source.Host })
	return &scheduler{Crawler: c, done: done, passStart: passStart, queue: queue, mayClaim: true}
}

// run crawls until the pass is over, ctx ends, or the store fails. It then stops its crawls, and releases its leases.
func (s *scheduler) run(ctx context.Context) error {
	var crawls sync.WaitGroup
	defer s.client.Close()
	defer s.releaseLeases(context.WithoutCancel(ctx))
	defer crawls.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// There is room for every crawl's result, so that none blocks once the loop has ended.
	finished := make(chan finishedCrawl, fair.MaxJobs)
	start := func(source *store.Source) {
		crawls.Go(func() {
			outcome, err := s.crawl(ctx, source)
			finished <- finishedCrawl{source: source, outcome: outcome, err: err}
		})
	}
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	renew := time.NewTicker(leaseRenewInterval)
	defer renew.Stop()

	for {
		if err := s.startCrawls(ctx, start); err != nil {
			return err
		}
		if isOver, err := s.isPassOver(ctx); err != nil || isOver {
			return err
		}
		var err error
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-s.afterBusyDelay():
		case <-poll.C:
			s.mayClaim = true
		case <-renew.C:
			err = s.setLeaseExpiry(ctx, s.now().Add(leaseDuration))
		case crawl := <-finished:
			err = s.finish(crawl)
		}
		if err != nil {
			return err
		}
	}
}

// startCrawls calls start with queued sources for as long as there is room, and leases more when the queue runs low.
func (s *scheduler) startCrawls(ctx context.Context, start func(*store.Source)) error {
	for s.queue.HasRoom(s.isBusy()) {
		if s.mayClaim && s.queue.IdleDomains() < minIdleDomains {
			leased, err := s.claim(ctx)
			if err != nil {
				return err
			}
			s.mayClaim = leased > 0
		}
		source := s.queue.StartNext()
		if source == nil {
			return nil
		}
		start(source)
	}
	return nil
}

// finish takes a crawl that has ended out of the queue, and reports its outcome. It returns the crawl's error, if it had one.
func (s *scheduler) finish(crawl finishedCrawl) error {
	if crawl.err != nil {
		return crawl.err
	}
	s.queue.Finish(crawl.source)
	// The store may hold more of this domain's sources, which could not be leased while their host was being crawled.
	if !s.queue.HasWaiting(crawl.source.Host) {
		s.mayClaim = true
	}
	s.done(crawl.outcome)
	return nil
}

// isPassOver reports whether the run is a single pass, and no process has any of its sources left to crawl.
func (s *scheduler) isPassOver(ctx context.Context) (bool, error) {
	if s.passStart.IsZero() || s.queue.Running() > 0 {
		return false, nil
	}
	remaining, err := s.Store.CountDue(ctx, s.passStart)
	if err != nil {
		return false, err
	}
	return remaining == 0, nil
}

// afterBusyDelay returns a channel that fires when a crawl that is held back for other work may start.
// If none is held back it returns nil, which never fires.
func (s *scheduler) afterBusyDelay() <-chan time.Time {
	if s.isBusy() && len(s.queue.WaitingDomains()) > 0 {
		return time.After(fair.BusyStartDelay)
	}
	return nil
}

func (s *scheduler) isBusy() bool { return s.IsBusy != nil && s.IsBusy() }
