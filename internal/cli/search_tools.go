package cli

import (
	"context"
	"slices"

	"github.com/placard/placard/search"
	"github.com/placard/placard/trust"
)

// searchTools finds single tools, and prints them.
func (a *app) searchTools(ctx context.Context, f *searchFlags, request search.Request) error {
	report, err := search.FindTools(ctx, request)
	if err != nil {
		return withExitStatus(err)
	}
	a.printSearchNotices(request, report.Problems, report.Warnings)
	if f.asJSON {
		if err := a.out.json(report); err != nil {
			return err
		}
	} else {
		a.printToolResults(report.Results)
	}
	if len(report.Results) == 0 && !searchedNothing(request, report.Problems) {
		return exitErrorf(exitNotFound, "no tool serves that request; many cards list none, so try without --tools")
	}
	hasFailed := func(r *search.ToolResult) bool { return r.Status == trust.Failed || r.Code == search.CodeNotListed }
	return searchOutcome(request, report.Problems, len(report.Results), slices.ContainsFunc(report.Results, hasFailed))
}

func (a *app) printToolResults(results []*search.ToolResult) {
	for _, result := range results {
		label, labelColour := statusLabel(result.Status, result.Claimed)
		signed := "tool not signed"
		if result.Signed {
			signed = "tool signed"
		}
		a.out.labelled(labelColour, label, "  %s  on %s  (score %d, %s)",
			oneLine(result.Tool.Name, maxNameLength), oneLine(result.Identifier, maxAddressLength), result.Score, signed)
		if description := oneLine(result.Tool.Description, maxResultDescriptionLength); description != "" {
			a.out.line("    %s", description)
		}
		if result.Code == search.CodeNotListed {
			a.out.line("    its publisher does not confirm this tool")
		}
		if result.ServedByPublisher != nil {
			a.out.line("    listed by a host that is not its publisher")
		}
	}
	if slices.ContainsFunc(results, func(r *search.ToolResult) bool { return r.Status == "" }) {
		a.log.line(registrysWordNotice)
	}
	if len(results) > 0 {
		a.log.line("Call one with: placard connect IDENTIFIER --call TOOL --args JSON")
	}
}
