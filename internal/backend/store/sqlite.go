package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/limit"
)

// These are appended to the query of the driver's URL.
const (
	writerOptions = "&_txlock=immediate&_pragma=journal_mode(wal)&_pragma=synchronous(full)" +
		"&_pragma=foreign_keys(1)&_pragma=secure_delete(fast)"
	readerOptions = "&_pragma=query_only(1)&_pragma=cache_size(-24000)"
	// Even to read, SQLite needs disk space for the index of its write-ahead log. These make it keep that index in memory.
	fullDiskOptions = "&mode=ro&readonly_shm=1"
)

const (
	sqliteReaders = 4
	sqliteWriters = 1
)

func connectSQLite(path, options string, connections int) (*sql.DB, error) {
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	db, err := sql.Open("sqlite", name.String()+"?_pragma=busy_timeout(10000)"+options)
	if err != nil {
		return nil, err
	}
	return withPoolSize(db, connections), nil
}

// openSQLite opens a database for writing or, if its disk is full, for reading only.
func openSQLite(ctx context.Context, path string) (*pools, error) {
	p, err := openWritable(ctx, path)
	if code := sqliteCode(err); code == codes.SQLITE_CANTOPEN || code == codes.SQLITE_READONLY {
		return nil, fmt.Errorf("%w; this user must be able to write that file and its folder, so run as their owner", err)
	}
	if !mayBeFullDisk(err) {
		return p, err
	}
	cause := fmt.Errorf("%w; its disk may be full", err)
	p, err = openReadOnly(ctx, path, cause)
	if err != nil {
		return nil, cause
	}
	return p, nil
}

// mayBeFullDisk reports whether err is one of those that SQLite gives when a disk is full.
func mayBeFullDisk(err error) bool {
	code := sqliteCode(err)
	return code == codes.SQLITE_FULL || code == codes.SQLITE_IOERR
}

// sqliteCode returns the primary code of one of SQLite's errors, and 0 for any other error.
func sqliteCode(err error) int {
	sqliteErr, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return 0
	}
	const primaryCodeMask = 0xff
	return sqliteErr.Code() & primaryCodeMask
}

func openWritable(ctx context.Context, path string) (*pools, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, fmt.Errorf("%w; name a folder that can be written with --data", err)
	}
	// The database holds private documents, so it is created here with a private mode.
	// SQLite gives its other files the same mode.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil { //nolint:gosec // the user named it
		_ = file.Close()
	}
	readers, err := connectSQLite(path, readerOptions, sqliteReaders)
	if err != nil {
		return nil, err
	}
	writers, err := connectSQLite(path, writerOptions, sqliteWriters)
	if err != nil {
		_ = readers.Close()
		return nil, err
	}
	p := &pools{readers: readers, writers: writers}
	if err := migrate(ctx, writers, path); err != nil {
		_ = p.close()
		return nil, err
	}
	return p, nil
}

// openReadOnly opens a database on a full disk. Writes to it fail with cause.
func openReadOnly(ctx context.Context, path string, cause error) (*pools, error) {
	readers, err := connectSQLite(path, readerOptions+fullDiskOptions, sqliteReaders)
	if err != nil {
		return nil, err
	}
	// This checks the format: migrate only reads a database that is up to date, and fails on any other.
	if err := migrate(ctx, readers, path); err != nil {
		return nil, errors.Join(err, readers.Close())
	}
	return &pools{readers: readers, readOnlyCause: cause}, nil
}

// writerPool returns the connections that may write. If the database was opened read-only,
// it opens it again once the disk has room.
func (s *Store) writerPool(ctx context.Context) (*sql.DB, error) {
	if p := s.pools.Load(); p.writers != nil {
		return p.writers, nil
	}
	s.reopenMu.Lock()
	defer s.reopenMu.Unlock()
	p := s.pools.Load()
	if p.writers != nil || !hasDiskSpace(ctx, filepath.Dir(s.Path)) {
		return p.writers, p.readOnlyCause
	}
	// A process's connections to one file share the index of its log, so the read-only ones must be closed first.
	// A connection that is opened beside one of them can never write.
	if err := closeAndWait(p.readers); err != nil {
		return nil, err
	}
	reopened, err := openSQLite(context.WithoutCancel(ctx), s.Path)
	if err != nil {
		return nil, err
	}
	s.pools.Store(reopened)
	return reopened.writers, reopened.readOnlyCause
}

// closeAndWait closes a pool, and waits for the connections that are in use, which [sql.DB.Close] leaves open.
func closeAndWait(db *sql.DB) error {
	_ = db.Close()
	for deadline := time.Now().Add(limit.Transaction); db.Stats().OpenConnections > 0; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			return errors.New("it cannot be opened for writing until a long read ends")
		}
	}
	return nil
}

// hasDiskSpace reports whether a folder can be written. It tries to write a file,
// because a quota does not show in the disk's free space.
func hasDiskSpace(ctx context.Context, folder string) bool {
	const probeSize = 256 << 10
	probe, remove, err := atomicfile.TempFolder(ctx, folder, ".placard-room")
	if err != nil {
		return false
	}
	defer remove()
	return os.WriteFile(filepath.Join(probe, "probe"), make([]byte, probeSize), 0o600) == nil
}
