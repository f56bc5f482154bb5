package cli

import (
	"context"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/backend/store"
)

// An admin runs the subcommands of placard admin. They work directly on a server's database, also while it serves.
type admin struct {
	*app
	database databaseFlags
	asJSON   bool
}

func (a *app) adminCommand() *cobra.Command {
	ad := &admin{app: a}
	cmd := commandGroup("admin", "Manage a server's accounts, keys, sources, entries and backups",
		ad.accountCommand(), ad.apiKeyCommand(), ad.sourceCommand(), ad.crawlCommand(), ad.entryCommand(), ad.allowlistCommand(),
		ad.backupCommand(), ad.restoreCommand(), ad.auditCommand(), ad.forgetSigningKeysCommand())
	ad.database.addTo(cmd)
	cmd.PersistentFlags().BoolVar(&ad.asJSON, "json", false, "print the result as JSON")
	return cmd
}

// withStore returns the body of a command that opens the database, calls run, and closes the database.
func (ad *admin) withStore(mode openMode, run func(ctx context.Context, db *store.Store, args []string) error) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		db, err := ad.openStore(cmd.Context(), &ad.database, mode)
		if err != nil {
			return err
		}
		defer func() { _ = db.Close() }()
		err = run(cmd.Context(), db, args)
		if api.HasStatus(err, http.StatusNotFound) || api.HasStatus(err, http.StatusServiceUnavailable) {
			return exitErrorf(exitNotFound, "%v", err)
		}
		return err
	}
}

// printResult prints a command's result: jsonValue with --json, and otherwise a line of text.
func (ad *admin) printResult(jsonValue any, format string, args ...any) error {
	if ad.asJSON {
		return ad.out.json(jsonValue)
	}
	ad.out.line(format, args...)
	return nil
}

// printList prints items as JSON with --json, and otherwise each with printItem.
func printList[T any](ad *admin, items []T, printItem func(T)) error {
	if ad.asJSON {
		return ad.out.json(map[string]any{"items": items})
	}
	for _, item := range items {
		printItem(item)
	}
	if len(items) == 0 {
		ad.log.line("There are none.")
	}
	return nil
}

func (ad *admin) auditCommand() *cobra.Command {
	var limit uint16
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "Show who changed what, newest first",
		Args:  cobra.NoArgs,
		RunE: ad.withStore(mustExist, func(ctx context.Context, db *store.Store, _ []string) error {
			records, err := account.Accounts{Store: db}.AuditRecords(ctx, account.CommandLine, "", int(limit))
			if err != nil {
				return err
			}
			return printList(ad, records, ad.printAuditRecord)
		}),
	}
	cmd.Flags().Uint16Var(&limit, "limit", 100, "show at most `N` records")
	return cmd
}

func (ad *admin) printAuditRecord(r *store.AuditRecord) {
	actor := r.Actor
	if actor == "" {
		actor = "(command line)"
	}
	ad.out.line("%s  %-14s  %-18s  %s %s %s", r.At.Format(time.RFC3339), actor, r.Action, r.Account, r.Profile, r.Detail)
}

func (ad *admin) forgetSigningKeysCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "forget-signing-keys",
		Short: "Let the next server start with a new signing key, after the old one is lost",
		Args:  cobra.NoArgs,
		RunE:  ad.withStore(mustExist, ad.forgetSigningKeys),
	}
}

func (ad *admin) forgetSigningKeys(ctx context.Context, db *store.Store, _ []string) error {
	err := db.Write(ctx, func(tx store.Tx) error {
		if err := tx.ForgetKeys(ctx); err != nil {
			return err
		}
		return account.CommandLine.Audit(ctx, tx, store.AuditRecord{Action: "signing-keys.forget"})
	})
	if err != nil {
		return err
	}
	return ad.printResult(map[string]string{"forgotten": "signing keys"},
		"The signing keys are forgotten. The next server to start signs everything with its own.")
}
