package discover

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/precedence"
)

// merge makes one entry of the copies of one version, and adds it to the group. judged has the verdict on each copy.
func (g *copyGroup) merge(ctx context.Context, copies []entryCopy, judged []Entry) {
	best := indexOfBest(judged)
	shownCopy := copies[best]
	if g.hasDroppedCoveredCard(judged[best], shownCopy) {
		// Another fetch could give other bytes, so they are verified in their turn.
		judged[best] = g.verifyCopy(ctx, shownCopy)
	}
	shown := judged[best]
	if g.isFromPublisher && !hasFailed(shown) {
		// The entry fails as soon as any of the publisher's own copies expires.
		shown.ExpiresAt = earliestExpiry(judged)
	}
	// This is noted before attachCard, which may fetch the artifact again and get other bytes.
	hashedArtifactKept := g.hasArtifactResult(shown.URL, shownCopy.kind())

	g.describeSigner(ctx, &shown, shownCopy.document.servers)
	g.checkCopies(copies, shownCopy)
	g.checkUnsignedCopies(copies, judged)
	g.attachCard(ctx, &shown, shownCopy)
	shown.DigestUnchecked = hasUncheckedDigest(shown, judged, hashedArtifactKept)
	for _, f := range g.attachBoundFiles(ctx, &shown, verdictOnCard(shown, judged)) {
		g.addFinding(shownCopy, f)
	}
	if shown.Skipped > 0 {
		g.addFinding(shownCopy, catalog.Finding{
			Severity: catalog.Warning, Code: catalog.CodeSignatureLimit,
			Message: fmt.Sprintf("%s has more signatures than the limit of %d; the rest were skipped",
				shown.Identifier, limit.Signatures),
			Hint: "remove old ones",
		})
	}
	// A good verdict on another url says nothing of the one that was asked about.
	if g.artifactFilter == nil || g.listsArtifact(shownCopy) || hasFailed(shown) {
		g.entries = append(g.entries, shown)
	}
}

// hasDroppedCoveredCard reports whether the verdict e covers a card that has since been dropped to make room.
func (g *copyGroup) hasDroppedCoveredCard(e Entry, c entryCopy) bool {
	return isCard(c.kind()) && c.entry.Data == nil && coversArtifact(e) && !g.hasArtifactResult(e.URL, c.kind())
}

// indexOfBest returns the index of the copy to show.
func indexOfBest(judged []Entry) int {
	best := 0
	for i := 1; i < len(judged); i++ {
		candidate := precedenceOf(judged[i])
		current := precedenceOf(judged[best])
		if candidate.Replaces(&current) {
			best = i
		}
	}
	return best
}

// precedenceOf describes e to package precedence, which decides between copies and between versions.
func precedenceOf(e Entry) precedence.Copy {
	return precedence.CopyOf(e.Entry, e.Verdict, e.ServedByPublisher, e.ServedBy)
}

// earliestExpiry returns the first time at which one of the verdicts expires, or zero if none does.
func earliestExpiry(judged []Entry) time.Time {
	var earliest time.Time
	for _, e := range judged {
		if !e.ExpiresAt.IsZero() && (earliest.IsZero() || e.ExpiresAt.Before(earliest)) {
			earliest = e.ExpiresAt
		}
	}
	return earliest
}

// hasUncheckedDigest returns [trust.Verdict.DigestUnchecked] for a merged entry. It looks at all the
// copies, since the one that is shown, which covers the most, need not be the one with the digest.
// hashedArtifactKept reports that the artifact that was fetched to verify them was still at hand.
func hasUncheckedDigest(shown Entry, judged []Entry, hashedArtifactKept bool) bool {
	if coversArtifact(shown) {
		return false
	}
	lostHashedCard := isCard(catalog.KindOf(shown.Entry.Type)) && (shown.Card == nil || !hashedArtifactKept)
	return slices.ContainsFunc(judged, func(e Entry) bool {
		if e.URL != shown.URL {
			// Only the publisher's copy counts, since a stranger could replay an old one whose url is dead.
			return e.DigestUnchecked && e.ServedByPublisher
		}
		return e.DigestUnchecked || (lostHashedCard && coversArtifact(e))
	})
}
