package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/client/settings"
)

// changeList runs both add and remove.
func (a *app) changeList(cmd *cobra.Command, f *settingsCommandFlags, args []string) error {
	key, err := settings.KeyNamed(args[0])
	if err != nil {
		return err
	}
	if key.Items == nil {
		return fmt.Errorf("%s is no list; use placard settings set %[1]s VALUE, or unset", key.Name)
	}
	item, err := f.item(cmd, key.Name, strings.Join(args[1:], ""))
	if err != nil {
		return err
	}
	change := settings.Add
	if cmd.Name() == "remove" {
		change = settings.Remove
	} else if f.server != "" {
		a.warnOfUnknownServer(cmd.Context(), f.server)
	}
	err = a.changeSettings(f, func(file string) error { return change(cmd.Context(), file, key, item) })
	if err == nil && key.Name == "trustedFolders" && cmd.Name() == "add" {
		a.log.line("You trust every project in %s, including any that you put there later.", item[0].Value)
	}
	return err
}

// warnOfUnknownServer warns of a rule for a name that no recorded server has.
// A client's name for a server need not be Placard's.
func (a *app) warnOfUnknownServer(ctx context.Context, name string) {
	path, err := lockfile.DefaultPath()
	if err != nil {
		return
	}
	if lock, err := lockfile.Read(ctx, lockfile.Path(path)); err == nil && len(lock.Named(name)) == 0 {
		a.warn("no server in your lock file has that name yet; " +
			"a rule goes by the name that placard list shows, and not by a client's")
	}
}

// item returns the item of a list that a value and the flags describe.
func (f *settingsCommandFlags) item(cmd *cobra.Command, key, value string) ([]settings.Field, error) {
	item := []settings.Field{{Value: value}}
	var flags []string
	usage, isComplete := "DOMAIN", value != ""
	switch key {
	case "allow", "deny":
		item = []settings.Field{
			{Name: "publisher", Value: f.publisher},
			{Name: "server", Value: f.server},
			{Name: "tool", Value: f.tool},
		}
		flags = []string{"publisher", "server", "tool"}
		usage = "[--publisher DOMAIN] [--server SERVER] [--tool TOOL]"
		isComplete = value == "" && f.publisher+f.server+f.tool != ""
	case "trustedFolders":
		folder, err := pathForSettings(value)
		if err == nil && folder != "" && cmd.Name() == "add" {
			folder, err = f.folderToTrust(folder)
		}
		if err != nil {
			return nil, err
		}
		item, usage = []settings.Field{{Value: folder}}, "FOLDER"
	case "registries":
		flags, usage = []string{"token-env"}, "URL [--token-env VARIABLE]"
		if f.tokenEnv != "" {
			item = []settings.Field{{Name: "url", Value: value}, {Name: "tokenEnv", Value: f.tokenEnv}}
		}
	case "tokens":
		flags, usage = []string{"token-env", "token-header"}, "ORIGIN --token-env VARIABLE [--token-header HEADER]"
		variable := f.tokenEnv
		if cmd.Name() == "remove" {
			variable = "ANY" // Only the origin says which is meant.
		}
		item = []settings.Field{
			{Name: "origin", Value: value},
			{Name: "env", Value: variable},
			{Name: "header", Value: f.tokenHeader},
		}
		isComplete = isComplete && variable != ""
	}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		// An empty flag, such as from a variable that is not set, would make a rule wider than was meant.
		if flag.Name != "settings" && (!slices.Contains(flags, flag.Name) || flag.Value.String() == "") {
			isComplete = false
		}
	})
	if !isComplete {
		return nil, fmt.Errorf("write it as: %s %s %s", cmd.CommandPath(), key, usage)
	}
	return item, nil
}

// folderToTrust checks a whole path that is to be added to trustedFolders, and returns it as it will be read.
func (f *settingsCommandFlags) folderToTrust(path string) (string, error) {
	if f.settings.file != "" {
		return "", errors.New("trustedFolders counts only in your usual settings, so leave out --settings")
	}
	folder, err := settings.ExpandHome(path)
	if err != nil {
		return "", err
	}
	if folder != strings.TrimSpace(folder) {
		return "", fmt.Errorf("%q ends with a space, which the settings cannot keep", folder)
	}
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return "", fmt.Errorf("there is no folder %q; give the project's folder, or . for the current one", folder)
	}
	return folder, nil
}
