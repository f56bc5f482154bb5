package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/client/advice"
	"github.com/placard/placard/internal/client/guard"
	"github.com/placard/placard/internal/client/install"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/client/userdir"
	"github.com/placard/placard/internal/format/shell"
)

// placeFlags choose a client's settings file.
type placeFlags struct {
	client, file string
	isProject    bool
}

func (f *placeFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.client, "client", "", "the `CLIENT`: "+strings.Join(install.Clients, ", "))
	flags.StringVar(&f.file, "file", "", "the settings `FILE`, if not the usual one")
	flags.BoolVar(&f.isProject, "project", false, "use the settings of the project in this folder, not your own")
}

func (f *placeFlags) isGiven() bool { return *f != placeFlags{} }

// place returns the file that the flags choose.
func (f *placeFlags) place() (install.Place, error) {
	if !slices.Contains(install.Clients, f.client) && (f.client != "" || f.file == "") {
		return install.Place{}, fmt.Errorf(
			"name a file with --file, or the client with --client: %s",
			strings.Join(install.Clients, ", "),
		)
	}
	if f.file != "" {
		_, err := os.Stat(f.file)
		return install.NewPlace(f.client, f.file), err
	}
	for _, place := range install.UsualPlaces(f.isProject) {
		if place.Client == f.client {
			return place, nil
		}
	}
	return install.Place{}, fmt.Errorf("%s has no such settings file; name one with --file", f.client)
}

// guardJournal returns the file that says what placard guard has changed.
func guardJournal() (install.Journal, error) {
	path, err := userdir.Path("wrapped.json")
	return install.Journal(path), err
}

type guardFlags struct {
	settings                placeFlags
	fetch                   fetchFlags
	lockFile                string
	undo, printOnly, asJSON bool
}

func (a *app) guardCommand() *cobra.Command {
	var f guardFlags
	cmd := &cobra.Command{
		Use:   "guard [NAME...] --client CLIENT",
		Short: "Put the servers that a client already has behind the guard",
		Long: "Rewrite a client's servers, or the named ones, so that they go through placard run, which withholds any\n" +
			"tool that changes. It verifies each remote server and opens a session with it, and starts no local one.\n" +
			"A server that would stop working is skipped and named, and the exit status is then 1.",
		Example: "  placard guard --client cursor\n" +
			"  placard guard files tides --client claude-code --project --print\n" +
			"  placard guard --file config.toml --undo",
		RunE: func(cmd *cobra.Command, names []string) error { return withExitStatus(a.runGuard(cmd, &f, names)) },
	}
	f.settings.addTo(cmd)
	f.fetch.addTo(cmd)
	addLockFlag(cmd, &f.lockFile)
	flags := cmd.Flags()
	flags.BoolVar(&f.undo, "undo", false, "restore the servers as they were")
	flags.BoolVar(&f.printOnly, "print", false, "only show what would change")
	flags.BoolVar(&f.asJSON, "json", false, "print the report as JSON")
	return cmd
}

// These are what placard guard may do with a server.
const (
	outcomeGuarded   = "guarded"
	outcomeRestored  = "restored"
	outcomeUnchanged = "unchanged"
	outcomeSkipped   = "skipped"
)

// A guardReport says what became of one server.
type guardReport struct {
	Name    string `json:"name"`
	Project string `json:"project,omitzero"`
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitzero"`
	// ReviewName is what placard review calls it.
	ReviewName string `json:"reviewName,omitzero"`
	// Setting is its new command or URL. It is given only with --print, since the user's own arguments may hold a secret.
	Setting []string `json:"setting,omitzero"`
}

func (a *app) runGuard(cmd *cobra.Command, f *guardFlags, names []string) error {
	place, err := f.settings.place()
	if err != nil {
		return err
	}
	servers, err := chooseServers(place, names)
	if err != nil {
		return a.reportNotFound(f.asJSON, place.File, err)
	}
	journal, err := guardJournal()
	if err != nil {
		return err
	}
	var changes []*install.Change
	for _, server := range servers {
		if f.reasonToLeave(server) == "" {
			changes = append(changes, &install.Change{Server: server})
		}
	}
	switch {
	case changes == nil:
	case f.undo:
		err = journal.Unwrap(cmd.Context(), changes, f.printOnly)
	default:
		err = a.wrapServers(cmd, f, journal, changes)
	}
	if err != nil {
		return err
	}
	var reports []guardReport
	for _, server := range servers {
		report := guardReport{
			Name:    server.Name,
			Project: server.Project,
			Outcome: outcomeUnchanged,
			Reason:  f.reasonToLeave(server),
		}
		if report.Reason == "" {
			f.describeChange(&report, changes[0])
			changes = changes[1:]
		}
		reports = append(reports, report)
	}
	return a.printGuardReports(f, place, reports)
}

// chooseServers returns the servers of a file that have some names, or all of them if there are no names.
func chooseServers(place install.Place, names []string) ([]install.Server, error) {
	servers, err := place.Servers()
	if err != nil {
		return nil, err
	}
	if len(servers) == 0 {
		return nil, exitErrorf(exitNotFound, "there is no MCP server in %s; --project or --file chooses another file", place.File)
	}
	var known []string
	for _, server := range servers {
		known = append(known, server.Name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, exitErrorf(exitNotFound, "%s has no server named %q; it has %q", place.File, name, known)
		}
	}
	return slices.DeleteFunc(
		servers,
		func(s install.Server) bool { return len(names) > 0 && !slices.Contains(names, s.Name) },
	), nil
}

