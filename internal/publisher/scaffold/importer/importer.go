// Package importer writes a placard.yaml from what a publisher already has: a running MCP server or its
// command, a server.json, an agent card, skills, or a catalog. It also imports servers again, for placard sync.
package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/config/yamlfile"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/hostname"
)

// An Importer collects the resources for a new placard.yaml. It writes nothing: the caller saves the result.
type Importer struct {
	Domain string
	// Folder is where placard.yaml will be.
	Folder string
	Find   discover.Options
	// Files holds the files that the resources refer to, by their paths from Folder.
	Files map[string][]byte
	// Notes tell the user what was changed or left out.
	Notes []string

	// resources holds each resource as a JSON object with the keys of placard.yaml.
	resources []ijson.Value
	usedNames []string
	// serverURLs are the endpoints of the running servers that have been added.
	serverURLs []string
	// serverIndexes gives the position in resources of each of those, by the name that it gives itself.
	serverIndexes map[string]int
	// lastServer is the running server that was added last.
	lastServer *liveServer
}

// ConfigYAML returns the content of placard.yaml.
func (d *Importer) ConfigYAML() []byte {
	comment := "# What " + d.Domain + " offers to AI agents. All of it is published, so keep secrets out.\n" +
		"# Registries rank by queries: give each resource two to five requests that it answers.\n"
	return append([]byte(comment), d.configWith(d.resources...)...)
}

// configWith returns a placard.yaml for the domain that has these resources.
func (d *Importer) configWith(resources ...ijson.Value) []byte {
	site := ijson.Object{}.WithText("domain", d.Domain).With("resources", ijson.Array(resources))
	return yamlfile.Marshal(site.Value())
}

// addResource adds a resource if it is valid.
func (d *Importer) addResource(resource ijson.Object) error {
	if err := d.validate(resource); err != nil {
		return err
	}
	d.resources = append(d.resources, resource.Value())
	return nil
}

// validate returns the first reason why package config would refuse a resource, or nil. The error has
// no line number, since the user has not seen any file.
func (d *Importer) validate(resource ijson.Object) error {
	_, err := config.Parse("", d.configWith(resource.Value()))
	if err == nil {
		return nil
	}
	firstError, _, _ := strings.Cut(err.Error(), "\n")
	_, message, _ := strings.Cut(firstError, ": ")
	return errors.New(message)
}

// validateMCP is like validate for the value of a resource's "mcp" key.
func (d *Importer) validateMCP(server ijson.Value) error {
	return d.validate(ijson.Object{}.WithText("name", "a").With("mcp", server))
}

func (d *Importer) addNote(format string, args ...any) {
	d.Notes = append(d.Notes, fmt.Sprintf(format, args...))
}

// addJSONFile adds a value to Files as indented JSON.
func (d *Importer) addJSONFile(name string, value ijson.Value) {
	text, _ := jsontext.AppendFormat(nil, []byte(value), jsontext.WithIndent("  ")) // A parsed value is valid JSON.
	if d.Files == nil {
		d.Files = map[string][]byte{}
	}
	d.Files[name] = append(text, '\n')
}

var notInNamePattern = regexp.MustCompile(`[^a-z0-9]+`)

// uniqueName returns a valid name that no other resource has. It is made from the part of original after
// its last slash or colon or, if nothing of that is usable, from fallback.
func (d *Importer) uniqueName(original, fallback string) string {
	const maxLength = 60
	lastPart := original[strings.LastIndexAny(original, "/:")+1:]
	base := notInNamePattern.ReplaceAllString(strings.ToLower(lastPart), "-")
	base = strings.Trim(base[:min(len(base), maxLength)], "-")
	base = cmp.Or(base, fallback)

	name := base
	for n := 2; slices.Contains(d.usedNames, name); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	d.usedNames = append(d.usedNames, name)
	return name
}

// deployedURL moves an address that is on this machine to the publisher's domain, and adds a note about
// that. It returns any other address unchanged.
func (d *Importer) deployedURL(address string) string {
	deployed := d.onDomain(address)
	if u, err := url.Parse(address); err == nil && deployed != address {
		d.addNote("%s is on this machine, so placard.yaml says %s; change that if it is deployed elsewhere", u.Host, deployed)
	}
	return deployed
}

// onDomain is deployedURL without the note.
func (d *Importer) onDomain(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	if !hostname.IsLoopback(u.Hostname()) && u.Hostname() != "0.0.0.0" {
		return address
	}
	return "https://" + d.Domain + u.RequestURI()
}

// discoverEntries reads the entries at a target, with their cards. It is an error if there are none.
func (d *Importer) discoverEntries(ctx context.Context, target string) (*discover.Report, error) {
	options := d.Find
	options.ReadCards = true
	report, err := discover.Find(ctx, target, options)
	if err != nil || len(report.Entries) > 0 {
		return report, err
	}
	cause := "it lists no entry"
	if i := slices.IndexFunc(report.Findings, func(f catalog.Finding) bool { return f.Severity == catalog.Error }); i >= 0 {
		cause = report.Findings[i].Message
	}
	return nil, dial.Errorf(dial.ErrUnreachable, "cannot import %s: %.300q; placard discover says more", target, cause)
}
