package crawl

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/trust"
)

// merge returns the listings that the source has after this crawl, and reports whether the source was read completely.
// If it was not, the stored listings that were not seen are kept, and marked as stale.
// merge also sets the source's problem, and the job's validUntil.
func (j *job) merge(ctx context.Context, before listing.Set, result *readResult) (after listing.Set, isComplete bool) {
	after = result.listings
	problem, isComplete := result.assess(before)
	if retryAt := j.crawler.host(j.source.Host).retryTime(); retryAt.After(time.Now()) {
		// The store keeps whole seconds, so one is added to stay after the time that the host named.
		j.source.NotBefore = retryAt.Add(time.Second)
		problem = rateLimitedError(retryAt).Error()
		isComplete = false
		preferStored(before, after)
	}
	j.source.Problem = sanitizeProblem(problem)
	if isComplete || len(after) > 0 {
		j.feed.CheckedAt = j.startedAt
	}
	if !isComplete {
		j.keepUnseenAsStale(ctx, before, after)
	}
	keepServersOfFailed(before, after)
	j.noteExpiries(after)
	return after, isComplete
}

// preferStored removes from after the listings that are already stored, unless they have now failed verification.
// It is for a host that is rate limiting us: a key or card that it refused to send must not lower a stored verdict.
func preferStored(before, after listing.Set) {
	for name := range before {
		if l := after[name]; l != nil && l.Verification.Status != trust.Failed {
			delete(after, name)
		}
	}
}

// keepServersOfFailed has an entry that now fails go on standing for the server that it was.
// Otherwise whoever spoils its card could bring back the unsigned record that it replaces.
func keepServersOfFailed(before, after listing.Set) {
	for name, l := range after {
		if old := before[name]; old != nil && old.ServerJSON != nil && l.Verification.Status == trust.Failed {
			l.ServerJSON = old.ServerJSON
		}
	}
}

// keepUnseenAsStale adds to after the stored listings that this crawl did not see, unless they have been stale for too long.
func (j *job) keepUnseenAsStale(ctx context.Context, before, after listing.Set) {
	keys := j.newKeyChecker()
	isSourceCache := map[string]bool{}
	for name, old := range before {
		if after[name] != nil || old.IsDamaged() || j.belongsToAnotherSource(ctx, old, isSourceCache) {
			continue
		}
		stale := *old
		if !stale.Verification.Stale {
			stale.Verification.Stale = true
			stale.Verification.CheckedAt = j.source.CheckedAt
		}
		dropAt := stale.Verification.CheckedAt.Add(time.Duration(j.crawler.Settings.KeepStale))
		if !j.startedAt.Before(dropAt) || len(after) >= limit.Entries {
			continue
		}
		keys.recheck(ctx, &stale.Verification, j.startedAt)
		after[name] = &stale
		j.validUntil = earliest(j.validUntil, dropAt)
	}
}

// belongsToAnotherSource reports whether a listing came from its publisher's host through a link, and that publisher is a
// source itself. A stale copy of such a listing would let this source keep an entry alive after its publisher has removed it.
func (j *job) belongsToAnotherSource(ctx context.Context, l *listing.Listing, isSourceCache map[string]bool) bool {
	publisher := catalog.Publisher(l.Members().Text("identifier"))
	if !l.Verification.ServedByPublisher || publisher == j.source.Host {
		return false
	}
	isSource, isCached := isSourceCache[publisher]
	if !isCached {
		source, _ := j.crawler.Store.Source(ctx, publisher) // If the store fails, the listing is kept.
		isSource = source != nil
		isSourceCache[publisher] = isSource
	}
	return isSource
}

// noteExpiries brings validUntil forward to when the first signature of a fresh listing expires.
func (j *job) noteExpiries(listings listing.Set) {
	if !j.crawler.Find.At.IsZero() {
		return // Signatures are judged at a fixed time, so none will expire.
	}
	for _, l := range listings {
		if expiresAt := l.Verification.ExpiresAt; !expiresAt.IsZero() && !l.Verification.Stale {
			j.validUntil = earliest(j.validUntil, expiresAt.Add(limit.ClockSkew))
		}
	}
}

// earliest returns the earlier of two times. A zero deadline means that there is none.
func earliest(deadline, t time.Time) time.Time {
	if deadline.IsZero() || t.Before(deadline) {
		return t
	}
	return deadline
}

// sanitizeProblem shortens a message that may quote a stranger, and removes what a database would refuse: NUL and invalid UTF-8.
func sanitizeProblem(text string) string {
	const maxRunes = 500
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "?")
	return fmt.Sprintf("%.*s", maxRunes, text)
}
