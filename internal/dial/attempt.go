package dial

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
)

// errSilent is the cause of a context that ran out of time.
var errSilent = errors.New("silent")

// attempt runs one exchange within the time limit. If the server asks who we
// are, it finds credentials and runs it again.
func (l *Link) attempt(ctx context.Context, protocol string, exchange func(ctx context.Context) error) error {
	for tries := 0; ; tries++ {
		l.mu.Lock()
		l.trouble, l.challenge, l.status = nil, nil, 0
		l.mu.Unlock()
		bounded, cancel := context.WithTimeoutCause(ctx, l.timeout, errSilent)
		err := exchange(bounded)
		isSilent := errors.Is(context.Cause(bounded), errSilent)
		cancel()
		l.mu.Lock()
		trouble, challenge, status := l.trouble, l.challenge, l.status
		l.mu.Unlock()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case challenge != nil:
			if err := l.authenticate(ctx, challenge, tries > 0); err != nil {
				return l.failure(ErrUnauthorized, err)
			}
			continue
		case isSilent:
			err = fmt.Errorf("there was no whole answer within the limit of %v; try again, or allow more with --timeout", l.timeout)
		case trouble != nil:
			err = trouble
		case isAnswer(err):
			return l.failure(ErrRejected, err)
		case status == http.StatusForbidden:
			return l.failure(ErrUnauthorized, errors.New("the answer was 403 Forbidden: the key lacks access, or a bot block is in the way"))
		case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests:
			err = fmt.Errorf("the answer was %d %s; try again later", status, http.StatusText(status))
		case status >= http.StatusMultipleChoices:
			err = fmt.Errorf("it does not speak %s: the answer was %d %s", protocol, status, http.StatusText(status))
		default:
			err = fmt.Errorf("it does not speak %s: %w", protocol, err)
		}
		return l.failure(ErrUnreachable, err)
	}
}

// ErrRejected reports that the server understood a request, and refused it.
var ErrRejected = errors.New("the request was refused")

// An answer is an error that the server gave in its protocol.
type answer struct{ error }

func isAnswer(err error) bool {
	_, ok := errors.AsType[answer](err)
	return ok
}

// failure drops the cause's chain, which may hold a URL with a secret in it.
func (l *Link) failure(kind, cause error) error {
	return fmt.Errorf("%w: %.200s: %.600s", kind, l.remote.URL, strings.Join(strings.Fields(l.Redact(cause.Error())), " "))
}

// HasKey reports whether the link sends a secret that the user gave.
func (l *Link) HasKey() bool {
	return slices.ContainsFunc(l.remote.Variables, func(v catalog.Variable) bool { return v.Secret && l.given.Vars[v.Name] != "" })
}

// authenticate answers a challenge, or says what the server wants.
func (l *Link) authenticate(ctx context.Context, challenge *http.Response, hasTried bool) error {
	if l.HasKey() {
		return errors.New("the server refused the key; check it, and if it belongs in another header, name that with --token-header")
	}
	if hasTried {
		return errors.New("the server refused the token that the sign-in gave")
	}
	if issuer := l.issuer(ctx, challenge); issuer != "" {
		if l.given.SignIn == nil {
			return fmt.Errorf("the server wants an OAuth sign-in at %.200s; run this once on a terminal, or pass an access token with --token-env or --token-file", issuer)
		}
		return l.signIn(ctx, challenge)
	}
	remote, name := WithToken(l.remote, l.given.TokenHeader, nil)
	where := "its URL"
	if i := slices.IndexFunc(remote.Headers, func(h catalog.Header) bool { return strings.Contains(h.Value, "{"+name+"}") }); i >= 0 {
		where = "the " + remote.Headers[i].Name + " header"
	}
	if l.given.Ask == nil {
		return fmt.Errorf("the server answered 401 and offers no OAuth, so it wants a key, which goes in %s; pass it with --token-env NAME or --token-file FILE", where)
	}
	key, err := l.given.Ask(catalog.Variable{Name: name, Description: "the server wants a key, for " + where, Secret: true, Required: true})
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.given.Token, l.tokens = key, nil
	return l.fill()
}
