package importer

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/trust"
)

// AddCatalog adds a resource for each entry of the catalog at a target. The entries keep their identifiers where those are valid.
func (d *Importer) AddCatalog(ctx context.Context, target string) error {
	report, err := d.discoverEntries(ctx, target)
	if err != nil {
		return err
	}
	if only := report.Entries[0]; len(report.Entries) == 1 && isLoneServerJSON(only) {
		if err := d.addServerJSON(only.Card); err != nil {
			return dial.Errorf(dial.ErrRejected, "%s cannot be published:\n%w", target, err)
		}
		return nil
	}
	for _, finding := range report.Findings {
		if finding.Code == catalog.CodeBadEntry || finding.Code == catalog.CodeBoundFile {
			d.addNote("%s", finding.Message)
		}
	}
	// A linked catalog is imported as a link, so its own entries are not imported.
	isInLinkedCatalog := func(entry discover.Entry) bool {
		return slices.ContainsFunc(report.Documents, func(document discover.Document) bool {
			return document.URL == entry.Document && document.Via == discover.ViaNested
		})
	}
	all := slices.DeleteFunc(report.Entries, isInLinkedCatalog)

	resources := d.convertEntries(all, func(entry discover.Entry) bool { return parentPointer(entry) == "" })
	if len(resources) == 0 {
		return dial.Errorf(dial.ErrRejected, "none of the entries at %s can be published:\n%s",
			target, strings.Join(d.Notes, "\n"))
	}
	d.resources = append(d.resources, resources...)
	return nil
}

// isLoneServerJSON reports whether an entry stands for a server.json that no catalog lists: a file, or a registry's record.
func isLoneServerJSON(entry discover.Entry) bool {
	if entry.Card == nil || entry.Card.Kind != catalog.KindMCP || (entry.Identifier != entry.Document && entry.Owner == "") {
		return false
	}
	isNamedSo := filepath.Base(entry.Document) == "server.json" && serverjson.IsName(entry.Card.Name)
	isServerCard := ijson.Value(entry.Card.JSON()).Object().Text("$schema") == catalog.ServerCardSchema
	return entry.Card.IsServerJSON() || (isNamedSo && !isServerCard)
}

// parentPointer returns the JSON Pointer of the inline catalog that lists an entry, or "" if the document's root lists it.
func parentPointer(entry discover.Entry) string {
	pointer := entry.Entry.Pointer
	if i := strings.LastIndex(pointer, "/entries/"); i >= 0 {
		return pointer[:i]
	}
	return ""
}

// convertEntries returns a resource for each selected entry, and adds a note for each that cannot be
// converted. all must hold every entry, so that those of an inline catalog can be found.
func (d *Importer) convertEntries(all []discover.Entry, isSelected func(discover.Entry) bool) []ijson.Value {
	var resources []ijson.Value
	for _, entry := range all {
		if !isSelected(entry) {
			continue
		}
		resource, err := d.convertEntry(all, entry)
		if err != nil {
			d.addNote("%.200q was left out: %v", entry.Identifier, err)
			continue
		}
		resources = append(resources, resource.Value())
	}
	return resources
}

// convertEntry returns the resource that would publish an entry again.
func (d *Importer) convertEntry(all []discover.Entry, entry discover.Entry) (ijson.Object, error) {
	identifier, name := d.convertIdentifier(entry.Identifier)
	if entry.Status == trust.Failed {
		d.addNote("the signature on %.200q has failed (%s); read it with care, since you are about to sign it",
			entry.Identifier, entry.Reason)
	}
	resource := ijson.Object{}.
		WithText("identifier", identifier).
		WithText("title", entry.Entry.DisplayName).
		WithText("description", entry.Entry.Description).
		WithText("version", entry.Entry.Version)
	resource = withStringList(resource, "tags", entry.Entry.Tags)
	resource = withStringList(resource, "capabilities", entry.Entry.Capabilities)
	resource = withStringList(resource, "queries", entry.Entry.RepresentativeQueries)

	artifact, err := d.convertArtifact(all, entry, name)
	if err != nil {
		return nil, err
	}
	if artifact.Get("a2a") != nil || artifact.Get("mcp").Object().Get("version") != nil {
		resource = resource.Without("version") // The card has its own version, and the two must not conflict.
	}
	if err := d.validate(slices.Concat(resource, artifact)); err != nil {
		return nil, err
	}
	// An invalid optional member is left out, so that the entry is not lost with it.
	for _, member := range optionalMembers(entry) {
		if err := d.validate(slices.Concat(resource, artifact, ijson.Object{member})); err != nil {
			d.addNote("the %s of %s was left out: %v", member.Name, identifier, err)
			continue
		}
		resource = append(resource, member)
	}
	return slices.Concat(resource, artifact), nil
}

// convertIdentifier returns an identifier that every reader accepts, and a unique name for the entry's files.
func (d *Importer) convertIdentifier(original string) (identifier, name string) {
	identifier = original
	if rest, hasOldPrefix := strings.CutPrefix(original, "urn:ai:"); hasOldPrefix {
		identifier = "urn:air:" + rest
	}
	name = d.uniqueName(identifier, "entry")
	if !catalog.IsPortable(identifier) {
		identifier = "urn:air:" + d.Domain + ":" + name
	}
	if identifier != original {
		d.addNote("%.200q is now %s, since validators refuse its form", original, identifier)
	}
	return identifier, name
}

