package importer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/config/yamlfile"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/publisher/keys"
)

// A Sync imports servers again into a placard.yaml that exists. Only [Sync.Save] writes anything.
type Sync struct {
	// Results has an item for each server that was read.
	Results []*SyncResult

	draft    *Importer
	path     string
	original []byte
	editor   *yamlfile.Editor
	site     *config.Site
}

// A SyncResult says how a server differs from what was saved of it.
type SyncResult struct {
	Name        string
	Definitions *catalog.Definitions
	// IsFirst reports that nothing was saved of it. Changes is then empty.
	IsFirst bool
	Changes []definition.Change
	// Edits say what changes in placard.yaml.
	Edits []string
}

// HasDrifted reports whether there is anything to write.
func (r *SyncResult) HasDrifted() bool { return r.IsFirst || len(r.Changes)+len(r.Edits) > 0 }

// A Server is a resource that describes an MCP server, with its place in placard.yaml.
type Server struct {
	*config.Resource
	path yamlfile.Path
}

// OpenSync reads the placard.yaml at path.
func OpenSync(path string, find discover.Options) (*Sync, error) {
	data, err := os.ReadFile(path) //nolint:gosec // The user names the file.
	if err != nil {
		return nil, err
	}
	site, err := config.Parse(path, data)
	if err != nil {
		return nil, err
	}
	draft := &Importer{Domain: site.Domain, Folder: filepath.Dir(path), Find: find}
	return &Sync{draft: draft, path: path, original: data, editor: yamlfile.NewEditor(data), site: site}, nil
}

// Notes tell the user what was left out, or left for them to do.
func (s *Sync) Notes() []string { return s.draft.Notes }

func serversIn(resources []*config.Resource, parent yamlfile.Path) (servers []Server) {
	for i, r := range resources {
		path := parent.To("resources", i)
		if r.MCP != nil {
			servers = append(servers, Server{Resource: r, path: path})
		}
		servers = append(servers, serversIn(r.Resources, path)...)
	}
	return servers
}

// Select returns the servers of a name. With no name, it returns those that have saved definitions or, if none has, all that can.
func (s *Sync) Select(name string) ([]Server, error) {
	all := serversIn(s.site.Resources, nil)
	signsAny := slices.ContainsFunc(all, func(server Server) bool { return server.MCP.Definitions != "" })
	var selected []Server
	for _, server := range all {
		switch {
		case name != "" && server.Name != name:
		case name == "" && server.MCP.Link == config.LinkEndpoint:
			s.draft.addNote("%v", errLinksToEndpoint(server))
		case name == "" && signsAny && server.MCP.Definitions == "":
			s.draft.addNote("%s has no signed tools, and was left alone; placard sync %[1]s saves them", server.Name)
		default:
			selected = append(selected, server)
		}
	}
	switch {
	case selected != nil:
		return selected, nil
	case name != "":
		return nil, fmt.Errorf(
			"%s has no MCP server named %.100q; to add one, give --mcp URL, or a command after --",
			s.path,
			name,
		)
	}
	return nil, fmt.Errorf("%s has no MCP server to import; to add one, give --mcp URL, or a command after --", s.path)
}

func errLinksToEndpoint(server Server) error {
	return server.MCP.Errorf("link", `the tools of %s cannot be signed, since its entry links to the endpoint `+
		`and so no card is hashed; remove "link" to sign them`, server.Name)
}

// A savedFile is what the last import kept of a server.
type savedFile struct {
	definitions *catalog.Definitions
	version     string
}

// readSaved returns a server's saved file, or nil if it has none yet.
// The file will be written too, and a cloned placard.yaml may name any, so it must be a JSON file in the project's folder.
func (s *Sync) readSaved(server Server) (*savedFile, error) {
	name := definitionsPath(server)
	if name == "" {
		return nil, nil
	}
	if !filepath.IsLocal(name) || filepath.Ext(name) != ".json" {
		return nil, server.MCP.Errorf("definitions", "placard sync writes only a .json file inside the folder of %s; move %.200q",
			filepath.Base(s.path), name)
	}
	root, err := os.OpenRoot(s.draft.Folder)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	data, err := root.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, server.MCP.Errorf("definitions", "%w", err)
	}
	definitions, err := definition.Parse(data)
	if err != nil {
		return nil, server.MCP.Errorf(
			"definitions",
			"%s cannot be used: %w; correct it, or delete it and run this again",
			name,
			err,
		)
	}
	value, _ := ijson.Parse(ijson.ToUTF8(data)) // It has just been parsed.
	return &savedFile{definitions: definitions, version: value.Object().Text(versionMember)}, nil
}

