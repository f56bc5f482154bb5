package install

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/format/ijson"
)

// A Place is a settings file. With no Client, its format is told from its content.
type Place struct {
	Client string `json:"client,omitzero"`
	File   string `json:"file"`
}

// UsualPlaces returns the clients' files: the user's own, or those of the project in the current folder.
func UsualPlaces(isProject bool) (places []Place) {
	for _, client := range Clients {
		if file, err := LocalFile(client, isProject); err == nil && (client != claudeDesktop || !isProject) {
			places = append(places, NewPlace(client, file))
		}
	}
	return places
}

// NewPlace returns the place of a file, by its whole path.
func NewPlace(client, file string) Place {
	if absolute, err := filepath.Abs(file); err == nil {
		file = absolute
	}
	return Place{Client: client, File: file}
}

// A Server is one that a settings file has.
type Server struct {
	Place
	Name string `json:"name"`
	// Project is set for a server that Claude Code keeps for one project in the user's own file.
	Project string `json:"project,omitzero"`

	// path leads from the top of the file to members, and offset is where the server's text starts.
	path    []string
	offset  int
	members table
}

// A table is a JSON object or a TOML table, decoded.
type table = map[string]any

// A syntax reads and edits one format of file. It changes no byte but those of the value that it is asked to.
type syntax interface {
	// servers returns the servers in a file, in their order.
	servers(content string) ([]Server, error)
	// set changes the value at a path from old to value. Either may be nil, which means that there is none.
	set(content string, path []string, old, value any) (string, error)
}

// A document is the text of a settings file.
type document struct {
	place   Place
	syntax  syntax
	content string
}

func newDocument(place Place, data []byte) *document {
	d := &document{place: place, syntax: jsonSyntax{}, content: string(ijson.ToUTF8(data))}
	start := strings.TrimSpace(d.content)
	looksLikeJSON := strings.HasPrefix(start, "{") || strings.HasPrefix(start, "/") || filepath.Ext(place.File) == ".json"
	if place.Client == codex || (place.Client == "" && !looksLikeJSON) {
		d.syntax = tomlSyntax{}
	}
	return d
}

func (p Place) read() (*document, error) {
	data, err := atomicfile.ReadIfExists(p.File)
	return newDocument(p, data), err
}

// Servers returns the servers in the file. One that does not exist has none.
func (p Place) Servers() ([]Server, error) {
	d, err := p.read()
	if err != nil {
		return nil, err
	}
	servers, err := d.servers()
	if err != nil {
		return nil, fmt.Errorf("%s was left untouched: %w; correct it", p.File, err)
	}
	return servers, nil
}

// update edits the file under a lock, and keeps its encoding.
func (p Place) update(ctx context.Context, change func(*document) error) error {
	return atomicfile.Update(ctx, p.File, 0o600, func(data []byte) ([]byte, error) {
		d := newDocument(p, data)
		if err := change(d); err != nil {
			return nil, fmt.Errorf("%s was left untouched: %w", p.File, err)
		}
		switch {
		case bytes.HasPrefix(data, []byte("\xff\xfe")):
			return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(d.content))
		case bytes.HasPrefix(data, []byte("\xfe\xff")):
			return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().Bytes([]byte(d.content))
		case bytes.HasPrefix(data, []byte("\ufeff")):
			return []byte("\ufeff" + d.content), nil
		}
		return []byte(d.content), nil
	})
}

// Remove takes the server out of its file.
func (s Server) Remove(ctx context.Context) error {
	return s.update(ctx, func(d *document) error { return d.replace(s, nil) })
}

func (d *document) servers() ([]Server, error) {
	if strings.TrimSpace(d.content) == "" {
		return nil, nil
	}
	servers, err := d.syntax.servers(d.content)
	for i := range servers {
		servers[i].Place = d.place
	}
	return servers, err
}

// find returns the server at a path. It has no members if there is none.
func (d *document) find(path []string) (Server, error) {
	servers, err := d.servers()
	if i := slices.IndexFunc(servers, func(s Server) bool { return slices.Equal(s.path, path) }); i >= 0 {
		return servers[i], err
	}
	return Server{}, err
}

var errUnsafeEdit = errors.New("it is written in a way that cannot be edited safely")

// replace gives a server other members or, with none, removes it.
// It reads the result again, and gives up unless that server alone has changed, and just as was meant.
func (d *document) replace(server Server, members table) error {
	before, err := d.servers()
	if err != nil {
		return err
	}
	want := membersByPath(before)
	key := fmt.Sprintf("%q", server.path)
	if want[key] != fmt.Sprint(server.members) {
		return fmt.Errorf("another program has just changed %s; run this again", server.Name)
	}
	var value any
	if delete(want, key); members != nil {
		want[key], value = fmt.Sprint(members), members
	}
	edited := *d
	if edited.content, err = d.syntax.set(d.content, server.path, server.members, value); err != nil {
		return err
	}
	if after, err := edited.servers(); err != nil || !maps.Equal(membersByPath(after), want) {
		return errUnsafeEdit
	}
	*d = edited
	return nil
}

// membersByPath returns each server's members as printed, because a nan among them would not equal itself.
func membersByPath(servers []Server) map[string]string {
	printed := map[string]string{}
	for _, server := range servers {
		printed[fmt.Sprintf("%q", server.path)] = fmt.Sprint(server.members)
	}
	return printed
}

// changedKeys returns the keys whose values differ, with those that are to be removed last.
func changedKeys(old, updated table) (keys []string) {
	for _, key := range orderedKeys(updated) {
		if fmt.Sprintf("%#v", old[key]) != fmt.Sprintf("%#v", updated[key]) {
			keys = append(keys, key)
		}
	}
	for _, key := range orderedKeys(old) {
		if _, isKept := updated[key]; !isKept {
			keys = append(keys, key)
		}
	}
	return keys
}

// orderedKeys returns a table's keys in the order in which people write them.
func orderedKeys(t table) []string {
	keys := slices.Sorted(maps.Keys(t))
	last := []string{"args", "command", "url", "type"}
	slices.SortStableFunc(keys, func(a, b string) int { return slices.Index(last, b) - slices.Index(last, a) })
	return keys
}

// prefixChange compares two lists of which one may be the end of the other, as a command's arguments are of the guard's.
// Only their start is then edited, so that the comments among the rest stay.
func prefixChange(old, value any) (added []any, dropped int, ok bool) {
	before, _ := old.([]any)
	after, _ := value.([]any)
	kept := min(len(before), len(after))
	if kept == 0 || !reflect.DeepEqual(before[len(before)-kept:], after[len(after)-kept:]) {
		return nil, 0, false
	}
	return after[:len(after)-kept], len(before) - kept, true
}

// lineBreak returns the one that a file uses.
func lineBreak(content string) string {
	if strings.Contains(content, "\r\n") {
		return "\r\n"
	}
	return "\n"
}
