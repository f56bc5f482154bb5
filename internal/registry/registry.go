// Package registry answers ARD's registry API (§5.3) from an index and from other registries, and the MCP Registry's API.
package registry

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/fetch/ardclient"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/registry/served"
	"github.com/placard/placard/internal/registry/vectors"
)

// Config holds the settings of a registry.
type Config struct {
	// URL is the base of the registry's API.
	URL string
	// Follower provides the index that the registry answers from.
	Follower *Follower
	// Vectors is nil unless the index has a sentence encoder.
	Vectors *vectors.Keeper
	// IsPublic lets the registry answer callers who show no credential.
	IsPublic bool
	// AreServersPublic does the same for the MCP Registry API, which IsPublic does not cover.
	AreServersPublic bool
	// Upstreams are the other registries that a federated search asks.
	Upstreams []*config.Target
	// Fetch says how to reach the upstreams.
	Fetch fetch.Config
}

// A Registry answers searches, lists and look-ups. It is safe for concurrent use.
type Registry struct {
	Config

	upstreams []*upstream
	limiter   *workLimiter
	servers   *served.Keeper
}

// New returns a registry. It fails only if the configuration is invalid.
func New(c Config) (*Registry, error) {
	r := &Registry{Config: c, limiter: newWorkLimiter(runtime.GOMAXPROCS(0))}
	r.servers = &served.Keeper{Store: c.Follower.store, Index: c.Follower.Index, CatchUp: func(ctx context.Context) error {
		return c.Follower.catchUp(ctx, c.Follower.crawled, 1)
	}}
	if c.Follower.Index.RequiresApproval {
		return r, nil // Nobody here has seen what only an upstream lists, so none is asked, and no caller is referred to one.
	}
	for _, target := range c.Upstreams {
		client, err := ardclient.New(target, c.Fetch)
		if err != nil {
			return nil, err
		}
		r.upstreams = append(r.upstreams, &upstream{Client: client})
	}
	return r, nil
}

// IsBusy reports whether requests have lately used enough processor time that background work should slow down.
func (r *Registry) IsBusy() bool { return r.limiter.isBusy() }

// IsInUse reports whether anyone is searching at all, so that work which is never urgent should slow down.
func (r *Registry) IsInUse() bool { return r.limiter.isInUse() }

// viewFor returns a view of the index, if the caller may read it. Every request reaches the index through this function,
// or through [Registry.serversFor].
func (r *Registry) viewFor(ctx context.Context, caller account.Caller) (*index.View, error) {
	if caller.IsAnonymous() && !r.IsPublic {
		return nil, account.ErrNoCredential
	}
	view := r.Follower.View(ctx)
	view.ShowsPrivate = r.ShowsPrivateTo(caller)
	return view, nil
}

// ShowsPrivateTo reports whether a caller may see the site's private resources. That takes a credential.
// An open registry that hosts profiles gives accounts to strangers, so there it takes an operator's.
func (r *Registry) ShowsPrivateTo(caller account.Caller) bool {
	if r.IsPublic && r.Follower.profiles != nil {
		return caller.Operator
	}
	return !caller.IsAnonymous()
}

// toAPIError turns an [index.QueryError] into an error that the caller may see. It returns other errors unchanged.
func toAPIError(err error) error {
	if queryErr, ok := errors.AsType[*index.QueryError](err); ok {
		return api.Invalid(queryErr.Field, "%s", queryErr.Problem)
	}
	return err
}

// parseSize validates an optional size in a request. A size above maxSize is not an error, and is reduced to maxSize.
func parseSize(field string, size *int, defaultSize, maxSize int) (int, error) {
	if size == nil {
		return defaultSize, nil
	}
	if *size < 1 {
		return 0, api.Invalid(field, "must be from 1 to %d", maxSize)
	}
	return min(*size, maxSize), nil
}

// noScore is the score of an entry that is not the result of a search.
const noScore = -1

// annotateEntry adds to an entry the members that a registry sets: its score, if any, its source and its verification.
func annotateEntry(members ijson.Object, verification *listing.Verification, source string, score int) ard.Entry {
	if score >= 0 {
		members = members.With("score", fmt.Append(nil, score))
	}
	verificationJSON, _ := json.Marshal(verification) // It was read from JSON.
	// A listing that was stored before that name was reserved may have a stranger's own.
	members = members.Without("matchedTools")
	return ard.Entry(members.WithText("source", source).With("verification", verificationJSON).Value())
}

// renderRecord returns one of this registry's own records as the API shows it.
// matchedTools holds the positions of the tools that a search is to name.
func (r *Registry) renderRecord(view *index.View, record *index.Record, score int, matchedTools ...int) ard.Entry {
	l := view.CurrentListing(record)
	entry := annotateEntry(l.Members(), &l.Verification, r.URL, score)
	if len(matchedTools) == 0 {
		return entry
	}
	return ard.Entry(ijson.Value(entry).Object().With("matchedTools", ijson.Marshal(l.ToolNames(matchedTools))).Value())
}
