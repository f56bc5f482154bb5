package mcptools

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/calllog"
	"github.com/placard/placard/internal/client/keywarning"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/client/policy"
)

// A verified is a service that has passed both verification and the user's rules.
type verified struct {
	service *connect.Service
	grant   policy.Grant
	// until is when it must be verified again.
	until time.Time
	// keyWarnings is what the user's registries say of its keys, if this is its first use.
	keyWarnings []string
}

// isSameAs reports whether a session that was opened for one of them serves for the other.
func (v *verified) isSameAs(other *verified) bool {
	a, b := v.service, other.service
	cardOf := func(s *connect.Service) []byte {
		if s.Entry.Card == nil {
			return nil
		}
		return s.Entry.Card.JSON()
	}
	return a == b || (a.Entry.Status == b.Entry.Status && reflect.DeepEqual(a.Remotes[0], b.Remotes[0]) &&
		slices.Equal(cardOf(a), cardOf(b)))
}

// verifications remembers what each target was found to be. It is safe for concurrent use.
type verifications struct {
	mu       sync.Mutex
	byTarget map[targetInput]*verified
}

func (c *verifications) get(input targetInput) *verified {
	c.mu.Lock()
	defer c.mu.Unlock()
	if v := c.byTarget[input]; v != nil && time.Now().Before(v.until) {
		return v
	}
	return nil
}

func (c *verifications) put(input targetInput, v *verified) {
	const maxTargets = 64
	c.mu.Lock()
	defer c.mu.Unlock()
	// What another target said of the same server is older, and must not bring back an earlier session.
	maps.DeleteFunc(c.byTarget, func(_ targetInput, old *verified) bool {
		isOutdated := old.service.Entry.Identifier == v.service.Entry.Identifier && !old.isSameAs(v)
		return isOutdated || time.Now().After(old.until)
	})
	if c.byTarget == nil || len(c.byTarget) >= maxTargets {
		c.byTarget = map[targetInput]*verified{}
	}
	c.byTarget[input] = v
}

// forget makes each target of a server be verified again.
func (c *verifications) forget(identifier string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.byTarget, func(_ targetInput, v *verified) bool { return v.service.Entry.Identifier == identifier })
}

// admit verifies a target, and applies the user's rules to it.
func (s *Server) admit(ctx context.Context, input targetInput, kind catalog.Kind) (*verified, error) {
	if err := s.policy.CheckTarget(ctx, input.Target); err != nil {
		return nil, err
	}
	options := s.Connect
	options.Find.Entry, options.Kind = input.Entry, kind
	options.Checks = s.OnlyListed.Checks()
	service, err := connect.Verify(ctx, input.Target, options)
	if _, isRefused := errors.AsType[*connect.Refusal](err); isRefused {
		return nil, fmt.Errorf("%w. Only the user can allow it, with placard connect in a terminal", err)
	}
	if err != nil {
		return nil, err
	}
	grant, err := s.policy.ForService(ctx, service, "")
	if err != nil {
		return nil, err
	}
	v := &verified{service: service, grant: grant, until: time.Now().Add(s.Reverify)}
	v.keyWarnings = keywarning.For(ctx, service, s.Settings.Registries, options.Find)
	for _, warning := range v.keyWarnings {
		s.Warn(service.Entry.Identifier + ": " + warning)
	}
	if expiry := service.Entry.ExpiresAt; !expiry.IsZero() && expiry.Before(v.until) {
		v.until = expiry
	}
	return v, nil
}

// A use is one request's hold on a server's lasting session.
type use struct {
	*verified
	*lasting
	// now has the tools as the server has just listed them.
	now *connect.Session
}

// withSession calls run with a server's session, once check has passed the user's rules for that server.
//
// It first lists the tools again. That shows any change, and finds a session that has died before
// a call is sent to it. Such a session is replaced once. run itself is never repeated.
func (s *Server) withSession(
	ctx context.Context,
	input targetInput,
	record *request,
	check func(policy.Grant) error,
	run func(use) error,
) error {
	for isRetry := false; ; isRetry = true {
		v, isGuarded, err := s.verifiedServer(ctx, input)
		if err != nil {
			return err
		}
		record.log = s.Log.Service(v.service, "")
		if err := check(v.grant); err != nil {
			return err
		}
		held, isNew, err := s.sessions.acquire(ctx, v, isGuarded)
		if err != nil {
			s.verifications.forget(v.service.Entry.Identifier)
			return s.explain(v.service, isGuarded, err)
		}
		record.log = held.log
		now := held.session
		if !isNew {
			now, err = now.Relist(ctx)
		}
		if err == nil {
			defer s.sessions.release(held)
			return run(use{verified: v, lasting: held, now: now})
		}
		if ctx.Err() == nil {
			s.sessions.retire(held)
			s.verifications.forget(v.service.Entry.Identifier)
		}
		s.sessions.release(held)
		if isRetry || ctx.Err() != nil {
			return s.explain(v.service, isGuarded, err)
		}
	}
}

// verifiedServer returns the MCP server at a target, and whether it must be guarded.
// The lock file is read each time, since a person may have guarded or removed the server meanwhile.
func (s *Server) verifiedServer(ctx context.Context, input targetInput) (v *verified, isGuarded bool, err error) {
	lock, err := lockfile.Read(ctx, s.policy.Lock)
	if err != nil {
		return nil, false, err
	}
	v = s.verifications.get(input)
	if v == nil || lock.ByIdentifier(v.service.Entry.Identifier) == nil {
		if v, err = s.admit(ctx, input, catalog.KindMCP); err != nil {
			return nil, false, err
		}
		s.verifications.put(input, v)
		// Another request may have recorded it during the verification.
		if lock, err = lockfile.Read(ctx, s.policy.Lock); err != nil {
			return nil, false, err
		}
	}
	record, card := lock.ByIdentifier(v.service.Entry.Identifier), v.service.Entry.Card
	if record == nil {
		s.sessions.retireOpen(v.service.Entry.Identifier)
	}
	isGuarded = s.Settings.Guard || v.service.Package != nil ||
		(card != nil && card.BindsDefinitions()) || (record != nil && record.Guard != nil) ||
		len(lock.GuardedAliases(v.service.Entry.Identifier, v.service.Remotes[0].URL, nil)) > 0
	return v, isGuarded, nil
}

// open opens a lasting session.
func (s *Server) open(ctx context.Context, l *lasting) error {
	service := l.opener.service
	l.log = s.Log.Service(service, "")
	credentials, err := s.Credentials(service)
	if err != nil {
		return err
	}
	if l.isGuarded {
		service = service.Guarded("")
		credentials.Warn = func(text string) {
			s.Warn(text)
			l.log.AddWithheld(ctx, s.policy.Lock)
		}
	}
	l.session, err = service.MCP(ctx, credentials)
	return err
}

// A request is what the log will say of one of the agent's requests.
type request struct {
	// log is for the target until the server is known.
	log        *calllog.Server
	kind, name string
	// outcome is set if the error alone does not say it.
	outcome string
}

func (s *Server) newRequest(input targetInput, kind, name string) *request {
	return &request{log: s.Log.Target(input.Target, ""), kind: kind, name: name}
}

// end logs the request. A list is no call, so it is logged only if it was refused.
func (r *request) end(err error) {
	if r.outcome == "" {
		r.outcome = calllog.OutcomeOf(err, false)
	}
	if r.kind != calllog.KindServer || r.outcome == calllog.Refused {
		r.log.Add(r.kind, r.name, r.outcome)
	}
}
