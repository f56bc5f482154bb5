// Package store keeps a server's data in SQLite or PostgreSQL. It holds all the
// SQL, and decides nothing.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
	_ "modernc.org/sqlite" // the driver
)

//go:embed migrations/*.sql
var migrations embed.FS

// File is the name of the SQLite database in a data folder.
const File = "placard.db"

// A Store is an open database. Each of its own reads sees the latest commit.
type Store struct {
	Reader
	// Path is the SQLite file, or empty for PostgreSQL.
	Path string

	// SQLite takes one writer, so writers queue here and not in its busy handler.
	readers, writers *sql.DB
	prepared         sync.Map // query → *sql.Stmt
}

// PathOf returns the SQLite file that an address names, or "" if it names a PostgreSQL database.
func PathOf(address string) (string, error) {
	switch scheme, rest, isURL := strings.Cut(address, "://"); {
	case !isURL && !strings.Contains(address, "="):
		return filepath.Abs(strings.TrimPrefix(strings.TrimPrefix(address, "sqlite:"), "file:"))
	case scheme == "sqlite", scheme == "file":
		return filepath.Abs(rest)
	case scheme == "postgres", scheme == "postgresql":
		return "", nil
	}
	return "", errors.New("a database is postgres://USER@HOST/NAME, or the path of a SQLite file")
}

// Open connects to a database, and brings its format up to date.
func Open(ctx context.Context, address string) (s *Store, err error) {
	s = new(Store)
	s.store = s
	if s.Path, err = PathOf(strings.TrimSpace(address)); err != nil {
		return nil, err
	}
	name := s.Path
	if s.Path != "" {
		err = s.openSQLite()
	} else {
		name, err = s.openPostgres(strings.TrimSpace(address))
	}
	if err == nil {
		if err = s.migrate(ctx); err != nil {
			_ = s.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the database %s: %w", name, err)
	}
	return s, nil
}

func (s *Store) openSQLite() error {
	// It holds private documents, and SQLite gives its other files this one's mode.
	if err := os.MkdirAll(filepath.Dir(s.Path), 0o700); err != nil {
		return fmt.Errorf("%w; name a folder that can be written with --data", err)
	}
	if file, err := os.OpenFile(s.Path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
	name := (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(s.Path), "/")}).String() + "?_pragma=busy_timeout(10000)"
	var err error
	if s.writers, err = sql.Open("sqlite", name+"&_txlock=immediate&_pragma=journal_mode(wal)&_pragma=synchronous(full)&_pragma=foreign_keys(1)&_pragma=secure_delete(fast)"); err != nil {
		return err
	}
	s.writers.SetMaxOpenConns(1)
	if s.readers, err = sql.Open("sqlite", name+"&_pragma=query_only(1)&_pragma=cache_size(-24000)"); err == nil {
		pool(s.readers, 4)
	}
	return err
}

func (s *Store) openPostgres(address string) (name string, err error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		// Its message may quote a password.
		return "in PostgreSQL", errors.New("its URL cannot be read; write postgres://USER@HOST:PORT/NAME, and percent-encode a password's punctuation")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 5 * time.Second
	}
	// A replica that hangs must not keep its locks.
	config.RuntimeParams["idle_in_transaction_session_timeout"] = "60s"
	// Writers that wait for a lock must not take the readers' connections.
	s.readers, s.writers = pool(stdlib.OpenDB(*config), 10), pool(stdlib.OpenDB(*config), 6)
	return fmt.Sprintf("%s at %s:%d", config.Database, config.Host, config.Port), nil
}

func pool(db *sql.DB, size int) *sql.DB {
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db
}

func (s *Store) migrate(ctx context.Context) error {
	dialect, options := goose.DialectSQLite3, []goose.ProviderOption{goose.WithDisableGlobalRegistry(true)}
	if s.Path == "" {
		locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
		if err != nil {
			return err
		}
		dialect, options = goose.DialectPostgres, append(options, goose.WithSessionLocker(locker))
	}
	files, _ := fs.Sub(migrations, "migrations") // the name is valid
	provider, err := goose.NewProvider(dialect, s.writers, files, options...)
	if err != nil {
		return err
	}
	// Two processes that meet at an empty database both try to set it up, and one loses.
	for range 3 {
		var has, latest int64
		if has, latest, err = provider.GetVersions(ctx); err == nil && has > latest {
			return fmt.Errorf("it has format %d, and this Placard reads up to format %d; upgrade Placard", has, latest)
		} else if err == nil {
			_, err = provider.Up(ctx)
		}
		if err == nil {
			break
		}
	}
	return err
}

// Close ends the connections.
func (s *Store) Close() error { return errors.Join(s.readers.Close(), s.writers.Close()) }
