package listing

import (
	"maps"
	"slices"

	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/precedence"
)

// A Version is a listing, with what tells it from the other versions of its entry.
type Version struct {
	*Listing
	// Name is its key in a [Set].
	Name       string
	Identifier string
	Number     precedence.Version
}

// Versions holds one feed's versions of one entry, before and after a change. In each list the latest is first.
type Versions struct{ Before, After []Version }

// GroupVersions pairs up two sets by identifier. It leaves out damaged listings, and the deleted records of mirrors.
func GroupVersions(before, after Set) []*Versions {
	var groups []*Versions
	byIdentifier := map[string]*Versions{}
	for side, set := range []Set{before, after} {
		for _, name := range slices.Sorted(maps.Keys(set)) {
			l := set[name]
			if l.IsDamaged() || (l.Mirror != nil && l.Mirror.IsDeleted) {
				continue
			}
			entry := l.Members()
			version := Version{Listing: l, Name: name, Identifier: entry.Text("identifier"), Number: precedence.VersionOf(entry)}
			identifier := urn.Canonical(version.Identifier)
			group := byIdentifier[identifier]
			if group == nil {
				group = new(Versions)
				byIdentifier[identifier] = group
				groups = append(groups, group)
			}
			if side == 0 {
				group.Before = append(group.Before, version)
			} else {
				group.After = append(group.After, version)
			}
		}
	}
	for _, group := range groups {
		sortLatestFirst(group.Before)
		sortLatestFirst(group.After)
	}
	return groups
}

func sortLatestFirst(versions []Version) {
	precedence.SortLatestFirst(versions, func(v Version) precedence.Version { return v.Number })
	// An MCP registry says which is the latest.
	if flagged := slices.IndexFunc(versions, func(v Version) bool { return v.Mirror != nil && v.Mirror.IsLatest }); flagged > 0 {
		latest := versions[flagged]
		copy(versions[1:], versions[:flagged])
		versions[0] = latest
	}
}

// Named returns the version that has a name, or nil.
func Named(versions []Version, name string) *Version {
	if i := slices.IndexFunc(versions, func(v Version) bool { return v.Name == name }); i >= 0 {
		return &versions[i]
	}
	return nil
}

// CarryOver gives the listings in After what the registry knows beyond their documents: what probes
// found, and what was last known of the parts that cannot be read at present.
func (g *Versions) CarryOver() {
	for i, version := range g.After {
		old := Named(g.Before, version.Name)
		if old == nil && len(g.Before) > 0 {
			old = &g.Before[0]
		}
		g.carryProbe(i, old)
		var previous *Listing
		if old != nil {
			previous = old.Listing
			version.keepLastKnown(previous)
		}
		version.followKeyChain(previous)
	}
}

// carryProbe sets the probe of one of the versions in After. old is the listing that it follows, or nil.
func (g *Versions) carryProbe(i int, old *Version) {
	l := g.After[i].Listing
	target, isKnown := l.probeTarget()
	if !isKnown && old != nil {
		target = old.Probe
	}
	l.Probe, l.Verification.Live = nil, nil
	if target == nil {
		return
	}
	hasResult := func(v Version) bool { return v.Probe.IsAt(target) && v.Verification.Live != nil }
	if probed := slices.IndexFunc(g.Before, hasResult); probed >= 0 {
		l.SetProbed(g.Before[probed].Probe, *g.Before[probed].Verification.Live)
		return
	}
	// A mirror holds every version that was ever published, and the endpoints that they have left behind are of no interest.
	if l.Mirror == nil || i == 0 || g.After[0].Probe.IsAt(target) {
		l.Probe = &Probe{Transport: target.Transport, URL: target.URL}
	}
}
