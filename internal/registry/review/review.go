// Package review lets an operator see which entries wait, and approve or block them.
package review

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"net/http"
	"runtime"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/format/offer"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/index/approval"
	"github.com/placard/placard/internal/registry"
)

// A Desk is where entries are reviewed. Each method that takes a caller requires an operator.
type Desk struct {
	Store    *store.Store
	Follower *registry.Follower
}

// Open returns a desk for a program that runs no registry. Knowing no settings, it takes no entry for too stale to show.
func Open(db *store.Store) Desk {
	const hasProfiles = true
	x := index.New(index.Config{
		RequiresApproval: true, SkipsText: true, Now: time.Now, StaleAfter: math.MaxInt64, KeepStale: math.MaxInt64,
	})
	return Desk{Store: db, Follower: registry.NewFollower(db, x, hasProfiles)}
}

// An Item is an entry as an operator reviews it, or a block that stands alone.
type Item struct {
	approval.Subject `json:",inline"`
	State            approval.State `json:"state" jsonschema:"waiting, approved or blocked."`
	Revision         string         `json:"revision,omitzero" jsonschema:"Changes whenever what is shown here of the entry does."`
	DisplayName      string         `json:"displayName,omitzero"`
	Description      string         `json:"description,omitzero"`
	Changes          []string       `json:"changes,omitempty" jsonschema:"What has changed since the last approval."`
	Versions         []Version      `json:"versions,omitempty" jsonschema:"The latest is first."`
	Reason           string         `json:"reason,omitzero" jsonschema:"Of the block or, if there is none, of the last approval."`
	DecidedBy        string         `json:"decidedBy,omitzero"`
	DecidedAt        time.Time      `json:"decidedAt,omitzero"`

	ApprovedSettings jsontext.Value `json:"approvedSettings,omitzero" jsonschema:"The settings at the last approval, if it waits."`
}

// A Version is one version of an [Item].
type Version struct {
	approval.Terms `json:",inline"`
	IsWaiting      bool `json:"waiting,omitzero"`
	// Contents are given only for a version that waits.
	Contents `json:",inline"`
}

// A Query selects items. An empty field matches any.
type Query struct {
	approval.Subject
	State approval.State
}

// A List is a page of items, in the order of their identifiers.
type List struct {
	api.Page[*Item] `json:",inline"`
	Revision        string `json:"revision,omitzero" jsonschema:"Given an owner, it stands for all of that owner's entries."`
}

// List returns the items that match a query: one page of them or, if page is nil, all.
func (d Desk) List(ctx context.Context, caller account.Caller, query Query, page *api.PageRequest) (*List, error) {
	if !slices.Contains([]approval.State{"", approval.Waiting, approval.Approved, approval.Blocked}, query.State) {
		return nil, api.Invalid("state", "must be waiting, approved or blocked")
	}
	subject := normalize(query.Subject)
	view, cases, err := d.find(ctx, caller, subject)
	if err != nil {
		return nil, err
	}
	list := &List{Page: api.Page[*Item]{Items: []*Item{}}}
	if subject.Identifier == "" && subject.Owner != "" {
		list.Revision = revisionOfAll(view, cases)
	}
	cases = slices.DeleteFunc(cases, func(c *index.Case) bool { return query.State != "" && c.State() != query.State })
	if page != nil {
		found, err := readPage(cases, *page)
		if err != nil {
			return nil, err
		}
		cases, list.Token = found.Items, found.Token
	}
	for _, c := range cases {
		list.Items = append(list.Items, newItem(view, c))
	}
	return list, nil
}

// CountFailed returns how many entries of each source have failed verification, whether or not they are hidden.
func (d Desk) CountFailed(ctx context.Context, caller account.Caller) (map[string]int, error) {
	view, err := d.view(ctx, caller)
	if err != nil {
		return nil, err
	}
	return view.CountFailed(), nil
}

