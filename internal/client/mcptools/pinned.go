package mcptools

import (
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/search"
)

// A search reads a server's tools from a registry or a site, which may already have the change that
// the guard withholds. So its results keep to the pins of each guarded server.

// pinsOf returns a server's pinned tools by name, or nil if it is not guarded.
func pinsOf(lock *lockfile.File, identifier string) map[string]string {
	record := lock.ByIdentifier(identifier)
	if record == nil || record.Guard == nil || !record.Guard.HasLists {
		return nil
	}
	pins := map[string]string{}
	for _, pin := range record.Guard.Pins {
		if pin.Kind == definition.Tool {
			pins[pin.Name] = pin.Definition
		}
	}
	return pins
}

// keepPinnedNames takes out of each guarded server's matched tools those that have no pin.
func (s *Server) keepPinnedNames(ctx context.Context, report *search.Report) error {
	lock, err := lockfile.Read(ctx, s.policy.Lock)
	if err != nil {
		return err
	}
	for i := range report.Results {
		if pins := pinsOf(lock, report.Results[i].Entry.Identifier); pins != nil {
			isNew := func(name string) bool { return pins[name] == "" }
			report.Results[i].MatchedTools = slices.DeleteFunc(slices.Clone(report.Results[i].MatchedTools), isNew)
		}
	}
	return nil
}

// keepPinnedTools gives each tool of a guarded server its pinned definition, and takes out those that have none.
func (s *Server) keepPinnedTools(ctx context.Context, report *search.ToolReport) error {
	lock, err := lockfile.Read(ctx, s.policy.Lock)
	if err != nil {
		return err
	}
	found := len(report.Results)
	report.Results = slices.DeleteFunc(report.Results, func(result *search.ToolResult) bool {
		pins := pinsOf(lock, result.Identifier)
		if pins == nil {
			return false
		}
		pinned := pins[result.Tool.Name]
		result.Tool = search.Tool{}
		return json.Unmarshal([]byte(pinned), &result.Tool) != nil
	})
	if left := found - len(report.Results); left > 0 {
		report.Warnings = append(
			report.Warnings,
			fmt.Sprintf(
				"%d new tools of guarded servers are withheld; after list_tools, a person must run: placard review",
				left,
			),
		)
	}
	return nil
}
