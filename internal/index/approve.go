package index

import (
	"cmp"
	"maps"
	"slices"

	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/index/approval"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/precedence"
	"github.com/placard/placard/trust"
)

// Decide makes some decisions take effect, all at once. A nil one is undone. With isWhole, so is each that is not given.
func (x *Index) Decide(decisions map[approval.Subject]*approval.Decision, isWhole bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	changed := slices.Collect(maps.Keys(decisions))
	if isWhole {
		changed = slices.AppendSeq(changed, maps.Keys(x.decisions))
		clear(x.decisions)
	}
	if len(changed) == 0 {
		return
	}
	maps.Copy(x.decisions, decisions)
	maps.DeleteFunc(x.decisions, func(_ approval.Subject, d *approval.Decision) bool { return d == nil })

	identifiers := map[string]bool{}
	for _, subject := range changed {
		identifiers[subject.Identifier] = true
	}
	if isAboutOwner := identifiers[""]; isAboutOwner {
		for _, r := range x.records {
			if r != nil && r.isBlocked != (x.blockOf(r) != nil) {
				identifiers[r.canonicalIdentifier()] = true
			}
		}
	}
	for identifier := range identifiers {
		if group := x.group(identifier); group != nil {
			x.groups[identifier] = x.arrangeGroup(group)
		}
	}
	x.serverChanges++
}

// blockOf returns the block that applies to a record, or nil. The caller must hold the lock.
func (x *Index) blockOf(r *Record) *approval.Decision {
	return x.findBlock(r.canonicalIdentifier(), r.Owner(), r.domains.Value().publisher)
}

// findBlock returns the block of a canonical identifier or of an owner, or nil.
// An owner's block also covers what others list in its name, and that is what publisher is for.
func (x *Index) findBlock(identifier, owner, publisher string) *approval.Decision {
	if len(x.decisions) == 0 {
		return nil
	}
	return cmp.Or(
		x.decisions[approval.Subject{Identifier: identifier}],
		x.decisions[approval.Subject{Owner: owner}],
		x.decisions[approval.Subject{Owner: hostname.Registrable(publisher)}],
	)
}

func (r *Record) subject() approval.Subject {
	return approval.Subject{Identifier: r.canonicalIdentifier(), Owner: r.Owner()}
}

// isKept reports whether the record is the copy of a listing that was made when that was approved.
func (r *Record) isKept() bool { return r.feed.Name == listing.KeptFeed }

// isOwnResource reports whether the record comes from placard.yaml. The operator wrote that, so it needs no approval.
func (r *Record) isOwnResource() bool { return r.feed.Name == listing.SiteFeed }

// applyDecisions marks each of one identifier's records as blocked, approved or neither. shown holds those that no other
// hides, in order. It returns them, with the kept copy if that is to be shown too. The caller must hold the lock.
func (x *Index) applyDecisions(group, shown []*Record) []*Record {
	for _, r := range group {
		r.isBlocked = x.blockOf(r) != nil
		r.isApproved = r.isOwnResource()
	}
	if len(x.decisions) == 0 {
		return shown
	}
	terms := map[*Record]*approval.Terms{}
	var waiting []*Record
	for _, r := range shown {
		decision := x.decisions[r.subject()]
		if decision == nil || r.isApproved {
			continue
		}
		terms[r] = approval.TermsOf(r.Listing())
		outdates := func(later *Record) bool { return later.Owner() == r.Owner() && terms[r].IsOutdatedBy(terms[later]) }
		r.isApproved = decision.Covering(terms[r]) != nil && !slices.ContainsFunc(waiting, outdates)
		if !r.isApproved {
			waiting = append(waiting, r)
		}
	}
	if len(waiting) == 0 || waiting[0] != shown[0] {
		return shown
	}
	for _, r := range group {
		if r.isKept() && x.canStandIn(r, shown[0], terms) {
			return insertKept(shown, r)
		}
	}
	return shown
}

// canStandIn reports whether a kept copy is to be listed in place of the latest version, which waits. That is so if the latest
// is no older and has other packages, and no version that is still listed has the kept ones. terms holds the shown records'.
func (x *Index) canStandIn(kept, latest *Record, terms map[*Record]*approval.Terms) bool {
	if kept.subject() != latest.subject() || x.decisions[kept.subject()].Kept != kept.Name() ||
		terms[latest].Offer().Packages == nil {
		return false
	}
	// A publisher who goes back to an older version has withdrawn the newer.
	versions := []*Record{latest, kept}
	precedence.SortLatestFirst(versions, func(r *Record) precedence.Version { return r.version })
	if versions[0] == kept && kept.version.Text != latest.version.Text {
		return false
	}
	// Nothing verifies the copy again, so its verdict holds only while the keys behind it do.
	approved := approval.TermsOf(kept.Listing())
	if !terms[latest].IsTrustedAs(approved) || !latest.Listing().ListsKeys(approved.Keys) {
		return false
	}
	packages := approved.Card.Packages
	for r, t := range terms {
		if (r.isApproved || r == latest) && slices.Equal(t.Offer().Packages, packages) {
			return false
		}
	}
	return true
}

// insertKept puts a kept copy before the approved versions, and so makes it the latest of them.
func insertKept(shown []*Record, kept *Record) []*Record {
	kept.isShown, kept.isApproved = true, true
	kept.standsFor.Store(shown[0])
	position := slices.IndexFunc(shown, func(r *Record) bool { return r.isApproved })
	if position < 0 {
		return append(shown, kept)
	}
	shown[position].newerVersion = kept
	return slices.Insert(shown, position, kept)
}

