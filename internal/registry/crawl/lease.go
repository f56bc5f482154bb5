package crawl

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/registry/fair"
)

const (
	// leaseDuration is how long other replicas leave a source alone, unless its lease is renewed.
	leaseDuration      = 30 * time.Second
	leaseRenewInterval = leaseDuration / 3
	// releaseTimeout bounds how long stopping waits for the store.
	releaseTimeout = 2 * time.Second

	// sourcesPerQuery is how many due sources are read at once.
	sourcesPerQuery = fair.MaxFastJobs
	// domainsPerClaim is the number of domains at which one claim stops looking for more.
	domainsPerClaim = fair.MaxFastJobs / 2
)

// claim leases some of the sources that are due and adds them to the queue. It returns how many it leased.
func (s *scheduler) claim(ctx context.Context) (int, error) {
	now := s.now()
	dueBy := cmp.Or(s.passStart, now)

	// Reading first spares an idle database a write at every poll.
	var due []*store.Source
	err := s.Store.View(ctx, func(reader store.Reader) (err error) {
		due, err = reader.DueSources(ctx, dueBy, now, s.queue.WaitingDomains(), 1)
		return err
	})
	if err != nil || len(due) == 0 {
		return 0, err
	}

	var leased []*store.Source
	err = s.Store.Write(ctx, func(tx store.Tx) (err error) {
		if err := tx.LockSources(ctx); err != nil {
			return err
		}
		leased, err = s.leaseFairly(ctx, tx, dueBy, now)
		return err
	})
	if err != nil {
		return 0, err
	}
	for _, source := range leased {
		s.queue.Add(source)
	}
	return len(leased), nil
}

// leaseFairly leases the sources that have been due the longest, at most one for each host, from the domains that have none
// waiting in the queue. One domain can fill a whole query, so the query is repeated without the domains that have been served.
func (s *scheduler) leaseFairly(ctx context.Context, tx store.Tx, dueBy, now time.Time) ([]*store.Source, error) {
	var leased []*store.Source
	excludedDomains := slices.Clone(s.queue.WaitingDomains())
	newDomains := 0
	for newDomains < domainsPerClaim {
		due, err := tx.DueSources(ctx, dueBy, now, excludedDomains, sourcesPerQuery)
		if err != nil {
			return nil, err
		}
		for _, source := range due {
			if slices.ContainsFunc(leased, func(other *store.Source) bool { return other.Host == source.Host }) {
				continue
			}
			source.Lease = rand.Text()
			if err := tx.Lease(ctx, source, now.Add(leaseDuration)); err != nil {
				return nil, err
			}
			leased = append(leased, source)
			if domain := hostname.Registrable(source.Host); !slices.Contains(excludedDomains, domain) {
				excludedDomains = append(excludedDomains, domain)
				newDomains++
			}
		}
		if len(due) < sourcesPerQuery {
			break
		}
	}
	return leased, nil
}

// releaseLeases lets another crawler take over the queue's sources at once. If that fails, the leases simply run out.
func (s *scheduler) releaseLeases(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, releaseTimeout)
	defer cancel()
	_ = s.setLeaseExpiry(ctx, time.Unix(0, 0))
}

// setLeaseExpiry changes when the leases of all the running and waiting sources run out.
func (s *scheduler) setLeaseExpiry(ctx context.Context, expiry time.Time) error {
	sources := s.queue.All()
	if len(sources) == 0 {
		return nil
	}
	return s.Store.Write(ctx, func(tx store.Tx) error {
		if err := tx.LockSources(ctx); err != nil {
			return err
		}
		for _, source := range sources {
			if err := tx.RenewLease(ctx, source, expiry); err != nil {
				return err
			}
		}
		return nil
	})
}
