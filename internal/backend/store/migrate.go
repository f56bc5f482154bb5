package store

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"

	"github.com/placard/placard/internal/atomicfile"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrateAttempts is more than one because two processes that find the same empty database
// both try to make its table of versions, which they do before they take the lock, and one of them fails.
const migrateAttempts = 3

// lastingCodes are those of the failures that another attempt would not cure.
var lastingCodes = []string{codeInsufficientPrivilege, codeNoSuchSchema, codeReadOnlyTransaction}

// migrate brings a database's format up to date. It refuses a format that is newer than this program's.
// sqlitePath is empty for PostgreSQL.
func migrate(ctx context.Context, db *sql.DB, sqlitePath string) (err error) {
	for range migrateAttempts {
		err = migrateOnce(ctx, db, sqlitePath)
		if err == nil || slices.Contains(lastingCodes, postgresCode(err)) {
			break
		}
	}
	return err
}

// migrateOnce uses a provider of its own, because one that has failed to make its table of versions never tries again.
func migrateOnce(ctx context.Context, db *sql.DB, sqlitePath string) error {
	provider, err := newMigrationProvider(db, sqlitePath)
	if err != nil {
		return err
	}
	stored, latest, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if stored > latest {
		return fmt.Errorf("it has format %d, and this Placard reads up to format %d; upgrade Placard", stored, latest)
	}
	_, err = provider.Up(ctx)
	return err
}

// newMigrationProvider returns a provider that takes a lock before it migrates, so that two processes never run one migration.
func newMigrationProvider(db *sql.DB, sqlitePath string) (*goose.Provider, error) {
	files, _ := fs.Sub(migrations, "migrations") // Sub fails only on a malformed name.
	ownFilesOnly := goose.WithDisableGlobalRegistry(true)
	if sqlitePath != "" {
		return goose.NewProvider(goose.DialectSQLite3, db, files, ownFilesOnly, goose.WithLocker(&fileLocker{path: sqlitePath}))
	}
	// The lock is a row. An advisory lock belongs to a session, and behind a pooler it might never be released.
	const maxTries = 300
	locker, err := lock.NewPostgresTableLocker(lock.WithTableLockTimeout(time.Second, maxTries))
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(goose.DialectPostgres, db, files, ownFilesOnly, goose.WithLocker(locker))
}

// A fileLocker is the [lock.Locker] for SQLite, for which goose has none.
type fileLocker struct {
	path string
	held *atomicfile.Lock
}

func (l *fileLocker) Lock(ctx context.Context, _ *sql.DB) (err error) {
	l.held, err = atomicfile.Acquire(ctx, l.path)
	return err
}

func (l *fileLocker) Unlock(context.Context, *sql.DB) error {
	l.held.Release()
	return nil
}
