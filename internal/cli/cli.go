// Package cli is the placard command.
//
// Each command has a file of its name, and a large one has further files with that name as a prefix. A command declares
// its flags in a struct, turns them into options for a library call, and prints a report. Everything that it prints goes
// through a printer, which escapes what strangers wrote. The errors in exit.go choose the exit status.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/client/advice"
	"github.com/placard/placard/internal/version"
)

// An app holds what every command shares while it runs.
type app struct {
	// out prints results to standard output. log prints everything else to standard error.
	out, log *printer
	// interrupted is closed when the user interrupts the command.
	interrupted <-chan struct{}
	// askedAbout is the identifier of the entry that was shown with a question, so that it is not shown twice.
	askedAbout string
}

// Main runs the process's command line, and returns its exit status.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // A second signal then ends the process at once.
	return Run(ctx, os.Args[1:], os.Stdout, os.Stderr)
}

// Run runs the command that args name, and returns its exit status. Cancelling ctx interrupts the command.
func Run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{out: newPrinter(stdout), log: newPrinter(stderr), interrupted: ctx.Done()}
	a.log.flushFirst = a.out
	root := a.rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)

	ctx = atomicfile.WithWaitNotice(ctx, func(folder string) {
		// Any goroutine may be the one that waits, and a printer is not safe to share between them.
		notice := newPrinter(stderr)
		notice.line("Waiting for another process, which has locked the folder %s", folder)
		_ = notice.Flush()
	})
	err := root.ExecuteContext(ctx)
	if flushErr := a.out.Flush(); flushErr != nil {
		err = fmt.Errorf("cannot write the result: %w", flushErr)
	}
	if err == nil {
		return 0
	}
	a.log.lines("placard: " + advice.Explain(err))
	if exit, ok := errors.AsType[*exitError](err); ok {
		return exit.status
	}
	return exitUsage
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "placard",
		Short: "Publish, discover, verify and connect to services for AI agents",
		Example: "  placard search 'query a postgres database'\n" +
			"  placard install mcp:NAME --client cursor\n" +
			"  placard verify example.com",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addSection(root, "Find and check services",
		a.searchCommand(), a.discoverCommand(), a.verifyCommand(), a.historyCommand())
	addSection(root, "Use services with your agent",
		a.installCommand(), a.connectCommand(), a.listCommand(), a.removeCommand(),
		a.loginCommand(), a.logoutCommand(), a.mcpCommand(), a.settingsCommand())
	addSection(root, "Guard against tools that change", a.guardCommand(), a.reviewCommand(), a.logCommand(), a.runCommand())
	addSection(root, "Publish your own services",
		a.initCommand(), a.syncCommand(), a.buildCommand(), a.checkCommand(), a.keyCommand())
	addSection(root, "Run a registry or host profiles", a.serveCommand(), a.adminCommand())
	const other = "Other commands"
	addSection(root, other, a.modelCommand(), a.versionCommand())
	root.SetHelpCommandGroupID(other)
	root.SetCompletionCommandGroupID(other)
	root.SetUsageFunc(printUsage)
	registerFlagCompletions(root)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	return root
}

// A runFunc is the body of a command, as cobra calls it.
type runFunc = func(cmd *cobra.Command, args []string) error

// commandGroup returns a command that only holds subcommands. Run by itself, it prints its help.
func commandGroup(name, short string, subcommands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name,
		Short: short,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(subcommands...)
	return cmd
}

// oneArgument returns a check that a command has exactly one argument. Its error shows the example.
func oneArgument(example string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return fmt.Errorf("this takes one argument, and got %d; for example: %s %s", len(args), cmd.CommandPath(), example)
		}
		return nil
	}
}

// warn prints each warning on a line of standard error.
func (a *app) warn(warnings ...string) {
	for _, warning := range warnings {
		a.log.labelled(yellow, "warning", ": %s", warning)
	}
}
