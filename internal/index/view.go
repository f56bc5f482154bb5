package index

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/placard/placard/internal/listing"
	"github.com/placard/placard/internal/search"
	"github.com/placard/placard/trust"
)

// A View is the index as one request sees it.
type View struct {
	*Index
	// A check before staleBefore is overdue, and one before goneBefore too old to show.
	staleBefore, goneBefore int64
	judgedAt                time.Time
	hasProfiles             bool
}

// View first asks the store what has become of the profiles, so that one that has
// gone private is never shown. If the store does not answer, none is.
func (x *Index) View(ctx context.Context) *View {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	now, settings := x.Now(), x.Source.Registry
	return &View{
		Index: x, judgedAt: cmp.Or(x.At, now), hasProfiles: x.followProfiles(ctx) == nil,
		staleBefore: now.Add(-2*time.Duration(settings.Every) - time.Hour).Unix(), goneBefore: now.Add(-time.Duration(settings.KeepStale)).Unix(),
	}
}

// age also holds while nothing crawls, such as after a long stop.
func (v *View) age(r *Record) (checkedAt int64, isStale bool) {
	checkedAt = cmp.Or(r.staleSince, r.feed.checkedAt.Load())
	return checkedAt, r.staleSince != 0 || checkedAt < v.staleBefore && !r.feed.isLocal()
}

func (v *View) hasExpired(r *Record) bool { return listing.HasExpired(timeOf(r.expiresAt), v.judgedAt) }

// Open returns a record's listing, with the verdict as it stands now.
func (v *View) Open(r *Record) *listing.Listing {
	l := r.Listing()
	v.update(r, &l.Verification)
	return l
}

func (v *View) update(r *Record, verification *listing.Verification) {
	checkedAt, isStale := v.age(r)
	if verification.CheckedAt, verification.Stale = timeOf(checkedAt), isStale; v.hasExpired(r) {
		verification.Withdraw(trust.Failed, "expired", "a signature expired at "+timeOf(r.expiresAt).Format(time.RFC3339))
	}
}

// verdict fills in what can be filtered, with nothing to decode.
func (v *View) verdict(r *Record, into *listing.Verification) *listing.Verification {
	facts, covers := r.facts.Value(), into.Covers[:0]
	for part := range strings.FieldsSeq(facts.covers) {
		covers = append(covers, trust.Part(part))
	}
	*into = listing.Verification{Status: facts.status, Signer: facts.signer, Covers: covers, ServedByPublisher: r.IsPublishers(), ListedBy: r.feed.name}
	if r.feed.isLocal() {
		into.ListedBy = v.Source.Domain
	}
	v.update(r, into)
	return into
}

func (v *View) isVisible(r *Record) bool {
	checkedAt, isStale := v.age(r)
	return r.isShown && (v.hasProfiles || !r.feed.isProfile) && (!isStale || checkedAt > v.goneBefore)
}

// matcher returns a test to be used under the lock, by one goroutine.
func (v *View) matcher(f *Filter) func(*Record) bool {
	scratch := new(listing.Verification)
	passes := func(r *Record) bool {
		if !f.takesTerms(r) || !v.isVisible(r) {
			return false
		}
		if f.verdicts == nil {
			return r.facts.Value().status != trust.Failed && !v.hasExpired(r)
		}
		return f.TakesVerdict(v.verdict(r, scratch))
	}
	return func(r *Record) bool {
		if r == nil || !passes(r) {
			return false
		}
		for newer := r.newer; newer != nil && !f.EveryVersion; newer = newer.newer {
			if passes(newer) {
				return false
			}
		}
		return true
	}
}

// A Hit is a record that serves a request, with a score from 0 to 1.
type Hit struct {
	*Record
	Score float32
}

// Search returns the best hits whose keys are not skipped. With most set to [search.All], it scans exactly.
func (v *View) Search(text string, f *Filter, most int, skip func(key uint64) bool) []Hit {
	v.mu.RLock()
	defer v.mu.RUnlock()
	matches := v.matcher(f)
	var hits []Hit
	for _, hit := range v.text.Search(text, most, func(slot int) bool {
		return f.mayTake(&v.blooms[slot]) && matches(v.slots[slot]) && (skip == nil || !skip(v.slots[slot].KeyUnder(f)))
	}) {
		hits = append(hits, Hit{v.slots[hit.Slot], hit.Score})
	}
	slices.SortFunc(hits, func(a, b Hit) int {
		if a.Score != b.Score {
			return cmp.Compare(b.Score, a.Score)
		}
		return compare(a.Record, b.Record)
	})
	return hits[:min(most, len(hits))]
}

// Matches returns every record that passes a filter and, if there is a text, serves it.
func (v *View) Matches(text string, f *Filter) (records []*Record) {
	if text != "" {
		for _, hit := range v.Search(text, f, search.All, nil) {
			records = append(records, hit.Record)
		}
		return records
	}
	v.mu.RLock()
	defer v.mu.RUnlock()
	matches := v.matcher(f)
	for slot, r := range v.slots {
		if f.mayTake(&v.blooms[slot]) && matches(r) {
			records = append(records, r)
		}
	}
	return records
}

// Lookup returns what is shown of an identifier, failed or not, latest first. With a filter, only what passes.
func (v *View) Lookup(identifier string, f *Filter) []*Record {
	v.mu.RLock()
	defer v.mu.RUnlock()
	matches := v.isVisible
	if f != nil {
		matches = v.matcher(f)
	}
	return slices.DeleteFunc(v.group(folded(identifier)), func(r *Record) bool { return r.Identifier != identifier || !matches(r) })
}

// Count returns how many records have each value at a path. Its error blames field.
func (v *View) Count(ctx context.Context, records []*Record, field, path string) (map[string]int, error) {
	if err := checkPath(field, path); err != nil {
		return nil, err
	}
	counts, scratch, of := map[string]int{}, new(listing.Verification), verdictPaths[path]
	var values []string
	for _, r := range records {
		switch values = values[:0]; {
		case of != nil:
			values = append(values, of(v.verdict(r, scratch))...)
		case path == "type":
			values = append(values, r.facts.Value().mediaType)
		case path == "publisher":
			values = append(values, r.facts.Value().publisher)
		case ctx.Err() != nil:
			return nil, ctx.Err()
		default:
			listing.Walk(r.entry(), func(at, value string) {
				if at == path {
					values = append(values, value)
				}
			})
			slices.Sort(values)
		}
		for _, value := range slices.Compact(values) {
			counts[value]++
		}
	}
	delete(counts, "")
	return counts, nil
}
