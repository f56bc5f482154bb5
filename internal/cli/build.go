package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/publisher/deploy"
	"github.com/placard/placard/internal/publisher/deploy/outdir"
	"github.com/placard/placard/internal/publisher/keys"
	"github.com/placard/placard/publish"
)

type buildFlags struct {
	config    configFlag
	outDir    string
	host      string
	checkOnly bool
	asJSON    bool
	isVerbose bool
	// isNewHost is no flag. It says that the folder was last built for another host.
	isNewHost bool
}

// A buildReport lists what was changed or, with --check, what would be.
type buildReport struct {
	Domain   string   `json:"domain"`
	Entries  int      `json:"entries"`
	Written  []string `json:"written"`
	Removed  []string `json:"removed"`
	Warnings []string `json:"warnings"`
	// Problem says why --check failed.
	Problem string `json:"problem,omitzero"`
}

func (a *app) buildCommand() *cobra.Command {
	var f buildFlags
	cmd := &cobra.Command{
		Use:   "build",
		Short: "Write the signed site to a folder, for any static host",
		Long: "Write both catalogs, the cards, the artifacts and the public keys to a folder.\n" +
			"Only what has changed is signed, and no file that Placard did not write is replaced.",
		Example: "  placard build -o public --host netlify\n" +
			"  placard build -o public --check",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runBuild(cmd.Context(), &f) },
	}
	f.config.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.outDir, "out", "o", "public", "the `DIR` that the site's root is deployed from")
	flags.StringVar(&f.host, "host", "",
		"add what a `HOST` needs, here and in later builds: "+strings.Join(deploy.Hosts, ", ")+" or none")
	flags.BoolVar(&f.checkOnly, "check", false,
		"write nothing, and exit 1 if a build would change anything; needs no private key")
	flags.BoolVar(&f.isVerbose, "verbose", false, "repeat the first build's advice on deploying the site")
	flags.BoolVar(&f.asJSON, "json", false, "print what changed as JSON")
	return cmd
}

func (a *app) runBuild(ctx context.Context, f *buildFlags) error {
	report := new(buildReport)
	manualSteps, err := a.updateOutput(ctx, f, report)
	// An error with an exit status means that --check found the folder out of date, which still gets a report.
	if err != nil && !hasExitStatus(err) {
		return err
	}
	if err != nil {
		report.Problem = err.Error()
	}
	if f.asJSON {
		printErr := a.out.json(report)
		err = errors.Join(err, printErr)
	} else {
		a.printBuildReport(f, report)
	}
	a.log.lines(manualSteps)
	return err
}

// updateOutput builds the site and writes it to the output folder or, with --check, only compares the two.
// It fills in the report as it goes, and returns what the publisher must still do by hand.
func (a *app) updateOutput(ctx context.Context, f *buildFlags, report *buildReport) (manualSteps string, err error) {
	// The lock is held from reading the keys to writing the last file. Otherwise a key rotation in between would be undone.
	var locked *keys.Folder
	if !f.checkOnly {
		locked, err = f.config.lockProject(ctx)
		if err != nil {
			return "", err
		}
		defer locked.Release()
	}
	project, err := f.config.openProject()
	if err != nil {
		return "", err
	}
	report.Domain = project.Domain()
	site, err := f.buildSite(project)
	if err != nil {
		return "", err
	}
	plan, deployment, err := f.planOutput(ctx, locked, site)
	if errors.Is(err, outdir.ErrInterrupted) {
		return "", exitErrorf(exitFailed, "%s is out of date, since %v; run placard build", f.outDir, err)
	}
	if err != nil {
		return "", err
	}

	report.Entries = site.Entries
	report.Warnings = slices.Concat(site.Warnings, plan.Notices, f.keyExposureWarnings())
	report.Written = f.inOutDir(plan.Write)
	report.Removed = f.inOutDir(plan.Remove)
	if hasNewState(project, site) {
		report.Written = append(report.Written, f.config.inFolder(keys.StateFile))
	}
	a.warn(report.Warnings...)

	if f.checkOnly {
		return "", f.checkUpToDate(site, plan, report)
	}
	manualSteps = f.newAdvice(site, plan, deployment)
	if err := f.writeFiles(ctx, locked, project, site, plan); err != nil {
		return "", err
	}
	return manualSteps, nil
}

// newAdvice returns the advice that no earlier build of the folder has given. Call it before the plan is applied.
func (f *buildFlags) newAdvice(site *publish.Site, plan *outdir.Plan, deployment *deploy.Deployment) string {
	isMissing := func(name string) bool {
		_, err := os.Stat(filepath.Join(f.outDir, name))
		return err != nil
	}
	advice := ""
	if f.isVerbose || isMissing(".well-known/ard.json") {
		advice = "\n" + deploy.LinkingAdvice(site)
	}
	// A host's steps may name each path, so they are due again when the paths change.
	if advice != "" || f.isNewHost || len(plan.Remove) > 0 || slices.ContainsFunc(plan.Write, isMissing) {
		advice += "\n" + deployment.Steps
	}
	return strings.TrimRight(advice, "\n")
}

