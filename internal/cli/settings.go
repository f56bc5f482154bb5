package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/client/settings"
	"github.com/placard/placard/internal/client/userdir"
)

// addLockFlag adds --lock, which names the lock file.
func addLockFlag(cmd *cobra.Command, file *string) {
	cmd.Flags().
		StringVar(file, "lock", "", "the lock `FILE` of what you trust (default placard/lock.json in your configuration folder)")
}

// lockPath returns the lock file that --lock names, or else the usual one.
func lockPath(named string) (string, error) {
	if named != "" {
		return named, nil
	}
	path, err := lockfile.DefaultPath()
	if err != nil {
		return "", fmt.Errorf("%w; name a lock file with --lock", err)
	}
	return path, nil
}

// tokenFolder returns the folder in which OAuth tokens are kept, or "" if the user has no configuration folder.
func tokenFolder() string {
	folder, err := userdir.Path("tokens")
	if err != nil {
		return ""
	}
	return folder
}

// A settingsFlag is --settings, which names the user's settings file.
type settingsFlag struct{ file string }

func (f *settingsFlag) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.file, "settings", "",
		"your settings `FILE` (default placard/settings.yaml in your configuration folder)")
}

// read returns the user's settings. A file that the flag names must exist, but the default one need not.
func (f *settingsFlag) read() (*settings.Settings, error) {
	if f.file == "" {
		return readDefaultSettings()
	}
	if _, err := os.Stat(f.file); err != nil {
		return nil, fmt.Errorf("--settings: %w", err)
	}
	named, err := settings.Read(f.file)
	if err != nil {
		return nil, err
	}
	named.IsNamed, named.TrustedFolders = true, trustedFolders()
	return named, nil
}

// trustedFolders returns the folders in whose projects the user lets a package start. Like consent to a command,
// they come only from the user's configuration folder: a file that --settings names can arrive with a repository.
func trustedFolders() []string {
	usual, err := readDefaultSettings()
	if err != nil {
		return nil // Settings that cannot be read trust nothing.
	}
	return usual.TrustedFolders
}

func readDefaultSettings() (*settings.Settings, error) {
	file, err := userdir.Path("settings.yaml")
	if err != nil {
		// File appears only in advice on where to put a setting, so it holds a phrase in place of a path.
		//nolint:nilerr // A user with no configuration folder has no settings.
		return &settings.Settings{File: "a file that you name with --settings"}, nil
	}
	return settings.Read(file)
}
