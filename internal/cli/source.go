package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/account"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/crawl"
	"github.com/placard/placard/internal/ijson"
	"github.com/placard/placard/internal/store"
)

func (m *admin) sources() *cobra.Command {
	var tokenEnv string
	add := &cobra.Command{
		Use: "add SOURCE...", Short: "Add domains or catalog URLs, or have them crawled again now", Args: cobra.MinimumNArgs(1),
		RunE: m.with(true, func(ctx context.Context, db *store.Store, args []string) error {
			if err := config.CheckVariable(tokenEnv); err != nil {
				return fmt.Errorf("--token-env %w", err)
			}
			return m.addSources(ctx, db, tokenEnv, args)
		}),
	}
	add.Flags().StringVar(&tokenEnv, "token-env", "", "send the source's origin the token in the server's environment variable of this `NAME`")
	return group("source", "Manage the sites that the registry crawls", add, &cobra.Command{
		Use: "import FILE", Short: "Add the sources in a file, one a line; - is standard input", Args: one("sources.txt"),
		RunE: m.with(true, func(ctx context.Context, db *store.Store, args []string) error {
			names, err := readSources(args[0])
			if err != nil {
				return err
			}
			return m.addSources(ctx, db, "", names)
		}),
	}, &cobra.Command{
		Use: "list", Short: "List the sources, with their last crawls", Args: cobra.NoArgs,
		RunE: m.with(false, func(ctx context.Context, db *store.Store, _ []string) error {
			sources, err := crawl.Sources{Store: db}.List(ctx, account.CommandLine, "", math.MaxInt32, false)
			return printList(m, sources, err, m.printSource)
		}),
	}, &cobra.Command{
		Use: "requests", Short: "List the domains that visitors have asked for; add or remove each", Args: cobra.NoArgs,
		RunE: m.with(false, func(ctx context.Context, db *store.Store, _ []string) error {
			requests, err := crawl.Sources{Store: db}.Requests(ctx, account.CommandLine)
			return printList(m, requests, err, func(r *store.Request) { m.out.line("%s  %s", r.AskedAt.Format(time.RFC3339), r.Name) })
		}),
	}, &cobra.Command{
		Use: "remove SOURCE", Short: "Remove a source and its entries", Args: one("example.com"),
		RunE: m.with(false, func(ctx context.Context, db *store.Store, args []string) error {
			return m.done(crawl.Sources{Store: db}.Remove(ctx, account.CommandLine, args[0]), "removed", args[0], "%s is removed, with its entries.")
		}),
	})
}

func (m *admin) printSource(s *store.Source) {
	state, c := "ok", green
	switch {
	case s.CrawledAt.IsZero():
		m.out.labelled(dim, "new    ", "  %s", s.Name)
		return
	case s.Failures > 0:
		state, c = "failing", red
	case s.Problem != "":
		state, c = "partial", yellow
	}
	m.out.labelled(c, fmt.Sprintf("%-7s", state), "  %s  %s  %s  %s", s.Name, plural(s.Entries, "entry", "entries"), s.CrawledAt.UTC().Format(time.RFC3339), s.Problem)
}

func (m *admin) addSources(ctx context.Context, db *store.Store, tokenEnv string, typed []string) error {
	added, err := crawl.Sources{Store: db}.Add(ctx, account.CommandLine, tokenEnv, typed...)
	if err != nil {
		return err
	} else if m.asJSON {
		return m.out.json(map[string]int{"added": added, "known": len(typed) - added})
	}
	m.out.line("Added %s%s. A running server crawls at once; otherwise run placard admin crawl.",
		plural(added, "source", "sources"), map[bool]string{true: fmt.Sprintf(", and had %d already", len(typed)-added)}[added < len(typed)])
	return nil
}

// readSources names each bad line.
func readSources(file string) (names []string, err error) {
	var data []byte
	if file == "-" {
		data, err = io.ReadAll(os.Stdin)
	} else {
		data, err = os.ReadFile(file) //nolint:gosec // the user named it
	}
	errs := []error{err}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(ijson.Text(data))), "\n") {
		line, _, _ = strings.Cut(line, "#")
		if line = strings.Trim(strings.TrimSpace(line), `"',;`); line == "" {
			continue
		}
		name, err := config.SourceName(line)
		if names = append(names, name); err != nil && len(errs) <= 20 {
			errs = append(errs, fmt.Errorf("%s:%d: %w", file, i+1, err))
		}
	}
	if len(errs) > 1 {
		errs = append(errs, errors.New("nothing was added; give one domain or catalog URL a line"))
	} else if err == nil && names == nil {
		errs[0] = fmt.Errorf("%s names no source; give one domain or catalog URL a line", file)
	}
	return names, errors.Join(errs...)
}

