package index

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/trust"
)

// A View queries the index for one request. It fixes the time by which listings go stale and signatures expire.
// It is not a snapshot: the records may change between two calls.
type View struct {
	*Index
	// ShowsPrivate adds the site's private entries.
	ShowsPrivate bool
	// A listing that was last checked before staleBefore is stale, and is hidden unless that was after hideBefore.
	// Both are in Unix seconds.
	staleBefore, hideBefore int64
	// expiryTime is the time that signatures' expiry is compared with.
	expiryTime   time.Time
	showProfiles bool
}

// View returns a view of the index at the present time.
func (x *Index) View(showProfiles bool) *View {
	now := x.Now()
	return &View{
		Index:        x,
		staleBefore:  now.Add(-x.StaleAfter).Unix(),
		hideBefore:   now.Add(-x.KeepStale).Unix(),
		expiryTime:   cmp.Or(x.At, now),
		showProfiles: showProfiles,
	}
}

// CurrentListing returns a record's listing, with its verdict brought up to date.
func (v *View) CurrentListing(r *Record) *listing.Listing {
	l := r.Listing()
	v.applyAge(r, &l.Verification)
	v.applyLastProbe(r, l)
	return l
}

// Lookup returns the visible records of an identifier, which may be in any spelling. The preferred record is first.
// With a nil filter it includes every version, and entries that have failed verification.
func (v *View) Lookup(identifier string, f *Filter) []*Record {
	v.mu.RLock()
	defer v.mu.RUnlock()
	matches := v.isVisible
	if f != nil {
		matches = v.newMatcher(f)
	}
	return slices.DeleteFunc(v.group(urn.Canonical(identifier)), func(r *Record) bool { return !matches(r) })
}

// freshness returns when a record was last checked, and whether it is stale.
// It goes by the clock as well as by what is stored, so records go stale even while nothing crawls, such as after a long stop.
func (v *View) freshness(r *Record) (checkedAt int64, isStale bool) {
	r = cmp.Or(r.standsFor.Load(), r)
	if r.staleSince != 0 {
		return r.staleSince, true
	}
	checkedAt = r.feed.checkedAt.Load()
	return checkedAt, checkedAt < v.staleBefore && !r.feed.isLocal()
}

func (v *View) hasExpired(r *Record) bool {
	return listing.HasExpired(fromUnix(r.expiresAt), v.expiryTime)
}

// applyAge updates a stored verdict for the time that has passed: it may have gone stale, or its signature may have expired.
func (v *View) applyAge(r *Record, verification *listing.Verification) {
	checkedAt, isStale := v.freshness(r)
	if r.isKept() {
		checkedAt = r.staleSince // It is stored with the time of its own last check.
	}
	verification.CheckedAt = fromUnix(checkedAt)
	verification.Stale = isStale
	if v.hasExpired(r) {
		reason := "a signature expired at " + fromUnix(r.expiresAt).Format(time.RFC3339)
		verification.Withdraw(trust.Failed, trust.CodeExpired, reason)
	}
}

// loadVerification overwrites out with the members of a record's current verdict that can be filtered and counted.
// It does not decode the listing, and it reuses out's memory.
func (v *View) loadVerification(r *Record, out *listing.Verification) {
	attributes := r.attributes.Value()
	covers := out.Covers[:0]
	for part := range strings.FieldsSeq(attributes.covers) {
		covers = append(covers, trust.Part(part))
	}
	*out = listing.Verification{
		Status:            attributes.status,
		Signer:            r.domains.Value().signer,
		Covers:            covers,
		ServedByPublisher: r.IsServedByPublisher(),
		ListedBy:          cmp.Or(r.standsFor.Load(), r).feed.Name,
		Live:              liveByState[attributes.live],
	}
	if r.feed.isLocal() {
		out.ListedBy = v.Domain
	}
	v.applyAge(r, out)
}

// isVisible reports whether a record may be shown at all, whatever the filter.
// Every search, list and look-up asks it. The caller must hold the lock.
func (v *View) isVisible(r *Record) bool { return r.isShown && v.isAllowed(r) }

// isAllowed is the part of [View.isVisible] that does not depend on the other copies of the same identifier.
func (v *View) isAllowed(r *Record) bool { return !v.withholds(r) && v.isCurrent(r) }

// isCurrent is the part of [View.isAllowed] that depends on neither the caller nor an operator's decision.
func (v *View) isCurrent(r *Record) bool {
	if (r.feed.IsProfile && !v.showProfiles) || (r.isMirrored() && v.isReplaced(r)) {
		return false
	}
	checkedAt, isStale := v.freshness(r)
	return !isStale || checkedAt > v.hideBefore
}

// Counts returns the number of records, with every version and copy, and of their tools. It leaves out those that are withheld.
func (v *View) Counts() (records, tools int) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if !v.mayWithhold() {
		return v.ranker.Len(), v.toolRanker.Len()
	}
	for _, r := range v.records {
		if r != nil && !v.withholds(r) {
			records++
			tools += len(r.toolSlots)
		}
	}
	return records, tools
}

// newMatcher returns a function that reports whether a record is visible, passes a filter, and is not superseded by
// a later version that does too. The function must be called with the lock held, and from only one goroutine.
func (v *View) newMatcher(f *Filter) func(*Record) bool {
	verification := new(listing.Verification)
	passes := func(r *Record) bool {
		if !f.matchesRecord(r) || !v.isVisible(r) {
			return false
		}
		if f.verificationConditions == nil {
			// This is the usual case, which needs only the status.
			return r.attributes.Value().status != trust.Failed && !v.hasExpired(r)
		}
		v.loadVerification(r, verification)
		return f.MatchesVerification(verification)
	}
	return func(r *Record) bool {
		if r == nil || !passes(r) {
			return false
		}
		if f.EveryVersion {
			return true
		}
		for newer := r.newerVersion; newer != nil; newer = newer.newerVersion {
			if passes(newer) {
				return false
			}
		}
		return true
	}
}
