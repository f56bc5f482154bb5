// Package catalog reads the documents that agents discover services by: ARD
// manifests and AI Catalogs of every generation, MCP Server Cards and A2A
// agent cards.
//
// Reading is lenient. Unknown members are kept, and a bad entry costs only
// itself. What is ambiguous, such as a repeated member name, is refused.
//
// The package does no I/O and checks no signature: nothing that it returns has
// been verified. Start with the discover package to fetch and verify a site.
package catalog

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/placard/placard/internal/ijson"
	"github.com/placard/placard/internal/limit"
)

// A Catalog is an ARD manifest or an AI Catalog.
type Catalog struct {
	// SpecVersion does not tell the generation: "1.0" is older than "0.9".
	SpecVersion string
	// Entries are those with an identifier and exactly one of url and data.
	Entries []*Entry
	// Collections are the URLs of nested catalogs, as early drafts listed them.
	Collections []string
	// Pointer is the catalog's place in its document: empty unless it is inline.
	Pointer string
	// Findings are about the root and about dropped entries.
	// [Entry.Findings] has the rest.
	Findings []Finding
	// Truncated reports that the catalog has more entries than the limit.
	Truncated bool

	raw     ijson.Value
	dropped int
}

// Parse reads a catalog, in UTF-8 or any encoding that a byte order mark
// announces. An object that is one entry is read as a catalog of that entry.
// The error is a [*Finding] that says what data is instead.
func Parse(data []byte) (*Catalog, error) {
	value, err := parseJSON(data)
	if err != nil {
		return nil, err
	}
	return parseCatalog(value, "")
}

// JSON returns the catalog as published, in UTF-8. Do not change it.
func (c *Catalog) JSON() []byte { return c.raw }

func parseCatalog(value ijson.Value, pointer string) (*Catalog, error) {
	root := value.Object()
	c := &Catalog{SpecVersion: root.Text("specVersion"), Pointer: pointer}
	entries := root.Get("entries")
	if !entries.IsArray() {
		if pointer == "" && isEntry(root) {
			c.add(value, "")
			return c, nil
		}
		f := refusal("not-a-catalog", `this is a home-made format, not a catalog: "entries" must be an array, and `+describe(value),
			`publish {"specVersion": "1.0", "entries": [...]}; placard init and placard build write one`)
		f.Pointer = pointer
		return nil, f
	}
	c.raw = value
	for i, item := range entries.Items() {
		if c.Truncated = len(c.Entries) == limit.Entries; c.Truncated {
			break
		}
		c.add(item, pointer+"/entries/"+strconv.Itoa(i))
	}
	if more := c.dropped - limit.Findings; more > 0 {
		c.note(Error, "bad-entry", pointer+"/entries", fmt.Sprintf("%d more entries were dropped", more), "")
	}
	c.readRoot(root)
	return c, nil
}

func (c *Catalog) readRoot(root ijson.Object) {
	if major, _, _ := strings.Cut(c.SpecVersion, "."); major != "" && major != "0" && major != "1" {
		c.note(Warning, "spec-version", c.Pointer+"/specVersion",
			fmt.Sprintf("specVersion %q is unknown; the catalog was read by its members", c.SpecVersion), `use "1.0" or "0.9"`)
	}
	for _, item := range root.Get("collections").Items() {
		if address := cmp.Or(item.Object().Text("url"), item.Text()); address != "" && len(c.Collections) < limit.Catalogs {
			c.Collections = append(c.Collections, address)
		}
	}
	if root.Get("collections").IsSet() {
		c.note(Warning, "collections", c.Pointer+"/collections", `"collections" is no longer part of any standard`,
			"list each nested catalog as an entry of type "+TypeCatalog)
	}
	if len(c.Entries) == 0 && len(c.Collections) == 0 {
		c.note(Warning, "empty-catalog", c.Pointer+"/entries", "the catalog has no usable entry", "add one")
	}
}

func (c *Catalog) add(value ijson.Value, pointer string) {
	entry, problem, hint := parseEntry(value, pointer)
	if entry != nil {
		c.Entries = append(c.Entries, entry)
	} else if c.dropped++; c.dropped <= limit.Findings {
		c.note(Error, "bad-entry", pointer, "an entry was dropped: "+problem, hint)
	}
}

func (c *Catalog) note(severity Severity, code, pointer, message, hint string) {
	c.Findings = append(c.Findings, Finding{Severity: severity, Code: code, Pointer: pointer, Message: message, Hint: hint})
}
