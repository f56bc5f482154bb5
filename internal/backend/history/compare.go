package history

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/format/offer"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/limit"
)

// maxTextRunes limits each endpoint and description in a record.
const maxTextRunes = 300

// Compare adds a record for each way in which an entry has changed.
func (d *Draft) Compare(g *listing.Versions) {
	c := new(comparison)
	switch {
	case len(g.After) == 0:
		c.add(ard.ChangeRemoved, g.Before[0], describe(g.Before[0]), ard.EntryState{})
	case len(g.Before) == 0:
		c.add(ard.ChangeAdded, g.After[0], ard.EntryState{}, describe(g.After[0]))
		c.compareKeys(nil, g.After[0])
	default:
		c.compareVersions(g)
		for i, version := range g.After {
			old := listing.Named(g.Before, version.Name)
			if i == 0 {
				// The latest version is the one that people get, so it is compared with the one that they got before.
				old = &g.Before[0]
			}
			if old != nil {
				c.compareParts(*old, version)
			}
		}
	}
	isPrivate := slices.ContainsFunc(slices.Concat(g.Before, g.After), func(v listing.Version) bool { return v.IsPrivate })
	for _, record := range c.records {
		record.IsPrivate = isPrivate
	}
	d.records = append(d.records, c.records...)
}

// A comparison collects the records of one entry.
type comparison struct{ records []*Record }

// add adds a record and returns it, unless another version of the entry has changed in the same way.
func (c *comparison) add(kind ard.ChangeKind, v listing.Version, before, after ard.EntryState) *Record {
	for _, other := range c.records {
		if other.Kind == kind && reflect.DeepEqual(other.Before, before) && reflect.DeepEqual(other.After, after) {
			return other
		}
	}
	record := &Record{
		Change: ard.Change{
			Kind: kind, Identifier: v.Identifier, Version: v.Number.Text, Publisher: v.Publisher(v.Identifier),
			ListedBy: v.Verification.ListedBy, ServedByPublisher: v.Verification.ServedByPublisher, Before: before, After: after,
		},
		owner: v.Owner(v.Identifier, ""),
	}
	c.records = append(c.records, record)
	return record
}

// compareVersions records a new latest version or, if there is none, each older version that has come or gone.
func (c *comparison) compareVersions(g *listing.Versions) {
	stateOf := func(v listing.Version) ard.EntryState { return ard.EntryState{Version: v.Number.Text} }
	if was, is := g.Before[0], g.After[0]; was.Number.Text != is.Number.Text {
		c.add(ard.ChangeVersion, is, stateOf(was), stateOf(is))
		return
	}
	for _, version := range g.After[1:] {
		if listing.Named(g.Before, version.Name) == nil {
			c.add(ard.ChangeVersion, version, ard.EntryState{}, stateOf(version))
		}
	}
	for _, version := range g.Before[1:] {
		if listing.Named(g.After, version.Name) == nil {
			c.add(ard.ChangeVersion, version, stateOf(version), ard.EntryState{})
		}
	}
}

// compareParts compares two listings. To learn a part for the first time, as a first probe does, is not to see it change.
func (c *comparison) compareParts(old, v listing.Version) {
	if was, is := old.Endpoints(), v.Endpoints(); len(was) > 0 && !slices.Equal(was, is) {
		c.add(
			ard.ChangeEndpoint,
			v,
			ard.EntryState{Endpoints: firstEndpoints(was, is)},
			ard.EntryState{Endpoints: firstEndpoints(is, was)},
		)
	} else if old.Number.Text == v.Number.Text {
		c.compareSettings(old, v)
	}
	if was, is := statusOf(old), statusOf(v); was != is {
		c.add(ard.ChangeStatus, v, ard.EntryState{Status: was}, ard.EntryState{Status: is})
	}
	if was, is := old.PublishedTools(), v.PublishedTools(); len(was) > 0 {
		if before, after := toolStates(was, is); before.Tools != nil || after.Tools != nil {
			c.add(ard.ChangeTools, v, before, after)
		}
	}
	if old.Verification.Live != nil && v.Verification.Live != nil {
		c.compareProbes(old, v)
	}
	c.compareKeys(old.SigningKeys(), v)
}

