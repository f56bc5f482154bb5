package review

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/launch"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/trust"
)

// Contents spell out what a version's terms hold only as hashes, so that an operator can read what they approve.
type Contents struct {
	Settings    jsontext.Value `json:"settings,omitzero" jsonschema:"The remotes and packages, as in a server.json."`
	Commands    []string       `json:"commands,omitempty" jsonschema:"What Placard would run for each package."`
	Definitions []listing.Tool `json:"definitions,omitempty" jsonschema:"The tools, as far as the registry keeps them."`
}

func contentsOf(l *listing.Listing) Contents {
	contents := Contents{Settings: l.Settings(), Definitions: slices.Clone(l.Tools)}
	if l.Probe != nil {
		// A live tool that differs from the listed one is shown beside it.
		for _, live := range l.Probe.Tools {
			if !slices.ContainsFunc(l.Tools, func(t listing.Tool) bool { return t.Fingerprint() == live.Fingerprint() }) {
				contents.Definitions = append(contents.Definitions, live)
			}
		}
	}
	card, err := (&catalog.Entry{Data: []byte(l.Server(l.Members()))}).InlineCard()
	if err != nil || card == nil {
		return contents
	}
	for _, offered := range card.Packages {
		if recipe, err := launch.NewRecipe(offered, l.Verification.ListedBy); err == nil {
			contents.Commands = append(contents.Commands, recipe.Template())
		}
	}
	return contents
}

// SettingsDiff compares the settings that were last approved with those of the latest version that waits.
func (item *Item) SettingsDiff() []definition.Line {
	i := slices.IndexFunc(item.Versions, func(v Version) bool { return v.IsWaiting })
	if i < 0 || item.ApprovedSettings == nil || item.Versions[i].Settings == nil {
		return nil
	}
	return definition.Diff(string(item.ApprovedSettings), string(item.Versions[i].Settings))
}

// CanBeApproved reports whether some version has not failed verification.
func (item *Item) CanBeApproved() bool {
	return slices.ContainsFunc(item.Versions, func(v Version) bool { return v.Status != trust.Failed })
}
