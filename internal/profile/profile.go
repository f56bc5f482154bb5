package profile

import (
	"cmp"
	"context"
	"net/http"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/httpdoc"
)

// The values of a profile's visibility.
const (
	VisibilityPrivate = "private"
	VisibilityPublic  = "public"
)

// A Profile is an agent profile as a caller sees it.
type Profile struct {
	ID string `json:"id"`
	// Account is shown only to the owner.
	Account         string  `json:"account,omitzero"`
	DisplayName     string  `json:"displayName"`
	Description     string  `json:"description"`
	Skills          []Skill `json:"skills"`
	Agent           *Agent  `json:"agent,omitzero"`
	Visibility      string  `json:"visibility"`
	ListToolServers bool    `json:"listToolServers"`
	Links           Links   `json:"links"`
	ETag            string  `json:"etag"`
}

// present returns what a caller with the given access sees of a profile.
func (s *Service) present(p *storedProfile, access Access) *Profile {
	shown := &Profile{
		ID:              p.ID,
		DisplayName:     p.Title,
		Description:     p.Description,
		Skills:          append([]Skill{}, p.Skills...),
		Agent:           p.Agent,
		Visibility:      VisibilityPrivate,
		ListToolServers: p.ListToolServers,
		Links:           s.Links(p.ID),
	}
	if p.Public {
		shown.Visibility = VisibilityPublic
	}
	// The ETag covers only what everyone is shown, so that it does not reveal a private change to a stranger.
	shown.ETag = httpdoc.ETag(ijson.Marshal(shown))
	if access == AccessOwner {
		shown.Account = p.Account
	}
	return shown
}

// NewProfile describes a profile to create.
type NewProfile struct {
	DisplayName string  `json:"displayName"`
	Description string  `json:"description"`
	Skills      []Skill `json:"skills,omitempty"`
	Agent       *Agent  `json:"agent,omitzero"`
	Account     string  `json:"account,omitzero" jsonschema:"Leave this out. Only an operator may name another account."`
}

// Create makes a private profile.
func (s *Service) Create(ctx context.Context, caller account.Caller, input NewProfile) (*Profile, error) {
	return s.CreateOnce(ctx, caller, input, "")
}

// CreateOnce is [Service.Create] for a request that may arrive twice, as after a double click. The same name, description
// and random token give the profile that they gave before. An empty token always makes a new one.
func (s *Service) CreateOnce(ctx context.Context, caller account.Caller, input NewProfile, token string) (*Profile, error) {
	if caller.IsAnonymous() {
		return nil, account.ErrNoCredential
	}
	owner := cmp.Or(input.Account, caller.Account)
	if decide(caller, "", owner, false) != AccessOwner {
		return nil, api.NewError(http.StatusForbidden, "this credential may not create a profile for that account")
	}
	p := &storedProfile{ProfileRow: store.ProfileRow{Account: owner}}
	initial := Change{DisplayName: &input.DisplayName, Description: &input.Description, Skills: &input.Skills, Agent: input.Agent}
	if err := initial.applyTo(p); err != nil {
		return nil, err
	}
	err := s.store.Write(ctx, func(tx store.Tx) error {
		if err := account.Lock(ctx, tx, owner); err != nil {
			return err
		}
		if token != "" {
			p.ID = repeatableID(p.Title, p.Description, owner, token)
			earlier, err := tx.Profile(ctx, p.ID)
			if err != nil {
				return err
			}
			if earlier != nil && earlier.Account == owner {
				p, err = decodeRow(earlier)
				return err
			}
		}
		if err := s.checkProfileLimit(ctx, tx, owner); err != nil {
			return err
		}
		if err := addWithNewID(ctx, tx, p); err != nil {
			return err
		}
		if err := s.save(ctx, tx, p); err != nil {
			return err
		}
		return caller.Audit(ctx, tx, store.AuditRecord{Action: "profile.create", Account: owner, Profile: p.ID})
	})
	if err != nil {
		return nil, err
	}
	return s.present(p, AccessOwner), nil
}

