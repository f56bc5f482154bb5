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

var statuses = []trust.Status{trust.Verified, trust.Identity, trust.Unverifiable, trust.Unsigned, trust.Failed}

var colours = map[string]colour{
	string(trust.Verified): green, string(trust.Identity): yellow, string(trust.Unverifiable): yellow, string(trust.Failed): red,
	string(catalog.Error): red, string(catalog.Warning): yellow, string(catalog.Info): dim,
}

func printNotices(out *printer, report *discover.Report, options discover.Options) {
	if report.Preview != "" {
		out.labelled(yellow, "Preview", " of %s: this says nothing about the live site.", report.Preview)
	}
	if report.Mapped {
		out.labelled(yellow, "Mapped", ": with --map, this says nothing about the live hosts.")
	}
	if !options.At.IsZero() {
		out.line("Signatures are judged as of %s.", options.At.Format(time.RFC3339))
	}
}

func (a *app) printReport(report *discover.Report, options discover.Options, detail func(*printer, discover.Entry)) {
	printNotices(a.out, report, options)
	var statusWidth, nameWidth int
	for _, e := range report.Entries {
		statusWidth, nameWidth = max(statusWidth, len(e.Status)), max(nameWidth, min(len(e.Identifier), 60))
	}
	a.out.each(len(report.Entries), func(out *printer, i int) {
		e := report.Entries[i]
		out.labelled(colours[string(e.Status)], fmt.Sprintf("%-*s", statusWidth, e.Status), "  %-*s  %s", nameWidth, clip(e.Identifier, 200), summarize(e))
		if detail != nil {
			detail(out, e)
		}
	})
	for _, d := range report.Documents {
		if s := d.HostSignature; s != nil && detail != nil {
			a.out.line("The \"host\" member of %s has a signature in the name of %s, which covers no entry: %s.", d.URL, s.Signer, outcomeOf(*s))
		}
	}
	if len(report.Entries) > 0 {
		a.printTotals(report)
	}
	a.printFindings(report.Findings)
	if len(report.Documents) == 0 && !slices.ContainsFunc(report.Tried, isRefused) {
		a.log.line("Tried:")
		for _, t := range report.Tried {
			a.log.line("  %s: %s", clip(t.URL, 200), clip(t.Message, 300))
		}
	}
}

// printJSONReport gives each entry of a large report one line, which is quick to write and to grep.
func (a *app) printJSONReport(report discover.Report) error {
	entries := report.Entries
	if len(entries) <= 100 {
		return a.out.json(report)
	}
	report.Entries = nil
	frame, err := json.Marshal(report, jsonStyle)
	if err != nil {
		return err
	}
	head, tail, _ := bytes.Cut(frame, []byte("\n  \"entries\": ["))
	errs := make([]error, len(entries))
	_, _ = fmt.Fprintf(escaper{a.out}, "%s\n  \"entries\": [\n", head)
	a.out.each(len(entries), func(out *printer, i int) {
		errs[i] = json.MarshalWrite(escaper{out}, &entries[i], jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
		if i < len(entries)-1 {
			_, _ = out.WriteString(",\n")
		}
	})
	_, _ = fmt.Fprintf(escaper{a.out}, "\n  %s\n", tail)
	return errors.Join(errs...)
}

func isRefused(a discover.Attempt) bool { return a.Refused }

// summarize says what an entry is, and where it answers.
func summarize(e discover.Entry) string {
	kind, title, where := string(catalog.KindOf(e.Entry.Type)), e.Entry.DisplayName, e.URL
	if kind == string(catalog.KindOther) {
		kind = clip(cmp.Or(e.Entry.Type, "untyped"), 40)
	}
	if e.Card != nil {
		title = cmp.Or(title, e.Card.Title, e.Card.Name)
	}
	if e.Card != nil && len(e.Card.Endpoints) > 0 {
		first := e.Card.Endpoints[0]
		if where = clip(first.URL, 200); len(first.Headers) > 0 {
			where += " (headers: " + clip(strings.Join(first.Headers, ", "), 80) + ")"
		}
	}
	title = strings.Join(strings.Fields(clip(title, 60)+" "+clip(e.Entry.Version, 20)), " ")
	return strings.Join(slices.DeleteFunc([]string{kind, title, clip(where, 300)}, func(part string) bool { return part == "" }), "  ")
}

func (a *app) printTotals(report *discover.Report) {
	counts := map[trust.Status]int{}
	for _, e := range report.Entries {
		counts[e.Status]++
	}
	var totals []string
	for _, status := range statuses {
		if counts[status] > 0 {
			totals = append(totals, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	a.log.line("")
	a.log.line("%s in %s: %s.", plural(len(report.Entries), "entry", "entries"), plural(len(report.Documents), "document", "documents"), strings.Join(totals, ", "))
	if counts[trust.Verified]+counts[trust.Identity] > 0 {
		a.log.line("A signature says who published a thing, not that it is safe.")
	}
}

// printFindings shows every error, and the first warning of each code. --json has them all.
func (a *app) printFindings(findings []catalog.Finding) {
	counts := map[string]int{}
	for _, f := range findings {
		counts[f.Code]++
	}
	for _, severity := range []catalog.Severity{catalog.Error, catalog.Warning, catalog.Info} {
		shown, most := map[string]int{}, 1
		if severity == catalog.Error {
			most = 5
		}
		for _, f := range findings {
			if f.Severity != severity || shown[f.Code] == most {
				continue
			}
			place := strings.TrimSpace(clip(f.Document, 200) + " " + clip(f.Pointer, 100))
			if shown[f.Code]++; shown[f.Code] == most && counts[f.Code] > most {
				place += fmt.Sprintf(", and %d more (see --json)", counts[f.Code]-most)
			}
			a.log.labelled(colours[string(severity)], string(severity), " %s: %s", f.Code, clip(f.Message, 500))
			if place != "" {
				a.log.line("  at %s", place)
			}
			if f.Hint != "" {
				a.log.line("  to fix: %s", f.Hint)
			}
		}
	}
}
