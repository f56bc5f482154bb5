package connect

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/client/guard"
	"github.com/placard/placard/internal/client/lenient"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/client/relay"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/format/urn"
)

// Guarded returns the service behind a guard, which pins an MCP server's tools, prompts and instructions in the lock file.
// A new or changed one is then withheld until a person accepts it with placard review. [Options.Accept] does not.
// Once the service is recorded, that holds for every session with it, whether or not Guarded is called.
//
// name is what placard review calls the server. Empty means the name that it has, or else its identifier.
func (s *Service) Guarded(name string) *Service {
	guarded := *s
	guarded.wantsGuard, guarded.guardName = true, cmp.Or(name, s.guardName)
	return &guarded
}

// RelayOptions are the client's side of [Service.Relay].
type RelayOptions struct {
	// In and Out carry the client's messages, one to a line. Stderr, if set, gets each refusal, and a package's standard error.
	In          io.Reader
	Out, Stderr io.Writer
	// Relist is how often the tools and prompts are listed again. Zero means five minutes.
	// Silence is how long a request may wait while the server sends nothing at all. Zero means ten minutes.
	Relist, Silence time.Duration
	// AllowTool, if set, hides a tool and refuses calls to it by returning an error.
	AllowTool func(name string) error
	// Observe, if set, is told of each use of a "tool" or a "prompt". Any goroutine may call it.
	// The outcome is ok, error, needs-input, refused, cancelled or failed.
	Observe func(kind, name, outcome string)
	// Explain, if set, words an error for the client.
	Explain func(error) string
}

// Relay stands for the service as an MCP server, with a guard between the two, until the client closes In, ctx ends
// or the server does. Only the last is an error. The client is told of any error, in answer to its first request if need be.
//
// The service stays guarded in the lock file, as with [Service.Guarded]. A read of In may outlast Relay.
func (s *Service) Relay(ctx context.Context, credentials Credentials, options RelayOptions) error {
	server, err := s.Guarded("").relayServer(ctx, credentials)
	if err != nil {
		return relay.Refuse(ctx, relay.Options(options), err)
	}
	return relay.Run(ctx, server, relay.Options(options))
}

func (s *Service) relayServer(ctx context.Context, credentials Credentials) (relay.Server, error) {
	dialer, err := s.newDialer(catalog.KindMCP, credentials)
	if err != nil {
		return relay.Server{}, err
	}
	if err := s.writeLockRecord(ctx, nil); err != nil {
		return relay.Server{}, err
	}
	g, err := s.newGuard(ctx, credentials.Warn)
	return relay.Server{Dialer: dialer, IsOnlyTransport: s.options.Transport != "", Guard: g}, err
}

// isGuarded reports whether the caller or the lock file put the service behind a guard.
func (s *Service) isGuarded() bool {
	s.state.mu.Lock()
	defer s.state.mu.Unlock()
	return s.Kind == catalog.KindMCP && (s.wantsGuard || s.state.isGuarded || len(s.state.aliases) > 0)
}

// guardRecord returns the guard's part of the record that replaces old, which may be nil.
func (s *Service) guardRecord(old *lockfile.Record) *lockfile.Guard {
	if old != nil && old.Guard != nil {
		kept := *old.Guard
		kept.Name = cmp.Or(s.guardName, kept.Name)
		return &kept
	}
	if s.wantsGuard && s.Kind == catalog.KindMCP {
		// The name is in what a model is told, and the query of a live server's URL may hold a key.
		identifier, _, _ := strings.Cut(s.Entry.Identifier, "?")
		return &lockfile.Guard{Name: cmp.Or(s.guardName, identifier)}
	}
	return nil
}

