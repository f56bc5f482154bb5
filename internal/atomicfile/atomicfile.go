// Package atomicfile replaces a file whole or not at all, on every platform.
package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Write puts data at path through a temporary file beside it.
func Write(path string, data []byte, mode fs.FileMode) error {
	temporary := path + "." + rand.Text()[:8] + ".tmp"
	file, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode) //nolint:gosec // the caller names it
	if err == nil {
		_, err = file.Write(data)
		if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
			err = os.Rename(temporary, path)
		}
	}
	if err != nil {
		_ = os.Remove(temporary)
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

// Replace is [Write] for a file that the user may own. It keeps the file's mode,
// and writes through a link.
func Replace(path string, data []byte, mode fs.FileMode) error {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	info, err := os.Stat(path)
	if err != nil {
		return Write(path, data, mode)
	}
	if err := Write(path, data, info.Mode().Perm()); err != nil {
		return err
	}
	return os.Chmod(path, info.Mode().Perm()) // the umask may have narrowed it
}