// IdentifierOf returns the identifier of the one entry that has a name in the MCP Registry's API.
func (d Desk) IdentifierOf(ctx context.Context, caller account.Caller, name string) (string, error) {
	_, cases, err := d.find(ctx, caller, approval.Subject{})
	if err != nil {
		return "", err
	}
	hasName := func(r *index.Record) bool { return r.Server() != nil && strings.EqualFold(r.Server().Name, name) }
	var identifiers []string
	for _, c := range cases {
		if slices.ContainsFunc(c.Records, hasName) {
			identifiers = append(identifiers, c.Identifier)
		}
	}
	identifiers = slices.Compact(identifiers)
	if len(identifiers) == 0 {
		return "", api.NewError(http.StatusNotFound, "no server here is named %q; check the name, or give an identifier", name)
	}
	if len(identifiers) > 1 {
		return "", api.NewError(http.StatusConflict, "several entries have that name; give one of %.300q", identifiers)
	}
	return identifiers[0], nil
}

func readPage(cases []*index.Case, page api.PageRequest) (*api.Page[*index.Case], error) {
	// Hexadecimal keeps the order, and makes any identifier fit for a token.
	keyOf := func(c *index.Case) string { return fmt.Sprintf("%x %x", c.Identifier, c.Owner) }
	return api.ReadPage(page, keyOf, func(after string, maxItems int) ([]*index.Case, error) {
		start := sort.Search(len(cases), func(i int) bool { return after == "" || keyOf(cases[i]) > after })
		return cases[start:min(start+maxItems, len(cases))], nil
	})
}

// normalize returns a subject as it is stored.
func normalize(typed approval.Subject) approval.Subject {
	return approval.Subject{
		Identifier: urn.Canonical(strings.TrimSpace(typed.Identifier)),
		Owner:      strings.TrimSuffix(strings.ToLower(strings.TrimSpace(typed.Owner)), "."),
	}
}

// view returns all of the index, once that has caught up with the store.
func (d Desk) view(ctx context.Context, caller account.Caller) (*index.View, error) {
	if err := caller.RequireOperator(); err != nil {
		return nil, err
	}
	if err := d.Follower.Follow(ctx, runtime.GOMAXPROCS(0)); err != nil {
		return nil, err
	}
	const showProfiles = true
	view := d.Follower.Index.View(showProfiles)
	view.ShowsPrivate = true
	return view, nil
}

func (d Desk) find(ctx context.Context, caller account.Caller, subject approval.Subject) (*index.View, []*index.Case, error) {
	view, err := d.view(ctx, caller)
	if err != nil {
		return nil, nil, err
	}
	return view, view.Cases(subject), nil
}

func newItem(view *index.View, c *index.Case) *Item {
	item := &Item{Subject: c.Subject, State: c.State()}
	if decision := cmp.Or(c.Block, c.Approval); decision != nil {
		item.Reason, item.DecidedBy, item.DecidedAt = decision.Reason, decision.By, decision.At
	}
	var seen []any
	for i, record := range c.Records {
		l := view.CurrentListing(record)
		if i == 0 {
			entry := l.Members()
			item.DisplayName, item.Description = entry.Text("displayName"), entry.Text("description")
		}
		terms := approval.TermsOf(l)
		version := Version{Terms: *terms, IsWaiting: slices.Contains(c.Waiting, record)}
		if version.IsWaiting {
			version.Contents = contentsOf(l)
		}
		item.Versions, seen = append(item.Versions, version), append(seen, terms)
		if version.IsWaiting && c.Approval != nil && c.Approval.Seen != nil {
			item.ApprovedSettings = c.Approval.Settings
			item.addChanges(terms.ChangesSince(c.Approval.Nearest(terms)))
		}
	}
	if seen != nil {
		seenJSON, _ := json.Marshal(seen, json.Deterministic(true)) // It was read as JSON.
		item.Revision = revisionOf(c.Identifier, c.Owner, item.DisplayName, item.Description, string(seenJSON))
	}
	return item
}

func (item *Item) addChanges(changes []string) {
	for _, change := range changes {
		if !slices.Contains(item.Changes, change) {
			item.Changes = append(item.Changes, change)
		}
	}
}

// revisionOf is in hexadecimal, so that it never looks like a flag.
func revisionOf(parts ...string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(offer.Hash(parts...))))
}

func revisionOfAll(view *index.View, cases []*index.Case) string {
	var revisions []string
	for _, c := range cases {
		if c.Records != nil {
			revisions = append(revisions, newItem(view, c).Revision)
		}
	}
	return revisionOf(revisions...)
}
