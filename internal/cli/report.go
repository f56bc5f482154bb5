package cli

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/trust"
)

// A detailLevel says how much a text report shows of each entry.
type detailLevel int

const (
	// summaryOnly is one line.
	summaryOnly detailLevel = iota
	// beforeUse adds what matters to someone who is about to use the entry.
	beforeUse
	// withEvidence adds what matters to its publisher too.
	withEvidence
	// withSignatures adds the keys, forms and digests. It is what --verbose asks for.
	withSignatures
)

var (
	statusColours = map[trust.Status]colour{
		trust.Verified: green, trust.Identity: yellow, trust.Unverifiable: yellow, trust.Failed: red,
	}
	severityColours = map[catalog.Severity]colour{catalog.Error: red, catalog.Warning: yellow, catalog.Info: dim}
)

// printNotices warns when the verdicts are not about the live site as it is at present.
func printNotices(out *printer, report *discover.Report, options discover.Options) {
	if report.Preview != "" {
		out.labelled(yellow, "Preview", " of %s: this says nothing about the live site.", report.Preview)
	}
	if report.Mapped {
		printMappedNotice(out)
	}
	if !options.At.IsZero() {
		out.line("Signatures are judged as of %s.", options.At.Format(time.RFC3339))
	}
}

func printMappedNotice(out *printer) {
	out.labelled(yellow, "Mapped", ": with --map, this says nothing about the live hosts.")
}

// printReport prints a discovery report as text: the entries to standard output, and the totals and findings to standard error.
func (a *app) printReport(report *discover.Report, options discover.Options, detail detailLevel) {
	printNotices(a.out, report, options)
	a.printEntries(report.Entries, detail)
	if detail != summaryOnly {
		a.printHostSignatures(report.Documents)
	}
	if len(report.Entries) > 0 {
		a.printTotals(report)
	}
	a.printFindings(report.Findings)

	anyRefused := slices.ContainsFunc(report.Tried, func(attempt discover.Attempt) bool { return attempt.Refused })
	if len(report.Documents) == 0 && !anyRefused {
		a.log.line("Tried:")
		for _, attempt := range report.Tried {
			a.log.line("  %s: %s", clip(attempt.URL, maxAddressLength), clip(attempt.Message, maxDetailLength))
		}
	}
}

// printEntries prints each entry's status, identifier and summary in columns.
func (a *app) printEntries(entries []discover.Entry, detail detailLevel) {
	const maxColumnWidth = 60
	var statusWidth, identifierWidth int
	for _, entry := range entries {
		statusWidth = max(statusWidth, len(entry.Status))
		identifierWidth = max(identifierWidth, min(len(entry.Identifier), maxColumnWidth))
	}
	a.out.inParallel(len(entries), func(out *printer, i int) {
		entry := entries[i]
		status := fmt.Sprintf("%-*s", statusWidth, entry.Status)
		identifier := clip(entry.Identifier, maxAddressLength)
		out.labelled(statusColours[entry.Status], status, "  %-*s  %s", identifierWidth, identifier, summarize(entry))
		if detail != summaryOnly {
			printEvidence(out, entry, detail)
		}
		printToolServers(out, entry)
	})
}

// printToolServers prints the rows under an agent that name the servers which its owner says it uses.
func printToolServers(out *printer, agent discover.Entry) {
	if agent.Card == nil || agent.Status == trust.Failed {
		return
	}
	for _, server := range agent.Card.ToolServers {
		printEvidenceRow(out, "says it uses", fmt.Sprintf("%s  %s  %s", clip(server.Identifier, maxAddressLength),
			collapseSpace(clip(server.DisplayName, maxTitleLength)), clip(server.Endpoints[0].URL, maxAddressLength)))
	}
}

func (a *app) printHostSignatures(documents []discover.Document) {
	for _, document := range documents {
		if signature := document.HostSignature; signature != nil {
			a.out.line(`The "host" member of %s has a signature in the name of %s, which covers no entry: %s.`,
				document.URL, signature.Signer, describeOutcome(*signature))
		}
	}
}