// optionalMembers returns the members of an entry, and of its trust manifest, that placard.yaml takes unchanged.
func optionalMembers(entry discover.Entry) ijson.Object {
	members := ijson.Value(entry.Entry.JSON()).Object()
	return slices.Concat(
		selectMembers(members, "updatedAt", "metadata", "extensions"),
		selectMembers(members.Get("trustManifest").Object(), "attestations", "provenance"),
	)
}

// convertArtifact returns the keys of a resource that name its artifact, such as "mcp", or "type" and "url".
func (d *Importer) convertArtifact(all []discover.Entry, entry discover.Entry, name string) (ijson.Object, error) {
	kind := catalog.KindOf(entry.Entry.Type)
	isInline := entry.Entry.Data != nil
	takesOverCard := d.takesOverCard(entry)

	var artifact ijson.Object
	// A nested catalog is inline by default.
	if isInline && kind != catalog.KindCatalog {
		artifact = artifact.With("inline", ijson.Value("true"))
	}
	switch {
	case takesOverCard && kind == catalog.KindA2A:
		return artifact.WithText("a2a", d.addAgentCardFile(name, entry.Card)), nil
	case takesOverCard && entry.Card.BindsServerJSON() && entry.ServerJSON == nil:
		return nil, errors.New("the server.json that its card binds could not be checked; import that file by itself")
	case takesOverCard && (entry.ServerJSON != nil || entry.Card.IsServerJSON()):
		server, err := d.convertServerJSON(cmp.Or(entry.ServerJSON, entry.Card))
		// A card's endpoints say more than those of the file that it binds.
		if remotes := ijson.Value(entry.Card.JSON()).Object().Get("remotes"); entry.ServerJSON != nil && remotes.IsArray() {
			server = server.With("remotes", remotes)
		}
		if err != nil {
			return nil, err
		}
		return d.withBoundDefinitions(artifact.With("mcp", server.Value()), entry, name), nil
	case takesOverCard && kind == catalog.KindMCP && len(entry.Card.Endpoints) > 0:
		return d.withBoundDefinitions(artifact.With("mcp", d.convertServerCard(entry).Value()), entry, name), nil
	case isInline && kind == catalog.KindCatalog:
		children := d.convertEntries(all, func(child discover.Entry) bool {
			return child.Document == entry.Document && parentPointer(child) == entry.Entry.Pointer+"/data"
		})
		return artifact.With("resources", ijson.Array(children)), nil
	case isInline:
		file := name + ".json"
		d.addJSONFile(file, entry.Entry.Data)
		return artifact.WithText("type", entry.Entry.Type).WithText("file", file), nil
	default:
		return artifact.WithText("type", currentMediaType(entry.Entry.Type)).WithText("url", d.deployedURL(entry.URL)), nil
	}
}

// takesOverCard reports whether Placard should write the entry's card from now on. It should if the card
// is inline, is on the publisher's domain, or was itself the target. Any other card stays a link.
func (d *Importer) takesOverCard(entry discover.Entry) bool {
	if entry.Card == nil || entry.Card.Kind != catalog.KindOf(entry.Entry.Type) {
		return false
	}
	return entry.Entry.Data != nil || hostname.FromRawURL(entry.URL) == d.Domain || entry.Identifier == entry.Document
}

// currentMediaType replaces an older media type for a card with the current one.
func currentMediaType(mediaType string) string {
	switch catalog.KindOf(mediaType) {
	case catalog.KindMCP:
		return catalog.TypeServerCard
	case catalog.KindA2A:
		return catalog.TypeAgentCard
	default:
		return mediaType
	}
}

// convertServerCard returns the value of "mcp" for an entry's Server Card. Of a card that is old or
// invalid, it keeps only the version and the endpoints.
func (d *Importer) convertServerCard(entry discover.Entry) ijson.Object {
	card := ijson.Value(entry.Card.JSON()).Object()
	server := selectMembers(card,
		"name", "version", "title", "description", "websiteUrl", "repository", "icons", "remotes")
	if meta := ownMeta(card.Get("_meta")); meta != nil {
		server = server.With("_meta", meta)
	} else if !entry.Card.BindsDefinitions() {
		server = append(server, selectMembers(card, "_meta")...) // An empty one is published again as it was.
	}
	if card.Get("remotes").IsArray() && d.validateMCP(server.Value()) == nil {
		return server
	}
	var remotes []ijson.Value
	for _, remote := range entry.Card.Remotes() {
		if remote.Transport == "" || remote.Transport == catalog.TransportHTTP || remote.Transport == catalog.TransportSSE {
			converted := ijson.Object{}.WithText("type", remote.Transport).WithText("url", d.deployedURL(remote.URL))
			remotes = append(remotes, converted.Value())
		}
	}
	d.addNote("the card of %.200q is not a valid current one, so only its addresses were kept; add any auth or headers",
		entry.Identifier)
	return ijson.Object{}.WithText("version", entry.Card.Version).With("remotes", ijson.Array(remotes))
}