// A pass is the summary of placard admin crawl.
type pass struct {
	Sources   int `json:"sources"`
	Unchanged int `json:"unchanged"`
	Failed    int `json:"failed"`
	Entries   int `json:"entries"`
	Written   int `json:"written"`
	Removed   int `json:"removed"`
	// Problems are the sources that were not read whole.
	Problems []*store.Source `json:"problems"`
	Seconds  float64         `json:"seconds"`
}

func (p *pass) add(o crawl.Outcome) {
	p.Sources, p.Entries, p.Written, p.Removed = p.Sources+1, p.Entries+o.Entries, p.Written+o.Written, p.Removed+o.Removed
	if o.IsUnchanged {
		p.Unchanged++
	}
	if o.Failures > 0 {
		p.Failed++
	}
	if o.Problem != "" {
		p.Problems = append(p.Problems, o.Source)
	}
}

func (m *admin) crawl() *cobra.Command {
	var flags fetchFlags
	cmd := &cobra.Command{
		Use: "crawl", Short: "Crawl every source once, and say what came of it", Args: cobra.NoArgs,
		RunE: m.with(true, func(ctx context.Context, db *store.Store, _ []string) error {
			go fitCollector(ctx)
			crawler, err := m.crawler(ctx, db, &flags)
			if err != nil {
				return err
			}
			var p pass
			var bar *progressbar.ProgressBar
			begun := time.Now()
			err = crawler.Pass(ctx, func(count int) { bar = m.log.bar(int64(max(count, 1)), "Crawling") }, func(o crawl.Outcome) {
				p.add(o)
				_ = bar.Add(1)
			})
			if p.Seconds = time.Since(begun).Round(time.Millisecond).Seconds(); bar != nil {
				_ = bar.Finish()
			}
			if errors.Is(err, context.Canceled) {
				err = exitf(exitNothing, "interrupted; what was crawled is kept")
			}
			return cmp.Or(m.printPass(&p), err)
		}),
	}
	flags.addTo(cmd)
	return cmd
}

// crawler takes its settings and sources from placard.yaml, if that is there.
func (m *admin) crawler(ctx context.Context, db *store.Store, flags *fetchFlags) (_ *crawl.Crawler, err error) {
	c := crawl.Config{Store: db, Settings: config.NewRegistry()}
	if c.Find, err = flags.options(); err != nil {
		return nil, err
	}
	data, err := os.ReadFile(string(m.source))
	if errors.Is(err, fs.ErrNotExist) {
		return crawl.New(c)
	} else if err != nil {
		return nil, err
	}
	source, err := config.Parse(string(m.source), data)
	if err != nil {
		return nil, err
	}
	if source.Registry == nil {
		m.warn(fmt.Sprintf(`%s has no "registry:" line, so placard serve answers no search; add one`, m.source))
	} else if err := (crawl.Sources{Store: db}).Configure(ctx, source.Registry.Sources); err != nil {
		return nil, err
	}
	c.Settings = cmp.Or(source.Registry, c.Settings)
	return crawl.New(c)
}

// printPass makes no error of a site that is down: some always are.
func (m *admin) printPass(p *pass) error {
	if m.asJSON {
		return m.out.json(p)
	}
	for _, source := range p.Problems {
		m.printSource(source)
	}
	m.out.line("Crawled %s in %.1f s: %d unchanged, %d failed. They hold %s: %d written, %d removed.",
		plural(p.Sources, "source", "sources"), p.Seconds, p.Unchanged, p.Failed, plural(p.Entries, "entry", "entries"), p.Written, p.Removed)
	if p.Sources == 0 {
		m.log.line("Add one with placard admin source add DOMAIN. One that has sent Retry-After, or that a server has just crawled, is left out.")
	}
	return nil
}
