package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/registry/crawl"
	"github.com/placard/placard/internal/registry/watch"
	"github.com/placard/placard/internal/registry/watch/webhook"
)

// A crawlReport adds up the outcomes of placard admin crawl.
type crawlReport struct {
	Sources   int `json:"sources"`
	Unchanged int `json:"unchanged"`
	Failed    int `json:"failed"`
	Entries   int `json:"entries"`
	Written   int `json:"written"`
	Removed   int `json:"removed"`
	// Problems are the sources that were not read whole.
	Problems []*store.Source `json:"problems"`
	// Probes is nil unless placard.yaml turns probes on. It counts them by what they found.
	Probes  map[string]int `json:"probes,omitzero"`
	Seconds float64        `json:"seconds"`
}

func (r *crawlReport) add(outcome crawl.Outcome) {
	r.Sources++
	r.Entries += outcome.Entries
	r.Written += outcome.Written
	r.Removed += outcome.Removed
	if outcome.IsUnchanged {
		r.Unchanged++
	}
	if outcome.Failures > 0 {
		r.Failed++
	}
	if outcome.Problem != "" {
		r.Problems = append(r.Problems, outcome.Source)
	}
}

func (ad *admin) crawlCommand() *cobra.Command {
	var fetch fetchFlags
	cmd := &cobra.Command{
		Use:   "crawl",
		Short: "Crawl every source once, and report the results",
		Args:  cobra.NoArgs,
		RunE: ad.withStore(createIfMissing, func(ctx context.Context, db *store.Store, _ []string) error {
			return ad.crawlOnce(ctx, db, &fetch)
		}),
	}
	fetch.addTo(cmd)
	return cmd
}

// crawlOnce crawls every source, and prints a report. A site that is down is no error, since some always are.
func (ad *admin) crawlOnce(ctx context.Context, db *store.Store, fetch *fetchFlags) error {
	restoreGC := setRegistryGCPercent()
	defer restoreGC()
	crawler, err := ad.newCrawler(ctx, db, fetch)
	if err != nil {
		return err
	}

	var report crawlReport
	var bar *progressbar.ProgressBar
	onStart := func(sources int) { bar = ad.log.newProgressBar(int64(max(sources, 1)), "Crawling") }
	onOutcome := func(outcome crawl.Outcome) {
		report.add(outcome)
		_ = bar.Add(1)
	}
	started := time.Now()
	crawlErr := crawler.RunOnce(ctx, onStart, onOutcome)
	if bar != nil {
		_ = bar.Finish()
	}
	if crawlErr == nil && crawler.Settings.Probe > 0 {
		report.Probes, crawlErr = ad.probeOnce(ctx, crawler)
	}
	report.Seconds = time.Since(started).Round(time.Millisecond).Seconds()

	// What was crawled is reported even if the crawl stopped early.
	if err := ad.printCrawlReport(&report); err != nil {
		return err
	}
	if errors.Is(crawlErr, context.Canceled) {
		return exitErrorf(exitNotFound, "interrupted; what was crawled is kept")
	}
	return crawlErr
}

// probeOnce probes every endpoint, and counts the outcomes.
func (ad *admin) probeOnce(ctx context.Context, crawler *crawl.Crawler) (map[string]int, error) {
	counts := map[string]int{}
	var bar *progressbar.ProgressBar
	onStart := func(endpoints int) { bar = ad.log.newProgressBar(int64(max(endpoints, 1)), "Probing") }
	err := watch.Prober{Crawler: crawler}.RunOnce(ctx, onStart, func(outcome string) {
		counts[outcome]++
		_ = bar.Add(1)
	})
	if bar != nil {
		_ = bar.Finish()
	}
	return counts, err
}

// newCrawler returns a crawler with the settings and the sources in placard.yaml, or with the defaults if there is no such file.
func (ad *admin) newCrawler(ctx context.Context, db *store.Store, fetch *fetchFlags) (*crawl.Crawler, error) {
	find, err := fetch.discoverOptions()
	if err != nil {
		return nil, err
	}
	crawlConfig := crawl.Config{Store: db, Settings: config.NewRegistry(), Find: find}

	path := ad.database.config.path
	data, err := os.ReadFile(path) //nolint:gosec // The user named the file.
	if errors.Is(err, fs.ErrNotExist) {
		return crawl.New(crawlConfig)
	}
	if err != nil {
		return nil, err
	}
	siteConfig, err := config.Parse(path, data)
	if err != nil {
		return nil, err
	}
	if siteConfig.Registry == nil {
		ad.warn(fmt.Sprintf(`%s has no "registry:" line, so placard serve answers no search; add one`, path))
		return crawl.New(crawlConfig)
	}
	// A server delivers what this crawl records, even one that has not been started yet.
	if err := webhook.Keep(ctx, db, siteConfig.Registry.Webhooks, time.Now()); err != nil {
		return nil, err
	}
	sources := crawl.Sources{Store: db}
	if err := sources.Configure(ctx, siteConfig.Registry.Sources); err != nil {
		return nil, err
	}
	crawlConfig.Settings = siteConfig.Registry
	return crawl.New(crawlConfig)
}

func (ad *admin) printCrawlReport(r *crawlReport) error {
	if ad.asJSON {
		return ad.out.json(r)
	}
	for _, source := range r.Problems {
		ad.printSource(source)
	}
	ad.out.line("Crawled %s in %.1f s: %d unchanged, %d failed. They hold %s: %d written, %d removed.",
		plural(r.Sources, "source", "sources"), r.Seconds, r.Unchanged, r.Failed,
		plural(r.Entries, "entry", "entries"), r.Written, r.Removed)
	if r.Probes != nil {
		ad.out.line("Probes: %d up, %d need credentials, %d not MCP, %d down, %d skipped.",
			r.Probes[string(listing.LiveUp)], r.Probes[string(listing.LiveNeedsAuth)], r.Probes[string(listing.LiveNotMCP)],
			r.Probes[string(listing.LiveDown)], r.Probes[watch.Skipped])
	}
	if r.Sources == 0 {
		ad.log.line("Add one with placard admin source add DOMAIN. " +
			"One that has sent Retry-After, or that a server has just crawled, is left out.")
	}
	return nil
}
