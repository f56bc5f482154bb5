package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/client/mcptools"
	"github.com/placard/placard/internal/client/unattended"
)

type mcpFlags struct {
	fetch    fetchFlags
	settings settingsFlag
	model    modelFlag
}

func (a *app) mcpCommand() *cobra.Command {
	var f mcpFlags
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Give an agent search, verify and call, as an MCP server on standard input",
		Long: "An MCP server on standard input and output. Your settings file holds the registries, the\n" +
			"policy, the tokens, and whether it may call tools; the agent can change none of them.\n" +
			"With no registry set, it searches a local copy of the official MCP Registry.",
		Example: "  placard install --self --client claude-code",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.runMCP(cmd.Context(), &f) },
	}
	f.fetch.addTo(cmd)
	f.settings.addTo(cmd)
	f.model.addTo(cmd)
	return cmd
}

func (a *app) runMCP(ctx context.Context, f *mcpFlags) error {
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
			return fmt.Errorf(`%w; name a lock file with "lock:" in %s`, err, settings.File)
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
	server := mcptools.New(mcptools.Config{
		User:      unattended.User{Settings: settings, Consents: consentFile(), TokenDir: tokenFolder()},
		Connect:   connect.Options{Find: client.Options(), Lock: lockFile, Require: requiredStatuses[settings.Require]},
		LoadModel: work.loadModel,
		Mirrors:   mirrors,
	})
	err = server.Run(ctx, &mcp.StdioTransport{})
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return err
}
