package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/index/approval"
	"github.com/placard/placard/internal/registry/review"
)

// entryFlags are the flags of placard admin entry. Each subcommand has some of them.
type entryFlags struct{ owner, reason, revision, state string }

// subject returns what the flags and the argument, if there is one, name.
// An argument that can be neither an identifier nor a server's name is an owner.
func (f *entryFlags) subject(ctx context.Context, desk review.Desk, args []string) (subject approval.Subject, err error) {
	subject.Owner = f.owner
	if len(args) == 0 {
		return subject, nil
	}
	name := strings.TrimPrefix(args[0], serverjson.TargetPrefix)
	scheme, _, hasColon := strings.Cut(args[0], ":")
	isOwner := !hasColon || strings.Contains(scheme, ".") || scheme == "localhost"
	switch {
	case serverjson.IsName(name):
		subject.Identifier, err = desk.IdentifierOf(ctx, account.CommandLine, name)
	case name != args[0]:
		err = fmt.Errorf("%q is not a server's name such as mcp:com.example/tides; a decision takes no version", args[0])
	case isOwner && f.owner == "" && !strings.Contains(args[0], "/"):
		subject.Owner = args[0]
	default:
		subject.Identifier = args[0]
	}
	return subject, err
}

// noMatchAdvice is for a subject that matches no entry.
const noMatchAdvice = "check its spelling. A mirrored server's owner has the registry in front, " +
	"as in registry.modelcontextprotocol.io:com.example"

func (ad *admin) entryCommand() *cobra.Command {
	var f entryFlags
	list := &cobra.Command{
		Use:   "list [IDENTIFIER|OWNER]",
		Short: "List the entries, and what has changed in each since it was approved",
		Args:  cobra.MaximumNArgs(1),
		RunE: ad.withStore(mustExist, func(ctx context.Context, db *store.Store, args []string) error {
			desk := review.Open(db)
			subject, err := f.subject(ctx, desk, args)
			if err != nil {
				return err
			}
			return ad.listEntries(ctx, desk, review.Query{Subject: subject, State: approval.State(f.state)})
		}),
	}
	list.Flags().StringVar(&f.state, "state", "", "list only those in this `STATE`: waiting, approved or blocked")
	approve := ad.decisionCommand(&f, "approve", "Approve an entry as it is now, or each one that an owner lists now",
		func(desk review.Desk, ctx context.Context, caller account.Caller, r review.Request) (*review.Outcome, error) {
			return desk.Approve(ctx, caller, review.ApprovalRequest{Request: r, Revision: f.revision})
		})
	approve.Flags().StringVar(&f.revision, "revision", "", "refuse if it has changed since list showed this `REVISION`")
	approve.PreRunE = func(cmd *cobra.Command, _ []string) error {
		// A script's variable that was not set must not approve whatever is there.
		if cmd.Flags().Changed("revision") && strings.TrimSpace(f.revision) == "" {
			return errors.New("--revision is empty; give the one that list shows")
		}
		return nil
	}
	block := ad.decisionCommand(&f, "block", "Hide an entry, or all that an owner lists now and later", review.Desk.Block)
	unblock := ad.decisionCommand(&f, "unblock", "Undo a block", review.Desk.Unblock)
	group := commandGroup("entry", "Approve or block the registry's entries", list, approve, block, unblock)
	group.PersistentFlags().StringVar(&f.owner, "owner", "",
		"the `OWNER`: a registrable domain or, for mirrored servers, REGISTRY:NAMESPACE")
	return group
}

// A decideFunc is a method of [review.Desk].
type decideFunc func(review.Desk, context.Context, account.Caller, review.Request) (*review.Outcome, error)

func (ad *admin) decisionCommand(f *entryFlags, verb, short string, decide decideFunc) *cobra.Command {
	cmd := &cobra.Command{
		Use:   verb + " IDENTIFIER|OWNER",
		Short: short,
		Args:  cobra.MaximumNArgs(1),
		RunE: ad.withStore(mustExist, func(ctx context.Context, db *store.Store, args []string) error {
			desk := review.Open(db)
			subject, err := f.subject(ctx, desk, args)
			if err != nil {
				return err
			}
			request := review.Request{Identifier: subject.Identifier, Owner: subject.Owner, Reason: f.reason}
			outcome, err := decide(desk, ctx, account.CommandLine, request)
			if api.HasStatus(err, http.StatusConflict) {
				return exitErrorf(exitFailed, "%v", err)
			}
			if err != nil {
				return err
			}
			if ad.asJSON {
				return ad.out.json(outcome)
			}
			if !slices.ContainsFunc(outcome.Items, func(item *review.Item) bool { return item.Versions != nil }) {
				ad.warn("no entry here matches that now; " + noMatchAdvice)
			}
			for _, item := range outcome.Items {
				ad.printEntryState(item)
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&f.reason, "reason", "", "say why, in a `TEXT` that only operators see")
	return cmd
}

func (ad *admin) listEntries(ctx context.Context, desk review.Desk, query review.Query) error {
	list, err := desk.List(ctx, account.CommandLine, query, nil)
	if err != nil {
		return err
	}
	if ad.asJSON {
		return ad.out.json(list)
	}
	err = printList(ad, list.Items, func(item *review.Item) { ad.printEntryForReview(item, query.Identifier != "") })
	if len(list.Items) == 0 && query.State == "" && query.Subject != (approval.Subject{}) {
		ad.log.line("If you expected some, %s.", noMatchAdvice)
	}
	if list.Revision != "" && len(list.Items) > 0 {
		ad.out.line("All of this owner's entries together have the revision %s.", list.Revision)
	}
	return err
}

var stateColours = map[approval.State]colour{approval.Approved: green, approval.Waiting: yellow, approval.Blocked: red}

func (ad *admin) printEntryState(item *review.Item) {
	text := cmp.Or(item.Identifier, "every entry")
	if item.Owner != "" {
		text += "  of " + item.Owner
	}
	if item.Revision != "" {
		text += "  revision " + item.Revision
	}
	ad.out.labelled(stateColours[item.State], fmt.Sprintf("%-8s", item.State), "  %s", text)
}

// printEntryForReview prints an entry's state and, if it waits, all that an approval would cover.
// The tools' descriptions are long, so they are printed only if isAlone is set.
func (ad *admin) printEntryForReview(item *review.Item, isAlone bool) {
	ad.printEntryState(item)
	row := func(label, text string) { ad.out.line("  %-10s  %s", label, text) }
	if item.Reason != "" {
		row("reason", item.Reason)
	}
	if item.State != approval.Waiting {
		return
	}
	for _, change := range item.Changes {
		row("changed", change)
	}
	if diff := item.SettingsDiff(); diff != nil {
		ad.printDiff(diff)
	}
	for _, version := range item.Versions {
		if !version.IsWaiting {
			continue
		}
		row("version", cmp.Or(version.Version, "(none)")+", "+string(version.Status))
		offer := version.Offer()
		for _, endpoint := range offer.Endpoints {
			row("endpoint", endpoint.Name)
		}
		for _, p := range offer.Packages {
			row("package", p.Name)
		}
		for _, command := range version.Commands {
			row("command", command)
		}
		if version.Tools != nil {
			row("tools", strings.Join(slices.Sorted(maps.Keys(version.Tools)), ", "))
		}
		if version.LiveTools != nil {
			row("live tools", strings.Join(slices.Sorted(maps.Keys(version.LiveTools)), ", "))
		}
		if isAlone {
			for _, tool := range version.Definitions {
				row("tool", tool.Name+": "+showInvisible(tool.ShownDescription()))
			}
		}
	}
}
