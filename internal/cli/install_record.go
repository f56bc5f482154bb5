package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/advice"
)

// recordInLockFile records a service, and its tools if they can be listed without asking the user for anything.
// The client does its own signing in, unless it goes through the guard, so a failure to list them is only a warning.
// sendsKey says that its setting has a secret.
func (a *app) recordInLockFile(
	ctx context.Context, f *installFlags, service *connect.Service, vars map[string]string, sendsKey bool,
) error {
	credentials, credentialsErr := a.readCredentials(&f.credentials, nil)
	credentials.Vars = vars
	credentials.Ask = nil
	if !f.guard {
		credentials.SignIn = nil
	}
	if err := service.Remember(); err != nil {
		return err
	}
	a.log.redact = service.Redact
	session, err := service.MCP(ctx, credentials)
	if _, isRefused := errors.AsType[*connect.Refusal](err); isRefused {
		return err // Another process has changed the lock file since the service was verified.
	}
	if err != nil {
		// A credential that could not be read explains the failure better than the server's answer does.
		cause := err
		if credentialsErr != nil {
			cause = credentialsErr
		}
		a.warn("its tools were not recorded: " + advice.Explain(cause))
		if errors.Is(err, connect.ErrNeedsKey) && !sendsKey {
			a.warn("the server wants a key, and the client will send none; install it again with --token-env NAME")
		}
		if err := ctx.Err(); err != nil {
			return err // An interruption still stops the install.
		}
		return a.allowWithheld(f, service.CheckWaiting(ctx))
	}
	defer func() { _ = session.Close() }()
	withheld := session.Withheld()
	if withheld == nil || f.guard {
		a.warn(session.Differences...)
		if len(session.NotAsSigned) > 0 {
			a.warn("the client will be given those as they are; install it with --guard to have them withheld")
		}
		a.printToolChanges(session)
	}
	return cmp.Or(a.allowWithheld(f, withheld), ctx.Err())
}

// allowWithheld refuses a setting that would lead a client round the guard to changes that it withholds, unless the
// user has asked for that. withheld is the error that reports those changes, or nil. Any other error is returned.
func (a *app) allowWithheld(f *installFlags, withheld error) error {
	const consequence = "this setting does not go through the guard, so the client would be given the changes"
	switch {
	case !errors.Is(withheld, connect.ErrWithheld):
		return withheld
	case f.guard:
		a.warn(withheld.Error())
	case f.noGuard || f.printOnly:
		a.warn("changes to it wait for placard review, and " + consequence)
	default:
		return exitErrorf(exitFailed, "%v\nNothing was installed, since %s. Add --guard, or --no-guard to allow that",
			withheld, consequence)
	}
	return nil
}
