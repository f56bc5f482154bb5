package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/advice"
	"github.com/placard/placard/internal/client/relay"
	"github.com/placard/placard/internal/limit"
)

type runFlags struct {
	trustFlags
	name       string
	relist     time.Duration
	headerEnvs []string
}

func (a *app) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run TARGET | run --name NAME -- COMMAND...",
		Short: "Run an MCP server behind the guard; your client starts this",
		Long: "Run the guard between a client and an MCP server, remote or local. It records the server's\n" +
			"tools, prompts and instructions, and withholds a new or changed one until you accept it with\n" +
			"placard review. It prints only what needs your attention.\n\n" +
			"Your client starts this command, and speaks MCP to it on standard input and output. placard\n" +
			"install and placard guard write that setting for you.\n\n" +
			targetHelp,
		Example: "  placard run example.com\n" +
			"  placard run --name files -- node server.js",
		Args: f.checkArguments,
		RunE: func(cmd *cobra.Command, args []string) error { return a.runRun(cmd, &f, args) },
	}
	f.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.name, "name", "", "the server's `NAME` in placard review and placard log")
	flags.DurationVar(&f.relist, "relist", limit.Relist, "list the tools and prompts again after this long")
	flags.StringArrayVar(
		&f.headerEnvs,
		"header-env",
		nil,
		"send a header with a value from the environment, as `HEADER=VARIABLE`",
	)
	flags.Lookup("timeout").Usage = "give up on one fetch or list after this long and, if it is given, on a silent server"
	return cmd
}

func (f *runFlags) checkArguments(cmd *cobra.Command, args []string) error {
	switch dash := cmd.ArgsLenAtDash(); {
	case f.asJSON:
		return errors.New("run speaks MCP on standard output, so it takes no --json")
	case f.relist <= 0:
		return errors.New("--relist must be above zero, such as 1m")
	case slices.ContainsFunc(f.headerEnvs, func(pair string) bool { return !headerEnvPattern.MatchString(pair) }):
		return errors.New("--header-env takes HEADER=VARIABLE, with no $, never the value itself")
	case dash < 0:
		return oneArgument("example.com")(cmd, args)
	case dash > 0 || len(args) == 0 || f.name == "":
		return errors.New("give a target, or else a name and a command, as in: placard run --name files -- node server.js")
	}
	return nil
}

func (a *app) runRun(cmd *cobra.Command, f *runFlags, args []string) error {
	// A client that has gone must end the relay, which then ends the server. These signals would only kill this process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP)
	defer stop()

	f.isQuiet = !f.isVerbose
	stderr := newSharedLog(a.log)
	options := connect.RelayOptions{In: os.Stdin, Out: a.out.raw, Stderr: stderr, Relist: f.relist, Explain: advice.Explain}
	if cmd.Flags().Changed("timeout") {
		options.Silence = f.fetch.timeout
	}
	s := &supervisor{calls: openCallLog("run", stderr.warn), warn: stderr.warn}
	defer s.calls.Close()
	s.server = s.calls.Target(cmp.Or(f.name, args[0]), "")
	if err := s.readRules(f); err != nil {
		return a.tellClient(ctx, options, s.logFailure(err))
	}
	if cmd.ArgsLenAtDash() == 0 {
		return withExitStatus(a.relayCommand(ctx, f, args, options, s))
	}
	service, credentials, err := a.verifyToRun(cmd, f, args[0], s)
	if err != nil {
		return withExitStatus(a.tellClient(ctx, options, s.logFailure(err)))
	}
	credentials.Warn = s.notify(ctx)
	return withExitStatus(s.logFailure(service.Relay(ctx, credentials, s.watch(options))))
}

// verifyToRun verifies a target, applies the user's rules, and gathers the credentials for it.
func (a *app) verifyToRun(
	cmd *cobra.Command,
	f *runFlags,
	target string,
	s *supervisor,
) (*connect.Service, connect.Credentials, error) {
	if err := s.policy.CheckTarget(cmd.Context(), target); err != nil {
		return nil, connect.Credentials{}, err
	}
	options, err := a.serviceOptions(cmd, &f.trustFlags, target, catalog.KindMCP)
	if err != nil {
		return nil, connect.Credentials{}, err
	}
	options.KeepPackage = !f.accept
	requireConsent := options.AllowCommand
	options.AllowCommand = func(command connect.Command) error {
		if err := requireConsent(command); err != nil {
			return fmt.Errorf("%w: a person must run: %s", err, f.connectCommandLine(cmd, target, command.Identifier))
		}
		return nil
	}
	service, err := connect.Verify(cmd.Context(), wholePathOfServerJSON(target), options)
	if refusal, ok := errors.AsType[*connect.Refusal](err); ok {
		// The client may show this to the model, so it must not suggest a flag to add to the client's own settings.
		err = fmt.Errorf("%w; to see why and what allows it, a person must run: %s",
			err, f.connectCommandLine(cmd, target, refusal.Entry.Identifier))
	}
	if err != nil {
		return nil, connect.Credentials{}, err
	}
	s.server = s.calls.Service(service, f.name)
	if s.grant, err = s.policy.ForService(cmd.Context(), service, f.name); err != nil {
		return nil, connect.Credentials{}, err
	}
	a.printVerified(&f.trustFlags, service, options)
	a.warnOfReplacedKeys(cmd.Context(), &f.targetFlags, service, options.Find)
	if service.Report.Preview != "" && f.lockFile == "" {
		a.warn("a preview's pins last only for this session; name a file with --lock to keep them")
	}
	credentials, err := a.readCredentials(&f.credentials, service.Remotes[:1])
	credentials.Headers = a.readHeaders(f.headerEnvs)
	return service.Guarded(f.name), credentials, err
}

// connectCommandLine returns the placard connect command that has this run's target and flags.
func (f *runFlags) connectCommandLine(cmd *cobra.Command, target, identifier string) string {
	return repeatCommand(cmd, cmd.Root().Name()+" connect", target, identifier, "name", "relist", "header-env")
}

// tellClient gives the client an error in answer to its first request, and returns it. A person at a terminal needs no answer.
func (a *app) tellClient(ctx context.Context, options connect.RelayOptions, err error) error {
	if a.isInteractive() {
		return err
	}
	return relay.Refuse(ctx, relay.Options(options), err)
}
