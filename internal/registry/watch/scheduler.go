package watch

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/registry/fair"
)

const (
	pollInterval = fair.SlowAfter / 4
	// leaseDuration is how long other replicas leave a host alone, unless its lease is renewed.
	leaseDuration = 30 * time.Second
	// releaseTimeout bounds how long stopping waits for the store.
	releaseTimeout = 2 * time.Second

	// probesPerBatch is how many of a host's endpoints are leased together, and share one reading of its robots.txt.
	probesPerBatch = 32
	// hostsPerClaim is how many hosts are leased at once. More are leased when few domains are waiting to start.
	hostsPerClaim  = fair.MaxFastJobs
	minIdleDomains = hostsPerClaim / 4

	// Results are saved together, because each change to a feed has every replica read the names of all its listings.
	saveInterval    = time.Second
	maxUnsavedBytes = 4 << 20
)

// A scheduler is one run of a prober. It leases the hosts that have probes due, so that
// only one replica at a time probes each, and starts their batches as the limits allow.
type scheduler struct {
	Prober
	store *store.Store
	done  func(outcome string)
	lease string
	// passStart is zero for a run that goes on for ever. Otherwise the run makes the probes that were due by then, and stops.
	passStart time.Time
	queue     *fair.Queue[*batch]
	// mayClaim is false while asking the store for hosts would bring nothing new.
	mayClaim bool

	unsaved      []*result
	unsavedBytes int
	savedAt      time.Time
}

func (p Prober) newScheduler(done func(string), passStart time.Time) *scheduler {
	return &scheduler{
		Prober: p, store: p.Crawler.Store, done: done, lease: rand.Text(), passStart: passStart,
		queue: fair.NewQueue(func(b *batch) string { return b.host }), mayClaim: true,
	}
}

// run probes until the pass is over, ctx ends, or the store fails. It then stops its probes, and releases its leases.
func (s *scheduler) run(ctx context.Context) error {
	var batches sync.WaitGroup
	defer s.releaseLeases(context.WithoutCancel(ctx))
	defer batches.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// There is room for every batch, so that none blocks once the loop has ended.
	finished := make(chan *batch, fair.MaxJobs)
	start := func(b *batch) {
		batches.Go(func() {
			s.probeBatch(ctx, b)
			finished <- b
		})
	}
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	renew := time.NewTicker(leaseDuration / 3)
	defer renew.Stop()

	for {
		if err := s.saveWhenDue(ctx); err != nil {
			return err
		}
		if err := s.startBatches(ctx, start); err != nil {
			return err
		}
		if isOver, err := s.isPassOver(ctx); err != nil || isOver {
			return err
		}
		select {
		case <-ctx.Done():
		case <-s.afterBusyDelay():
		case <-poll.C:
			s.mayClaim = true
		case <-renew.C:
			if err := s.setLeaseExpiry(ctx, s.now().Add(leaseDuration)); err != nil {
				return err
			}
		case b := <-finished:
			s.finish(b)
		}
		// A probe that was cut off by the stop says nothing about its server.
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}
}

func (s *scheduler) startBatches(ctx context.Context, start func(*batch)) error {
	for s.queue.HasRoom(s.isBusy()) && s.queue.Running() < s.maxBatches() {
		if s.mayClaim && s.queue.IdleDomains() < minIdleDomains {
			if err := s.claim(ctx); err != nil {
				return err
			}
		}
		b := s.queue.StartNext()
		if b == nil {
			return nil
		}
		start(b)
	}
	return nil
}

// maxBatches keeps servers that hang from filling a small memory budget, and so having the crawls stopped to make room.
func (s *scheduler) maxBatches() int {
	return int(s.Crawler.Settings.CrawlMemory) / (4 * bytesPerProbe)
}

