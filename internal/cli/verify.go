package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/trust"
)

// requiredStatuses gives the minimum status that meets each value of --require.
var requiredStatuses = map[string]trust.Status{"verified": trust.Verified, "identity": trust.Identity, "none": trust.Unsigned}

// parseRequire returns the minimum status that meets a value of --require. An empty value gives an empty status.
func parseRequire(value string) (trust.Status, error) {
	status, ok := requiredStatuses[value]
	if !ok && value != "" {
		return "", fmt.Errorf("--require is verified, identity or none, not %q", value)
	}
	return status, nil
}

type verifyFlags struct {
	targetFlags
	require  string
	lockFile string
	isLive   bool
}

func (a *app) verifyCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "verify TARGET",
		Short: "Check who signed each entry, and what that covers",
		Long: "Check who signed each entry, and what that covers. Each entry gets a status:\n" +
			"- verified: its publisher signed the entry or its content. That does not make it safe.\n" +
			"- identity: a signature is good, but it does not prove the entry or its content.\n" +
			"- unverifiable: it is signed, but the signature cannot be judged.\n" +
			"- unsigned: its publisher signed nothing about it.\n" +
			"- failed: a signature in its publisher's name does not hold. Do not use it.\n\n" +
			"The exit status is 0 if every entry meets --require, 1 if one does not, and 3 if nothing\n" +
			"was found.\n\n" + targetHelp,
		Example: "  placard verify example.com\n" +
			"  placard verify public/ --require verified\n" +
			"  placard verify urn:air:example.com:search --json",
		Args: f.checkArguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			if f.lockFile != "" {
				return a.runVerifyLock(cmd, &f)
			}
			return a.runVerify(cmd.Context(), &f, args[0])
		},
	}
	f.addTo(cmd)
	f.addVerboseFlag(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.lockFile, "lock", "", "recheck every service that a lock `FILE` records, in place of a target")
	flags.BoolVar(&f.isLive, "live", false, "with --lock, open a session with each MCP server, and compare its tools too")
	flags.StringVar(&f.require, "require", "identity",
		"the lowest `STATUS` that passes: verified, identity or none; a failed entry never does")
	return cmd
}

// checkArguments requires either one target or --lock.
func (f *verifyFlags) checkArguments(cmd *cobra.Command, args []string) error {
	if f.lockFile == "" && f.isLive {
		return errors.New("--live compares tools with those in a lock file, so it needs --lock FILE")
	}
	if f.lockFile == "" {
		return oneArgument("example.com")(cmd, args)
	}
	if len(args) > 0 || f.entry != "" {
		return errors.New("--lock rechecks every service in the file, so it takes no target and no --entry")
	}
	return nil
}

func (a *app) runVerify(ctx context.Context, f *verifyFlags, target string) error {
	required, err := parseRequire(cmp.Or(f.require, "identity"))
	if err != nil {
		return err
	}
	report, err := a.discoverAndPrint(ctx, &f.targetFlags, target, connect.Find, f.detail(withEvidence))
	if err != nil {
		return err
	}
	if err := checkHasEntries(report, f.entry); err != nil {
		return err
	}
	failing := 0
	for _, entry := range report.Entries {
		if !entry.Status.AtLeast(required) {
			failing++
		}
	}
	if failing > 0 {
		return exitErrorf(exitFailed, "%s short of --require %s; the reason is under each one",
			plural(failing, "entry falls", "entries fall"), f.require)
	}
	// If the user asked about one entry, the rest of the site does not matter.
	if f.entry == "" && !strings.HasPrefix(target, "urn:") {
		if err := checkWholeSiteWasRead(report); err != nil {
			return err
		}
	}
	if !f.asJSON {
		a.log.lines(nextAfterVerify(report))
	}
	return nil
}

// nextAfterVerify returns the next step after a report that has passed, or "" if Placard has none to offer.
func nextAfterVerify(report *discover.Report) string {
	has := func(kind catalog.Kind) bool {
		return slices.ContainsFunc(report.Entries, func(e discover.Entry) bool { return catalog.KindOf(e.Entry.Type) == kind })
	}
	switch {
	case report.Preview != "":
		return "Next: deploy it, then run placard check " + report.Preview
	case has(catalog.KindMCP):
		return "Next: placard connect lists a server's tools, and placard install adds it to a client."
	case has(catalog.KindA2A):
		return "Next: placard connect --message sends an agent a message."
	case has(catalog.KindSkill):
		return "Next: placard install adds a skill to a client."
	}
	return ""
}

// checkWholeSiteWasRead returns an error if the site may have entries that the report lacks.
func checkWholeSiteWasRead(report *discover.Report) error {
	isRefusedCatalog := func(attempt discover.Attempt) bool {
		return attempt.Refused && !attempt.IsCard && attempt.Via != discover.ViaNested
	}
	if slices.ContainsFunc(report.Tried, isRefusedCatalog) {
		return exitErrorf(exitFailed, "one of the site's catalogs was refused, so not every entry was checked")
	}
	if report.Truncated {
		return exitErrorf(exitFailed, "a limit on size or time left part of the site unread, so not every entry was checked")
	}
	return nil
}