// checkProfileLimit returns an error if an account has no room for another profile. A limit of 0 means none.
func (s *Service) checkProfileLimit(ctx context.Context, tx store.Tx, owner string) error {
	count, err := tx.CountProfiles(ctx, owner)
	if err != nil {
		return err
	}
	if maxProfiles := int(*s.Config.PerAccount); maxProfiles > 0 && count >= maxProfiles {
		return api.NewError(http.StatusConflict, "the account has %d profiles, which is the limit; delete one", count)
	}
	return nil
}

// addWithNewID gives p an id that no other profile has, and adds an empty row under that id. It tries p's own first.
func addWithNewID(ctx context.Context, tx store.Tx, p *storedProfile) error {
	for {
		p.ID = cmp.Or(p.ID, newID(p.Title))
		isNew, err := tx.AddProfile(ctx, p.ID, p.Account)
		if err != nil || isNew {
			return err
		}
		p.ID = ""
	}
}

// Get returns a profile that the caller may see.
func (s *Service) Get(ctx context.Context, caller account.Caller, id string) (*Profile, error) {
	p, access, err := load(ctx, s.store.Profile, caller, id, AccessPublic)
	if err != nil {
		return nil, err
	}
	return s.present(p, access), nil
}

// List returns up to maxItems of the caller's profiles whose ids sort after the given one.
// An operator gets those of the account named owner or, if that is empty, of all accounts.
func (s *Service) List(ctx context.Context, caller account.Caller, owner, after string, maxItems int) ([]*Profile, error) {
	owner, err := accountToList(caller, owner)
	if err != nil {
		return nil, err
	}
	rows, err := s.rowsToList(ctx, caller, owner, after, maxItems)
	if err != nil {
		return nil, err
	}
	profiles := []*Profile{}
	for _, row := range rows {
		if access, _ := authorize(caller, row, AccessOwner); access != AccessOwner {
			continue
		}
		p, err := decodeRow(row)
		if err != nil {
			return nil, err
		}
		profiles = append(profiles, s.present(p, AccessOwner))
	}
	return profiles, nil
}

// accountToList returns the account whose profiles a caller gets when asking for those of requested.
// An empty result stands for all accounts.
func accountToList(caller account.Caller, requested string) (string, error) {
	switch {
	case caller.IsAnonymous():
		return "", account.ErrNoCredential
	case requested != "" && !account.IsName(requested):
		return "", api.Invalid("account", "is not the name of an account")
	case caller.Operator:
		return requested, nil
	case requested != "" && requested != caller.Account:
		return "", caller.RequireOperator()
	}
	return caller.Account, nil
}

// rowsToList reads the rows for one page of [Service.List]. A credential that is limited to one profile gets only that.
func (s *Service) rowsToList(
	ctx context.Context, caller account.Caller, owner, after string, maxItems int,
) ([]*store.ProfileRow, error) {
	if caller.Profile == "" {
		return s.store.Profiles(ctx, owner, after, maxItems)
	}
	row, err := s.store.Profile(ctx, caller.Profile)
	if err != nil || row == nil || row.ID == after {
		return nil, err
	}
	return []*store.ProfileRow{row}, nil
}

// Update changes a profile, and signs its documents in the same transaction.
func (s *Service) Update(
	ctx context.Context, caller account.Caller, id string, change Change, condition Condition,
) (*Profile, error) {
	var updated *Profile
	err := s.edit(ctx, caller, id, "profile.update", change.auditDetail(), func(tx store.Tx, p *storedProfile) error {
		if err := condition.check(s.present(p, AccessOwner).ETag); err != nil {
			return err
		}
		if err := change.applyTo(p); err != nil {
			return err
		}
		updated = s.present(p, AccessOwner)
		return s.save(ctx, tx, p)
	})
	return updated, err
}

// Delete removes a profile and all that it holds. A public one also leaves its page and the registry.
func (s *Service) Delete(ctx context.Context, caller account.Caller, id string, condition Condition) error {
	return s.edit(ctx, caller, id, "profile.delete", "", func(tx store.Tx, p *storedProfile) error {
		if err := condition.check(s.present(p, AccessOwner).ETag); err != nil {
			return err
		}
		if err := tx.DeleteProfile(ctx, id); err != nil {
			return err
		}
		if !p.Public {
			return nil
		}
		if err := s.signPage(ctx, tx, p.Page); err != nil {
			return err
		}
		return s.replaceListings(ctx, tx, id, nil)
	})
}