// printJSONReport prints a discovery report as JSON. In a large one each entry has one line, which is quick to write and to grep.
func (a *app) printJSONReport(report discover.Report) error {
	const maxIndentedEntries = 100
	entries := report.Entries
	if len(entries) <= maxIndentedEntries {
		return a.out.json(report)
	}

	// The report is encoded with an empty array of entries, and the entries are written between its brackets.
	const arrayStart = "\n  \"entries\": ["
	report.Entries = nil
	withoutEntries, err := json.Marshal(report, jsonStyle)
	if err != nil {
		return err
	}
	before, after, _ := bytes.Cut(withoutEntries, []byte(arrayStart))
	_, _ = fmt.Fprintf(jsonEscaper{Writer: a.out}, "%s%s\n", before, arrayStart)
	errs := make([]error, len(entries))
	a.out.inParallel(len(entries), func(out *printer, i int) {
		errs[i] = json.MarshalWrite(jsonEscaper{Writer: out}, &entries[i],
			jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
		if i < len(entries)-1 {
			_, _ = out.WriteString(",\n")
		}
	})
	_, _ = fmt.Fprintf(jsonEscaper{Writer: a.out}, "\n  %s\n", after)
	return errors.Join(errs...)
}

// summarize returns an entry's kind, title and address as one line.
func summarize(entry discover.Entry) string {
	parts := []string{describeKind(entry), describeTitle(entry), clip(describeAddress(entry), maxDetailLength)}
	parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
	return strings.Join(parts, "  ")
}

// describeKind returns an entry's kind, or its media type if that is of no known kind.
func describeKind(entry discover.Entry) string {
	const maxTypeLength = 40
	if kind := catalog.KindOf(entry.Entry.Type); kind != catalog.KindOther {
		return string(kind)
	}
	return clip(cmp.Or(entry.Entry.Type, "untyped"), maxTypeLength)
}

// describeTitle returns an entry's display name, or else its card's, followed by its version.
func describeTitle(entry discover.Entry) string {
	const maxVersionLength = 20
	title := entry.Entry.DisplayName
	if entry.Card != nil {
		title = cmp.Or(title, entry.Card.Title, entry.Card.Name)
	}
	return collapseSpace(clip(title, maxTitleLength) + " " + clip(entry.Entry.Version, maxVersionLength))
}

// describeAddress returns the first endpoint of an entry's card with the headers that it needs, or else the entry's URL.
func describeAddress(entry discover.Entry) string {
	const maxHeadersLength = 80
	if card := cmp.Or(entry.ServerJSON, entry.Card); card != nil && len(card.Endpoints) == 0 && len(card.Packages) > 0 {
		return card.Packages[0].RegistryType + " package " + card.Packages[0].Identifier
	}
	if entry.Card == nil || len(entry.Card.Endpoints) == 0 {
		return entry.URL
	}
	endpoint := entry.Card.Endpoints[0]
	address := clip(endpoint.URL, maxAddressLength)
	if len(endpoint.Headers) > 0 {
		address += " (headers: " + clip(strings.Join(endpoint.Headers, ", "), maxHeadersLength) + ")"
	}
	if len(endpoint.Query) > 0 {
		address += " (in the query: " + clip(strings.Join(endpoint.Query, ", "), maxHeadersLength) + ")"
	}
	return address
}

// printTotals prints how many entries have each status.
func (a *app) printTotals(report *discover.Report) {
	counts := map[trust.Status]int{}
	for _, entry := range report.Entries {
		counts[entry.Status]++
	}
	var totals []string
	for _, status := range []trust.Status{trust.Verified, trust.Identity, trust.Unverifiable, trust.Unsigned, trust.Failed} {
		if counts[status] > 0 {
			totals = append(totals, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	entries := plural(len(report.Entries), "entry", "entries")
	documents := plural(len(report.Documents), "document", "documents")
	a.log.line("")
	a.log.line("%s in %s: %s.", entries, documents, strings.Join(totals, ", "))
	if counts[trust.Verified]+counts[trust.Identity] > 0 {
		a.log.line("A signature says who published a thing, not that it is safe.")
	}
}

// printFindings prints the first few errors of each code, and then the first warning and note of each. --json has them all.
func (a *app) printFindings(findings []catalog.Finding) {
	const maxErrorsPerCode = 5
	totals := map[string]int{}
	for _, finding := range findings {
		totals[finding.Code]++
	}
	for _, severity := range []catalog.Severity{catalog.Error, catalog.Warning, catalog.Info} {
		maxPerCode := 1
		if severity == catalog.Error {
			maxPerCode = maxErrorsPerCode
		}
		shown := map[string]int{}
		for _, finding := range findings {
			if finding.Severity != severity || shown[finding.Code] == maxPerCode {
				continue
			}
			shown[finding.Code]++
			omitted := 0
			if shown[finding.Code] == maxPerCode {
				omitted = totals[finding.Code] - maxPerCode
			}
			a.printFinding(finding, omitted)
		}
	}
}

// printFinding prints one finding, and says how many more with its code are omitted.
func (a *app) printFinding(f catalog.Finding, omitted int) {
	const maxFindingLength = 500
	a.log.labelled(severityColours[f.Severity], string(f.Severity), " %s: %s", f.Code, clip(f.Message, maxFindingLength))
	location := strings.TrimSpace(clip(f.Document, maxAddressLength) + " " + clip(f.Pointer, maxNameLength))
	if omitted > 0 {
		location += fmt.Sprintf(", and %d more (see --json)", omitted)
	}
	if location != "" {
		a.log.line("  at %s", location)
	}
	if f.Hint != "" {
		a.log.line("  to fix: %s", f.Hint)
	}
}