func definitionsPath(server Server) string {
	return strings.ReplaceAll(server.MCP.Definitions, `\`, "/")
}

// update compares a live server with what was saved of it, and makes the changes in memory.
func (s *Sync) update(server Server, live *liveServer) (*SyncResult, error) {
	if server.MCP.Link == config.LinkEndpoint {
		return nil, errLinksToEndpoint(server)
	}
	if live.definitions == nil {
		return nil, fmt.Errorf("%s: %w", server.Name, live.definitionsErr)
	}
	saved, err := s.readSaved(server)
	if err != nil {
		return nil, err
	}
	s.draft.Notes = append(s.draft.Notes, live.notes...)
	result := &SyncResult{Name: server.Name, Definitions: live.definitions, IsFirst: saved == nil}
	s.Results = append(s.Results, result)
	if saved != nil {
		result.Changes = definition.Compare(definition.All(saved.definitions), definition.All(live.definitions))
		s.followTools(server, saved.definitions, result)
		s.followVersion(server, saved.version, live.version, result)
	}
	if server.MCP.Definitions != "" {
		if result.HasDrifted() {
			s.draft.addJSONFile(definitionsPath(server), live.file())
		}
		return result, nil
	}
	name := s.draft.addDefinitionsFile(server.Name, live.file())
	if err := s.setInMCP(server, "definitions", ijson.String(name)); err != nil {
		return nil, server.Errorf("mcp", `%w; add "definitions: %s" under "mcp" yourself, and run this again`, err, name)
	}
	result.Edits = append(result.Edits, `"definitions" names `+name)
	return result, nil
}

func (s *Sync) setInMCP(server Server, key string, value ijson.Value) error {
	if err := s.editor.Expand(server.path.To("mcp"), "url"); err != nil {
		return err
	}
	return s.editor.Set(server.path.To("mcp"), key, value)
}

// record notes an edit that is not essential. If it failed, it is left to the user.
func (s *Sync) record(result *SyncResult, edit string, err error) {
	if err != nil {
		s.draft.addNote("in %s, see to it yourself that %s: %v", result.Name, edit, err)
		return
	}
	result.Edits = append(result.Edits, edit)
}

// followTools adds the new tools to the resource's capabilities, and removes those that are gone.
// A list that names no tool is in the publisher's own words, and a tool that they took out of it stays out.
func (s *Sync) followTools(server Server, saved *catalog.Definitions, result *SyncResult) {
	isListed := func(name string) bool { return slices.Contains(server.Capabilities, name) }
	if !slices.ContainsFunc(toolNames(saved), isListed) {
		return
	}
	path := server.path.To("capabilities")
	for _, change := range result.Changes {
		switch {
		case change.Kind != definition.Tool:
		case change.Before.JSON == nil && !isListed(change.Name):
			s.record(
				result,
				fmt.Sprintf(`"capabilities" gains %.128q`, change.Name),
				s.editor.Append(path, ijson.String(change.Name)),
			)
		case change.After.JSON == nil && isListed(change.Name):
			s.record(result, fmt.Sprintf(`"capabilities" loses %.128q`, change.Name), s.editor.Remove(path, change.Name))
		}
	}
}

func toolNames(definitions *catalog.Definitions) (names []string) {
	for _, tool := range definitions.Tools {
		names = append(names, ijson.Value(tool).Object().Text("name"))
	}
	return names
}

// followVersion takes the server's new version, unless the publisher has chosen another than the one that was imported.
func (s *Sync) followVersion(server Server, imported, live string, result *SyncResult) {
	if server.Version != imported || live == imported || live == "" || !config.IsExactVersion(live) {
		return
	}
	var err error
	if server.Has("version") {
		err = s.editor.Set(server.path, "version", ijson.String(live))
	}
	if server.MCP.Has("version") || !server.Has("version") {
		err = errors.Join(err, s.setInMCP(server, "version", ijson.String(live)))
	}
	s.record(result, fmt.Sprintf(`"version" is %.60q`, live), err)
}

// Save writes what has changed, and returns the paths that it wrote.
func (s *Sync) Save(ctx context.Context) (written []string, err error) {
	contentByPath := map[string][]byte{}
	for name, data := range s.draft.Files {
		contentByPath[filepath.Join(s.draft.Folder, name)] = data
	}
	paths := slices.Sorted(maps.Keys(contentByPath))
	if slices.ContainsFunc(s.Results, func(r *SyncResult) bool { return r.Edits != nil }) {
		if _, err := config.Parse(s.path, s.editor.Bytes()); err != nil {
			return nil, fmt.Errorf("nothing was written, since the result would not be valid: %w", err)
		}
		// It is written last, so that it never names a file that is not there.
		contentByPath[s.path], paths = s.editor.Bytes(), append(paths, s.path)
	}
	if len(paths) == 0 {
		return nil, nil
	}
	locked, err := keys.LockFolder(ctx, s.draft.Folder)
	if err != nil {
		return nil, err
	}
	defer locked.Release()
	if current, err := os.ReadFile(s.path); err != nil || !bytes.Equal(current, s.original) {
		return nil, fmt.Errorf("%s changed while the servers were read, so nothing was written; run this again", s.path)
	}
	for _, path := range paths {
		if err := locked.Write(ctx, path, contentByPath[path], 0o644); err != nil {
			return written, err
		}
		written = append(written, path)
	}
	return written, nil
}
