package build

import (
	"cmp"
	"errors"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/publisher/sign"
)

// A Draft is a site whose artifacts are ready, but which has no root catalogs yet. A [Writer]
// makes those from its items.
type Draft struct {
	// Files are the artifacts, such as cards, skills and linked catalogs.
	Files []File
	// Items are the entries of the root catalogs.
	Items []*Item
	// Entries counts the items, nested ones included.
	Entries  int
	Warnings []string
	// Private holds the private resources, of which the fields above have no trace. It is nil if none were built.
	Private *Draft
}

// A builder makes one draft.
type builder struct {
	Writer
	Draft
	locate locateFunc
	// usedPaths holds the site's paths in lowercase, since some disks and hosts ignore case.
	usedPaths map[string]bool
	// resourcesSeen detects a resource that is listed twice.
	resourcesSeen map[config.ResourceKey]bool
	// skills collects the items of the Agent Skills index.
	skills []indexedSkill
	// linkedCatalogs counts the nested catalogs that are files of their own.
	linkedCatalogs int
	// isPrivate is set while the private resources are built.
	isPrivate bool
}

// Draft reads, signs and hashes the artifacts of the project's site, which will be served at base.
// Private resources are neither read nor signed, so nothing of them can reach a file or the state.
func (p *Project) Draft(base string, signer *sign.Signer) (*Draft, error) {
	b := p.newBuilder(base, signer)
	public, private := splitPrivate(p.Config.Resources)
	if private != nil {
		b.addWarnings("the private resources are left out; only placard serve lists them, in its registry")
	}
	return &b.Draft, b.buildPublic(public)
}

func (p *Project) newBuilder(base string, signer *sign.Signer) *builder {
	b := &builder{
		Writer:        Writer{Config: p.Config, Base: base, Signer: signer},
		locate:        p.locate,
		usedPaths:     map[string]bool{},
		resourcesSeen: map[config.ResourceKey]bool{},
	}
	b.addWarnings(p.Config.Warnings...)
	return b
}

func (b *builder) buildPublic(resources []*config.Resource) error {
	if err := b.build(resources); err != nil {
		return err
	}
	b.addSkillIndex()
	return b.checkNoPrivateKeys(b.Files)
}

// build makes the draft's items, and their files.
func (b *builder) build(resources []*config.Resource) error {
	const rootCatalogs = 2
	items, err := b.buildItems(resources)
	if err != nil {
		return err
	}
	b.Items = items
	if len(b.resourcesSeen) > limit.Entries || rootCatalogs+b.linkedCatalogs > limit.Catalogs {
		return b.Config.Errorf("resources",
			"readers stop at %d entries or %d catalogs from one site; spread them over subdomains", limit.Entries, limit.Catalogs)
	}
	return nil
}

// buildItems makes an item of each resource. It carries on after an error, so that all are reported at once.
func (b *builder) buildItems(resources []*config.Resource) ([]*Item, error) {
	var items []*Item
	var errs []error
	for _, resource := range resources {
		item := &Item{Resource: *resource}
		items = append(items, item)
		if err := b.completeItem(item); err != nil {
			if len(errs) < limit.Findings {
				errs = append(errs, err)
			}
			continue
		}
		b.warnAboutIdentifier(item)
		b.warnAboutQueries(item)
	}
	return items, errors.Join(errs...)
}

// completeItem adds an item's artifact to the draft, and counts the item as an entry.
func (b *builder) completeItem(item *Item) error {
	err := b.addArtifact(item)
	b.Entries++
	item.Title = cmp.Or(item.Title, item.Name)

	// Package config has looked for repeats too, but it did not know the versions that agent cards supply.
	isRepeat := b.resourcesSeen[item.Key()]
	b.resourcesSeen[item.Key()] = true
	if err != nil {
		return err
	}
	if isRepeat {
		return item.Errorf("name", "%s is listed twice with the version %q; rename one", item.Identifier, item.Version)
	}
	return nil
}

// addArtifact makes the item's artifact, and sets the item's type, URL and digest to match.
func (b *builder) addArtifact(item *Item) error {
	switch {
	case item.MCP != nil:
		return b.addServerCard(item)
	case item.A2A != "":
		return b.addAgentCard(item)
	case item.Skill != "":
		return b.addSkill(item)
	case item.File != "":
		return b.addLocalFile(item)
	case item.Resources != nil:
		return b.addNestedCatalog(item)
	default:
		item.URL = b.absoluteURL(item.URL)
		return nil
	}
}

// addNestedCatalog builds the resources of a nested catalog, which is inline unless the config says otherwise.
func (b *builder) addNestedCatalog(item *Item) error {
	item.Type = catalog.TypeCatalog
	children, err := b.buildItems(item.Resources)
	if err != nil {
		return err
	}
	if item.Inline == nil || *item.Inline {
		item.children = children
		return nil
	}
	body, err := b.writeCatalog(children, dialectAICatalog, item.Expires)
	if err != nil {
		return item.Errorf("resources", "%w", err)
	}
	b.linkedCatalogs++
	b.publishArtifact(item, "ai-catalog.json", item.Type, body)
	return nil
}

// warnAboutIdentifier warns if the item's identifier is on another domain, so that it cannot be verified.
func (b *builder) warnAboutIdentifier(item *Item) {
	publisher := catalog.Publisher(item.Identifier)
	if publisher == b.Config.Domain {
		return
	}
	if hostname.IsSubdomain(b.Config.Domain, publisher) {
		b.warn(item, "identifier", "a key of %s earns at most identity for an identifier on %s; "+
			"publish it there to have it verified", b.Config.Domain, publisher)
		return
	}
	b.warn(item, "identifier", "only %s can vouch for this identifier, so it is listed with no trust manifest "+
		"and reads as unsigned", publisher)
}

func (b *builder) warnAboutQueries(item *Item) {
	if count := len(item.Queries); count > 0 && (count < minQueries || count > maxQueries) {
		b.warn(item, "queries", "ARD asks for two to five queries; where the older schema applies, "+
			"a single one is left out and more than five are cut")
	}
}

// warn adds a warning about one key of an item.
func (b *builder) warn(item *Item, key, format string, args ...any) {
	b.addWarnings(item.Errorf(key, format, args...).Error())
}

// addWarnings keeps the first twenty warnings of a build, and then says that there are more.
func (b *builder) addWarnings(warnings ...string) {
	const maxWarnings = 20
	for _, warning := range warnings {
		switch count := len(b.Warnings); {
		case count < maxWarnings:
			b.Warnings = append(b.Warnings, warning)
		case count == maxWarnings:
			b.Warnings = append(b.Warnings, "there are more warnings, which are left out")
		}
	}
}
