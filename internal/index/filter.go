package index

import (
	"slices"
	"strings"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/trust"
)

// A Filter is a set of conditions, all of which a record must meet.
// The zero value matches the latest version of each entry that has not failed verification.
type Filter struct {
	// EveryVersion makes the filter match earlier versions too.
	EveryVersion bool

	termConditions         []termCondition
	verificationConditions []verificationCondition
	predicates             []func(*Record) bool
	// includesFailed is set once there is a condition on the status, which then decides alone.
	includesFailed bool
	// hasSinglePublisher is set once there is a condition that only one publisher meets.
	hasSinglePublisher bool
}

// A termCondition requires an entry to have any one of several values at a path.
type termCondition struct {
	path         string
	alternatives []filterTerm
}

// A filterTerm is the hash of a term, and the bits that the term sets in a record's Bloom filter.
type filterTerm struct {
	hash  uint64
	bloom bloomFilter
}

// A verificationCondition requires a member of a verification to have any one of several values.
type verificationCondition struct {
	get          verificationGetter
	alternatives []string
}

// Require adds the condition that a record has one of the values at a path. Any error is a [*QueryError] about field.
func (f *Filter) Require(field, path string, values ...string) error {
	if err := CheckPath(field, path); err != nil {
		return err
	}
	if len(values) == 0 {
		return newQueryError(field, "has no value; give one, or leave the key out")
	}
	for _, value := range values {
		if err := checkValue(field, path, value); err != nil {
			return err
		}
	}

	switch path {
	case statusPath:
		f.includesFailed = true
	case "version":
		f.EveryVersion = true
	}
	if get := verificationGetters[path]; get != nil {
		f.verificationConditions = append(f.verificationConditions, verificationCondition{get: get, alternatives: values})
		return nil
	}
	condition := newTermCondition(path, values)
	f.termConditions = append(f.termConditions, condition)
	if path == "publisher" && condition.hasSingleValue() {
		f.hasSinglePublisher = true
	}
	return nil
}

// RequireName adds the condition that a record's display name contains one of the texts, ignoring case.
func (f *Filter) RequireName(texts ...string) {
	lowercase := make([]string, len(texts))
	for i, text := range texts {
		lowercase[i] = strings.ToLower(text)
	}
	f.predicates = append(f.predicates, func(r *Record) bool {
		return slices.ContainsFunc(lowercase, func(text string) bool { return strings.Contains(r.sortName, text) })
	})
}

// RequireCreatedAfter adds the condition that this registry first saw a record after t.
func (f *Filter) RequireCreatedAfter(t time.Time) {
	f.predicates = append(f.predicates, func(r *Record) bool { return r.createdAt > t.Unix() })
}

// RequireUpdatedAfter adds the condition that an entry's updatedAt is after t.
// For an entry that has none, it uses the time when this registry last saw the entry change.
func (f *Filter) RequireUpdatedAfter(t time.Time) {
	f.predicates = append(f.predicates, func(r *Record) bool { return r.updatedAt > t.Unix() })
}

// ShouldSpread reports whether results should be spread over their owners. Someone who asks for one publisher wants no others.
func (f *Filter) ShouldSpread() bool { return !f.hasSinglePublisher }

// MatchesVerification reports whether a verification meets the filter's conditions on it.
func (f *Filter) MatchesVerification(v *listing.Verification) bool {
	if v.Status == trust.Failed && !f.includesFailed {
		return false
	}
	for _, condition := range f.verificationConditions {
		isWanted := func(value string) bool { return slices.Contains(condition.alternatives, value) }
		if !slices.ContainsFunc(condition.get(v), isWanted) {
			return false
		}
	}
	return true
}

// MatchesEntry reports whether an entry that is not in the index meets the filter's conditions on its members.
// A summary, such as another registry's result, may leave members out, so it is judged only by those that it has.
func (f *Filter) MatchesEntry(entry ijson.Object, isSummary bool) bool {
	hasPath := map[string]bool{}
	hasTerm := map[uint64]bool{}
	forEachTerm(entry, catalog.Publisher(entry.Text("identifier")), func(path, value string) {
		// An empty publisher has not been left out: it means that the identifier names none.
		hasPath[path] = value != "" || path == "publisher"
		hasTerm[hashTerm(path, value)] = true
	})
	for _, condition := range f.termConditions {
		if isSummary && !hasPath[condition.path] {
			continue
		}
		if !slices.ContainsFunc(condition.alternatives, func(t filterTerm) bool { return hasTerm[t.hash] }) {
			return false
		}
	}
	return true
}

// mayMatch is a quick test of a record's Bloom filter. If it reports false, so would [Filter.matchesRecord].
func (f *Filter) mayMatch(bloom *bloomFilter) bool {
	for i := range f.termConditions {
		if !f.termConditions[i].mayMatch(bloom) {
			return false
		}
	}
	return true
}

// matchesRecord reports whether r meets every condition other than those on its verification.
func (f *Filter) matchesRecord(r *Record) bool {
	for _, condition := range f.termConditions {
		if !slices.ContainsFunc(condition.alternatives, func(t filterTerm) bool { return slices.Contains(r.terms, t.hash) }) {
			return false
		}
	}
	for _, holds := range f.predicates {
		if !holds(r) {
			return false
		}
	}
	return true
}

func newTermCondition(path string, values []string) termCondition {
	condition := termCondition{path: path}
	for _, value := range values {
		term := filterTerm{hash: hashTerm(path, normaliseValue(path, value))}
		if path == "publisher" {
			term.bloom.addPublisher(term.hash)
		} else {
			term.bloom.add(term.hash)
		}
		condition.alternatives = append(condition.alternatives, term)
	}
	return condition
}

// normaliseValue spells a filter's value as [forEachTerm] spells those of an entry.
func normaliseValue(path, value string) string {
	switch path {
	case "publisher":
		return strings.ToLower(value)
	case "type":
		namesFormat := strings.ContainsAny(value, "+;")
		if catalog.KindOf(value) == catalog.KindSkill && !namesFormat {
			return anySkillType
		}
		return canonicalType(value)
	}
	return value
}

// hasSingleValue reports whether all of the condition's alternatives are the same.
func (c *termCondition) hasSingleValue() bool {
	first := c.alternatives[0].hash
	return !slices.ContainsFunc(c.alternatives, func(t filterTerm) bool { return t.hash != first })
}

func (c *termCondition) mayMatch(bloom *bloomFilter) bool {
	for i := range c.alternatives {
		if bloom.mayContain(&c.alternatives[i].bloom) {
			return true
		}
	}
	return false
}
