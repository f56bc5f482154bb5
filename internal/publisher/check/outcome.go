package check

import (
	"slices"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
)

// This file says how a report reads to a person. The command and the web page both follow it.

// Skip is the label of a reader that does not count for the result.
const Skip = "skip"

// Label returns the verdict as people are shown it. A reader that does not count cannot fail a site, so it must not seem to.
func (v ReaderVerdict) Label() string {
	if !v.Decides && v.Verdict == Fail {
		return Skip
	}
	return v.Verdict
}

// Failing returns the readers that make the check fail.
// A reader for which the site has nothing counts only if the user chose the readers.
func (r *Report) Failing() []Reader {
	var failing []Reader
	for _, v := range r.Readers {
		fails := v.Verdict == Fail || (v.Verdict == None && r.areReadersChosen)
		if v.Decides && fails {
			failing = append(failing, v.Reader)
		}
	}
	return failing
}

// ShownFindings returns the findings as people are shown them, the most severe first. One that concerns no reader that
// counts is only information. If the site did not answer, nothing is said about what it lacks.
func (r *Report) ShownFindings() []Finding {
	var shown []Finding
	for _, finding := range r.Findings {
		if r.Unanswered != nil && finding.Code == codeMissingPath {
			continue
		}
		isCounted := func(v ReaderVerdict) bool { return v.Decides && slices.Contains(finding.Readers, v.Reader) }
		if !slices.ContainsFunc(r.Readers, isCounted) {
			finding.Severity = catalog.Info
			if !r.areReadersChosen {
				// Following the hint would only make the site fail for the other of the two.
				finding.Hint = hintOtherFormChosen
			}
		}
		shown = append(shown, finding)
	}
	slices.SortStableFunc(shown, compareFindings)
	return shown
}

const (
	codeMissingPath     = "missing-path"
	hintOtherFormChosen = "nothing; one file cannot suit both ARD v0.9 and AI Catalog 0.9, and this site has chosen the other"
)

// unansweredCodes are the failures that leave open whether a document is there.
var unansweredCodes = []string{
	catalog.CodeHTTPError, catalog.CodeTimeout, catalog.CodeSiteTimeout, catalog.CodeUnreachable, catalog.CodeRefusedAddress,
	catalog.CodeBadCertificate, catalog.CodeBotBlock, catalog.CodeNeedsAuth,
}

// unansweredAttempt returns the first request for a catalog that got neither the catalog nor a denial, or nil.
func unansweredAttempt(tried []discover.Attempt) *discover.Attempt {
	for _, attempt := range tried {
		isForCatalog := attempt.Via == discover.ViaWellKnown || attempt.Via == discover.ViaTarget
		if isForCatalog && slices.Contains(unansweredCodes, attempt.Code) {
			return &attempt
		}
	}
	return nil
}
