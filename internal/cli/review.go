package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/client/guard"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/format/invisible"
)

type reviewFlags struct {
	lockFile                string
	accept, dismiss, asJSON bool
}

func (a *app) reviewCommand() *cobra.Command {
	var f reviewFlags
	cmd := &cobra.Command{
		Use:   "review [NAME]",
		Short: "Show the changes that the guard has withheld, and accept them",
		Long: "Show the new or changed tools, prompts and instructions that the guard has withheld. The exit\n" +
			"status is 1 if any change is waiting. --accept trusts exactly what you were shown, and nothing\n" +
			"that has come since.",
		Example: "  placard review\n" +
			"  placard review example-tides --accept",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.runReview(cmd.Context(), &f, strings.Join(args, ""))
		},
	}
	flags := cmd.Flags()
	addLockFlag(cmd, &f.lockFile)
	flags.BoolVar(&f.accept, "accept", false, "trust the changes that you were shown")
	flags.BoolVar(&f.dismiss, "dismiss", false, "forget the changes without trusting them, as after a server has undone one")
	flags.BoolVar(&f.asJSON, "json", false, "print the report as JSON")
	cmd.MarkFlagsMutuallyExclusive("accept", "dismiss")
	return cmd
}

func (f *reviewFlags) decision() (decision guard.Decision, state string) {
	switch {
	case f.accept:
		return guard.Accept, "accepted"
	case f.dismiss:
		return guard.Dismiss, "dismissed"
	}
	return guard.Undecided, stateWaiting
}

const stateWaiting = "waiting"

// A changeReport is one change, as placard review prints it.
type changeReport struct {
	Server     string          `json:"server"`
	Identifier string          `json:"identifier"`
	Kind       definition.Kind `json:"kind"`
	Name       string          `json:"name,omitzero"`
	Hash       string          `json:"hash"`
	IsNew      bool            `json:"new"`
	Signed     bool            `json:"signed"`
	State      string          `json:"state"`
	Before     string          `json:"before,omitzero"`
	After      string          `json:"after"`

	// publisherSigns reports that the publisher signs its definitions, whether or not it signed this one.
	publisherSigns bool
}

func (a *app) runReview(ctx context.Context, f *reviewFlags, name string) error {
	path, err := lockPath(f.lockFile)
	if err != nil {
		return err
	}
	store := lockfile.Path(path)
	lock, err := lockfile.Read(ctx, store)
	if err != nil {
		return err
	}
	records := lock.Named(name)
	if len(records) == 0 && (name != "" || f.lockFile != "") {
		return a.reportNotFound(f.asJSON, name,
			exitErrorf(exitNotFound, "%s records no such server; placard list shows the names", lockfile.Describe(store)))
	}
	reviews := guard.Reviews(records)
	decision, state := f.decision()
	reports, waiting := newChangeReports(reviews, state)
	if f.asJSON {
		err = a.out.json(map[string]any{"lock": path, "changes": reports})
	} else {
		a.printChangeReports(reports)
	}
	// Nothing counts as shown unless it has been written.
	if err = errors.Join(err, a.out.Flush()); err != nil {
		return err
	}
	if len(reviews) == 0 {
		a.log.line("No change is waiting.")
		return nil
	}
	if err := guard.Decide(ctx, store, reviews, decision); err != nil {
		return err
	}
	if decided := len(reports) - waiting; decided > 0 {
		a.log.line("%s %s.", plural(decided, "change was", "changes were"), state)
	}
	if waiting == 0 {
		return nil
	}
	next := "; run this again with --accept if you trust them, or with --dismiss if the server has undone them"
	if decision != guard.Undecided {
		next = ", having come after your last review; read what is marked as waiting, and run this again to decide on it"
	}
	return exitErrorf(exitFailed, "%s%s", plural(waiting, "change waits", "changes wait"), next)
}

// newChangeReports returns a report of each change, and how many will still wait. Those that are due get the given state.
func newChangeReports(reviews []guard.Review, state string) (reports []changeReport, waiting int) {
	for _, review := range reviews {
		for _, change := range review.Changes {
			report := changeReport{
				Server: review.Name, Identifier: review.Identifier, Kind: change.Kind, Name: change.Name, Hash: change.Hash,
				IsNew: change.Before == "", Before: change.Before, After: change.Definition, State: state,
				Signed: change.Signed != nil && *change.Signed, publisherSigns: change.Signed != nil,
			}
			if !change.IsDue {
				report.State = stateWaiting
			}
			if report.State == stateWaiting {
				waiting++
			}
			reports = append(reports, report)
		}
	}
	return reports, waiting
}

func (a *app) printChangeReports(reports []changeReport) {
	for _, report := range reports {
		what := describeChange(definition.Key{Kind: report.Kind, Name: report.Name}, report.Before, report.After)
		a.out.labelled(yellow, report.State, "  %s: %s", report.Server, what)
		switch {
		case report.Signed:
			a.out.labelled(green, "  Signed", ": the publisher signed exactly this. That says who wrote it, not that it is safe.")
		case report.publisherSigns:
			a.out.labelled(red, "  Not signed", ": the publisher signs its tools, and this is not among them.")
		default:
			a.out.line("  Not signed: no signed list of its tools was at hand, so nothing shows who made this change.")
		}
		a.printDiff(definition.Diff(report.Before, report.After))
	}
}

// describeChange says what has happened to a definition, given its JSON before and after. Either may be empty.
func describeChange(key definition.Key, before, after string) string {
	switch {
	case key.Kind == definition.Instructions:
		return "the instructions have changed"
	case before == "":
		return fmt.Sprintf("the %s %s is new", key.Kind, showInvisible(key.Name))
	case after == "":
		return fmt.Sprintf("the %s %s is gone", key.Kind, showInvisible(key.Name))
	}
	return fmt.Sprintf("the %s %s has changed", key.Kind, showInvisible(key.Name))
}

func (a *app) printDiff(lines []definition.Line) {
	for _, line := range lines {
		a.out.labelled(diffColours[line.Mark], "  "+line.Mark+" "+showInvisible(line.Text), "")
	}
	a.out.line("")
}

var diffColours = map[string]colour{definition.Removed: red, definition.Added: green, definition.Same: dim}

// showInvisible spells out each character that takes no room or looks like a space. Here a person
// decides on the text, so even those count that the printer leaves in ordinary text.
func showInvisible(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if invisible.Is(r) || !unicode.IsPrint(r) {
			fmt.Fprintf(&shown, "<U+%04X>", r)
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}
