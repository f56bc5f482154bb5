package cli

import (
	"context"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/client/guard"
	"github.com/placard/placard/internal/client/launch"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/client/relay"
)

// relayCommand stands for a command of the user's own. It needs no consent, since the user or their client
// could as well have run it directly, and it keeps the environment that it would have had then.
func (a *app) relayCommand(
	ctx context.Context, f *runFlags, words []string, options connect.RelayOptions, s *supervisor,
) error {
	s.server = s.calls.Target(f.name, lockfile.CommandPrefix+f.name)
	var err error
	if s.grant, err = s.policy.ForCommand(ctx, f.name); err != nil {
		return a.tellClient(ctx, options, s.logFailure(err))
	}
	g, err := guard.ForCommand(ctx, guard.Config{Store: s.policy.Lock, Notify: s.notify(ctx)}, f.name)
	if err != nil {
		return a.tellClient(ctx, options, s.logFailure(err))
	}
	command := launch.Command{Program: words[0], Args: words[1:], KeepsEnvironment: true}
	dialer := dial.NewCommandDialer(command, f.name, nil, f.fetch.timeout)
	return s.logFailure(relay.Run(ctx, relay.Server{Dialer: dialer, Guard: g}, relay.Options(s.watch(options))))
}
