// Package crawl keeps the store in step with the web. Package discover reads each source and judges its entries.
// This package adds scheduling, politeness towards hosts, revalidation of unchanged sites, and sharing the work among replicas.
package crawl

import (
	"cmp"
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/fetch/memory"
	"github.com/placard/placard/internal/fetch/reach"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/registry/fair"
)

// rememberedHosts is how many hosts' request limits and Retry-After times a crawler keeps.
const rememberedHosts = 16 * fair.MaxJobs

// Config holds the settings of a crawler.
type Config struct {
	Store    *store.Store
	Settings *config.Registry
	// Find says how to reach sites.
	Find discover.Options
	// IsBusy, if set, reports whether other work needs the processor, in which case the crawler slows down.
	IsBusy func() bool
	// Now is the clock. Nil means [time.Now].
	Now func() time.Time
}

// A Crawler crawls sources as they fall due.
type Crawler struct {
	Config
	client *fetch.Client
	hosts  *lru.Cache[string, *hostState]
	// memory is the budget that all the crawls share.
	memory *memory.Budget
}

// New returns a crawler. It fails only if the options are invalid.
func New(c Config) (*Crawler, error) {
	c.Find.AllowLocalTargets = false
	c.Find.SiteTimeout = cmp.Or(c.Find.SiteTimeout, limit.Crawl)
	client, err := fetch.New(reach.Config(c.Find))
	if err != nil {
		return nil, err
	}
	hosts, _ := lru.New[string, *hostState](rememberedHosts) // It fails only if the size is not positive.
	return &Crawler{Config: c, client: client, hosts: hosts, memory: memory.NewBudget(int64(c.Settings.CrawlMemory))}, nil
}

func (c *Crawler) now() time.Time {
	if c.Now != nil {
		return c.Now()
	}
	return time.Now()
}

// Run crawls sources as they fall due, until ctx ends or the store fails. It calls done after each crawl.
func (c *Crawler) Run(ctx context.Context, done func(Outcome)) error {
	return c.newScheduler(done, time.Time{}).run(ctx)
}

// RunOnce crawls every source once, except those whose hosts have asked us to wait. It also waits for any that another process
// is crawling. It calls begin with the number of sources, and then calls done after each crawl.
func (c *Crawler) RunOnce(ctx context.Context, begin func(count int), done func(Outcome)) error {
	start := c.now()
	err := c.Store.Write(ctx, func(tx store.Tx) error {
		if err := tx.LockSources(ctx); err != nil {
			return err
		}
		return tx.MakeAllSourcesDue(ctx, start)
	})
	if err != nil {
		return err
	}
	count, err := c.Store.CountDue(ctx, start)
	if err != nil {
		return err
	}
	begin(count)
	return c.newScheduler(done, start).run(ctx)
}
