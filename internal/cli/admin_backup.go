package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/backend/store"
)

func (ad *admin) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy the database to a new file, even while the server runs",
		Args:  oneArgument("placard-backup.db"),
		RunE:  ad.withStore(mustExist, ad.backUp),
	}
}

// backUp copies a database of either kind to a new SQLite file.
// The copy is made in a temporary folder, and takes the file's name only once it is whole.
func (ad *admin) backUp(ctx context.Context, db *store.Store, args []string) error {
	file := args[0]
	if err := checkDoesNotExist(file); err != nil {
		return err
	}
	copyPath, removeCopy, err := temporaryDatabase(ctx, filepath.Dir(file), ".placard-backup")
	if err != nil {
		return fmt.Errorf("cannot write beside %s: %w", file, err)
	}
	defer removeCopy()
	backup, err := store.Open(ctx, "sqlite://"+copyPath)
	if err != nil {
		return err
	}
	rows, err := fillBackup(ctx, backup, db)
	// Sealing also closes the backup, so it is done even if the copy failed.
	sealErr := backup.CloseAsSingleFile(ctx)
	if err != nil {
		return fmt.Errorf("no backup was made: %w", err)
	}
	if sealErr != nil {
		return fmt.Errorf("no backup was made: %w", sealErr)
	}
	if err := renameWithoutReplacing(ctx, backup.Path, file); err != nil {
		return fmt.Errorf("no backup was made: %w", err)
	}
	ad.log.line("It holds private documents, but not the signing key; keep that too.")
	return ad.printResult(map[string]any{"file": file, "rows": rows}, "Backed up %s to %s.", plural(rows, "row", "rows"), file)
}

// temporaryDatabase returns the path for a new SQLite file somewhere in parent, and the function that removes it.
func temporaryDatabase(ctx context.Context, parent, prefix string) (path string, remove func(), err error) {
	folder, remove, err := atomicfile.TempFolder(ctx, parent, prefix)
	if err != nil {
		return "", nil, err
	}
	// A temporary folder stays locked, and a migration must be able to lock the database's own folder.
	inner := filepath.Join(folder, "database")
	if err := os.Mkdir(inner, 0o700); err != nil {
		remove()
		return "", nil, err
	}
	return filepath.Join(inner, store.File), remove, nil
}

// fillBackup copies db into an empty backup, checks the copy, and returns the number of rows.
func fillBackup(ctx context.Context, backup, db *store.Store) (int, error) {
	rows, err := backup.CopyFrom(ctx, db, false)
	if err != nil {
		return 0, err
	}
	return rows, backup.CheckIntegrity(ctx)
}

func checkDoesNotExist(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s is there already, and was left untouched; name a new file", path)
	}
	return nil
}

// renameWithoutReplacing checks the new name under a lock, since another backup may have taken it while this one was made.
func renameWithoutReplacing(ctx context.Context, from, to string) error {
	lock, err := atomicfile.Acquire(ctx, to)
	if err != nil {
		return err
	}
	defer lock.Release()
	if err := checkDoesNotExist(to); err != nil {
		return err
	}
	return atomicfile.Rename(from, to)
}
