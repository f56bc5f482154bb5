package importer

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/config/yamlfile"
	"github.com/placard/placard/internal/format/ijson"
)

// AddURL imports the server at an address. It updates the resource of the given name or, with no name,
// the one that describes the same server. If there is no such resource, it adds one.
func (s *Sync) AddURL(ctx context.Context, name, address string, credentials dial.Credentials) error {
	return s.add(name, func(d *Importer) error { return d.AddMCPServer(ctx, address, credentials) })
}

// AddCommand is like [Sync.AddURL], for a command that the user has typed.
func (s *Sync) AddCommand(ctx context.Context, name string, command Command) error {
	return s.add(name, func(d *Importer) error { return d.AddCommand(ctx, command) })
}

// add imports a server as placard init would, and then takes from that what the project lacks.
func (s *Sync) add(name string, importInto func(*Importer) error) error {
	d := &Importer{Domain: s.site.Domain, Folder: s.draft.Folder, Find: s.draft.Find}
	if err := importInto(d); err != nil {
		return err
	}
	site, err := config.Parse("", d.ConfigYAML())
	if err != nil {
		return err
	}
	imported, resource := site.Resources[0], d.resources[0].Object()
	var matches []Server
	for _, server := range serversIn(s.site.Resources, nil) {
		if server.Name == name || (name == "" && s.isSameServer(server, imported, d.lastServer)) {
			matches = append(matches, server)
		}
	}
	switch len(matches) {
	case 0:
		s.draft.Notes = append(s.draft.Notes, d.Notes...)
		s.noteIfURLIsTaken(imported.MCP)
		return s.addResource(cmp.Or(name, s.freeName(imported.Name)), resource, d.lastServer)
	case 1:
		result, err := s.update(matches[0], d.lastServer)
		if err == nil {
			s.followSource(matches[0], imported.MCP, resource.Get("mcp").Object(), result)
		}
		return err
	}
	return fmt.Errorf("it could be the server at %s or at %s; give the name of one alone, as in placard sync NAME",
		matches[0].At("name"), matches[1].At("name"))
}

// isSameServer reports whether a resource describes the server that has just been imported.
func (s *Sync) isSameServer(server Server, imported *config.Resource, live *liveServer) bool {
	from, known := imported.MCP.SyncFrom, server.MCP.SyncFrom
	hasURL := s.hasURL(server, imported.MCP)
	switch {
	case from == nil && len(imported.MCP.Remotes) > 0:
		return hasURL
	case from != nil && known != nil && from.URL == known.URL && slices.Equal(from.Command, known.Command):
		return true
	case indexOfPackage(server.MCP, imported.MCP) >= 0:
		return true
	case !hasURL && server.Name != imported.Name:
		return false
	}
	// Servers on this machine often share a path, or a name such as "server", so a tool must be the same too.
	saved, err := s.readSaved(server)
	if err != nil || saved == nil || live.definitions == nil {
		return true
	}
	savedNames := toolNames(saved.definitions)
	return slices.ContainsFunc(toolNames(live.definitions), func(name string) bool { return slices.Contains(savedNames, name) })
}

// hasURL reports whether a server lists the endpoint that was imported.
func (s *Sync) hasURL(server Server, imported *config.MCP) bool {
	return len(imported.Remotes) > 0 && slices.ContainsFunc(server.MCP.Remotes, func(r config.Remote) bool {
		return r.URL == imported.Remotes[0].URL || "https://"+s.site.Domain+r.URL == imported.Remotes[0].URL
	})
}

func (s *Sync) noteIfURLIsTaken(imported *config.MCP) {
	for _, server := range serversIn(s.site.Resources, nil) {
		if s.hasURL(server, imported) {
			s.draft.addNote("%s is at %s too; give the new server the address at which it will be deployed",
				server.Name, imported.Remotes[0].URL)
		}
	}
}

// indexOfPackage returns where a server lists the package that was imported, at any version, or -1.
func indexOfPackage(server, imported *config.MCP) int {
	return slices.IndexFunc(server.Packages, func(p config.Package) bool {
		return len(imported.Packages) > 0 && packageName(p) == packageName(imported.Packages[0])
	})
}

// packageName returns a package's type and name. An image's name may be followed by a tag and a digest.
func packageName(p config.Package) string {
	name := p.Identifier
	if p.RegistryType == "oci" {
		name, _, _ = strings.Cut(name, "@")
		if colon := strings.LastIndexByte(name, ':'); colon > strings.LastIndexByte(name, '/') {
			name = name[:colon]
		}
	}
	return p.RegistryType + " " + name
}

// followSource keeps a resource in step with where its definitions now come from. written is imported as JSON.
func (s *Sync) followSource(server Server, imported *config.MCP, written ijson.Object, result *SyncResult) {
	if result.IsFirst && imported.SyncFrom != nil && server.MCP.SyncFrom == nil {
		s.record(result, `"syncFrom" says where it was read`, s.setInMCP(server, "syncFrom", written.Get("syncFrom")))
	}
	if len(imported.Packages) == 0 {
		return
	}
	typed, i := imported.Packages[0], indexOfPackage(server.MCP, imported)
	if i < 0 {
		edit := fmt.Sprintf(`"packages" gains %.200q`, typed.Identifier)
		if len(server.MCP.Packages) == 0 {
			s.record(result, edit, s.setInMCP(server, "packages", written.Get("packages")))
			return
		}
		for _, item := range written.Get("packages").Items() {
			s.record(result, edit, s.editor.Append(server.path.To("mcp", "packages"), item))
		}
		return
	}
	// The tools that are signed must be those of the version that users will run.
	listed, path := server.MCP.Packages[i], server.path.To("mcp", "packages", i)
	if typed.Identifier != listed.Identifier {
		s.record(result, fmt.Sprintf("the package is %.200q", typed.Identifier),
			s.editor.Set(path, "identifier", ijson.String(typed.Identifier)))
	}
	if typed.Version != listed.Version {
		s.record(result, fmt.Sprintf("the package's version is %.60q", typed.Version),
			s.editor.Set(path, "version", ijson.String(typed.Version)))
	}
}

// freeName returns a name like the given one that no resource has.
func (s *Sync) freeName(name string) string {
	names := &Importer{}
	for resources := s.site.Resources; len(resources) > 0; {
		names.usedNames = append(names.usedNames, resources[0].Name)
		resources = slices.Concat(resources[1:], resources[0].Resources)
	}
	return names.uniqueName(name, name)
}

// addResource adds a server to the end of placard.yaml.
func (s *Sync) addResource(name string, resource ijson.Object, live *liveServer) error {
	if live.definitions == nil {
		return live.definitionsErr
	}
	file := s.draft.addDefinitionsFile(name, live.file())
	resource = resource.WithText("name", name).With("mcp", resource.Get("mcp").Object().WithText("definitions", file).Value())
	if err := s.draft.validate(resource); err != nil {
		return err
	}
	if err := s.editor.Append(yamlfile.Path{"resources"}, resource.Value()); err != nil {
		return s.site.Errorf("resources", "the server cannot be added: %w", err)
	}
	s.Results = append(s.Results, &SyncResult{
		Name: name, Definitions: live.definitions, IsFirst: true, Edits: []string{"the resource is added"},
	})
	return nil
}
