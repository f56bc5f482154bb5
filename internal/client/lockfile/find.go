package lockfile

import (
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/trust"
)

// A Key says which service is meant, and how the user reached it.
type Key struct {
	Identifier string
	Kind       catalog.Kind
	Target     string
	// Entry is the selector that chose it among the target's services, if any.
	Entry string
}

// Find returns the service's record, or nil.
func (f *File) Find(key Key) *Record {
	if i := f.indexOf(key); i >= 0 {
		return f.Services[i]
	}
	return nil
}

// ByIdentifier returns the record that has an identifier, or nil.
func (f *File) ByIdentifier(identifier string) *Record { return f.Find(Key{Identifier: identifier}) }

// Named returns the records that a user may mean by a name: that of a guarded server, a target, an identifier, or a part of one.
// An empty name means them all.
func (f *File) Named(name string) []*Record {
	matching := func(matches func(*Record) bool) []*Record {
		return slices.DeleteFunc(slices.Clone(f.Services), func(r *Record) bool { return !matches(r) })
	}
	if found := matching(func(r *Record) bool { return r.Guard != nil && r.Guard.Name == name }); len(found) > 0 {
		return found
	}
	withoutVersion := func(target string) string {
		if strings.HasPrefix(target, serverjson.TargetPrefix) {
			target, _, _ = strings.Cut(target, "@")
		}
		return normalizeTarget(target)
	}
	if found := matching(func(r *Record) bool { return withoutVersion(r.Target) == withoutVersion(name) }); len(found) > 0 {
		return found
	}
	var identifiers []string
	for _, record := range f.Services {
		identifiers = append(identifiers, urn.Canonical(record.Identifier))
	}
	selected := urn.Select(identifiers, name)
	return matching(func(r *Record) bool { return slices.Contains(selected, urn.Canonical(r.Identifier)) })
}

// GuardNames returns the name of each guarded server.
func (f *File) GuardNames() (names []string) {
	for _, record := range f.Services {
		if record.Guard != nil {
			names = append(names, record.Guard.Name)
		}
	}
	return names
}

// Remove drops the records that have an identifier. Nothing can be looked up in the file afterwards.
func (f *File) Remove(identifier string) {
	f.Services = slices.DeleteFunc(f.Services, func(r *Record) bool { return urn.Equal(r.Identifier, identifier) })
	f.byIdentifier = nil
}

// Put adds the service's record, or replaces the one that [File.Find] returns.
func (f *File) Put(key Key, record *Record) {
	if i := f.indexOf(key); i >= 0 {
		f.Services[i] = record
		return
	}
	if f.byIdentifier != nil {
		f.byIdentifier[urn.Canonical(record.Identifier)] = []int{len(f.Services)}
	}
	f.Services = append(f.Services, record)
}

// indexOf returns the index of the service's record, or -1. One that was reached in the
// same way counts too, or a takeover could shed its record by renaming the entry.
func (f *File) indexOf(key Key) int {
	// A file may have a record for each spelling of an identifier. The one with the best status counts.
	if indexes := f.byIdentifier[urn.Canonical(key.Identifier)]; indexes != nil {
		return slices.MaxFunc(indexes, func(a, b int) int {
			return f.Services[a].Status.Compare(f.Services[b].Status)
		})
	}
	return slices.IndexFunc(f.Services, key.wouldSelect)
}

// wouldSelect reports whether the key's target and selector would have led to the recorded service.
func (k Key) wouldSelect(record *Record) bool {
	if normalizeTarget(record.Target) != normalizeTarget(k.Target) || record.Kind != k.Kind {
		return false
	}
	if record.ListedBy != "" && k.Entry == "" {
		return false // A tool server is reached only by its name.
	}
	if record.Entry == k.Entry || urn.HasSegments(record.Identifier, k.Entry) {
		return true
	}
	// Whole segments are preferred to any other ending, so review does not stand for code-review.
	// An empty selector matches every record: the key's service is the target's only one, so the recorded one has gone.
	return !urn.HasSegments(k.Identifier, k.Entry) && strings.HasSuffix(record.Identifier, k.Entry)
}

// normalizeTarget returns one spelling for the ways in which a user may type the same target.
func normalizeTarget(target string) string {
	target = strings.ToLower(strings.TrimSpace(target))
	target = strings.TrimPrefix(target, "https://")
	return strings.TrimRight(target, "/.")
}

// PublisherRecord returns a stand-in record for an entry that has none of its own. It has the keys
// of all the signed records of the entry's publisher. It is nil if there are no such records.
func (f *File) PublisherRecord(identifier string) *Record {
	publisher := catalog.Publisher(identifier)
	if publisher == "" {
		return nil
	}
	var combined *Record
	for _, record := range f.Services {
		if catalog.Publisher(record.Identifier) != publisher || !record.Status.AtLeast(trust.Identity) {
			continue
		}
		if combined == nil {
			combined = &Record{Identifier: identifier, Status: trust.Identity}
		}
		combined.Keys = append(combined.Keys, record.Keys...)
	}
	return combined
}