// withholds reports whether the view must not reveal that a record exists. The caller must hold the lock.
func (v *View) withholds(r *Record) bool {
	if v.withholdsItself(r) {
		return true
	}
	// An inline catalog holds its entries whole.
	for _, identifier := range r.nested {
		for inner := v.groups[identifier]; inner != nil; inner = inner.nextInGroup {
			if inner.feed == r.feed && v.withholdsItself(inner) {
				return true
			}
		}
	}
	return false
}

func (v *View) withholdsItself(r *Record) bool {
	switch {
	case r.isBlocked || (r.isPrivate && !v.ShowsPrivate):
		return true
	case v.RequiresApproval:
		return !r.isApproved || v.hasExpired(r)
	}
	return r.isKept()
}

// mayWithhold reports whether any record could be withheld. The caller must hold the lock.
func (v *View) mayWithhold() bool {
	return v.RequiresApproval || v.privateCount > 0 || len(v.decisions) > 0
}

// nestedIdentifiers returns the canonical identifier of each entry in an inline catalog, at any depth.
func nestedIdentifiers(entry ijson.Object) (identifiers []string) {
	for _, item := range entry.Get("data").Object().Get("entries").Items() {
		inner := item.Object()
		identifiers = append(identifiers, urn.Canonical(inner.Text("identifier")))
		identifiers = append(identifiers, nestedIdentifiers(inner)...)
	}
	return identifiers
}

// MayRelay reports whether the view may show an entry that only another registry lists. Nobody here has approved that.
func (v *View) MayRelay(entry ijson.Object) bool {
	v.mu.RLock()
	defer v.mu.RUnlock()
	isHidden := func(identifier string) bool {
		// The entry may have been mirrored, and its identifier then gives its owner.
		owner := ""
		if host, name, ok := serverjson.SplitIdentifier(identifier); ok {
			owner = serverjson.Owner(host, name)
		}
		return v.IsProfileIdentifier(identifier) || v.findBlock(identifier, owner, urn.Publisher(identifier)) != nil ||
			slices.ContainsFunc(v.group(identifier), v.withholds)
	}
	identifiers := append(nestedIdentifiers(entry), urn.Canonical(entry.Text("identifier")))
	return !v.RequiresApproval && !slices.ContainsFunc(identifiers, isHidden)
}

// A Case is one owner's copies of an identifier, with what has been decided about them. Only operators may see it.
type Case struct {
	approval.Subject
	// Records holds the versions, latest first. It is empty for a block of an owner, or of an identifier that nobody lists.
	Records []*Record
	// Waiting holds those of them that no approval covers.
	Waiting []*Record
	// Approval and Block may be nil.
	Approval, Block *approval.Decision
}

// State returns where the case stands. A version that has failed does not keep an approved entry in the queue,
// unless it is the latest.
func (c *Case) State() approval.State {
	needsDecision := func(r *Record) bool { return r == c.Records[0] || r.attributes.Value().status != trust.Failed }
	switch {
	case c.Block != nil:
		return approval.Blocked
	case slices.ContainsFunc(c.Waiting, needsDecision):
		return approval.Waiting
	}
	return approval.Approved
}

// Cases returns the cases that have an identifier and an owner, in order. An empty field of the subject matches any.
func (v *View) Cases(wanted approval.Subject) []*Case {
	v.mu.RLock()
	defer v.mu.RUnlock()
	groups := v.groups
	if wanted.Identifier != "" {
		groups = map[string]*Record{wanted.Identifier: v.groups[wanted.Identifier]}
	}
	var cases []*Case
	hasCase := map[string]bool{}
	for identifier, head := range groups {
		found := v.casesOfGroup(head, wanted.Owner)
		if found != nil {
			cases, hasCase[identifier] = append(cases, found...), true
		}
	}
	for subject, decision := range v.decisions {
		isBareBlock := subject.Identifier == "" || (subject.Owner == "" && !hasCase[subject.Identifier])
		if isBareBlock && (wanted == subject || wanted == approval.Subject{}) {
			cases = append(cases, &Case{Subject: subject, Block: decision})
		}
	}
	slices.SortFunc(cases, func(a, b *Case) int {
		return cmp.Or(cmp.Compare(a.Identifier, b.Identifier), cmp.Compare(a.Owner, b.Owner))
	})
	return cases
}

// CountFailed returns how many records of each feed have failed verification. Only operators may see it.
func (v *View) CountFailed() map[string]int {
	v.mu.RLock()
	defer v.mu.RUnlock()
	counts := map[string]int{}
	for _, head := range v.groups {
		for r := head; r != nil; r = r.nextInGroup {
			if r.isShown && r.attributes.Value().status == trust.Failed && v.isCurrent(r) {
				counts[r.feed.Name]++
			}
		}
	}
	return counts
}

// casesOfGroup returns a case for each owner that lists an identifier or, unless owner is empty, for that one.
func (v *View) casesOfGroup(head *Record, owner string) (cases []*Case) {
	for r := head; r != nil; r = r.nextInGroup {
		if !r.isShown || r.isKept() || (owner != "" && r.Owner() != owner) || !v.isCurrent(r) {
			continue
		}
		position := slices.IndexFunc(cases, func(c *Case) bool { return c.Owner == r.Owner() })
		if position < 0 {
			position = len(cases)
			cases = append(cases, &Case{Subject: r.subject(), Approval: v.decisions[r.subject()], Block: v.blockOf(r)})
		}
		c := cases[position]
		c.Records = append(c.Records, r)
		if !r.isApproved || v.hasExpired(r) {
			c.Waiting = append(c.Waiting, r)
		}
	}
	return cases
}
