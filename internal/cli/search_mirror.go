package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"

	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/format/shell"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/search"
)

// newMirrors returns the user's copies of MCP registries, or nil if the user has no cache folder.
func newMirrors(progress *mirrorProgress, registries []search.Registry) (*search.Mirrors, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		// An ARD registry can still be asked.
		if slices.ContainsFunc(registries, isOfficial) {
			return nil, fmt.Errorf("there is no cache folder for a copy of the official MCP Registry: %w", err)
		}
		return nil, nil
	}
	progress.folder = filepath.Join(cache, "placard", "mirrors")
	progress.stages = map[string]*stageProgress{}
	return &search.Mirrors{Folder: progress.folder, Progress: progress.update}, nil
}

func isOfficial(registry search.Registry) bool {
	return mcpregistry.BaseOf(registry.URL) == search.OfficialRegistry
}

// A mirrorProgress announces each stage of the work on a mirror. It then draws a bar on a terminal, and elsewhere prints lines.
type mirrorProgress struct {
	// mu guards log and stages.
	mu     sync.Mutex
	log    *printer
	folder string
	// stages holds the stage that each registry is at.
	stages map[string]*stageProgress
	// isServer leaves out what only concerns a person who is waiting.
	isServer bool
}

type stageProgress struct {
	stage search.Stage
	// bar is nil while waiting.
	bar *progressbar.ProgressBar
	// printed is the count in the last line, and printedAt its time.
	printed   int
	printedAt time.Time
}

func (p *mirrorProgress) update(now search.Progress) {
	const serversPerLine, timePerLine = 10_000, 10 * time.Second
	if p.isServer && now.Stage == search.StageWaiting {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	current := p.stages[now.Registry]
	if current == nil || current.stage != now.Stage {
		if current != nil && current.bar != nil {
			_ = current.bar.Exit()
			_ = current.bar.Clear()
		}
		current = p.begin(now)
		p.stages[now.Registry] = current
	}
	if current.bar == nil {
		return
	}
	_ = current.bar.Set(now.Done)
	isDue := now.Done >= current.printed+serversPerLine || time.Since(current.printedAt) >= timePerLine
	if p.log.isTerminal || !isDue || now.Stage == search.StageIndexing {
		return
	}
	current.printed, current.printedAt = now.Done, time.Now()
	if now.Total == 0 {
		p.log.line("  %s servers", withCommas(now.Done))
	} else {
		p.log.line("  %s of %s", withCommas(now.Done), withCommas(now.Total))
	}
}

func (p *mirrorProgress) begin(now search.Progress) *stageProgress {
	next := &stageProgress{stage: now.Stage, printed: now.Done, printedAt: time.Now()}
	host := hostname.FromRawURL(now.Registry)
	switch {
	case now.Stage == search.StageIdle:
		return next
	case now.Stage == search.StageWaiting:
		p.log.line("Waiting for another process, which is updating the copy of %s.", host)
		return next
	case now.Stage == search.StageIndexing:
		p.log.line("Indexing %s servers.", withCommas(now.Total))
	case now.Stage == search.StageEmbedding:
		p.log.line("Making vectors for %s of %s, to rank by meaning.", countOfServers(now.Total-now.Done), host)
	case now.Done > 0:
		p.log.line("Going on with the download of %s, after %s.", host, countOfServers(now.Done))
	case now.Registry == search.OfficialRegistry:
		p.log.line("Downloading the list of servers in the official MCP Registry (%s, about 30 MB) to %s.", host, p.folder)
		p.log.line("Later searches use that copy, and work offline.")
	default:
		p.log.line("Downloading the list of servers in the MCP registry at %s to %s.", now.Registry, p.folder)
		p.log.line("Later searches use that copy, and work offline.")
	}
	next.bar = p.log.newProgressBar(int64(cmp.Or(now.Total, -1)), "servers")
	return next
}

func withCommas(count int) string { return humanize.Comma(int64(count)) }

func countOfServers(count int) string {
	if count == 1 {
		return "1 server"
	}
	return withCommas(count) + " servers"
}

// updateMirrors carries out --update.
func (a *app) updateMirrors(ctx context.Context, request search.Request) (*search.Report, error) {
	if request.Mirrors == nil {
		return nil, errors.New("--update is for the copy of an MCP registry, and this search uses none")
	}
	report, err := search.Update(ctx, request, 0)
	if err != nil {
		return nil, searchError(err, request)
	}
	if len(report.Mirrors)+len(report.Problems) == 0 {
		a.log.line("There is nothing to update: only an MCP registry is copied, and an ARD registry is asked each time.")
	}
	return report, nil
}

// runUpdate carries out --update with no text to search for.
func (a *app) runUpdate(ctx context.Context, f *searchFlags, request search.Request) error {
	report, err := a.updateMirrors(ctx, request)
	if err != nil {
		return err
	}
	a.printSearchNotices(request, report.Problems, report.Warnings)
	if f.asJSON {
		if err := a.out.json(report); err != nil {
			return err
		}
	} else {
		for _, status := range report.Mirrors {
			a.out.line("%s: %s.", status.Registry, describeMirror(status))
		}
	}
	if len(report.Problems) > 0 {
		return exitErrorf(exitNotFound, "the update did not finish; run it again to go on from there")
	}
	return nil
}

// searchError gives an error from package search its exit status.
func searchError(err error, request search.Request) error {
	if errors.Is(err, context.Canceled) && request.Mirrors != nil {
		return exitErrorf(exitNotFound, "interrupted; run it again to go on from there")
	}
	return withExitStatus(err)
}

func describeMirror(status search.MirrorStatus) string {
	age := "refreshed " + humanize.Time(status.CheckedAt)
	if status.CheckedAt.IsZero() {
		age = "not yet complete"
	} else if time.Since(status.CheckedAt).Abs() < time.Minute {
		age = "refreshed just now"
	}
	return countOfServers(status.Servers) + ", " + age
}

// printMirrorNotices says what was searched, and how to finish the vectors.
func (a *app) printMirrorNotices(f *searchFlags, mirrors []search.MirrorStatus) {
	for _, status := range mirrors {
		a.log.line("Searched a copy of %s: %s.", hostname.FromRawURL(status.Registry), describeMirror(status))
		if status.PendingVectors == 0 || f.update {
			continue
		}
		command := "placard search --update"
		if f.registries != nil {
			command += " --registry " + shell.Quote(status.Registry)
		}
		a.log.line("Only words can find %s of them so far. To rank them all by meaning, run: %s",
			withCommas(status.PendingVectors), command)
	}
}

// installCommandFor returns the command that installs a result that an MCP registry vouches for, or "" for any other.
func (f *searchFlags) installCommandFor(result *search.Result) string {
	v := result.Verification
	_, name, ok := serverjson.SplitIdentifier(result.Entry.Identifier)
	if v == nil || v.Owner == "" || v.Code == search.CodeNotListed || !ok {
		return ""
	}
	command := "placard install " + serverjson.TargetPrefix + name
	// Another registry may have another server of the same name.
	if v.ListedBy != search.OfficialRegistry || f.hasOwnRegistries {
		command += " --registry " + shell.Quote(v.ListedBy)
	}
	return command
}
