package check

import (
	"cmp"
	"context"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/trust"
)

// A Report is the result of [Site]: a verdict for each reader, and the findings behind them.
type Report struct {
	Target string `json:"target"`
	// Preview and Mapped are those of [discover.Report].
	Preview  string          `json:"preview,omitzero"`
	Mapped   bool            `json:"mapped,omitzero"`
	Readers  []ReaderVerdict `json:"readers"`
	Findings []Finding       `json:"findings"`
	// Found reports that there was a document to check.
	Found bool `json:"found"`
	// Entries counts the entries that were checked.
	Entries int `json:"entries"`
	// Unanswered is set if nothing was found and the site did not say that nothing is there. It is the failed attempt.
	Unanswered *discover.Attempt `json:"-"`

	// areReadersChosen reports that the user named the readers that count.
	areReadersChosen bool
}

// A ReaderVerdict says whether one reader can use the site.
type ReaderVerdict struct {
	Reader Reader `json:"reader"`
	// Title names the reader for people.
	Title string `json:"-"`
	// Verdict is [Pass], [Fail] or [None].
	Verdict string `json:"verdict"`
	// Conforms reports that the documents follow the reader's schema, whatever else is wrong.
	Conforms bool `json:"conforms"`
	// Level is the conformance level, which only AI Catalog has: 1 minimal, 2 discoverable, 3 trusted.
	Level int `json:"level,omitzero"`
	// Decides reports that the reader counts for the exit status.
	Decides  bool `json:"decides"`
	Errors   int  `json:"errors"`
	Warnings int  `json:"warnings"`
}

// The verdicts.
const (
	Pass = "pass"
	Fail = "fail"
	// None means that the target has nothing for the reader.
	None = "none"
)

// AI Catalog 0.9's conformance levels.
const (
	levelMinimal      = 1
	levelDiscoverable = 2
	levelTrusted      = 3
)

// makeReport turns the collected findings into a report. All the checks must have finished.
func (c *checker) makeReport(ctx context.Context) *Report {
	anyRefused := slices.ContainsFunc(c.discovered.Tried, func(attempt discover.Attempt) bool { return attempt.Refused })
	report := &Report{
		Target:   c.target,
		Preview:  c.discovered.Preview,
		Mapped:   c.discovered.Mapped,
		Findings: c.sortedFindings(),
		Found:    len(c.discovered.Documents) > 0 || anyRefused,
		Entries:  len(c.discovered.Entries),

		areReadersChosen: len(c.options.Readers) > 0,
	}
	if !report.Found {
		report.Unanswered = unansweredAttempt(c.discovered.Tried)
	}
	for _, reader := range Readers {
		report.Readers = append(report.Readers, c.verdictFor(ctx, reader))
	}
	return report
}

// sortedFindings returns the findings in the order to show them, each with its file, line and column.
func (c *checker) sortedFindings() []Finding {
	findings := append([]Finding{}, c.findings.items...) // The copy is never nil, so the JSON has [] and not null.
	withoutLine := map[string][]*Finding{}
	for i := range findings {
		finding := &findings[i]
		slices.SortFunc(finding.Readers, func(a, b Reader) int { return slices.Index(Readers, a) - slices.Index(Readers, b) })
		finding.File = c.localPathOf(finding.Document)
		if finding.Line == 0 {
			withoutLine[finding.Document] = append(withoutLine[finding.Document], finding)
		}
	}
	for document, inDocument := range withoutLine {
		setPositions(c.texts[document], inDocument)
	}
	slices.SortFunc(findings, compareFindings)
	return findings
}

var severityOrder = []catalog.Severity{catalog.Error, catalog.Warning, catalog.Info}

// compareFindings puts the most severe findings first, and then orders them by where they are.
func compareFindings(a, b Finding) int {
	return cmp.Or(
		cmp.Compare(slices.Index(severityOrder, a.Severity), slices.Index(severityOrder, b.Severity)),
		cmp.Compare(a.Document, b.Document),
		cmp.Compare(a.Line, b.Line),
		cmp.Compare(a.Column, b.Column),
		cmp.Compare(a.Code+a.Message, b.Code+b.Message),
	)
}

// localPathOf returns the path of a document that was read from this machine's disk, and otherwise "".
func (c *checker) localPathOf(document string) string {
	if c.isFile && !strings.Contains(document, "://") {
		return document
	}
	u, err := url.Parse(document)
	if err != nil || u.Host == "" || c.client.Folder(u) == "" {
		return ""
	}
	return filepath.Join(c.client.Folder(u), filepath.Clean("/"+u.Path))
}

func (c *checker) verdictFor(ctx context.Context, reader Reader) ReaderVerdict {
	v := ReaderVerdict{Reader: reader, Conforms: !c.breaksSchemaOf[reader], Decides: c.decidesResult(reader)}
	v.Title = reader.Title()
	if reader == MCP && c.isServerJSON {
		v.Title = "server.json clients"
	}
	for _, finding := range c.findings.items {
		if !slices.Contains(finding.Readers, reader) {
			continue
		}
		switch finding.Severity {
		case catalog.Error:
			v.Errors++
		case catalog.Warning:
			v.Warnings++
		}
	}
	switch {
	case v.Errors > 0:
		v.Verdict = Fail
	case c.hasContentFor[reader]:
		v.Verdict = Pass
	default:
		v.Verdict = None
	}
	if reader == AICatalog && v.Conforms && c.aiCatalog.url != "" {
		v.Level = c.conformanceLevel(ctx)
	}
	return v
}

// decidesResult reports whether a reader counts for the exit status. ARD v0.9 and AI Catalog 0.9 need
// different values of specVersion in the same file, so by default only the one that the site chose counts.
func (c *checker) decidesResult(reader Reader) bool {
	if len(c.options.Readers) > 0 {
		return slices.Contains(c.options.Readers, reader)
	}
	if strings.HasPrefix(c.aiCatalog.specVersion, "0.9") {
		return reader != OlderARD
	}
	return reader != AICatalog
}

// conformanceLevel returns the AI Catalog 0.9 level of a catalog that follows that standard's schema.
func (c *checker) conformanceLevel(ctx context.Context) int {
	if !c.aiCatalog.hasHost {
		return levelMinimal
	}
	// The catalog is read again by itself, because the merged report may show another catalog's copy of an entry.
	alone, err := discover.Find(ctx, c.aiCatalog.url, c.options.Find)
	if err != nil || len(alone.Entries) == 0 {
		return levelDiscoverable
	}
	for _, entry := range alone.Entries {
		if !isTrustedByAICatalog(entry) {
			return levelDiscoverable
		}
	}
	return levelTrusted
}

// isTrustedByAICatalog reports whether an entry is verified by a form of signature that AI Catalog 0.9 defines.
func isTrustedByAICatalog(entry discover.Entry) bool {
	requiredForm := trust.FormS4
	if entry.Entry.Digest == "" {
		// An entry with no digest cannot have a manifest, so it relies on the catalog's root signature.
		requiredForm = trust.FormC4
	}
	return entry.Status == trust.Verified && slices.ContainsFunc(entry.Signatures, func(signature trust.Evidence) bool {
		return signature.Form == requiredForm && signature.Role == trust.RolePublisher && signature.Outcome == trust.OutcomeGood
	})
}
