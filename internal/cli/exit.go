package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/advice"
	"github.com/placard/placard/internal/client/policy"
)

// These are the exit statuses other than success.
const (
	// exitFailed means that the target was examined, and did not pass.
	exitFailed = 1
	// exitUsage means wrong usage or configuration. It is also the status of any error that has no other.
	exitUsage = 2
	// exitNotFound means that nothing was found, or that the target could not be reached.
	exitNotFound = 3
)

// An exitError is an error that chooses the process's exit status.
type exitError struct {
	status  int
	message string
}

func (e *exitError) Error() string { return e.message }

// exitErrorf returns an error that makes the process exit with a status.
func exitErrorf(status int, format string, args ...any) error {
	return &exitError{status: status, message: fmt.Sprintf(format, args...)}
}

// hasExitStatus reports whether err chooses an exit status.
func hasExitStatus(err error) bool {
	_, ok := errors.AsType[*exitError](err)
	return ok
}

// withExitStatus gives an interruption, or an error from the connect package, its exit status.
// It returns any other error, and nil, unchanged.
func withExitStatus(err error) error {
	// The lock file is judged again when it is written, so a refusal can come after the verification has passed.
	_, isRefusal := errors.AsType[*connect.Refusal](err)
	switch {
	case errors.Is(err, context.Canceled):
		return exitErrorf(exitNotFound, "interrupted")
	case isRefusal, errors.Is(err, connect.ErrRejected), errors.Is(err, connect.ErrCommandNotAllowed),
		errors.Is(err, connect.ErrWithheld), errors.Is(err, connect.ErrNotListed), errors.Is(err, policy.ErrRefused):
		return exitErrorf(exitFailed, "%s", advice.Explain(err))
	case errors.Is(err, connect.ErrNotFound), errors.Is(err, connect.ErrUnreachable), errors.Is(err, connect.ErrUnauthorized):
		return exitErrorf(exitNotFound, "%s", advice.Explain(err))
	}
	return err
}

// reportNotFound prints err as JSON if it means that nothing was found, so that --json still gives one value.
// It returns err, unless the printing fails.
func (a *app) reportNotFound(asJSON bool, target string, err error) error {
	exit, ok := errors.AsType[*exitError](err)
	if !asJSON || !ok || exit.status != exitNotFound {
		return err
	}
	if printErr := a.out.json(map[string]string{"target": target, "error": exit.message}); printErr != nil {
		return printErr
	}
	return err
}
