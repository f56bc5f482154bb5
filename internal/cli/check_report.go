package cli

import (
	"cmp"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/publisher/check"
)

// printCheckReport prints the findings in the text or github format, and then a line for each reader.
func (a *app) printCheckReport(report *check.Report, options discover.Options, format string) {
	printNotices(a.out, &discover.Report{Preview: report.Preview, Mapped: report.Mapped}, options)
	findings := report.ShownFindings()
	for _, finding := range findings {
		if format == "github" {
			a.printGitHubAnnotation(finding)
		} else {
			a.printCheckFinding(finding)
		}
	}
	if len(findings) > 0 {
		a.out.line("")
	}
	for _, verdict := range report.Readers {
		a.printReaderVerdict(verdict)
	}
}

func (a *app) printCheckFinding(f check.Finding) {
	location := clip(cmp.Or(f.File, f.Document), maxAddressLength)
	if f.Line > 0 {
		location += fmt.Sprintf(":%d:%d", f.Line, f.Column)
	}
	a.out.labelled(severityColours[f.Severity], string(f.Severity), " %s: %s", f.Code, clip(f.Message, maxMessageLength))
	a.out.line("  at %s %s", location, clip(f.Pointer, maxNameLength))
	a.out.line("  for %s; to fix: %s", joinReaders(f.Readers), clip(f.Hint, maxDetailLength))
}

var verdictColours = map[string]colour{check.Pass: green, check.Fail: red, check.None: dim}

func (a *app) printReaderVerdict(v check.ReaderVerdict) {
	notes := []string{plural(v.Errors, "error", "errors"), plural(v.Warnings, "warning", "warnings")}
	if v.Verdict == check.None {
		notes = []string{"nothing here for it"}
	} else if v.Level > 0 {
		notes = append(notes, fmt.Sprintf("level %d", v.Level))
	}
	labelColour := verdictColours[v.Verdict]
	if !v.Decides {
		labelColour = dim
		notes = []string{"not counted; --reader " + string(v.Reader) + " checks for it"}
	}
	a.out.labelled(labelColour, v.Label(), "  %-10s  %-23s  %s", v.Reader, v.Title, strings.Join(notes, ", "))
}

var (
	// githubLevels names the GitHub Actions workflow command for each severity.
	githubLevels = map[catalog.Severity]string{catalog.Error: "error", catalog.Warning: "warning", catalog.Info: "notice"}

	// These escape a workflow command's message and its properties, as GitHub's toolkit does.
	githubMessageEscaper  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	githubPropertyEscaper = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// printGitHubAnnotation prints a finding as a workflow command, which GitHub shows beside the line in a pull request.
func (a *app) printGitHubAnnotation(f check.Finding) {
	message := fmt.Sprintf("%s (for %s)\nTo fix: %s",
		clip(f.Message, maxMessageLength), joinReaders(f.Readers), clip(f.Hint, maxDetailLength))
	var properties []string
	if f.File == "" {
		message += "\nAt " + clip(f.Document+" "+f.Pointer, maxDetailLength)
	} else {
		properties = append(properties, "file="+githubPropertyEscaper.Replace(filepath.ToSlash(f.File)))
		if f.Line > 0 {
			properties = append(properties, fmt.Sprintf("line=%d,col=%d", f.Line, f.Column))
		}
	}
	properties = append(properties, "title="+githubPropertyEscaper.Replace(f.Code))
	a.out.line("::%s %s::%s", githubLevels[f.Severity], strings.Join(properties, ","), githubMessageEscaper.Replace(message))
}
