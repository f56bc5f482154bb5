package account

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/limit"
)

// An API key is the prefix, the key's id, an underscore, and 130 random bits.
const (
	keyPrefix   = "plk_"
	keyIDLength = 12
)

const maxLabelRunes = 100

var (
	keyIDPattern = regexp.MustCompile(`^[a-z2-7]{12}$`)
	labelPattern = regexp.MustCompile(`^\PC*$`)
)

// hashSecret returns the hash under which an API key or a session is stored.
// It needs no salt or stretching, because the secrets are random and cannot be guessed.
func hashSecret(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

// NewKey describes a key to add.
type NewKey struct {
	// Profile limits the key to one of the account's profiles.
	Profile  string `json:"profile,omitzero"`
	Operator bool   `json:"operator,omitzero"`
	Label    string `json:"label,omitzero"`
}

func (n NewKey) validate() error {
	if utf8.RuneCountInString(n.Label) > maxLabelRunes || !labelPattern.MatchString(n.Label) {
		return api.Invalid("label", "must be one line of up to 100 characters")
	}
	if n.Operator && n.Profile != "" {
		return api.Invalid("profile", "cannot limit an operator's key; leave out one of the two")
	}
	return nil
}

// IssuedKey is a new key with its secret. Only the secret's hash is stored, so it can never be shown again.
type IssuedKey struct {
	Account string `json:"account"`
	Key     string `json:"key"`
	KeyID   string `json:"keyId"`
}

// AddKey gives an account another key.
func (a Accounts) AddKey(ctx context.Context, caller Caller, account string, input NewKey) (*IssuedKey, error) {
	if err := caller.RequireOperator(); err != nil {
		return nil, err
	}
	if err := input.validate(); err != nil {
		return nil, err
	}
	var issued *IssuedKey
	err := a.Store.Write(ctx, func(tx store.Tx) (err error) {
		if err := Lock(ctx, tx, account); err != nil {
			return err
		}
		if err := checkKeyLimit(ctx, tx, account, input.Profile); err != nil {
			return err
		}
		if input.Profile != "" {
			if err := lockOwnProfile(ctx, tx, account, input.Profile); err != nil {
				return err
			}
		}
		issued, err = issueKey(ctx, tx, caller, account, input)
		return err
	})
	return issued, err
}

// checkKeyLimit returns an error if there is no room for another key. The keys
// for the whole account, and those for each of its profiles, are counted separately.
func checkKeyLimit(ctx context.Context, tx store.Tx, account, profile string) error {
	keys, err := tx.Keys(ctx, account)
	if err != nil {
		return err
	}
	count := 0
	for _, key := range keys {
		if !key.IsRevoked() && key.Profile == profile {
			count++
		}
	}
	if count >= limit.APIKeys {
		return api.NewError(http.StatusConflict, "there are already %d such keys, which is the limit; revoke one", limit.APIKeys)
	}
	return nil
}

// lockOwnProfile locks a profile, and returns an error unless it belongs to the account.
func lockOwnProfile(ctx context.Context, tx store.Tx, account, id string) error {
	// Every profile's id is also a valid name, so this keeps malformed text away from the database.
	if IsName(id) {
		row, err := tx.LockProfile(ctx, id)
		if err != nil {
			return err
		}
		if row != nil && row.Account == account {
			return nil
		}
	}
	return api.Invalid("profile", "must be the id of one of the profiles of %s", account)
}

// issueKey generates a key, and stores its hash with an audit record.
func issueKey(ctx context.Context, tx store.Tx, caller Caller, account string, input NewKey) (*IssuedKey, error) {
	key := &store.APIKey{
		ID:        strings.ToLower(rand.Text()[:keyIDLength]),
		Account:   account,
		Profile:   input.Profile,
		Operator:  input.Operator,
		Label:     input.Label,
		CreatedAt: time.Now(),
	}
	secret := keyPrefix + key.ID + "_" + rand.Text()
	if err := tx.AddKey(ctx, key, hashSecret(secret)); err != nil {
		return nil, err
	}
	record := store.AuditRecord{Action: "key.add", Account: account, Profile: input.Profile, Detail: key.ID}
	if input.Operator {
		record.Detail += " operator"
	}
	return &IssuedKey{Account: account, Key: secret, KeyID: key.ID}, caller.Audit(ctx, tx, record)
}

// Keys lists an account's keys, without their secrets.
func (a Accounts) Keys(ctx context.Context, caller Caller, account string) ([]*store.APIKey, error) {
	if err := caller.RequireOperator(); err != nil {
		return nil, err
	}
	var keys []*store.APIKey
	err := a.Store.Write(ctx, func(tx store.Tx) (err error) {
		if err := Lock(ctx, tx, account); err != nil {
			return err
		}
		keys, err = tx.Keys(ctx, account)
		return err
	})
	return keys, err
}

// errNoSuchKey does not repeat the id, because the caller may have given a whole key by mistake.
var errNoSuchKey = api.NewError(http.StatusNotFound,
	"there is no key with that id; an id is the twelve characters after %s", keyPrefix)

// Revoke makes a key invalid from its next request on. Revoking it again does nothing.
func (a Accounts) Revoke(ctx context.Context, caller Caller, id string) error {
	if err := caller.RequireOperator(); err != nil {
		return err
	}
	if !keyIDPattern.MatchString(id) {
		return errNoSuchKey
	}
	return a.Store.Write(ctx, func(tx store.Tx) error {
		key, err := tx.KeyByID(ctx, id)
		switch {
		case err != nil:
			return err
		case key == nil:
			return errNoSuchKey
		case key.IsRevoked():
			return nil
		}
		if err := tx.RevokeKey(ctx, id); err != nil {
			return err
		}
		record := store.AuditRecord{Action: "key.revoke", Account: key.Account, Profile: key.Profile, Detail: id}
		return caller.Audit(ctx, tx, record)
	})
}
