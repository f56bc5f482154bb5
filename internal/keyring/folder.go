package keyring

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/placard/placard/internal/atomicfile"
)

// Where a project's keys are kept. The files are beside its source.
const (
	StateFile = "placard.state.json"
	KeyFile   = ".placard/key"
	Variable  = "PLACARD_KEY"
)

// ReadIfThere returns a file's content, or nil if there is no such file.
func ReadIfThere(path string) ([]byte, error) {
	data, err := os.ReadFile(path) //nolint:gosec // it is beside the source that the user named
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// SaveSecret writes the key file in a project's folder, for its owner alone and hidden from git.
func SaveSecret(folder string, secret *Secret) error {
	line, err := secret.Line()
	if err != nil {
		return err
	}
	path := filepath.Join(folder, KeyFile)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := atomicfile.Write(filepath.Join(filepath.Dir(path), ".gitignore"), []byte("*\n"), 0o600); err != nil {
		return err
	}
	return atomicfile.Write(path, []byte(line+"\n"), 0o600)
}

// SaveState writes the state file in a project's folder.
func SaveState(folder string, state *State) error {
	data, err := state.JSON()
	if err != nil {
		return err
	}
	return atomicfile.Write(filepath.Join(folder, StateFile), data, 0o644)
}