// buildSite builds a project in memory. With --check it takes the key away first, so that nothing new can be signed.
func (f *buildFlags) buildSite(project *publish.Project) (*publish.Site, error) {
	if f.checkOnly {
		project.Key = ""
	}
	site, err := project.Build()
	if !errors.Is(err, publish.ErrNoKey) {
		return site, err
	}
	if f.checkOnly {
		return nil, exitErrorf(exitFailed,
			"%s is out of date, since the site has changes that are not signed; run placard build", f.outDir)
	}
	if project.Key == "" && project.State != nil {
		return nil, fmt.Errorf("%w\nSet %s to what placard key export prints where the key is, or restore %s",
			err, keys.KeyEnvName, f.config.inFolder(keys.KeyFile))
	}
	return nil, err
}

// planOutput compares the output folder with the site. If the project is locked, it adds the output folder to that lock.
func (f *buildFlags) planOutput(
	ctx context.Context, locked *keys.Folder, site *publish.Site,
) (*outdir.Plan, *deploy.Deployment, error) {
	if f.outDir == "" {
		return nil, nil, errors.New("-o is empty; name a folder, such as public")
	}
	host := strings.ToLower(f.host)
	if host != "" && host != "none" {
		// Locking makes the folder, and a mistyped host must not leave an empty one behind.
		if _, err := deploy.ForHost(host, site, f.outDir); err != nil {
			return nil, nil, err
		}
	}
	if locked != nil {
		if err := outdir.Lock(ctx, locked.Lock, f.outDir); err != nil {
			return nil, nil, err
		}
	}
	dir, err := outdir.Open(f.outDir)
	if err != nil {
		return nil, nil, err
	}
	switch host {
	case "":
		host = dir.Host() // The folder remembers the host of the last build.
	case "none":
		host = ""
	}
	f.isNewHost = host != dir.Host()
	deployment, err := deploy.ForHost(host, site, f.outDir)
	if err != nil {
		return nil, nil, err
	}
	plan, err := dir.Plan(host, deployment.Files)
	return plan, deployment, err
}

// hasNewState reports whether a build changed the project's state. How an editor saved the old file makes no difference.
func hasNewState(project *publish.Project, site *publish.Site) bool {
	old := bytes.ReplaceAll(ijson.ToUTF8(project.State), []byte("\r"), nil)
	return !bytes.Equal(old, site.State)
}

// checkUpToDate returns the reason why --check fails, or nil if it passes.
func (f *buildFlags) checkUpToDate(site *publish.Site, plan *outdir.Plan, report *buildReport) error {
	switch {
	case len(plan.Conflicts) > 0:
		return exitErrorf(exitFailed, "%s", strings.Join(plan.Conflicts, "\n"))
	case len(report.Written)+len(report.Removed) > 0:
		return exitErrorf(exitFailed, "%s is out of date; run placard build", f.outDir)
	case !site.Renew.IsZero() && !time.Now().Before(site.Renew):
		return exitErrorf(exitFailed, "signatures will expire soon; run placard build to renew them")
	}
	return nil
}

// writeFiles saves the project's state, and then changes the output folder. If the plan has a conflict, it does neither.
func (f *buildFlags) writeFiles(
	ctx context.Context, locked *keys.Folder, project *publish.Project, site *publish.Site, plan *outdir.Plan,
) error {
	if len(plan.Conflicts) > 0 {
		return fmt.Errorf("nothing was written.\n%s", strings.Join(plan.Conflicts, "\n"))
	}
	if hasNewState(project, site) {
		if err := locked.Write(ctx, f.config.inFolder(keys.StateFile), site.State, 0o644); err != nil {
			return err
		}
	}
	return plan.Apply()
}

// inOutDir returns the paths of some files in the output folder.
func (f *buildFlags) inOutDir(names []string) []string {
	var paths []string
	for _, name := range names {
		paths = append(paths, filepath.Join(f.outDir, name))
	}
	return paths
}

// keyExposureWarnings returns a warning if deploying the output folder could publish the private key.
func (f *buildFlags) keyExposureWarnings() []string {
	keyFile := f.config.inFolder(keys.KeyFile)
	absoluteKey, _ := filepath.Abs(keyFile)
	absoluteOut, _ := filepath.Abs(f.outDir)
	if relative, err := filepath.Rel(absoluteOut, absoluteKey); err != nil || !filepath.IsLocal(relative) {
		return nil
	}
	if _, err := os.Stat(absoluteKey); err != nil {
		return nil
	}
	return []string{fmt.Sprintf(
		"the private key %s is inside %s; deploy that folder only through git, which ignores the key", keyFile, f.outDir)}
}

func (a *app) printBuildReport(f *buildFlags, report *buildReport) {
	if f.checkOnly {
		a.printPaths("would write", report.Written)
		a.printPaths("would remove", report.Removed)
	} else {
		a.printPaths("wrote", report.Written)
		a.printPaths("removed", report.Removed)
	}
	if report.Problem == "" {
		a.out.line("%s is up to date: %s for %s.", f.outDir, plural(report.Entries, "entry", "entries"), report.Domain)
	}
}

// printPaths prints the first paths of a list, each after a verb, and counts the rest.
func (a *app) printPaths(verb string, paths []string) {
	const maxShown = 40
	for _, path := range paths[:min(len(paths), maxShown)] {
		a.out.line("%s %s", verb, path)
	}
	if len(paths) > maxShown {
		a.out.line("%s %d more", verb, len(paths)-maxShown)
	}
}
