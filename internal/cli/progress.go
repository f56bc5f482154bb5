package cli

import (
	"cmp"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/limit"
)

// newProgressBar returns a progress bar, which is drawn only on a terminal. A total of -1 means that it is unknown.
func (p *printer) newProgressBar(total int64, description string, options ...progressbar.Option) *progressbar.ProgressBar {
	options = append(options,
		progressbar.OptionSetWriter(p.raw),
		progressbar.OptionSetVisibility(p.isTerminal),
		progressbar.OptionSetDescription(description),
		progressbar.OptionShowCount(),
		progressbar.OptionClearOnFinish(),
		progressbar.OptionThrottle(100*time.Millisecond),
		// A spinner with a timer of its own would go on drawing over whatever is printed after the bar has ended.
		progressbar.OptionSetSpinnerChangeInterval(0),
	)
	return progressbar.NewOptions64(total, options...)
}

// showProgress sets options.Progress, and draws a status line on a terminal while a target is read.
// It returns a function that stops the drawing and clears the line.
func (a *app) showProgress(options *discover.Options) (stop func()) {
	if !a.log.isTerminal {
		return func() {}
	}
	line := &progressLine{
		terminal: a.log.raw,
		started:  time.Now(),
		timeout:  cmp.Or(options.SiteTimeout, limit.SiteTimeout),
	}
	options.Progress = line.update
	stopped := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() { line.drawUntil(stopped) })
	return func() {
		close(stopped)
		drawing.Wait()
	}
}

const (
	// redrawInterval is also the delay before the first drawing, so a target that is read quickly shows nothing.
	redrawInterval = 500 * time.Millisecond
	// clearLine moves the cursor to the start of its line, and erases the line.
	clearLine = "\r\x1b[K"
)

// A progressLine shows how many of a target's entries have been checked.
type progressLine struct {
	terminal io.Writer
	started  time.Time
	// timeout is shown, so that a person knows how long they may have to wait.
	timeout time.Duration

	mu          sync.Mutex
	done, total int
}

func (l *progressLine) update(done, total int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.done = done
	l.total = total
}

// status describes the progress so far, and reports whether every entry has been checked.
func (l *progressLine) status() (text string, isFinished bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.total == 0 {
		return "Reading the catalogs", false
	}
	return fmt.Sprintf("Checked %d of %d entries", l.done, l.total), l.done == l.total
}

// drawUntil redraws the line until stopped is closed or every entry has been checked, and then clears it.
func (l *progressLine) drawUntil(stopped <-chan struct{}) {
	isDrawn := false
	for waitToRedraw(stopped) {
		text, isFinished := l.status()
		if isFinished {
			// The work that follows the last entry may print, or ask a question.
			break
		}
		elapsed := time.Since(l.started).Truncate(time.Second)
		_, _ = fmt.Fprintf(l.terminal, "%s%s (%v; the limit is %v)", clearLine, text, elapsed, l.timeout)
		isDrawn = true
	}
	if isDrawn {
		_, _ = fmt.Fprint(l.terminal, clearLine)
	}
}

// waitToRedraw waits for redrawInterval. It returns false if stopped is closed first.
func waitToRedraw(stopped <-chan struct{}) bool {
	select {
	case <-stopped:
		return false
	case <-time.After(redrawInterval):
		return true
	}
}
