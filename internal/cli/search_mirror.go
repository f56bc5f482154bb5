package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/format/shell"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/search"
)

// newMirrors returns the user's copies of MCP registries, or nil if the user has no cache folder.
func newMirrors(progress *mirrorProgress, registries []search.Registry) (*search.Mirrors, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		// An ARD registry can still be asked.
		if slices.ContainsFunc(registries, isOfficial) {
			return nil, fmt.Errorf("there is no cache folder for a copy of the official MCP Registry: %w", err)
		}
		return nil, nil
	}
	progress.folder = filepath.Join(cache, "placard", "mirrors")
	progress.stages = map[string]*stageProgress{}
	return &search.Mirrors{Folder: progress.folder, Progress: progress.update}, nil
}

func isOfficial(registry search.Registry) bool {
	return mcpregistry.BaseOf(registry.URL) == search.OfficialRegistry
}

// updateMirrors carries out --update.
func (a *app) updateMirrors(ctx context.Context, request search.Request) (*search.Report, error) {
	if request.Mirrors == nil {
		return nil, errors.New("--update is for the copy of an MCP registry, and this search uses none")
	}
	report, err := search.Update(ctx, request, 0)
	if err != nil {
		return nil, searchError(err, request)
	}
	if len(report.Mirrors)+len(report.Problems) == 0 {
		a.log.line("There is nothing to update: only an MCP registry is copied, and an ARD registry is asked each time.")
	}
	return report, nil
}

// runUpdate carries out --update with no text to search for.
func (a *app) runUpdate(ctx context.Context, f *searchFlags, request search.Request) error {
	report, err := a.updateMirrors(ctx, request)
	if err != nil {
		return err
	}
	a.printSearchNotices(request, report.Problems, report.Warnings)
	if f.asJSON {
		if err := a.out.json(report); err != nil {
			return err
		}
	} else {
		for _, status := range report.Mirrors {
			a.out.line("%s: %s.", status.Registry, describeMirror(status))
		}
	}
	if len(report.Problems) > 0 {
		return exitErrorf(exitNotFound, "the update did not finish; run it again to go on from there")
	}
	return nil
}

// searchError gives an error from package search its exit status.
func searchError(err error, request search.Request) error {
	if errors.Is(err, context.Canceled) && request.Mirrors != nil {
		return exitErrorf(exitNotFound, "interrupted; run it again to go on from there")
	}
	return withExitStatus(err)
}

func describeMirror(status search.MirrorStatus) string {
	age := "refreshed " + humanize.Time(status.CheckedAt)
	if status.CheckedAt.IsZero() {
		age = "not yet complete"
	} else if time.Since(status.CheckedAt).Abs() < time.Minute {
		age = "refreshed just now"
	}
	return countOfServers(status.Servers) + ", " + age
}

// printMirrorNotices says what was searched, and how to finish the vectors.
func (a *app) printMirrorNotices(f *searchFlags, mirrors []search.MirrorStatus) {
	for _, status := range mirrors {
		a.log.line("Searched a copy of %s: %s.", hostname.FromRawURL(status.Registry), describeMirror(status))
		if status.PendingVectors == 0 || f.update {
			continue
		}
		command := "placard search --update"
		if f.registries != nil || f.model.value != "" || f.settings.file != "" || f.fetch.hostMappings != nil {
			command += ", with the same flags"
		}
		a.log.line("%s of them can be found only by their words. To rank them all by meaning, run %s.",
			withCommas(status.PendingVectors), command)
	}
}

// explainMirrorFilters says why a filter that suits a catalog may have found nothing in a mirror.
func (a *app) explainMirrorFilters(request search.Request, report *search.Report) {
	if len(report.Results) == 0 && len(report.Mirrors) > 0 && len(request.Filter) > 0 {
		a.log.line(
			"An MCP registry's entries are unsigned, have no tags or capabilities, and name the registry as their publisher. " +
				"Their server.json is under data, as in --filter data.packages.registryType=npm.",
		)
	}
}

// installCommandFor returns the command that installs a result that an MCP registry vouches for, or "" for any other.
func (f *searchFlags) installCommandFor(result *search.Result) string {
	v := result.Verification
	_, name, ok := serverjson.SplitIdentifier(result.Entry.Identifier)
	if v == nil || v.Owner == "" || v.Code == search.CodeNotListed || !ok {
		return ""
	}
	command := "placard install " + serverjson.TargetPrefix + name
	// Another registry may have another server of the same name.
	if v.ListedBy != search.OfficialRegistry || f.hasOwnRegistries {
		command += " --registry " + shell.Quote(v.ListedBy)
	}
	return command
}
