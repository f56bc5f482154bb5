package connect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/precedence"
)

// maxListedChoices bounds the identifiers in the error about a target that has several services.
const maxListedChoices = 20

// chooseEntry returns the report's only service of a kind. An empty kind prefers MCP to A2A.
// Of several copies or versions, it returns the one that wins by the rule that a search uses too.
func chooseEntry(report *discover.Report, kind, fallback catalog.Kind) (discover.Entry, error) {
	entries := entriesOfKind(report, cmp.Or(kind, catalog.KindMCP))
	if len(entries) == 0 && kind == "" {
		entries = entriesOfKind(report, catalog.KindA2A)
	}
	if len(entries) == 0 && fallback != "" {
		entries = entriesOfKind(report, fallback)
	}
	if len(entries) == 0 {
		return discover.Entry{}, notFoundError(report, kind, fallback)
	}
	if identifiers := distinctIdentifiers(entries); len(identifiers) > 1 {
		return discover.Entry{}, &AmbiguousError{Target: report.Target, Identifiers: identifiers}
	}
	winner := precedence.Winner(entries, func(e discover.Entry) precedence.Copy {
		return precedence.CopyOf(e.Entry, e.Verdict, e.ServedByPublisher, e.ServedBy)
	})
	return entries[winner], nil
}

func entriesOfKind(report *discover.Report, kind catalog.Kind) []discover.Entry {
	var entries []discover.Entry
	for _, e := range report.Entries {
		if catalog.KindOf(e.Entry.Type) == kind {
			entries = append(entries, e)
		}
	}
	return entries
}

// distinctIdentifiers returns the first maxListedChoices identifiers of entries, each in only one spelling.
func distinctIdentifiers(entries []discover.Entry) []string {
	var identifiers []string
	for _, e := range entries {
		if len(identifiers) == maxListedChoices {
			break
		}
		if !slices.ContainsFunc(identifiers, func(other string) bool { return urn.Equal(other, e.Identifier) }) {
			identifiers = append(identifiers, e.Identifier)
		}
	}
	return identifiers
}

// kindNames has the words for each value of [Options.Kind].
var kindNames = map[catalog.Kind]string{
	catalog.KindMCP:   "MCP server",
	catalog.KindA2A:   "A2A agent",
	catalog.KindSkill: "skill",
	"":                "MCP server or A2A agent",
}

// notFoundError says why a report has no service of a kind. If no document was read at all,
// it names the first failure that was more than a plain absence.
func notFoundError(report *discover.Report, kind, fallback catalog.Kind) error {
	last := len(report.Tried) - 1
	if len(report.Documents) == 0 && last >= 0 && report.Tried[last].Via == discover.ViaMCPRegistry {
		return registryError(report.Target, report.Tried[last])
	}
	if len(report.Documents) > 0 {
		wanted := kindNames[kind]
		if fallback != "" {
			wanted += " or " + kindNames[fallback]
		}
		return dial.Errorf(ErrNotFound, "%s lists no such %s; %s", report.Target, wanted, describeOtherKinds(report))
	}
	cause := ""
	for _, attempt := range report.Tried {
		if attempt.Code != catalog.CodeNotFound && attempt.Code != catalog.CodeNoLink {
			cause = fmt.Sprintf(" (%.200q: %.300q)", attempt.URL, attempt.Message)
			break
		}
	}
	if mayBePrivate(report) {
		return dial.Errorf(ErrNotFound, "no catalog or card was read at %s%s, and %w", report.Target, cause, ErrMayBePrivate)
	}
	return fmt.Errorf("%w: no catalog or card was read at %s%s; placard discover shows what was tried",
		ErrNotFound, report.Target, cause)
}

// describeOtherKinds says what a report has in place of the kind that was wanted, and how that is used.
func describeOtherKinds(report *discover.Report) string {
	has := func(kind catalog.Kind) bool { return len(entriesOfKind(report, kind)) > 0 }
	api := slices.IndexFunc(report.Entries, func(e discover.Entry) bool {
		mediaType := strings.ToLower(e.Entry.Type)
		return strings.Contains(mediaType, "openapi") || strings.Contains(mediaType, "swagger")
	})
	switch {
	case has(catalog.KindMCP):
		return "it lists an MCP server, whose tools placard connect lists and calls"
	case has(catalog.KindA2A):
		return "it lists an A2A agent, to which placard connect sends a message"
	case has(catalog.KindSkill):
		return "it lists a skill, which placard install puts in a client"
	case api >= 0:
		return fmt.Sprintf("it lists a REST API, which any HTTP client can call as %.200q describes",
			cmp.Or(report.Entries[api].URL, report.Entries[api].Document))
	case has(catalog.KindRegistry):
		return "it lists a registry, which placard search can ask"
	}
	return "placard discover shows what it lists"
}

// registryError says why the last registry that was asked gave no server.
func registryError(target string, attempt discover.Attempt) error {
	host := hostname.FromRawURL(attempt.URL)
	switch {
	case attempt.Code == catalog.CodeNotFound:
		return dial.Errorf(ErrNotFound, "the registry at %s does not list %s, or has deleted it; placard search shows the names",
			host, target)
	case attempt.Refused:
		return fmt.Errorf("%w: %s, in the registry at %s: %.400s", ErrRejected, target, host, attempt.Message)
	}
	return fmt.Errorf("%w: the registry at %s could not be asked for %s: %.300s", ErrUnreachable, host, target, attempt.Message)
}

// mayBePrivate reports whether a target asked for a credential, or is a missing page, which is how a private profile answers.
func mayBePrivate(report *discover.Report) bool {
	return slices.ContainsFunc(report.Tried, func(a discover.Attempt) bool {
		isMissingPage := a.Via == discover.ViaTarget && a.Code == catalog.CodeNotFound && strings.Contains(a.URL, "://")
		return a.Code == catalog.CodeNeedsAuth || isMissingPage
	})
}
