package cli

import (
	"context"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/store"
)

func (ad *admin) accountCommand() *cobra.Command {
	var newAccount account.NewAccount
	add := &cobra.Command{
		Use:   "add NAME",
		Short: "Add an account, and print its key once",
		Args:  oneArgument("studio"),
		RunE: ad.withStore(createIfMissing, func(ctx context.Context, db *store.Store, args []string) error {
			newAccount.Name = args[0]
			key, err := account.Accounts{Store: db}.Add(ctx, account.CommandLine, newAccount)
			if err != nil {
				return err
			}
			return ad.printIssuedKey(key)
		}),
	}
	add.Flags().BoolVar(&newAccount.Operator, "operator", false,
		"give it an operator's key, which manages every account and profile over REST")
	add.Flags().StringVar(&newAccount.Subject, "subject", "", "let the OIDC tokens whose sub is `SUBJECT` act as this account")
	list := &cobra.Command{
		Use:   "list",
		Short: "Show every account",
		Args:  cobra.NoArgs,
		RunE:  ad.withStore(mustExist, ad.listAccounts),
	}
	remove := &cobra.Command{
		Use:   "remove NAME",
		Short: "Remove an account that has no profile, and its keys",
		Args:  oneArgument("studio"),
		RunE:  ad.withStore(mustExist, ad.removeAccount),
	}
	return commandGroup("account", "Add, list and remove accounts", add, list, remove)
}

func (ad *admin) listAccounts(ctx context.Context, db *store.Store, _ []string) error {
	accounts, err := account.Accounts{Store: db}.List(ctx, account.CommandLine, "", math.MaxInt32)
	if err != nil {
		return err
	}
	return printList(ad, accounts, func(a *store.Account) {
		ad.out.line("%s  since %s  %s", a.Name, a.CreatedAt.Format(time.DateOnly), a.Subject)
	})
}

func (ad *admin) removeAccount(ctx context.Context, db *store.Store, args []string) error {
	name := args[0]
	accounts := account.Accounts{Store: db}
	if err := accounts.Remove(ctx, account.CommandLine, name); err != nil {
		return err
	}
	return ad.printResult(map[string]string{"removed": name}, "%s is removed.", name)
}

// apiKeyCommand returns placard admin key, which manages accounts' API keys. Signing keys belong to placard key.
func (ad *admin) apiKeyCommand() *cobra.Command {
	var newKey account.NewKey
	add := &cobra.Command{
		Use:   "add ACCOUNT",
		Short: "Add a key to an account, and print it once",
		Args:  oneArgument("studio"),
		RunE: ad.withStore(mustExist, func(ctx context.Context, db *store.Store, args []string) error {
			key, err := account.Accounts{Store: db}.AddKey(ctx, account.CommandLine, args[0], newKey)
			if err != nil {
				return err
			}
			return ad.printIssuedKey(key)
		}),
	}
	add.Flags().StringVar(&newKey.Profile, "profile", "", "limit it to the profile with this `ID`")
	add.Flags().BoolVar(&newKey.Operator, "operator", false, "let it manage every account and profile over REST")
	add.Flags().StringVar(&newKey.Label, "label", "", "a `NOTE` of what it is for")
	list := &cobra.Command{
		Use:   "list ACCOUNT",
		Short: "Show an account's keys, without their secrets",
		Args:  oneArgument("studio"),
		RunE:  ad.withStore(mustExist, ad.listAPIKeys),
	}
	revoke := &cobra.Command{
		Use:   "revoke KEY-ID",
		Short: "Revoke a key, so that its next request is refused",
		Args:  oneArgument("k3x7a2b4c5d6"),
		RunE:  ad.withStore(mustExist, ad.revokeAPIKey),
	}
	return commandGroup("key", "Add, list and revoke API keys", add, list, revoke)
}

func (ad *admin) listAPIKeys(ctx context.Context, db *store.Store, args []string) error {
	keys, err := account.Accounts{Store: db}.Keys(ctx, account.CommandLine, args[0])
	if err != nil {
		return err
	}
	return printList(ad, keys, ad.printAPIKey)
}

func (ad *admin) revokeAPIKey(ctx context.Context, db *store.Store, args []string) error {
	keyID := args[0]
	accounts := account.Accounts{Store: db}
	if err := accounts.Revoke(ctx, account.CommandLine, keyID); err != nil {
		return err
	}
	return ad.printResult(map[string]string{"revoked": keyID}, "%s is revoked.", keyID)
}

// printIssuedKey prints a new API key with its secret, which cannot be shown again.
func (ad *admin) printIssuedKey(key *account.IssuedKey) error {
	if ad.asJSON {
		return ad.out.json(key)
	}
	ad.out.line("%s", key.Key)
	ad.log.line("That is the key %s of %s. Only its hash is kept, so save it now.", key.KeyID, key.Account)
	return nil
}

func (ad *admin) printAPIKey(key *store.APIKey) {
	parts := []string{key.ID, "since " + key.CreatedAt.Format(time.DateOnly)}
	if key.Operator {
		parts = append(parts, "operator")
	}
	if key.Profile != "" {
		parts = append(parts, "only "+key.Profile)
	}
	if !key.RevokedAt.IsZero() {
		parts = append(parts, "revoked "+key.RevokedAt.Format(time.DateOnly))
	}
	ad.out.line("%s  %s", strings.Join(parts, "  "), key.Label)
}
