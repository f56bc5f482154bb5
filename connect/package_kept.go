package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/launch"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/trust"
)

// This file serves [Options.KeepPackage]. A package that runs on the user's machine should not stop
// because a registry is down, or because its publisher has released another version.
// The lock file only describes that package: it still starts only if Options.AllowCommand allows its command.

// namedVersion returns the version in a target of the form mcp:NAME@VERSION, or "".
func namedVersion(target string) string {
	name, isInRegistry := strings.CutPrefix(strings.TrimSpace(target), serverjson.TargetPrefix)
	if _, version, _ := strings.Cut(name, "@"); isInRegistry && version != serverjson.Latest {
		return version
	}
	return ""
}

// keepRecordedPackage makes the service the package that its record has, and reports whether it has one that can be run.
func (s *Service) keepRecordedPackage() bool {
	if !s.options.KeepPackage || s.recorded == nil || s.recorded.Package == nil || !s.options.wantsPackage() {
		return false
	}
	if version := namedVersion(s.target); version != "" && version != s.recorded.Version {
		return false
	}
	described, err := ijson.Parse([]byte(s.recorded.Package.JSON))
	if err != nil {
		return false
	}
	holder := ijson.Object{}.WithText("name", "recorded").With("packages", ijson.Array([]ijson.Value{described}))
	card, err := catalog.ParseCard(holder.Value())
	if err != nil || len(card.Packages) == 0 || !s.options.allowsPackage(card.Packages[0]) {
		return false
	}
	recipe, err := launch.NewRecipe(card.Packages[0], s.recorded.Registry)
	if err != nil {
		return false
	}
	s.usePackage(recipe)
	s.isKeptPackage = true
	return true
}

// isOutage reports whether a target gave nothing because its host did not answer. One that is absent or refused is no outage.
func isOutage(report *discover.Report) bool {
	isDown := func(a discover.Attempt) bool {
		return a.Code == catalog.CodeUnreachable || a.Code == catalog.CodeTimeout || a.Code == catalog.CodeHTTPError
	}
	isRefused := func(a discover.Attempt) bool { return a.Refused }
	return len(report.Documents) == 0 && slices.ContainsFunc(report.Tried, isDown) &&
		!slices.ContainsFunc(report.Tried, isRefused)
}

// duringOutage returns the package that the lock file has for a target which is out of reach. If it has none, it returns cause.
func duringOutage(ctx context.Context, report *discover.Report, options Options, cause error) (*Service, error) {
	if !options.KeepPackage || !isOutage(report) {
		return nil, cause
	}
	s := &Service{Report: report, Kind: catalog.KindMCP, options: options, target: report.Target, state: new(serviceState)}
	s.lock = options.lockStore()
	lock, err := lockfile.Read(ctx, s.lock)
	if err != nil {
		return nil, errors.Join(cause, err)
	}
	s.Entry.Identifier = options.Find.Entry // The selector may be the whole identifier.
	s.recorded = lock.Find(s.lockKey())
	// It must have been pinned, since nobody can now say what its publisher signed.
	isPinned := s.recorded != nil && s.recorded.Guard != nil && s.recorded.Guard.HasLists
	if !isPinned || !s.recorded.Status.AtLeast(cmp.Or(options.Require, trust.Unsigned)) || !s.keepRecordedPackage() {
		return nil, cause
	}
	s.isUnchecked, s.state.isGuarded = true, true
	s.Entry = discover.Entry{
		Identifier: s.recorded.Identifier, Owner: s.recorded.Owner, Registry: s.recorded.Registry,
		Entry: &catalog.Entry{Identifier: s.recorded.Identifier, Type: catalog.TypeServerCard},
	}
	s.Entry.Status = trust.Unverifiable
	if err := runCheck(ctx, options.Checks.Service, s); err != nil {
		return nil, err
	}
	s.Notes = append(s.Notes, fmt.Sprintf(
		"It could not be verified now, so the package that the lock file has is run, under its pins (%v).", cause))
	return s, nil
}
