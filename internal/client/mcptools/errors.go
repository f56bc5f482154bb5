package mcptools

import (
	"errors"
	"fmt"
	"net/url"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/format/shell"
)

// explain returns the error that the agent is given for a failure of a server.
func (s *Server) explain(service *connect.Service, isGuarded bool, err error) error {
	if isGuarded {
		err = withoutServersWords(service, err)
	}
	endpoint, parseErr := url.Parse(service.Remotes[0].URL)
	if !errors.Is(err, connect.ErrUnauthorized) || service.Package != nil || parseErr != nil {
		return err
	}
	origin := shell.Quote(endpoint.Scheme + "://" + endpoint.Host)
	return fmt.Errorf("%w. Here, the user can sign in with placard login, or name a key's variable with: %s",
		err, s.Settings.Command("add tokens "+origin+" --token-env VARIABLE"))
}

// withoutServersWords keeps only the kind of a failure. Its text may quote a broken list of tools, or
// a package's standard error, and so could carry past the guard the very change that it withholds.
func withoutServersWords(service *connect.Service, err error) error {
	if _, isOwnText := errors.AsType[*dial.SecretError](err); isOwnText {
		return err
	}
	var kept error
	for _, known := range []error{
		connect.ErrUnreachable, connect.ErrUnauthorized, connect.ErrRejected,
		connect.ErrTimeout, connect.ErrNeedsKey, connect.ErrKeyRefused, connect.ErrNeedsSignIn, dial.ErrMayHaveRun,
	} {
		switch {
		case !errors.Is(err, known):
		case kept == nil:
			kept = known
		default:
			kept = fmt.Errorf("%w; %w", kept, known)
		}
	}
	if kept == nil {
		return err
	}
	return fmt.Errorf("%w. The server is guarded, so what it said is left out; a person can see that with: placard connect %s",
		kept, shell.Quote(service.Entry.Identifier))
}
