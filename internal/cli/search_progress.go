package cli

import (
	"cmp"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"

	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/search"
)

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
