package mcptools

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/calllog"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/limit"
)

// A lasting is one server's session, which outlasts the request that opened it.
type lasting struct {
	key string
	// opener is the verification under which it was opened. That service knows the credentials to hide.
	opener    *verified
	isGuarded bool

	// ready is closed once err is set, or else session and log are.
	ready   chan struct{}
	err     error
	session *connect.Session
	log     *calllog.Server

	// The pool's mutex guards the rest.
	users    int
	lastUsed time.Time
	idle     *time.Timer
}

// A pool has one lasting session for each server in use. It is safe for concurrent use.
type pool struct {
	// lifetime ends with the server. A session is opened under it, so that one request that gives up fails no other.
	lifetime context.Context
	open     func(context.Context, *lasting) error
	maxIdle  time.Duration

	mu sync.Mutex
	// current has the sessions that take new requests. One that has left it is closed when its last request ends.
	current  map[string]*lasting
	isClosed bool
	// unclosed counts the sessions that have not been closed yet.
	unclosed sync.WaitGroup
}

// acquire returns a server's session, which the caller must release. isNew reports that it has only just listed its tools.
func (p *pool) acquire(ctx context.Context, v *verified, isGuarded bool) (l *lasting, isNew bool, err error) {
	if l, err = p.reserve(v, isGuarded); err != nil {
		return nil, false, err
	}
	isNew = !l.isReady()
	select {
	case <-l.ready:
		err = l.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		p.release(l)
		return nil, false, err
	}
	return l, isNew, nil
}

func (l *lasting) isReady() bool {
	select {
	case <-l.ready:
		return true
	default:
		return false
	}
}

// reserve counts a user of a server's session, and starts to open one if none serves.
func (p *pool) reserve(v *verified, isGuarded bool) (*lasting, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isClosed {
		return nil, errors.New("placard mcp is shutting down")
	}
	key := urn.Canonical(v.service.Entry.Identifier)
	if l := p.current[key]; l != nil {
		if l.isGuarded == isGuarded && l.opener.isSameAs(v) {
			l.users++
			return l, nil
		}
		p.remove(l)
	}
	if len(p.current) >= limit.LastingSessions && !p.removeLeastRecent() {
		return nil, fmt.Errorf(
			"%d servers are in use at once, which is the limit; try again when a call has ended",
			len(p.current),
		)
	}
	// One user is the caller, and the other is the goroutine.
	l := &lasting{key: key, opener: v, isGuarded: isGuarded, ready: make(chan struct{}), users: 2}
	p.current[key] = l
	p.unclosed.Add(1)
	go func() {
		if l.err = p.open(p.lifetime, l); l.err != nil {
			p.retire(l)
		}
		close(l.ready)
		p.release(l)
	}()
	return l, nil
}

// removeLeastRecent removes the session that has been idle longest, and reports whether there was one. The caller holds p.mu.
func (p *pool) removeLeastRecent() bool {
	var oldest *lasting
	for _, l := range p.current {
		if l.users == 0 && (oldest == nil || l.lastUsed.Before(oldest.lastUsed)) {
			oldest = l
		}
	}
	if oldest != nil {
		p.remove(oldest)
	}
	return oldest != nil
}

func (p *pool) release(l *lasting) {
	p.mu.Lock()
	defer p.mu.Unlock()
	l.users--
	l.lastUsed = time.Now()
	switch {
	case l.users > 0:
	case p.current[l.key] != l:
		p.end(l)
	case l.idle != nil:
		l.idle.Reset(p.maxIdle)
	default:
		l.idle = time.AfterFunc(p.maxIdle, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if l.users == 0 && time.Since(l.lastUsed) >= p.maxIdle {
				p.remove(l)
			}
		})
	}
}

// retire keeps a session from taking new requests.
func (p *pool) retire(l *lasting) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.remove(l)
}

// retireOpen retires a server's session, unless it is still being opened.
func (p *pool) retireOpen(identifier string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l := p.current[urn.Canonical(identifier)]; l != nil && l.isReady() {
		p.remove(l)
	}
}

// remove is retire for a caller that holds p.mu.
func (p *pool) remove(l *lasting) {
	if p.current[l.key] != l {
		return
	}
	delete(p.current, l.key)
	if l.users == 0 {
		p.end(l)
	}
}

// end closes a session that nobody uses. A package may take seconds to stop, so nothing but close waits for that.
func (p *pool) end(l *lasting) {
	if l.idle != nil {
		l.idle.Stop()
	}
	go func() {
		defer p.unclosed.Done()
		if l.session != nil {
			_ = l.session.Close() // There is nobody to tell, and nothing to try.
		}
	}()
}

// close returns once every session, and so every package's process, has ended. The lifetime must have ended first.
func (p *pool) close() {
	p.mu.Lock()
	p.isClosed = true
	for _, l := range p.current {
		p.remove(l)
	}
	p.mu.Unlock()
	p.unclosed.Wait()
}
