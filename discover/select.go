package discover

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/precedence"
)

// selectVersion orders the group's entries: first the version that an install takes, and then the rest, latest first.
func (g *copyGroup) selectVersion() {
	versions := g.entries
	if len(versions) < 2 {
		return
	}
	precedence.SortLatestFirst(versions, func(e Entry) precedence.Version { return precedenceOf(e).Version })
	i := precedence.Winner(versions, precedenceOf)
	winner := versions[i]
	copy(versions[1:], versions[:i])
	versions[0] = winner
	g.checkUnsignedWinner()
}

// checkUnsignedWinner reports a winning version that no signature covers as a whole, when another document has
// a version that is covered. checkUnsignedCopies misses such an edit, which has no signed copy of its own version.
func (g *copyGroup) checkUnsignedWinner() {
	i := slices.IndexFunc(g.entries, coversWholeEntry)
	if i <= 0 {
		return // No version is covered, or the winner is.
	}
	winner, signed := g.entries[0], g.entries[i]
	if hasFailed(winner) || winner.Document == signed.Document {
		return
	}
	g.findings = append(g.findings, catalog.Finding{
		Severity: catalog.Error, Code: catalog.CodeUnsignedCopyDiffers, Document: winner.Document, Pointer: winner.Entry.Pointer,
		Message: fmt.Sprintf("no signature covers all of version %.60q of %s, and the signed copy in %s has version %.60q",
			winner.Entry.Version, winner.Identifier, signed.Document, signed.Entry.Version),
		Hint: editedCopyHint,
	})
}

// selectEntries returns the entries of the report: those of the groups, and then the cards that were
// found by themselves and match the selector. It adds the findings about them to the inventory.
func (inv *inventory) selectEntries(ctx context.Context, groups []*copyGroup, selector string) []Entry {
	entries := make([]Entry, 0, len(groups))
	for _, g := range groups {
		entries = append(entries, g.entries...)
		for _, f := range g.findings {
			inv.findings.add(f.Document, f)
		}
	}
	// An entry that lists a card is chosen over the card by itself, and has read the files that it binds.
	isListed := inv.artifactFilter != nil && len(entries) > 0
	for _, doc := range inv.cards {
		// An entry that lists the card has already reported what is wrong with it.
		if len(entries) == 0 {
			inv.findings.add(doc.URL, doc.card.Findings()...)
		}
		if strings.HasSuffix(doc.URL, selector) {
			e := inv.verifyCard(ctx, doc)
			if !isListed {
				inv.findings.add(doc.URL, inv.attachBoundFiles(ctx, &e, e.Verdict)...)
			}
			entries = append(entries, e)
		}
	}
	if inv.artifactFilter != nil && len(entries) > 0 {
		return []Entry{selectArtifactVerdict(entries)}
	}
	return entries
}

// selectArtifactVerdict chooses among the verdicts on one artifact: a failed one, or else the first with the best status.
func selectArtifactVerdict(entries []Entry) Entry {
	if i := slices.IndexFunc(entries, hasFailed); i >= 0 {
		return entries[i]
	}
	return slices.MaxFunc(entries, func(a, b Entry) int { return a.Status.Compare(b.Status) })
}

// report returns the report on the selected entries. Its lists are never nil, so that JSON shows them as [].
func (inv *inventory) report(ctx context.Context, entries []Entry, selector string) *Report {
	documents := []Document{}
	wantsAllEntries := selector == "" && inv.artifactFilter == nil
	for _, doc := range slices.Concat(inv.catalogs, inv.skillLists, inv.cards) {
		described := doc.Document
		if doc.catalog != nil && wantsAllEntries {
			if evidence, isSigned := inv.verifier.Host(ctx, doc.catalog); isSigned {
				described.HostSignature = &evidence
			}
		}
		documents = append(documents, described)
	}
	// The first fetcher counts in a second pass too, since keys are always fetched through it.
	if inv.fetcher.missedDeadline.Load() || inv.firstFetcher.missedDeadline.Load() {
		inv.truncated = true
		inv.findings.add("", catalog.Finding{
			Severity: catalog.Error, Code: catalog.CodeSiteTimeout,
			Message: inv.fetcher.siteTimeoutMessage() + "; what was left is missing, or could not be checked",
			Hint:    siteTimeoutHint,
		})
	}
	return &Report{
		Truncated: inv.truncated,
		Documents: documents,
		Entries:   entries,
		Findings:  append([]catalog.Finding{}, inv.findings.items...),
		Tried:     append([]Attempt{}, inv.tried...),
	}
}
