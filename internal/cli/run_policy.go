package cli

import (
	"context"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/calllog"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/client/policy"
)

// A supervisor applies the user's rules to one placard run, and logs it.
type supervisor struct {
	calls *calllog.Log
	warn  func(string)
	// server is the log of the target, until the service is known.
	server *calllog.Server
	policy policy.Policy
	grant  policy.Grant
}

// readRules reads the user's rules. Settings that cannot be read stop the run, since they may have denied it.
func (s *supervisor) readRules(f *runFlags) error {
	settings, err := f.settings.read()
	if err != nil {
		return err
	}
	find, err := f.fetch.discoverOptions()
	if err != nil {
		return err
	}
	path, err := lockPath(f.lockFile)
	if err != nil {
		return err
	}
	if settings.Confirm {
		s.warn("the setting confirm is for placard mcp; here the client sees each tool's annotations, and must ask by itself")
	}
	s.policy = settings.Policy(find, lockfile.Path(path))
	s.policy.OnlyListed, err = f.settings.onlyListed(find, s.warn)
	return err
}

// watch returns options under which a relay keeps to the rules, and logs each call.
func (s *supervisor) watch(options connect.RelayOptions) connect.RelayOptions {
	options.Observe = s.server.Add
	if len(s.policy.Allow)+len(s.policy.Deny) > 0 {
		options.AllowTool = s.grant.CheckTool
	}
	return options
}

// notify returns the function that a guard tells of what it withholds.
func (s *supervisor) notify(ctx context.Context) func(string) {
	return func(text string) {
		s.warn(text)
		s.server.AddWithheld(ctx, s.policy.Lock)
	}
}

// logFailure logs a server that was not started or did not last, and returns err.
func (s *supervisor) logFailure(err error) error {
	if err != nil {
		s.server.Add(calllog.KindServer, "", calllog.OutcomeOf(err, false))
	}
	return err
}
