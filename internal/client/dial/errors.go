package dial

import (
	"errors"
	"fmt"
	"strings"

	"github.com/placard/placard/internal/client/oauth"
)

// These are the kinds of failure that are not the caller's mistake. Package connect exports and describes them.
var (
	ErrUnreachable  = errors.New("cannot connect")
	ErrUnauthorized = errors.New("not authorised")
	ErrRejected     = errors.New("the request was refused")
)

// These are causes that the caller can do something about. An error matches at most one, beside its kind.
var (
	ErrTimeout       = errors.New("there was no whole answer")
	ErrNeedsKey      = errors.New("it wants a key")
	ErrKeyRefused    = errors.New("the server refused the key")
	ErrNeedsSignIn   = oauth.ErrNeedsSignIn
	ErrNeedsClientID = oauth.ErrNeedsClientID
)

// ErrNeedsNamedKeys comes with [ErrNeedsKey] when the card has several keys, so that each must be given by its name.
var ErrNeedsNamedKeys = errors.New("each of these variables")

// ErrMayHaveRun comes with a failure that lost the answer to a request with effects.
var ErrMayHaveRun = errors.New("the request may have run, so check before you send it again")

// ErrTaskGoesOn comes with [ErrTimeout] when the wait for a task has ended, and the task has not.
var ErrTaskGoesOn = errors.New("goes on")

var remediableCauses = append(
	[]error{ErrTimeout, ErrMayHaveRun, ErrTaskGoesOn, ErrNeedsKey, ErrNeedsNamedKeys, ErrKeyRefused}, oauth.Remediable...)

// A VariableError reports that a card needs a value which was not given.
type VariableError struct {
	// Name is that of the card's variable.
	Name string
}

func (e *VariableError) Error() string { return "the card needs a value for " + e.Name }

// A SecretError reports that a package needs a secret which was not given. It matches [ErrUnauthorized] and [ErrNeedsKey].
type SecretError struct {
	// Name is that of the package's variable.
	Name string
}

func (e *SecretError) Error() string   { return "the package needs the secret " + e.Name }
func (e *SecretError) Unwrap() []error { return []error{ErrUnauthorized, ErrNeedsKey} }

// A redactedError has a text with no secret in it, and wraps only this package's fixed errors.
type redactedError struct {
	text    string
	matches []error
}

func (e *redactedError) Error() string   { return e.text }
func (e *redactedError) Unwrap() []error { return e.matches }

// failure returns an error of a kind, such as [ErrUnreachable], that gives the cause on one line.
// It does not wrap the cause, whose chain may hold a URL with a secret in it.
func (d *Dialer) failure(kind, cause error) error {
	oneLine := strings.Join(strings.Fields(d.Redact(cause.Error())), " ")
	failure := &redactedError{text: fmt.Sprintf("%v: %.200s: %.600s", kind, d.remote.URL, oneLine), matches: []error{kind}}
	for _, known := range remediableCauses {
		if errors.Is(cause, known) {
			failure.matches = append(failure.matches, known)
		}
	}
	return failure
}

// Errorf returns an error of a kind, for [errors.Is], whose text does not start with the kind's own.
// It is for a case that the kind's general words would misdescribe.
func Errorf(kind error, format string, args ...any) error {
	return &kindError{error: fmt.Errorf(format, args...), kind: kind}
}

type kindError struct {
	error
	kind error
}

func (e *kindError) Unwrap() []error { return []error{e.kind, e.error} }
