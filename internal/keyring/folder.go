package keyring

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/placard/placard/internal/atomicfile"
)

// Where a project's keys are kept. The files are beside its source.
const (
	StateFile = "placard.state.json"
	KeyFile   = ".placard/key"
	Variable  = "PLACARD_KEY"
	// DataFolder is a server's by default. NodeKey, in it, is the key that a server makes when it has none.
	DataFolder = ".placard/data"
	NodeKey    = "signing/key"
)

// Load reads a state file's content and a key line, either of which may be
// empty. With no state file, the state is the key's; with neither, it is nil.
func Load(stateFile []byte, line string, now time.Time) (state *State, secret *Secret, err error) {
	if strings.TrimSpace(line) != "" {
		if secret, err = ParseSecret(line); err != nil {
			return nil, nil, fmt.Errorf("the key in %s or %s cannot be read: %w", Variable, KeyFile, err)
		}
		state = secret.State(now)
	}
	if stateFile != nil {
		if state, err = ParseState(stateFile); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", StateFile, err)
		}
	}
	return state, secret, nil
}

// ReadIfThere returns a file's content, or nil if there is no such file.
func ReadIfThere(path string) ([]byte, error) {
	data, err := os.ReadFile(path) //nolint:gosec // it is beside the source that the user named
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// SaveSecret writes the key file in a project's folder.
func SaveSecret(folder string, secret *Secret) error {
	return WriteSecret(filepath.Join(folder, KeyFile), secret)
}

// WriteSecret writes a key file for its owner alone, and hides its folder from git.
func WriteSecret(path string, secret *Secret) error {
	line, err := secret.Line()
	if err != nil {
		return err
	}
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
