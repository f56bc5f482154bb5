package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/limit"
)

const (
	refreshJob = "refresh"
	// pauseAfterFailure is how long searches leave a registry alone that gave them nothing, so that each need not wait for it.
	pauseAfterFailure = 5 * time.Minute
)

// isWithin reports whether a time is less than age ago. One in the future is not, since the clock was wrong then or is now.
func isWithin(t time.Time, age time.Duration) bool {
	elapsed := time.Since(t)
	return elapsed >= 0 && elapsed < age
}

// Refresh downloads the registry, or what has changed in it, unless the copy is younger than maxAge. It keeps each
// page as it comes, so a later call goes on from there. skipped says why each record that could not be read was left out.
func (m *Mirror) Refresh(ctx context.Context, maxAge time.Duration) (skipped []error, err error) {
	if s, err := m.servers.read(); err != nil || isWithin(s.CheckedAt, maxAge) {
		return nil, err
	}
	defer m.config.Progress(Idle, 0, 0)
	lock, err := m.awaitJob(ctx, refreshJob)
	if err != nil {
		return nil, err
	}
	defer func() { _ = lock.Close() }()
	p := &pass{Mirror: m, progress: m.config.Progress}
	err = p.run(ctx, maxAge)
	return p.skipped, err
}

// RefreshForSearch is [Mirror.Refresh] for someone who is waiting. If there is a whole copy to answer
// from, it takes at most [limit.MirrorRefresh], and leaves the work to any other process that is at it.
func (m *Mirror) RefreshForSearch(ctx context.Context) (skipped []error, err error) {
	s, err := m.servers.read()
	switch {
	case err != nil || isWithin(s.CheckedAt, limit.MirrorAge):
		return nil, err
	case s.CheckedAt.IsZero():
		return m.Refresh(ctx, limit.MirrorAge)
	case isWithin(s.FailedAt, pauseAfterFailure):
		return nil, errors.New(s.Failure)
	}
	lock, err := m.tryJob(refreshJob)
	if lock == nil {
		return nil, cmp.Or(err, errors.New("another refresh is under way"))
	}
	defer func() { _ = lock.Close() }()

	tooSlow := fmt.Errorf("a search waits only %v for that", limit.MirrorRefresh)
	briefly, cancel := context.WithTimeoutCause(ctx, limit.MirrorRefresh, tooSlow)
	defer cancel()
	p := &pass{Mirror: m, noRetry: true, progress: func(Stage, int, int) {}}
	err = p.run(briefly, limit.MirrorAge)
	if err != nil && ctx.Err() == nil && (!p.hasAdvanced || briefly.Err() == nil) {
		failed := p.state
		failed.FailedAt, failed.Failure = time.Now(), err.Error()
		_ = p.save(ctx, failed) // If this fails, the next search only tries sooner.
	}
	return p.skipped, err
}

// A pass is one reading of the registry. Its owner holds the lock on refreshJob.
type pass struct {
	*Mirror
	noRetry  bool
	progress func(stage Stage, done, total int)

	// state is the last one that was saved.
	state       state
	hasAdvanced bool
	skipped     []error
}

func (p *pass) run(ctx context.Context, maxAge time.Duration) (err error) {
	// The last holder of the lock may have done the work.
	if p.state, err = p.servers.read(); err != nil || isWithin(p.state.CheckedAt, maxAge) {
		return err
	}
	err = p.readList(ctx)
	if err == nil {
		err = p.settleDoubts(ctx)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return p.servers.compactIfWasteful(ctx)
}

func (p *pass) save(ctx context.Context, next state, servers ...server) error {
	if err := p.servers.write(ctx, p.state, next, servers...); err != nil {
		return fmt.Errorf("the copy in %s cannot be written: %w", p.folder, err)
	}
	p.state = next
	return nil
}

func (p *pass) readList(ctx context.Context) error {
	// A registry that is silent from the start is given the time of one fetch, and not that of every retry.
	timeout := cmp.Or(p.config.Fetch.Timeout, limit.Fetch)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("no page came within the limit of %v", timeout)) })
	defer silence.Stop()

	isFirstDownload := p.state.CheckedAt.IsZero()
	showProgress := func() {
		if _, count := p.servers.summary(); isFirstDownload {
			p.progress(Downloading, count, 0)
		}
	}
	showProgress()
	err := p.registry.Sync(ctx, mcpregistry.Sync{
		From: p.state.Position, LatestOnly: true, NoRetry: p.noRetry,
		Apply: func(page *serverjson.Page, after mcpregistry.Position) error {
			silence.Stop()
			defer showProgress()
			p.hasAdvanced = true
			p.skipped = append(p.skipped, page.Skipped...)
			next := state{Position: after, CheckedAt: p.state.CheckedAt}
			if page.Next == "" {
				next.CheckedAt = time.Now()
			}
			return p.save(ctx, next, p.servers.changesFrom(page.Records)...)
		},
	})
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// settleDoubts asks for the version that takes the place of each deleted one. It has not changed, so the list omits it.
func (p *pass) settleDoubts(ctx context.Context) error {
	for _, name := range p.servers.namesInDoubt() {
		settled := server{Name: name}
		record, err := p.registry.Get(ctx, name, serverjson.Latest)
		switch {
		case err == nil && !record.IsDeleted():
			settled = newServer(record)
		case fetch.IsDown(err) || fetch.GaveNoAnswer(err):
			return fmt.Errorf("the earlier versions of %s could not be read: %w", name, err)
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			p.skipped = append(p.skipped, fmt.Errorf("%s was skipped: %w", name, err))
		}
		if err := p.save(ctx, p.state, settled); err != nil {
			return err
		}
	}
	return nil
}
