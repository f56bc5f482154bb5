package calllog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/client/policy"
	"github.com/placard/placard/internal/config"
)

// The kinds of event, beside those of a definition.
const (
	KindTool     = "tool"
	KindResource = "resource"
	KindMessage  = "message"
	KindServer   = "server"
)

// The outcomes. All but the last are those of [connect.RelayOptions] too.
const (
	OK         = "ok"
	Error      = "error"
	NeedsInput = "needs-input"
	Refused    = "refused"
	Cancelled  = "cancelled"
	Failed     = "failed"
	Withheld   = "withheld"
)

// OutcomeOf returns the outcome of a request that ended with err. isError is a tool's own word that it failed.
func OutcomeOf(err error, isError bool) string {
	_, isRefusal := errors.AsType[*connect.Refusal](err)
	refusals := []error{policy.ErrRefused, connect.ErrWithheld, connect.ErrNotListed, connect.ErrCommandNotAllowed}
	switch {
	case isRefusal, slices.ContainsFunc(refusals, func(refusal error) bool { return errors.Is(err, refusal) }):
		return Refused
	case errors.Is(err, context.Canceled):
		return Cancelled
	case isError, errors.Is(err, connect.ErrRejected):
		return Error
	case err != nil:
		return Failed
	}
	return OK
}

// A Server writes the events of one server. It is safe for concurrent use.
type Server struct {
	log              *Log
	name, identifier string
	redact           func(string) string
	// noted has the hash of each withheld change that is in the log.
	noted sync.Map
}

// Target returns the writer for a server that has not been verified, or is a command.
func (l *Log) Target(name, identifier string) *Server {
	return &Server{log: l, name: name, identifier: identifier, redact: func(text string) string { return text }}
}

// Service returns the writer for a verified service. name is the user's own for it, if any.
func (l *Log) Service(service *connect.Service, name string) *Server {
	identifier := service.Entry.Identifier
	return &Server{log: l, name: cmp.Or(name, identifier), identifier: identifier, redact: service.Redact}
}

// Add logs a use or a refusal.
func (s *Server) Add(kind, name, outcome string) {
	s.log.add(Event{
		Server: s.clean(s.name), Identifier: s.clean(s.identifier), Kind: kind, Name: s.clean(name), Outcome: outcome,
	})
}

// AddWithheld logs each of the server's changes that waits for review, once.
func (s *Server) AddWithheld(ctx context.Context, store lockfile.Store) {
	lock, err := lockfile.Read(ctx, store)
	if err != nil {
		return // The guard reports that.
	}
	record := lock.ByIdentifier(s.identifier)
	if record == nil || record.Guard == nil {
		return
	}
	for _, change := range record.Guard.Waiting {
		if _, isNoted := s.noted.LoadOrStore(change.Hash, true); isNoted {
			continue
		}
		// A new name is text that nobody has approved, and an agent may read the log.
		name := ""
		if slices.ContainsFunc(record.Guard.Pins, func(pin lockfile.Pin) bool { return pin.Key() == change.Key() }) {
			name = change.Name
		}
		s.Add(string(change.Kind), name, Withheld)
	}
}

// urlSecrets matches the parts of a URL in which a key may be: the user, and the query with all that follows.
var urlSecrets = regexp.MustCompile(`(?s)(://)[^/?#]*@|[?#].*`)

// clean returns a name with no secret in it, and of bounded length.
func (s *Server) clean(name string) string {
	name = s.redact(name)
	if strings.Contains(name, "/") {
		name = urlSecrets.ReplaceAllString(name, "$1")
	}
	if u, err := url.Parse(name); err == nil && u.Host != "" && config.URLMayHoldSecret(u) {
		name = u.Scheme + "://" + u.Host + "/…" // The key is in the path.
	}
	return fmt.Sprintf("%.200s", name)
}
