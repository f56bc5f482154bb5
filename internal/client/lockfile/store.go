package lockfile

import (
	"bytes"
	"context"
	"fmt"

	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/client/userdir"
)

// A Store keeps the bytes of a lock file. connect.LockStore describes its methods.
type Store interface {
	Read(ctx context.Context) ([]byte, error)
	Update(ctx context.Context, change func(content []byte) ([]byte, error)) error
}

// A Path is the [Store] that is a file on disk.
type Path string

// DefaultPath returns the path of the lock file that is used when none is named.
func DefaultPath() (string, error) { return userdir.Path("lock.json") }

// Read implements [Store].
func (p Path) Read(context.Context) ([]byte, error) { return atomicfile.ReadIfExists(string(p)) }

// Update implements [Store].
func (p Path) Update(ctx context.Context, change func(content []byte) ([]byte, error)) error {
	return atomicfile.Update(ctx, string(p), 0o600, change)
}

// Describe returns what a message calls the lock file in a store.
func Describe(store Store) string {
	if path, isFile := store.(Path); isFile {
		return "the lock file " + string(path)
	}
	return "the lock file"
}

// Read returns the lock file in a store. If the store is nil or empty, the result has no records.
func Read(ctx context.Context, store Store) (*File, error) {
	if store == nil {
		return parse(Describe(store), nil)
	}
	data, err := store.Read(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot read the lock file: %w", err)
	}
	return parse(Describe(store), data)
}

// Update reads the lock file while nothing else can change it, and writes what change makes of it.
func Update(ctx context.Context, store Store, change func(*File) error) error {
	return store.Update(ctx, func(data []byte) ([]byte, error) {
		file, err := parse(Describe(store), data)
		if err != nil {
			return nil, err
		}
		if err := change(file); err != nil {
			return nil, err
		}
		updated, err := file.encode()
		if err != nil {
			return nil, err
		}
		if bytes.Equal(updated, file.text) {
			return nil, nil // With no data, the store is left alone.
		}
		return updated, nil
	})
}
