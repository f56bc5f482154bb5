package account

import (
	"context"
	"net/http"
	"regexp"
	"time"
	"unicode/utf8"

	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/backend/store"
)

// Accounts has the operations on accounts, keys and sessions. Those that take a [Caller] refuse all but an operator.
type Accounts struct{ Store *store.Store }

// maxNameRunes is checked apart from the pattern. A counted repeat of a Unicode class
// compiles to megabytes, which every command would hold from its start.
const maxNameRunes = 128

var (
	namePattern    = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._@+-]*$`)
	subjectPattern = regexp.MustCompile(`^[ -~]{1,255}$`) // OpenID Connect Core §2
)

// IsName reports whether text is a valid name for an account.
func IsName(text string) bool {
	return utf8.RuneCountInString(text) <= maxNameRunes && namePattern.MatchString(text)
}

// Lock locks an account until the transaction ends. It returns a 404 error if there is no such account.
func Lock(ctx context.Context, tx store.Tx, name string) error {
	if IsName(name) {
		found, err := tx.LockAccount(ctx, name)
		if err != nil {
			return err
		}
		if found != nil {
			return nil
		}
	}
	return api.NewError(http.StatusNotFound, "there is no account %.128q", name)
}

// NewAccount describes an account to add.
type NewAccount struct {
	Name string `json:"name"`
	// Subject lets the OIDC tokens with this "sub" claim act as the account.
	Subject string `json:"subject,omitzero"`
	// Operator makes the account's first key an operator's key.
	Operator bool `json:"operator,omitzero"`
}

func (n NewAccount) validate() error {
	if !IsName(n.Name) {
		return api.Invalid("name", "must be up to 128 letters, digits and . _ @ + -, and start with a letter or a digit")
	}
	if n.Subject != "" && !subjectPattern.MatchString(n.Subject) {
		return api.Invalid("subject", "must be up to 255 ASCII characters")
	}
	return nil
}

// Add creates an account, and returns its first key.
func (a Accounts) Add(ctx context.Context, caller Caller, input NewAccount) (*IssuedKey, error) {
	if err := caller.RequireOperator(); err != nil {
		return nil, err
	}
	if err := input.validate(); err != nil {
		return nil, err
	}
	var issued *IssuedKey
	err := a.Store.Write(ctx, func(tx store.Tx) error {
		isNew, err := addAccount(ctx, tx, caller, &store.Account{Name: input.Name, Subject: input.Subject})
		if err != nil {
			return err
		}
		if !isNew {
			return api.NewError(http.StatusConflict,
				"there is already an account with the name %q, or with its subject; choose another, or add a key to it",
				input.Name)
		}
		issued, err = issueKey(ctx, tx, caller, input.Name, NewKey{Operator: input.Operator})
		return err
	})
	return issued, err
}

// addAccount stores an account with its audit record. It reports false if the name or the subject is taken.
func addAccount(ctx context.Context, tx store.Tx, caller Caller, account *store.Account) (bool, error) {
	account.CreatedAt = time.Now()
	isNew, err := tx.AddAccount(ctx, account)
	if err != nil || !isNew {
		return false, err
	}
	return true, caller.Audit(ctx, tx, store.AuditRecord{Action: "account.add", Account: account.Name})
}

// List returns up to maxItems accounts whose names sort after the given one.
func (a Accounts) List(ctx context.Context, caller Caller, after string, maxItems int) ([]*store.Account, error) {
	if err := caller.RequireOperator(); err != nil {
		return nil, err
	}
	return a.Store.Accounts(ctx, after, maxItems)
}

// Remove deletes an account and its keys. It refuses an account that still has profiles,
// because deleting a profile needs the signing key, which this package does not have.
func (a Accounts) Remove(ctx context.Context, caller Caller, account string) error {
	if err := caller.RequireOperator(); err != nil {
		return err
	}
	return a.Store.Write(ctx, func(tx store.Tx) error {
		if err := Lock(ctx, tx, account); err != nil {
			return err
		}
		count, err := tx.CountProfiles(ctx, account)
		if err != nil {
			return err
		}
		if count > 0 {
			return api.NewError(http.StatusConflict, "%s still has profiles (%d); delete them first, over REST", account, count)
		}
		if err := tx.DeleteAccount(ctx, account); err != nil {
			return err
		}
		return caller.Audit(ctx, tx, store.AuditRecord{Action: "account.remove", Account: account})
	})
}

// AuditRecords returns up to maxItems audit records that are older than the one with the id before, newest first.
func (a Accounts) AuditRecords(ctx context.Context, caller Caller, before string, maxItems int) ([]*store.AuditRecord, error) {
	if err := caller.RequireOperator(); err != nil {
		return nil, err
	}
	return a.Store.AuditRecords(ctx, before, maxItems)
}
