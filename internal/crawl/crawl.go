// Package crawl keeps the store in step with the web. Its verdicts are package
// discover's; what it adds is politeness, memory, and sharing the work among replicas.
package crawl

import (
	"cmp"
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/store"
)

// Config is what a crawler needs.
type Config struct {
	Store    *store.Store
	Settings *config.Registry
	// Find says how to reach sites.
	Find discover.Options
	// IsBusy, if set, reports that others need the processor.
	IsBusy func() bool
	// Now is the clock. Nil means [time.Now].
	Now func() time.Time
}

// A Crawler crawls sources as they fall due.
type Crawler struct {
	Config
	client *fetch.Client
	hosts  *lru.Cache[string, *host]
}

const (
	// So many sources are crawled at once. One that has taken longer than brisk
	// makes room for another, up to mostAtOnce, so that slow sites hold up no others.
	atOnce, mostAtOnce = 32, 512
	brisk              = time.Second
	// A lease is renewed when a third of it has gone.
	leaseTime = 30 * time.Second
)

// Reach returns the settings of a client that reaches hosts as discover does.
func Reach(o discover.Options) fetch.Config {
	return fetch.Config{Map: o.Map, AllowNets: o.AllowNets, RootCAs: o.RootCAs, Timeout: o.Timeout}
}

// New returns a crawler. Its error is about the options.
func New(c Config) (*Crawler, error) {
	c.Find.AllowLocalTargets = false
	client, err := fetch.New(Reach(c.Find))
	hosts, _ := lru.New[string, *host](16 * mostAtOnce) // the size is positive
	return &Crawler{c, client, hosts}, err
}

func (c *Crawler) now() time.Time {
	if c.Now != nil {
		return c.Now()
	}
	return time.Now()
}

// Run crawls until ctx ends, or the store fails.
func (c *Crawler) Run(ctx context.Context, done func(Outcome)) error {
	return (&shift{Crawler: c, done: done}).work(ctx)
}

// Pass crawls each source once, apart from those that may not be asked yet. It
// waits for any that another process is crawling. begin is told how many there are.
func (c *Crawler) Pass(ctx context.Context, begin func(count int), done func(Outcome)) error {
	s := &shift{Crawler: c, done: done, dueBy: c.now()}
	if err := c.Store.Write(ctx, func(tx store.Tx) error {
		return cmp.Or(tx.LockSources(ctx), tx.HastenSources(ctx, s.dueBy))
	}); err != nil {
		return err
	}
	count, err := c.Store.CountDue(ctx, s.dueBy)
	if err != nil {
		return err
	}
	begin(count)
	return s.work(ctx)
}

// A shift is one run of the crawler.
type shift struct {
	*Crawler
	done func(Outcome)
	// dueBy is zero unless it is one pass.
	dueBy time.Time
	// waiting and running are leased.
	waiting []*store.Source
	running map[*store.Source]time.Time
}

type ending struct {
	source  *store.Source
	outcome Outcome
	err     error
}

func (s *shift) work(ctx context.Context) error {
	var crawls sync.WaitGroup
	s.running = map[*store.Source]time.Time{}
	defer s.client.Close()
	defer s.giveUp(context.WithoutCancel(ctx))
	defer crawls.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	endings := make(chan ending, mostAtOnce)
	poll, renew := time.NewTicker(brisk/4), time.NewTicker(leaseTime/3)
	defer poll.Stop()
	defer renew.Stop()
	for mayClaim := true; ; {
		for s.hasRoom() && (mayClaim || len(s.waiting) > 0) {
			if len(s.waiting) == 0 {
				if err := s.claim(ctx); err != nil {
					return err
				}
				mayClaim = len(s.waiting) > 0
				continue
			}
			source := s.waiting[0]
			s.waiting, s.running[source] = s.waiting[1:], time.Now()
			crawls.Go(func() {
				outcome, err := s.crawl(ctx, source)
				endings <- ending{source, outcome, err}
			})
		}
		if len(s.running) == 0 && !s.dueBy.IsZero() {
			if count, err := s.Store.CountDue(ctx, s.dueBy); err != nil || count == 0 {
				return err
			}
		}
		var err error
		select {
		case <-ctx.Done():
			err = ctx.Err()
		case <-poll.C:
			mayClaim = true
		case <-renew.C:
			err = s.renew(ctx)
		case e := <-endings:
			if err, mayClaim = e.err, true; err == nil {
				delete(s.running, e.source)
				s.done(e.outcome)
			}
		}
		if err != nil {
			return err
		}
	}
}

func (s *shift) hasRoom() bool {
	room := atOnce
	if s.IsBusy != nil && s.IsBusy() {
		room = 1
	}
	for _, begun := range s.running {
		if time.Since(begun) < brisk {
			room--
		}
	}
	return room > 0 && len(s.running) < mostAtOnce
}

// claim leases some sources, one to a host.
func (s *shift) claim(ctx context.Context) error {
	now := s.now()
	by := cmp.Or(s.dueBy, now)
	if due, err := s.Store.DueSources(ctx, by, now, 1); err != nil || len(due) == 0 {
		return err
	}
	var claimed []*store.Source
	err := s.Store.Write(ctx, func(tx store.Tx) error {
		if err := tx.LockSources(ctx); err != nil {
			return err
		}
		due, err := tx.DueSources(ctx, by, now, atOnce)
		for _, source := range due {
			if err == nil && !slices.ContainsFunc(claimed, func(other *store.Source) bool { return other.Host == source.Host }) {
				source.Lease = rand.Text()
				claimed, err = append(claimed, source), tx.Lease(ctx, source, now.Add(leaseTime))
			}
		}
		return err
	})
	if err == nil {
		s.waiting = claimed
	}
	return err
}

func (s *shift) renew(ctx context.Context) error { return s.leaseUntil(ctx, s.now().Add(leaseTime)) }

// giveUp lets another crawler take over at once. If it fails, the leases run out.
func (s *shift) giveUp(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	_ = s.leaseUntil(ctx, time.Unix(0, 0))
}

func (s *shift) leaseUntil(ctx context.Context, until time.Time) error {
	held := slices.AppendSeq(slices.Clone(s.waiting), maps.Keys(s.running))
	if len(held) == 0 {
		return nil
	}
	return s.Store.Write(ctx, func(tx store.Tx) error {
		err := tx.LockSources(ctx)
		for _, source := range held {
			if err == nil {
				err = tx.RenewLease(ctx, source, until)
			}
		}
		return err
	})
}
