package importer

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

// versionMember is where a saved file has the version that the server gave. It is not published.
// By it, a later sync tells a version that was imported from one that the publisher chose.
const versionMember = "serverVersion"

// A liveServer is what a running server has said about itself.
type liveServer struct {
	// session is closed.
	session *dial.Session
	version string
	// definitions is nil if they cannot be published, and definitionsErr then says why.
	definitions    *catalog.Definitions
	definitionsErr error
	// notes name the definitions that were left out.
	notes []string
}

// readServer opens two sessions, one after the other: one as a plain client, and one that is shown every definition.
func readServer(ctx context.Context, dialer *dial.Dialer) (*liveServer, error) {
	session, err := dialer.MCP(ctx)
	if err != nil {
		return nil, err
	}
	_ = session.Close() // What it said holds even if it does not end sessions.
	live := &liveServer{session: session, version: dialer.Redact(serverInfo(session).Version)}
	live.definitionsErr = live.readDefinitions(ctx, dialer)
	return live, ctx.Err()
}

func (s *liveServer) readDefinitions(ctx context.Context, dialer *dial.Dialer) error {
	offered, err := dialer.Definitions(ctx)
	if err != nil {
		return err
	}
	kept := new(catalog.Definitions)
	for _, d := range definition.All(offered) {
		// The canonical form has one spelling of each character, so no escape can hide a credential.
		switch text := string(d.Canonical()); {
		case dialer.Redact(text) != text:
			// Nothing is put in its place, since the publisher would then sign what the server never says.
			what := strings.TrimSuffix(fmt.Sprintf("%s %.128q", d.Kind, dialer.Redact(d.Name)), ` ""`)
			s.notes = append(s.notes, "the server repeats your credential in the "+what+
				", so that was not saved, and a guard will withhold it; take the credential out, and run placard sync")
		case d.Kind == definition.Instructions:
			kept.Instructions = offered.Instructions
		case d.Kind == definition.Tool:
			kept.Tools = append(kept.Tools, json.RawMessage(d.JSON))
		default:
			kept.Prompts = append(kept.Prompts, json.RawMessage(d.JSON))
		}
	}
	published := ijson.Format(definition.Published(kept))
	if len(published) > limit.Definitions {
		return fmt.Errorf("its definitions are larger than the limit of %s", limit.MiB(limit.Definitions))
	}
	if _, err := definition.Parse(published); err != nil {
		return fmt.Errorf("its definitions cannot be signed: %w", err)
	}
	s.definitions = kept
	return nil
}

// file returns the content of the file that keeps the definitions.
func (s *liveServer) file() ijson.Value {
	return append(ijson.Object{}.WithText(versionMember, s.version), definition.Saved(s.definitions)...).Value()
}

// withDefinitions returns the value of "mcp" with the name of a new file that has the server's definitions.
func (d *Importer) withDefinitions(server ijson.Object, name string, live *liveServer) ijson.Object {
	d.lastServer = live
	d.Notes = append(d.Notes, live.notes...)
	if live.definitions == nil {
		d.addNote("the tools of %s were not saved, so they will not be signed: %v; placard sync %[1]s tries again",
			name, live.definitionsErr)
		return server
	}
	return server.WithText("definitions", d.addDefinitionsFile(name, live.file()))
}

// addDefinitionsFile adds a file for a resource, under a name that is free, and returns that name.
func (d *Importer) addDefinitionsFile(resource string, content ijson.Value) string {
	base := strings.ReplaceAll(resource, ":", "-")
	name := base + definitionsSuffix
	for n := 2; d.isTaken(name); n++ {
		name = fmt.Sprintf("%s-%d%s", base, n, definitionsSuffix)
	}
	d.addJSONFile(name, content)
	return name
}

func (d *Importer) isTaken(name string) bool {
	_, err := os.Lstat(filepath.Join(d.Folder, name))
	return err == nil || d.Files[name] != nil
}

// noteIfDefinitionsDiffer warns if a server's package offers anything that was not saved from its endpoint.
func (d *Importer) noteIfDefinitionsDiffer(resource ijson.Object, live *liveServer) {
	saved, err := definition.Parse(d.Files[resource.Get("mcp").Object().Text("definitions")])
	if err != nil || live.definitions == nil {
		return
	}
	changes := definition.Compare(definition.All(saved), definition.All(live.definitions))
	if slices.ContainsFunc(changes, func(change definition.Change) bool { return change.After.JSON != nil }) {
		d.addNote("the package of %s has other definitions than its endpoint, and a guard will withhold those; "+
			"make them the same, or publish the two as separate resources", resource.Text("name"))
	}
}

// withBoundDefinitions returns the keys of a resource, with a file of the definitions that the entry's card binds.
func (d *Importer) withBoundDefinitions(artifact ijson.Object, entry discover.Entry, name string) ijson.Object {
	server := artifact.Get("mcp").Object()
	if server == nil || !entry.Card.BindsDefinitions() {
		return artifact
	}
	if entry.Definitions == nil {
		d.addNote("the tools that the card of %s binds could not be checked; placard sync %[1]s reads them from the server", name)
		return artifact
	}
	file := d.addDefinitionsFile(name, definition.Saved(entry.Definitions).Value())
	return artifact.With("mcp", server.WithText("definitions", file).Value())
}

const definitionsSuffix = ".definitions.json"

// HasDefinitions reports whether any of the files that were imported holds a server's tools.
func HasDefinitions(files map[string][]byte) bool {
	for name := range files {
		if strings.HasSuffix(name, definitionsSuffix) {
			return true
		}
	}
	return false
}
