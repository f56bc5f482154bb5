package review

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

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
	for i, tool := range l.Tools {
		contents.Definitions[i].Signed = tool.IsSignedUnder(l.Verification.Status)
	}
	if l.Probe != nil {
		// A live tool that differs from the listed one is shown beside it.
		for _, live := range l.Probe.Tools {
			if !slices.ContainsFunc(l.Tools, func(t listing.Tool) bool { return t.Fingerprint() == live.Fingerprint() }) {
				contents.Definitions = append(contents.Definitions, live)
			}
		}
	}
	if card := l.ServerCard(); card != nil {
		for _, preview := range launch.Previews(card.Packages, l.Verification.ListedBy) {
			if preview.Command != "" {
				contents.Commands = append(contents.Commands, preview.Command)
			}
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