// compareSettings records a change to a server's headers, or to a package's version, arguments or variables.
// It is for a change that comes with no new version, and so would leave no other record.
func (c *comparison) compareSettings(old, v listing.Version) {
	if bytes.Equal(old.Entry, v.Entry) && bytes.Equal(old.ServerJSON, v.ServerJSON) {
		return // Most comparisons follow a probe, and need not parse either.
	}
	was, is := old.Summary(old.Members()), v.Summary(v.Members())
	if was == nil || is == nil {
		return
	}
	earlier := slices.Concat(was.Endpoints, was.Packages)
	isNew := func(item offer.Item) bool { return !slices.Contains(earlier, item) }
	if !slices.ContainsFunc(slices.Concat(is.Endpoints, is.Packages), isNew) {
		return
	}
	oldSettings, settings := old.Settings(), v.Settings()
	if oldSettings == nil || settings == nil {
		return
	}
	lines := map[string][]string{}
	for _, line := range definition.Diff(string(oldSettings), string(settings)) {
		if line.Mark != definition.Same && len(lines[line.Mark]) < limit.ItemsInChange {
			lines[line.Mark] = append(lines[line.Mark], fmt.Sprintf("%.*s", maxTextRunes, line.Text))
		}
	}
	if len(lines) > 0 {
		before, after := ard.EntryState{Settings: lines[definition.Removed]}, ard.EntryState{Settings: lines[definition.Added]}
		c.add(ard.ChangeEndpoint, v, before, after)
	}
}

func (c *comparison) compareProbes(old, v listing.Version) {
	if was, is := old.Verification.Live.State, v.Verification.Live.State; was != is {
		c.add(ard.ChangeLive, v, ard.EntryState{Live: string(was)}, ard.EntryState{Live: string(is)})
	}
	was, is := old.Probe, v.Probe
	if was.Digest == "" || is.Digest == "" || was.Digest == is.Digest {
		return
	}
	// An older version may keep only the digest, so its record would differ from the latest's.
	isRecorded := func(r *Record) bool { return r.Before.ToolsDigest == was.Digest && r.After.ToolsDigest == is.Digest }
	if slices.ContainsFunc(c.records, isRecorded) {
		return
	}
	var before, after ard.EntryState
	if was.HasTools() && is.HasTools() {
		before, after = toolStates(was.Tools, is.Tools)
	}
	before.ToolsDigest, after.ToolsDigest = was.Digest, is.Digest
	c.add(ard.ChangeTools, v, before, after)
}

// compareKeys adds a record with no kind yet, if a key signs that did not before.
func (c *comparison) compareKeys(was []string, v listing.Version) {
	if is := v.SigningKeys(); v.Verification.Signer != "" && len(without(is, was)) > 0 {
		c.add("", v, ard.EntryState{Keys: was}, ard.EntryState{Keys: is}).signer = signerOf(v.Listing)
	}
}

func describe(v listing.Version) ard.EntryState {
	return ard.EntryState{Version: v.Number.Text, Status: statusOf(v), Endpoints: firstEndpoints(v.Endpoints(), nil)}
}

func statusOf(v listing.Version) string {
	if v.Verification.Deprecated {
		return "deprecated"
	}
	return string(v.Verification.Status)
}

// firstEndpoints returns as many endpoints as a record holds. If some must be left out, it is those that others has too.
func firstEndpoints(endpoints, others []string) (first []string) {
	if len(endpoints) > limit.ItemsInChange {
		endpoints = without(endpoints, others)
	}
	for _, endpoint := range endpoints[:min(len(endpoints), limit.ItemsInChange)] {
		first = append(first, fmt.Sprintf("%.*s", maxTextRunes, endpoint))
	}
	return first
}

// toolStates returns the first of the tools that differ between two lists, as they were and as they are.
func toolStates(was, is []listing.Tool) (before, after ard.EntryState) {
	names := listing.DifferingTools(was, is)
	names = names[:min(len(names), limit.ItemsInChange)]
	pick := func(tools []listing.Tool) (state ard.EntryState) {
		for _, tool := range tools {
			if slices.Contains(names, tool.Name) {
				description := fmt.Sprintf("%.*s", maxTextRunes, tool.Description)
				if len(description) < len(tool.Description) {
					description += "…"
				}
				state.Tools = append(state.Tools,
					ard.ToolState{Name: tool.Name, Description: description, Hash: tool.Hash, Signed: tool.Signed})
			}
		}
		return state
	}
	return pick(was), pick(is)
}

// without returns the items that are not among the others.
func without(items, others []string) []string {
	isOther := make(map[string]bool, len(others))
	for _, other := range others {
		isOther[other] = true
	}
	return slices.DeleteFunc(slices.Clone(items), func(item string) bool { return isOther[item] })
}
