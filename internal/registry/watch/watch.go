// Package watch probes the endpoints that a registry lists. A probe opens a session with an MCP server and lists
// its tools, or reads an agent's card. It never calls a tool, sends a credential or starts a package.
package watch

import (
	"context"
	"time"

	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/registry/crawl"
)

// Skipped is the outcome of a probe that was not allowed, or that showed nothing. Any other outcome is a [listing.LiveState].
const Skipped = "skipped"

// A Prober probes endpoints as they fall due.
type Prober struct {
	// Crawler has the settings, and shares its manners and its memory budget.
	Crawler *crawl.Crawler
	// IsBusy, if set, reports whether other work needs the processor, in which case the prober slows down.
	IsBusy func() bool
}

func (p Prober) now() time.Time {
	if p.Crawler.Now != nil {
		return p.Crawler.Now()
	}
	return time.Now()
}

// Run probes until ctx ends or the store fails. It calls done with the outcome of each probe, once that is saved.
func (p Prober) Run(ctx context.Context, done func(outcome string)) error {
	return p.newScheduler(done, time.Time{}).run(ctx)
}

// RunOnce probes every endpoint once, and waits for any that another process is probing. It first calls begin with their number.
func (p Prober) RunOnce(ctx context.Context, begin func(count int), done func(outcome string)) error {
	db, start := p.Crawler.Store, p.now()
	if err := db.Write(ctx, func(tx store.Tx) error { return tx.MakeProbesDue(ctx, "", start) }); err != nil {
		return err
	}
	count, err := db.CountDueProbes(ctx, start)
	if err != nil {
		return err
	}
	begin(count)
	return p.newScheduler(done, start).run(ctx)
}
