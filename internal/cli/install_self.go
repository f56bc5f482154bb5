package cli

import (
	"cmp"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/client/install"
)

// installSelf runs placard install --self, which adds placard mcp to another program's settings as a local server.
func (a *app) installSelf(cmd *cobra.Command, f *installFlags) error {
	settings, err := f.settings.read()
	if err != nil {
		return err
	}
	program, err := stableProgramPath()
	if err != nil {
		return err
	}
	// The user's flags for fetching and for files go to placard mcp, as far as it has them.
	var flags []string
	mcpFlags := a.mcpCommand().Flags()
	for pair := range slices.Chunk(inheritedFlags(cmd), 2) {
		if mcpFlags.Lookup(strings.TrimPrefix(pair[0], "--")) != nil {
			flags = append(flags, pair...)
		}
	}
	setting, err := install.Self(f.client, cmp.Or(f.name, "placard"), program, flags, settings.TokenEnvNames())
	if err != nil {
		return err
	}
	path, err := f.localSettingsPath()
	if err != nil {
		return err
	}
	if !f.printOnly {
		if err := a.writeSetting(cmd.Context(), f, setting, path); err != nil {
			return err
		}
	}
	if err := a.printSetting(f, setting, path, map[string]any{}); err != nil {
		return err
	}
	if len(settings.Registries) == 0 {
		a.log.line("It will search a local copy of the official MCP Registry. To have that ready, run: placard search --update")
	}
	return nil
}

// stableProgramPath returns a path of this program that will still work when a client starts it later.
func stableProgramPath() (string, error) {
	program, err := os.Executable()
	if err != nil {
		return "", err
	}
	if isFromGoRun(program) {
		return "", errors.New("go run removes its program afterwards; run go install ./cmd/placard, and then this again")
	}
	// A link on the PATH, such as a package manager's, outlives an upgrade.
	if link, err := exec.LookPath(filepath.Base(program)); err == nil {
		if target, _ := filepath.EvalSymlinks(link); target == program {
			return link, nil
		}
	}
	return program, nil
}
