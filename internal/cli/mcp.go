package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/client/mcptools"
	"github.com/placard/placard/internal/client/unattended"
	"github.com/placard/placard/internal/limit"
)

type mcpFlags struct {
	fetch          fetchFlags
	settings       settingsFlag
	model          modelFlag
	reverify, idle time.Duration
}

func (a *app) mcpCommand() *cobra.Command {
	var f mcpFlags
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Let an agent search, verify and call services; your client starts this",
		Long: "An MCP server on standard input and output. placard settings sets the registries, the\n" +
			"policy, the tokens, and whether it may call tools; the agent can change none of them.\n" +
			"With no registry set, it searches a local copy of the official MCP Registry.",
		Example: "  placard install --self --client claude-code",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.runMCP(cmd.Context(), &f) },
	}
	f.fetch.addTo(cmd)
	f.settings.addTo(cmd)
	f.model.addTo(cmd)
	cmd.Flags().
		DurationVar(&f.reverify, "reverify", limit.Reverify, "verify a server again before any use that comes this long after")
	cmd.Flags().
		DurationVar(&f.idle, "idle", limit.IdleSession, "close a server's session when it has not been used for this long")
	return cmd
}

func (a *app) runMCP(ctx context.Context, f *mcpFlags) error {
	if f.reverify < 0 || f.idle < 0 {
		return errors.New("--reverify and --idle take a time such as 1m, or 0")
	}
	// A client that has gone must end the server, which then ends each package. These signals would only kill this process.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP)
	defer stop()

	find, err := f.fetch.discoverOptions()
	if err != nil {
		return err
	}
	settings, err := f.settings.read()
	if err != nil {
		return err
	}
	lockFile := settings.Lock
	if lockFile == "" {
		lockFile, err = lockfile.DefaultPath()
		if err != nil {
			return fmt.Errorf("%w; name a lock file with: placard settings set lock FILE --settings FILE", err)
		}
	}
	client, err := discover.NewClient(find)
	if err != nil {
		return err
	}
	defer client.Close()
	work := a.newBackgroundWork(ctx, f.model.value, find)
	defer work.end()
	mirrors, err := work.keepMirrors(settings.SearchRegistries())
	if err != nil {
		a.warn(err.Error()) // Sites can still be searched.
	}
	stderr := newSharedLog(a.log)
	onlyListed, err := f.settings.onlyListed(find, stderr.warn)
	if err != nil {
		return err
	}
	calls := openCallLog("mcp", stderr.warn)
	defer calls.Close()
	err = mcptools.Serve(ctx, mcptools.Config{
		User:       unattended.User{Settings: settings, Consents: consentFile(), TokenDir: tokenFolder()},
		Connect:    connect.Options{Find: client.Options(), Lock: lockFile, Require: requiredStatuses[settings.Require]},
		OnlyListed: onlyListed,
		LoadModel:  work.loadModel,
		Mirrors:    mirrors,
		Reverify:   f.reverify,
		Idle:       f.idle,
		Log:        calls,
		Warn:       stderr.warn,
		Escape:     func(text string) string { return escape(text, "") },
	}, &mcp.StdioTransport{})
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
