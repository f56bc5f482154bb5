package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/advice"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/client/policy"
	"github.com/placard/placard/internal/client/unattended"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/parallel"
)

// compareLive opens a session with each MCP server that holds, and marks the report of any whose tools have changed.
// It calls no tool. reports has one item for each result.
func compareLive(
	ctx context.Context,
	user unattended.User,
	onlyListed policy.OnlyListed,
	results []connect.Recheck,
	reports []recheckReport,
) {
	const maxParallelSessions = 4
	parallel.Each(len(results), maxParallelSessions, func(i int) {
		service, report := results[i].Service, &reports[i]
		if service == nil || service.Kind != catalog.KindMCP {
			return
		}
		changes, err := liveChanges(ctx, user, onlyListed.Checks(), service)
		report.Problems, report.isRefused = changes, len(changes) > 0
		if err != nil {
			report.Problems = append(report.Problems, "its tools were not compared: "+advice.Explain(err))
		}
		report.Holds = len(report.Problems) == 0
		report.Compared = err == nil
	})
}

// liveChanges says how a server differs from what the lock file has. A tool that is missing is no alarm,
// since a server may list fewer to another account.
func liveChanges(
	ctx context.Context,
	user unattended.User,
	checks connect.Checks,
	service *connect.Service,
) (changes []string, err error) {
	if checks.Service != nil {
		if err := checks.Service(ctx, service); err != nil {
			return nil, err
		}
	}
	credentials, err := user.Credentials(service)
	if err != nil {
		return nil, err
	}
	session, err := service.MCP(ctx, credentials)
	if err != nil {
		return nil, err
	}
	defer func() { _ = session.Close() }()
	changes = slices.Clone(session.NotAsSigned)
	for _, change := range session.ToolChanges {
		if change.Change != "removed" {
			text := fmt.Sprintf("the tool %.100q was %s %s", change.Tool, change.Change, strings.Join(change.Parts, ", "))
			changes = append(changes, service.Redact(strings.TrimSpace(text)))
		}
	}
	if capabilities := session.SDK().InitializeResult().Capabilities; capabilities != nil && capabilities.Prompts != nil {
		// A guard checks the prompts as they are listed.
		count := 0
		for _, err := range session.SDK().Prompts(ctx, nil) {
			if count++; err != nil || count > limit.Tools {
				break
			}
		}
	}
	if withheld := session.Withheld(); withheld != nil {
		changes = append(changes, withheld.Error())
	}
	return changes, nil
}

// printUncompared says what --live cannot see.
func (a *app) printUncompared(ctx context.Context, lockFile string) {
	lock, err := lockfile.Read(ctx, lockfile.Path(lockFile))
	if err != nil {
		return // It has just been read.
	}
	hasUnguarded := false
	for _, record := range lock.Services {
		if record.IsCommand() && record.Guard != nil {
			a.log.line("%s was not compared, since only its client has its command. The guard checks it at each start.",
				clip(record.Guard.Name, maxNameLength))
		}
		hasUnguarded = hasUnguarded || (record.Kind == catalog.KindMCP && record.Guard == nil)
	}
	if hasUnguarded {
		a.log.line("Prompts, instructions and a tool's _meta are compared only if they are guarded or signed.")
	}
}