// newGuard returns the guard for a session. The service has been recorded.
func (s *Service) newGuard(ctx context.Context, notify func(string)) (*guard.Guard, error) {
	store, err := s.guardStore(ctx)
	if err != nil {
		return nil, err
	}
	config := guard.Config{Store: store, Identifier: s.Entry.Identifier, Redact: s.Redact, Notify: notify}
	s.state.mu.Lock()
	aliases, hasOwnGuard := s.state.aliases, s.wantsGuard || s.state.isGuarded
	s.state.mu.Unlock()
	if !hasOwnGuard {
		config.Identifier = aliases[0].Identifier
		return guard.New(ctx, config)
	}
	config.Aliases = aliases
	if s.recorded != nil && s.recorded.Tools != nil {
		config.HasChanged = func(d definition.Definition) bool { return differsFromDigests(d, s.recorded.Tools, s.Redact) }
	}
	signsDefinitions := s.signsDefinitions()
	if signsDefinitions {
		config.Signed = s.Entry.Definitions
		config.AcceptsSigned = slices.Contains(s.options.AcceptSignedFrom, urn.Publisher(s.Entry.Identifier))
	}
	g, err := guard.New(ctx, config)
	if err == nil && signsDefinitions && config.Signed == nil && !g.HasPins() {
		// Whoever can keep that file from us must not thereby get the server taken on trust.
		return nil, fmt.Errorf("%w: its publisher has signed its tools, but that list could not be fetched and checked; "+
			"placard verify says why", ErrUnreachable)
	}
	return g, err
}

// guardStore returns where the pins are. If the lock file may not be written, that is a copy that lasts for the session.
func (s *Service) guardStore(ctx context.Context) (lockfile.Store, error) {
	if s.lock != nil && !s.options.ReadOnly {
		return s.lock, nil
	}
	store := new(MemoryLock)
	if s.lock != nil {
		content, err := s.lock.Read(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot read the lock file: %w", err)
		}
		store = NewMemoryLock(content)
	}
	return store, lockfile.Update(ctx, store, func(lock *lockfile.File) error { return s.putRecord(lock, nil) })
}

// differsFromDigests reports whether a tool's description or schema is not what was recorded before it was guarded.
func differsFromDigests(d definition.Definition, recorded *lockfile.Tools, redact func(string) string) bool {
	before, isRecorded := recorded.Each[d.Name]
	if d.Kind != definition.Tool || !isRecorded {
		return false
	}
	members := d.JSON.Object()
	schema := members.Get("inputSchema")
	return before.Description != digestOf(redact(members.Text("description"))) ||
		(schema.IsObject() && before.InputSchema != digestOf(withFloats(lenient.Decode(schema))))
}

// screenSessions puts a guard between a dialer's sessions and the server. On the first use it pins what the server offers.
func (s *Service) screenSessions(ctx context.Context, dialer *dial.Dialer, notify func(string)) (*guard.Guard, error) {
	g, err := s.newGuard(ctx, notify)
	if err != nil {
		return nil, err
	}
	if !g.HasPins() {
		offered, err := dialer.Definitions(ctx)
		if err != nil {
			return nil, err
		}
		if err := g.PinFirst(ctx, definition.All(offered)); err != nil {
			return nil, err
		}
	}
	dialer.Screen(g)
	return g, nil
}

// Withheld returns an error that matches [ErrWithheld] if the guard keeps anything from this session, and otherwise nil.
// The rest of the session can still be used. The error has none of the server's text.
func (s *Session) Withheld() error {
	if s.guard == nil || s.guard.Withheld() == 0 {
		return nil
	}
	return fmt.Errorf("a tool, a prompt or the instructions are new or have changed, and %w (%d in all); a person must run: %s",
		ErrWithheld, s.guard.Withheld(), s.guard.ReviewCommand())
}

// CheckWaiting returns an error that matches [ErrWithheld] if the lock file has changes to the server that wait for review,
// under this identifier or another. It does not contact the server, so it finds only what an earlier session has seen.
func (s *Service) CheckWaiting(ctx context.Context) error {
	if s.lock == nil {
		return nil
	}
	lock, err := lockfile.Read(ctx, s.lock)
	if err != nil {
		return err
	}
	for _, record := range append(s.guardedAliases(lock), lock.Find(s.lockKey())) {
		if reason := whyWaiting(s.lock, record); reason != "" {
			return dial.Errorf(ErrWithheld, "%s", reason)
		}
	}
	return nil
}

// whyWaiting says that a record, which may be nil, has changes waiting for review. It returns "" if there are none.
func whyWaiting(store lockfile.Store, record *lockfile.Record) string {
	if record == nil || record.Guard == nil || len(record.Guard.Waiting) == 0 {
		return ""
	}
	return "changes to its tools, prompts or instructions wait for review; a person must run: " +
		guard.ReviewCommand(store, record.Guard.Name)
}
