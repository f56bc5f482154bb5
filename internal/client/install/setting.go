package install

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/urn"
)

// A Setting is the configuration of one MCP server, in the form that one client program's settings file takes.
type Setting struct {
	// Name is the server's name in the client.
	Name string
	// URL is the address that the client will connect to. It is empty for a local server.
	URL string
	// Text is the part of a settings file that adds the server, or the steps for a client that has no such file.
	Text string
	// Variables are the environment variables that must hold the secrets.
	Variables []string
	// Notes say what the user has still to do.
	Notes []string
	// Replaced names the server's earlier settings that are changed or dropped. [Setting.Check] and [Setting.Write] set it.
	Replaced []string
	// Identifier and Endpoint, if set, are those of a remote server. By them, its setting
	// behind the guard is known to be for the same server as its setting without.
	Identifier, Endpoint string

	// identifiedBy is the member that every server of this kind has: "url" for a remote one, "command" for a local one.
	identifiedBy string
	// edit adds the server to a file's content, whose lines end in \n.
	edit func(content string) (editResult, error)
}

// An editResult is a settings file with a server added.
type editResult struct {
	content string
	// before and after are the server's own settings. before is nil if the file had no server of that name.
	// It is set even when the edit fails, if it could be read.
	before, after map[string]any
}

// Check returns the error that [Setting.Write] would, and writes nothing.
func (s *Setting) Check(path string, mayReplace bool) error {
	content, err := atomicfile.ReadIfExists(path)
	if err != nil {
		return err
	}
	_, err = s.addTo(content, path, mayReplace)
	return err
}

// Write adds the setting to a file, which it reads again under a lock. Unless mayReplace is set, it changes no existing value.
func (s *Setting) Write(ctx context.Context, path string, mayReplace bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	return atomicfile.Update(ctx, path, 0o600, func(content []byte) ([]byte, error) { return s.addTo(content, path, mayReplace) })
}

// addTo returns a file's content with the setting in it, or nil if the file has it already. It keeps the file's line endings.
// It also sets s.Replaced.
func (s *Setting) addTo(content []byte, path string, mayReplace bool) ([]byte, error) {
	original := string(ijson.ToUTF8(content))
	result, editErr := s.edit(strings.ReplaceAll(original, "\r\n", "\n"))
	isOtherKind := len(result.before) > 0 && result.before[s.identifiedBy] == nil
	if isOtherKind && s.isForSameServer(result.before) {
		result, editErr = s.editOtherKind(strings.ReplaceAll(original, "\r\n", "\n"), result.before)
		isOtherKind = false
	}
	edited := result.content
	if strings.Contains(original, "\r\n") {
		edited = strings.ReplaceAll(edited, "\n", "\r\n")
	}
	s.Replaced = lostValues("", result.before, result.after)
	switch {
	case isOtherKind: // This is reported even if the edit failed.
		return nil, fmt.Errorf("%s has another kind of server named %s, and was left untouched; choose a name with --name",
			path, s.Name)
	case editErr != nil:
		return nil, fmt.Errorf("%s was left untouched: %w; correct it, or add by hand what --print shows", path, editErr)
	case edited == original:
		return nil, nil
	case s.Replaced != nil && !mayReplace:
		return nil, fmt.Errorf("%s has a server named %s, which would lose its %s, and was left untouched; "+
			"choose a name with --name, or replace those with --accept", path, s.Name, strings.Join(s.Replaced, ", "))
	}
	return []byte(edited), nil
}

// isForSameServer reports whether a setting of the other kind leads to this one's server.
func (s *Setting) isForSameServer(members table) bool {
	other := Server{members: members}
	if run, isGuarded := other.Run(); isGuarded {
		return IsSameAddress(run.Target, s.Endpoint) || (s.Identifier != "" && urn.Equal(run.Flag("entry"), s.Identifier))
	}
	return IsSameAddress(other.URL(), s.Endpoint)
}

// editOtherKind adds the server in place of its setting of the other kind. The members that suit both kinds stay.
func (s *Setting) editOtherKind(content string, before table) (editResult, error) {
	d := newDocument(Place{}, []byte(content))
	servers, err := d.servers()
	i := slices.IndexFunc(servers, func(other Server) bool { return other.Name == s.Name && other.Project == "" })
	if err != nil || i < 0 {
		return editResult{before: before}, cmp.Or(err, errUnsafeEdit)
	}
	dropped := slices.Concat(connectionMembers, []string{"cwd", "envFile"})
	if err := d.replace(servers[i], without(before, dropped...)); err != nil {
		return editResult{before: before}, err
	}
	result, err := s.edit(d.content)
	result.before = before
	return result, err
}

// lostValues returns the dotted paths of the values in before that after changes or drops. prefix starts each path.
// The server's "type", which only names its transport, does not count.
func lostValues(prefix string, before, after map[string]any) []string {
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(before)) {
		path := prefix + name
		oldTable, wasTable := before[name].(map[string]any)
		newTable, isTable := after[name].(map[string]any)
		if wasTable && isTable {
			paths = append(paths, lostValues(path+".", oldTable, newTable)...)
		} else if path != "type" && !reflect.DeepEqual(before[name], after[name]) {
			paths = append(paths, path)
		}
	}
	return paths
}
