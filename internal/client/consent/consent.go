// Package consent remembers which commands a person has agreed to run.
//
// The file is in the user's own configuration folder, and no flag or setting names another.
// A lock file can arrive with a cloned repository, so nothing in one may allow a command.
package consent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/urn"
)

const currentFormat = 1

// A File is the path of the file that holds a user's consents. The empty one holds none.
type File string

// A Consent allows one command of one server.
type Consent struct {
	Identifier string `json:"identifier"`
	// Command is the whole command as it was shown, with no secret in it.
	Command string `json:"command"`
	// Vars has the values that the person gave, and VarEnvs names the environment variable of each secret.
	// With them, placard mcp can make the same command again.
	Vars    map[string]string `json:"vars,omitempty"`
	VarEnvs map[string]string `json:"varEnvs,omitempty"`
}

type content struct {
	Format   int       `json:"format"`
	Commands []Consent `json:"commands"`
}

// Of returns the consents for a server, oldest first.
func (f File) Of(identifier string) ([]Consent, error) {
	if f == "" {
		return nil, nil
	}
	data, err := atomicfile.ReadIfExists(string(f))
	if err != nil {
		return nil, err
	}
	consents, err := f.parse(data)
	return slices.DeleteFunc(consents, func(c Consent) bool { return !urn.Equal(c.Identifier, identifier) }), err
}

// Find returns the user's consent to exactly this command for a server, or nil if they have given none.
func (f File) Find(identifier, command string) (*Consent, error) {
	consents, err := f.Of(identifier)
	if i := slices.IndexFunc(consents, func(c Consent) bool { return c.Command == command }); i >= 0 {
		return &consents[i], nil
	}
	return nil, err
}

// Allows reports whether the user has agreed to exactly this command for a server.
func (f File) Allows(identifier, command string) (bool, error) {
	found, err := f.Find(identifier, command)
	return found != nil, err
}

// Add records a consent. Earlier ones for the server stay, since other clients may still use them.
func (f File) Add(ctx context.Context, added Consent) error {
	return f.update(ctx, func(consents []Consent) []Consent {
		isSame := func(c Consent) bool { return urn.Equal(c.Identifier, added.Identifier) && c.Command == added.Command }
		return append(slices.DeleteFunc(consents, isSame), added)
	})
}

// Withdraw removes every consent for a server.
func (f File) Withdraw(ctx context.Context, identifier string) error {
	if consents, err := f.Of(identifier); len(consents) == 0 {
		return err
	}
	return f.update(ctx, func(consents []Consent) []Consent {
		return slices.DeleteFunc(consents, func(c Consent) bool { return urn.Equal(c.Identifier, identifier) })
	})
}

func (f File) update(ctx context.Context, change func([]Consent) []Consent) error {
	if f == "" {
		return errors.New("you have no configuration folder, so there is nowhere to keep your consent; set HOME")
	}
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return err
	}
	return atomicfile.Update(ctx, string(f), 0o600, func(data []byte) ([]byte, error) {
		consents, err := f.parse(data)
		if err != nil {
			return nil, err
		}
		updated, err := json.Marshal(content{Format: currentFormat, Commands: change(consents)},
			json.Deterministic(true), jsontext.WithIndent("  "))
		return append(updated, '\n'), err
	})
}

func (f File) parse(data []byte) ([]Consent, error) {
	text := bytes.TrimSpace(ijson.ToUTF8(data))
	if len(text) == 0 {
		return nil, nil
	}
	var parsed content
	value, err := ijson.Parse(text)
	if err == nil {
		err = json.Unmarshal(value, &parsed, json.RejectUnknownMembers(true))
	}
	if err == nil && parsed.Format != currentFormat {
		err = fmt.Errorf("its format is %d, and this Placard reads format %d", parsed.Format, currentFormat)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be read, so it allows no command: %w; correct it, or delete it and agree again", f, err)
	}
	return parsed.Commands, nil
}