// claim leases some hosts from the domains that have none waiting, and adds their batches to the queue.
func (s *scheduler) claim(ctx context.Context) error {
	now := s.now()
	dueBy := cmp.Or(s.passStart, now)
	s.mayClaim = false
	// Reading first spares an idle database a write at every poll.
	if due, err := s.store.DueProbeHosts(ctx, dueBy, now, s.queue.WaitingDomains(), 1); err != nil || len(due) == 0 {
		return err
	}
	var leased []*batch
	err := s.store.Write(ctx, func(tx store.Tx) error {
		if err := tx.LockHistory(ctx); err != nil {
			return err
		}
		// One domain can fill a whole query, so the query is repeated without the domains that have been served.
		served := slices.Clone(s.queue.WaitingDomains())
		for len(leased) < hostsPerClaim {
			due, err := tx.DueProbeHosts(ctx, dueBy, now, served, hostsPerClaim)
			if err != nil || len(due) == 0 {
				return err
			}
			for _, p := range due {
				if slices.ContainsFunc(leased, func(b *batch) bool { return b.host == p.Host }) {
					continue
				}
				probes, err := tx.LeaseProbes(ctx, p.Host, s.lease, dueBy, now.Add(leaseDuration), probesPerBatch)
				if err != nil {
					return err
				}
				leased = append(leased, newBatch(p.Host, probes))
				served = append(served, p.Domain)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, b := range leased {
		s.queue.Add(b)
	}
	s.mayClaim = len(leased) > 0
	return nil
}

func (s *scheduler) finish(b *batch) {
	s.queue.Finish(b)
	s.unsaved = append(s.unsaved, b.results...)
	for _, r := range b.results {
		if r.found != nil {
			s.unsavedBytes += r.found.ToolBytes()
		}
	}
}

// saveWhenDue saves the results that have come in, if there is nothing more to wait for or they have waited long enough.
func (s *scheduler) saveWhenDue(ctx context.Context) error {
	isIdle := s.queue.Running() == 0 && len(s.queue.WaitingDomains()) == 0
	if len(s.unsaved) == 0 || (!isIdle && time.Since(s.savedAt) < saveInterval && s.unsavedBytes < maxUnsavedBytes) {
		return nil
	}
	if err := s.save(ctx, s.unsaved); err != nil {
		return err
	}
	for _, r := range s.unsaved {
		s.done(cmp.Or(string(r.state), Skipped))
	}
	// Their hosts may have more probes due, which could not be leased until now.
	s.unsaved, s.unsavedBytes, s.savedAt, s.mayClaim = nil, 0, time.Now(), true
	return nil
}

// isPassOver reports whether the run is a single pass, and no process has any of its probes left to make.
func (s *scheduler) isPassOver(ctx context.Context) (bool, error) {
	if s.passStart.IsZero() || s.queue.Running() > 0 {
		return false, nil
	}
	remaining, err := s.store.CountDueProbes(ctx, s.passStart)
	return remaining == 0, err
}

func (s *scheduler) setLeaseExpiry(ctx context.Context, expiry time.Time) error {
	if len(s.queue.All())+len(s.unsaved) == 0 {
		return nil
	}
	return s.store.Write(ctx, func(tx store.Tx) error {
		if err := tx.LockHistory(ctx); err != nil {
			return err
		}
		return tx.RenewProbeLeases(ctx, s.lease, expiry)
	})
}

// releaseLeases lets another replica go on at once. If it fails, they expire by themselves.
func (s *scheduler) releaseLeases(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	_ = s.setLeaseExpiry(ctx, time.Unix(0, 0))
}

// afterBusyDelay returns a channel that fires when a batch that is held back for searches may start, or else nil.
func (s *scheduler) afterBusyDelay() <-chan time.Time {
	if s.isBusy() && len(s.queue.WaitingDomains()) > 0 {
		return time.After(fair.BusyStartDelay)
	}
	return nil
}

func (s *scheduler) isBusy() bool { return s.IsBusy != nil && s.IsBusy() }
