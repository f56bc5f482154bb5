package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/publisher/keys"
)

// databaseFlags say where a server's data is.
type databaseFlags struct {
	config configFlag
	// dataDir is --data, and address is --database. Either may be empty.
	dataDir string
	address string
}

func (f *databaseFlags) addTo(cmd *cobra.Command) {
	f.config.addTo(cmd)
	flags := cmd.PersistentFlags()
	flags.StringVar(&f.dataDir, "data", os.Getenv("PLACARD_DATA"),
		"the `DIR` that the server keeps its own files in (PLACARD_DATA; default .placard/data beside placard.yaml)")
	// PLACARD_DATABASE may hold a password, so it is not the flag's default, which --help would show.
	flags.StringVar(&f.address, "database", "", "a PostgreSQL `URL` (PLACARD_DATABASE; default SQLite under --data)")
}

// dataFolder returns the folder in which the server keeps its own files.
func (f *databaseFlags) dataFolder() string {
	return cmp.Or(f.dataDir, f.config.inFolder(keys.DataFolder))
}

// An openMode says what to do if a SQLite database does not exist.
type openMode int

const (
	// mustExist makes that an error, so that a command that is run in the wrong folder says so.
	mustExist openMode = iota
	// createIfMissing makes the database and says so, since the user may have meant one that a server already has.
	createIfMissing
	// createQuietly is for the server itself.
	createQuietly
)

// openStore opens the database that --database or PLACARD_DATABASE names, or else the SQLite file in the data folder.
func (a *app) openStore(ctx context.Context, f *databaseFlags, mode openMode) (*store.Store, error) {
	if hasPassword(f.address) {
		a.warn("other users can see a password in an argument; put the URL in PLACARD_DATABASE")
	}
	address := cmp.Or(f.address, os.Getenv("PLACARD_DATABASE"))
	isDefaultLocation := address == "" && f.dataDir == ""
	if _, err := os.Stat(f.config.path); err != nil && isDefaultLocation {
		// With no placard.yaml here either, this is probably the wrong folder.
		mode = mustExist
	}

	// sqlitePath is empty for PostgreSQL.
	var sqlitePath string
	if address == "" {
		sqlitePath = filepath.Join(f.dataFolder(), store.File)
		address = "sqlite://" + sqlitePath
	} else {
		var err error
		sqlitePath, err = store.PathOf(address)
		if err != nil {
			return nil, fmt.Errorf("--database: %w", err)
		}
	}
	_, statErr := os.Stat(sqlitePath)
	isNew := sqlitePath != "" && os.IsNotExist(statErr)
	switch {
	case !isNew || mode == createQuietly:
	case isDefaultLocation && isUnderEtc(sqlitePath):
		return nil, fmt.Errorf("there is no database at %s, and a service keeps none under /etc; give the --data or "+
			"--database that placard serve has. With the systemd unit, run as the user placard, with --data %s",
			sqlitePath, systemdDataFolder)
	case mode == mustExist:
		return nil, fmt.Errorf("there is no database at %s; give the -c, --data or --database that placard serve has", sqlitePath)
	}

	db, err := store.Open(ctx, address)
	if err != nil {
		return nil, err
	}
	if isNew && mode == createIfMissing {
		a.warn(fmt.Sprintf("made a new database at %s; if your server keeps its own elsewhere, "+
			"run this again with the server's --data or --database", sqlitePath))
	}
	if isDefaultLocation {
		// The default folder is beside placard.yaml, and so it is often in a repository.
		if err := ignoreInGit(ctx, f.dataFolder()); err != nil {
			a.warn(fmt.Sprintf("git may not ignore the database: %v", err))
		}
	}
	return db, nil
}

// systemdDataFolder is PLACARD_DATA in deploy/placard.service.
const systemdDataFolder = "/var/lib/placard"

func isUnderEtc(path string) bool {
	absolute, _ := filepath.Abs(path)
	return strings.HasPrefix(absolute, "/etc/")
}

// hasPassword reports whether a database's URL holds a password.
func hasPassword(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	_, inUserInfo := parsed.User.Password()
	return inUserInfo || parsed.Query().Has("password")
}

// ignoreInGit has git ignore everything in a folder, unless the folder already has rules of its own.
func ignoreInGit(ctx context.Context, folder string) error {
	return atomicfile.Update(ctx, filepath.Join(folder, ".gitignore"), 0o600, func(existing []byte) ([]byte, error) {
		if len(existing) > 0 {
			return nil, nil // The file is left as it is.
		}
		return []byte("*\n"), nil
	})
}