// reasonToLeave says why there is nothing to do for a server, or returns "".
func (f *guardFlags) reasonToLeave(server install.Server) string {
	run, isGuarded := server.Run()
	switch {
	case f.undo && !isGuarded:
		return "it is not behind the guard"
	case f.undo && !server.IsWrapped():
		return "it was installed behind the guard, so it has no earlier setting; to go without, run: " + unguardedInstall(
			server,
			run,
		)
	case f.undo:
		return ""
	case isGuarded:
		return "it is behind the guard already"
	case server.IsPlacard():
		return "it is Placard itself"
	}
	return ""
}

// unguardedInstall returns the command that installs a guarded server without the guard.
func unguardedInstall(server install.Server, run install.Run) string {
	words := []string{"placard", "install", run.Target}
	words = append(words, run.FlagsWithout("name", "relist", "header-env")...)
	client := cmp.Or(server.Client, "CLIENT")
	return shellLine(append(words, "--name", server.Name, "--client", client, "--file", server.File, "--no-guard", "--accept"))
}

func shellLine(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = shell.Quote(word)
	}
	return strings.Join(quoted, " ")
}

// wrapServers puts the servers behind the guard. One that is skipped gets an error in its change.
func (a *app) wrapServers(cmd *cobra.Command, f *guardFlags, journal install.Journal, changes []*install.Change) error {
	ctx := cmd.Context()
	program, err := programForSetting(cmd, f.printOnly)
	if err != nil {
		return err
	}
	path, err := lockPath(f.lockFile)
	if err != nil {
		return err
	}
	lock, err := lockfile.Read(ctx, lockfile.Path(path))
	if err != nil {
		return err
	}
	remotes, err := a.checkServers(cmd, f, lock, changes)
	if err != nil {
		return err
	}
	changes = slices.DeleteFunc(slices.Clone(changes), func(c *install.Change) bool { return c.Err != nil })
	if len(changes) == 0 {
		return nil
	}
	for _, change := range changes {
		if change.Server.URL() != "" {
			change.Flags = append(change.Flags, inheritedFlags(cmd)...)
		}
		if absolute, _ := filepath.Abs(path); f.lockFile != "" && !slices.Contains(change.Flags, "--lock") {
			change.Flags = append(change.Flags, "--lock", absolute)
		}
	}
	if err := journal.PlanWrap(ctx, changes, program, lock.GuardNames(), f.printOnly); err != nil || f.printOnly {
		return err
	}
	for _, change := range changes {
		if change.Err == nil {
			change.Err = recordGuarded(ctx, path, change, remotes[change])
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return changes[0].Server.Wrap(ctx, changes)
}

// recordGuarded records a server in the lock file, so that its name is taken and a remote one's keys are held from now on.
func recordGuarded(ctx context.Context, path string, change *install.Change, remote *checkedRemote) error {
	if remote != nil {
		return remote.remember(ctx, change.PinName)
	}
	_, err := guard.ForCommand(ctx, guard.Config{Store: lockfile.Path(path)}, change.PinName)
	return err
}

func (f *guardFlags) describeChange(report *guardReport, change *install.Change) {
	switch {
	case change.Err != nil:
		report.Outcome, report.Reason = outcomeSkipped, advice.Explain(change.Err)
		return
	case f.undo:
		report.Outcome = outcomeRestored
	default:
		report.Outcome, report.ReviewName = outcomeGuarded, change.PinName
	}
	if f.printOnly {
		report.Setting = change.Words
	}
}

var outcomeColours = map[string]colour{
	outcomeGuarded:   green,
	outcomeRestored:  green,
	outcomeUnchanged: dim,
	outcomeSkipped:   yellow,
}

func (a *app) printGuardReports(f *guardFlags, place install.Place, reports []guardReport) error {
	counts := map[string]int{}
	for _, report := range reports {
		counts[report.Outcome]++
	}
	changed := counts[outcomeGuarded] + counts[outcomeRestored]
	if f.asJSON {
		if err := a.out.json(
			map[string]any{"file": place.File, "written": changed > 0 && !f.printOnly, "servers": reports},
		); err != nil {
			return err
		}
	} else {
		for _, report := range reports {
			a.printGuardReport(report)
		}
	}
	if changed == 0 || f.printOnly {
		a.log.line("%s was not changed.", place.File)
	} else {
		a.log.line("%s changed in %s. Restart the client.", plural(changed, "server was", "servers were"), place.File)
		if obstacle := install.Obstacle(place.Client, place.File); obstacle != "" {
			a.warn(obstacle)
		}
		// Skipping such a server would leave it running against the user's own rule, so it is wrapped all the same.
		if strict, _ := new(settingsFlag).strictSettings(); strict != nil && !f.undo {
			a.warn("your settings have onlyListed, so the guard will refuse every local command, and any remote server " +
				"that your registry does not list; add listed servers with placard install, or run this again with --undo")
		}
	}
	if counts[outcomeSkipped] > 0 {
		return exitErrorf(exitFailed, "%s skipped", plural(counts[outcomeSkipped], "server was", "servers were"))
	}
	return nil
}

func (a *app) printGuardReport(report guardReport) {
	text := report.Name
	if report.Project != "" {
		text += " (in " + report.Project + ")"
	}
	if report.Reason != "" {
		text += ": " + report.Reason
	} else if report.ReviewName != "" && report.ReviewName != report.Name {
		text += ", which placard review calls " + report.ReviewName
	}
	a.out.labelled(outcomeColours[report.Outcome], fmt.Sprintf("%-9s", report.Outcome), "  %s", text)
	if report.Setting != nil {
		a.out.line("           %s", shellLine(report.Setting))
	}
}
