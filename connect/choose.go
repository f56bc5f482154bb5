package connect

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/semver"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
)

// choose returns the latest version of the one service of a kind.
func choose(report *discover.Report, kind catalog.Kind) (discover.Entry, error) {
	ofKind := func(kind catalog.Kind) []discover.Entry {
		return slices.DeleteFunc(slices.Clone(report.Entries), func(e discover.Entry) bool { return catalog.KindOf(e.Entry.Type) != kind })
	}
	entries := ofKind(kind)
	if kind == "" {
		if entries = ofKind(catalog.KindMCP); len(entries) == 0 {
			entries = ofKind(catalog.KindA2A)
		}
	}
	if len(entries) == 0 {
		return discover.Entry{}, nothingIn(report, kind)
	}
	var identifiers []string
	for _, e := range entries {
		if quoted := fmt.Sprintf("%.200q", e.Identifier); len(identifiers) < 20 && !slices.Contains(identifiers, quoted) {
			identifiers = append(identifiers, quoted)
		}
	}
	if len(identifiers) > 1 {
		return discover.Entry{}, fmt.Errorf("%s has several services; choose one with --entry:\n  %s", report.Target, strings.Join(identifiers, "\n  "))
	}
	return slices.MaxFunc(entries, func(a, b discover.Entry) int {
		return semver.Compare("v"+strings.TrimPrefix(a.Entry.Version, "v"), "v"+strings.TrimPrefix(b.Entry.Version, "v"))
	}), nil
}

func nothingIn(report *discover.Report, kind catalog.Kind) error {
	wanted := map[catalog.Kind]string{catalog.KindMCP: "MCP server", catalog.KindA2A: "A2A agent", "": "MCP server or A2A agent"}[kind]
	if len(report.Documents) > 0 {
		return fmt.Errorf("%w: %s lists no such %s; placard discover shows what it lists", ErrNotFound, report.Target, wanted)
	}
	cause := ""
	if i := slices.IndexFunc(report.Tried, func(a discover.Attempt) bool { return a.Code != "not-found" && a.Code != "no-link" }); i >= 0 {
		cause = fmt.Sprintf(" (%.200q: %.300q)", report.Tried[i].URL, report.Tried[i].Message)
	}
	return fmt.Errorf("%w: no catalog or card was read at %s%s; placard discover shows what was tried", ErrNotFound, report.Target, cause)
}
