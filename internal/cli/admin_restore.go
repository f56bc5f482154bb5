package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/publisher/keys"
)

func (ad *admin) restoreCommand() *cobra.Command {
	var mayReplace bool
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill a SQLite or PostgreSQL database from a backup",
		Args:  oneArgument("placard-backup.db"),
		// The file is looked for before the database is opened, so that a mistyped name leaves no empty database behind.
		PreRunE: func(_ *cobra.Command, args []string) error {
			_, err := os.Stat(args[0])
			return err
		},
		RunE: ad.withStore(createIfMissing, func(ctx context.Context, db *store.Store, args []string) error {
			return ad.restore(ctx, db, args[0], mayReplace)
		}),
	}
	cmd.Flags().BoolVar(&mayReplace, "replace", false, "give up all that the database holds now")
	return cmd
}

// restore fills db from a backup file. Unless mayReplace is set, db must be empty.
func (ad *admin) restore(ctx context.Context, db *store.Store, file string, mayReplace bool) error {
	copyPath, removeCopy, err := temporaryDatabase(ctx, os.TempDir(), "placard-restore")
	if err != nil {
		return err
	}
	defer removeCopy()
	backup, err := openCopyOfBackup(ctx, file, copyPath)
	if err != nil {
		return fmt.Errorf("nothing was restored from %s: %w", file, err)
	}
	defer func() { _ = backup.Close() }()

	rows, err := db.CopyFrom(ctx, backup, mayReplace)
	if errors.Is(err, store.ErrNotEmpty) {
		return fmt.Errorf("%w, and was left untouched; name an empty one, or give up all that it holds with --replace", err)
	}
	if err != nil {
		return fmt.Errorf("nothing was restored: %w", err)
	}

	// The data is restored at this point, so it is both reported and audited even if one of those fails.
	ad.log.line("Serve it with the site's current signing key; on another machine, set %s to what placard key export prints.",
		keys.KeyEnvName)
	printErr := ad.printResult(map[string]any{"file": file, "rows": rows},
		"Restored %s from %s.", plural(rows, "row", "rows"), file)
	auditErr := db.Write(ctx, func(tx store.Tx) error {
		return account.CommandLine.Audit(ctx, tx, store.AuditRecord{Action: "database.restore"})
	})
	if printErr != nil {
		return printErr
	}
	return auditErr
}

// openCopyOfBackup copies a backup file to copyPath, and opens and checks the copy.
// Opening migrates an older format, and that must not change the user's file.
func openCopyOfBackup(ctx context.Context, file, copyPath string) (*store.Store, error) {
	if err := copyBackupFile(file, copyPath); err != nil {
		return nil, err
	}
	backup, err := store.Open(ctx, "sqlite://"+copyPath)
	if err != nil {
		return nil, err
	}
	if err := backup.CheckIntegrity(ctx); err != nil {
		return nil, errors.Join(err, backup.Close())
	}
	if err := backup.RequireData(ctx); err != nil {
		return nil, errors.Join(err, backup.Close())
	}
	return backup, nil
}

// copyBackupFile copies a file, after checking that it is a whole SQLite database.
func copyBackupFile(file, copyPath string) error {
	original, err := os.Open(file) //nolint:gosec // The user named the file.
	if err != nil {
		return err
	}
	defer func() { _ = original.Close() }()
	if !hasSQLiteHeader(original) {
		return errors.New("it is not a file that placard admin backup wrote; if it is compressed, unpack it first")
	}
	if _, err := os.Stat(file + "-wal"); err == nil {
		return errors.New(
			"it is a database in use, whose last changes are in another file; make a backup of it with placard admin backup")
	}
	duplicate, err := os.Create(copyPath) //nolint:gosec // Its folder is private.
	if err != nil {
		return err
	}
	_, copyErr := io.Copy(duplicate, original)
	closeErr := duplicate.Close()
	return errors.Join(copyErr, closeErr)
}

func hasSQLiteHeader(file *os.File) bool {
	const headerLength = 16
	header := make([]byte, headerLength)
	_, err := file.ReadAt(header, 0)
	return err == nil && bytes.HasPrefix(header, []byte("SQLite format 3"))
}
