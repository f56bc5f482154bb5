package crawl

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/backend/feeds"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/hostname"
)

// Sources manages the list of sites that the registry crawls. Each method that takes a caller requires an operator.
// An input is a source as a person typed it: a domain, or the URL of a catalog or an MCP registry.
type Sources struct{ Store *store.Store }

// newSource returns a source that is due at once.
func newSource(name, tokenEnv string) *store.Source {
	return &store.Source{Name: name, Host: config.SourceHost(name), TokenEnv: tokenEnv, DueAt: time.Now()}
}

func newMirror(address, tokenEnv string) *store.Source {
	source := newSource(address, tokenEnv)
	source.IsMirror = true
	return source
}

// parseSourceName returns the name under which an input is stored, or an error that the caller may see.
func parseSourceName(input string) (string, error) {
	name, err := config.SourceName(input)
	if err != nil {
		return "", api.Invalid("source", "cannot be used: %v", err)
	}
	return name, nil
}

// findSource returns the site or the mirror that an input names. If there is none, name is the one that the site would have.
func findSource(ctx context.Context, r store.Reader, input string) (source *store.Source, name string, err error) {
	name, nameErr := parseSourceName(input)
	var names []string
	if nameErr == nil {
		names = append(names, name)
	}
	if address, err := config.MCPRegistryURL(input); err == nil {
		// A host can be both a site and a registry. The one that is spelt exactly as the input comes first.
		names = append(names, address)
		if address == input {
			slices.Reverse(names)
		}
	}
	for _, candidate := range names {
		source, err := r.Source(ctx, candidate)
		if err != nil || (source != nil && (source.IsMirror || candidate == name)) {
			return source, candidate, err
		}
	}
	return nil, name, nameErr
}

// Add adds sites in one transaction, and returns how many of them are new. tokenEnv names the environment variable that holds
// their bearer token. A source that already exists becomes due, and keeps its variable if tokenEnv is empty.
func (s Sources) Add(ctx context.Context, caller account.Caller, tokenEnv string, inputs ...string) (added int, err error) {
	return s.add(ctx, caller, inputs, func(tx store.Tx, input string) (*store.Source, error) {
		// A mirror's exact name, as a list of sources shows it, has that mirror read again.
		if address, err := config.MCPRegistryURL(input); err == nil && address == input {
			if old, err := tx.Source(ctx, address); err != nil || (old != nil && old.IsMirror) {
				return newMirror(address, tokenEnv), err
			}
		}
		name, err := parseSourceName(input)
		return newSource(name, tokenEnv), err
	})
}

// CrawlNow makes a source due. Unlike [Sources.Add], it does not bring back one that has been removed.
func (s Sources) CrawlNow(ctx context.Context, caller account.Caller, name string) error {
	_, err := s.add(ctx, caller, []string{name}, func(tx store.Tx, input string) (*store.Source, error) {
		old, _, err := findSource(ctx, tx.Reader, input)
		if err != nil {
			return nil, err
		}
		if old == nil {
			return nil, noSuchSourceError(input)
		}
		source := newSource(old.Name, old.TokenEnv)
		source.IsMirror = old.IsMirror
		return source, nil
	})
	return err
}

// AddMirrors is [Sources.Add] for MCP registries. Only the command line can add one that is on this machine.
func (s Sources) AddMirrors(ctx context.Context, caller account.Caller, tokenEnv string, inputs ...string) (int, error) {
	return s.add(ctx, caller, inputs, func(tx store.Tx, input string) (*store.Source, error) {
		address, err := config.MCPRegistryURL(input)
		if err != nil {
			return nil, api.Invalid("mcpRegistry", "cannot be used: %v", err)
		}
		source := newMirror(address, tokenEnv)
		old, err := tx.Source(ctx, address)
		if err == nil && old == nil && hostname.IsLoopback(source.Host) && caller != account.CommandLine {
			return nil, api.Invalid("mcpRegistry", "is on the server's own machine; name it in placard.yaml or to placard admin")
		}
		return source, err
	})
}

func (s Sources) add(
	ctx context.Context, caller account.Caller, inputs []string, parse func(store.Tx, string) (*store.Source, error),
) (added int, err error) {
	if err := caller.RequireOperator(); err != nil {
		return 0, err
	}
	err = s.Store.Write(ctx, func(tx store.Tx) error {
		if err := tx.LockSources(ctx); err != nil {
			return err
		}
		var existing []string
		for _, input := range inputs {
			source, err := parse(tx, input)
			if err != nil {
				return err
			}
			isNew, err := addSource(ctx, tx, caller, source)
			if err != nil {
				return err
			}
			if isNew {
				added++
			} else {
				existing = append(existing, source.Name)
			}
		}
		// A crawl that an operator asks for probes too. This comes last because of the lock order.
		for _, name := range existing {
			if err := tx.MakeProbesDue(ctx, name, time.Now()); err != nil {
				return err
			}
		}
		return nil
	})
	return added, err
}

// addSource adds or updates one source, and clears any visitor's request for it.
func addSource(ctx context.Context, tx store.Tx, caller account.Caller, source *store.Source) (isNew bool, err error) {
	name := source.Name
	old, err := tx.Source(ctx, name)
	if err != nil {
		return false, err
	}
	if old != nil && old.IsMirror != source.IsMirror {
		return false, api.NewError(http.StatusConflict, "%s cannot be both a catalog and an MCP registry; remove it first", name)
	}
	if old != nil {
		source.TokenEnv = cmp.Or(source.TokenEnv, old.TokenEnv)
		source.Configured = old.Configured
	}
	if err := tx.PutSource(ctx, source); err != nil {
		return false, err
	}
	if _, err := tx.DeleteRequest(ctx, name); err != nil {
		return false, err
	}
	return old == nil, caller.Audit(ctx, tx, store.AuditRecord{Action: "source.add", Detail: name})
}

// Get returns one source.
func (s Sources) Get(ctx context.Context, caller account.Caller, input string) (*store.Source, error) {
	if err := caller.RequireOperator(); err != nil {
		return nil, err
	}
	source, name, err := findSource(ctx, s.Store.Reader, input)
	if err != nil {
		return nil, err
	}
	if source == nil {
		return nil, noSuchSourceError(name)
	}
	return source, nil
}

func noSuchSourceError(name string) error {
	return api.NewError(http.StatusNotFound, "there is no source %q", name)
}

// List returns up to pageSize sources whose names sort after the given name.
func (s Sources) List(
	ctx context.Context, caller account.Caller, after string, pageSize int, onlyWithProblems bool,
) ([]*store.Source, error) {
	if err := caller.RequireOperator(); err != nil {
		return nil, err
	}
	return s.Store.Sources(ctx, after, pageSize, onlyWithProblems)
}

// Remove removes a source and its listings. If there is no such source, it turns down a visitor's request for it.
func (s Sources) Remove(ctx context.Context, caller account.Caller, input string) error {
	return s.Store.Write(ctx, func(tx store.Tx) error {
		if err := tx.LockSources(ctx); err != nil {
			return err
		}
		if err := caller.RequireOperator(); err != nil {
			return err
		}
		source, name, err := findSource(ctx, tx.Reader, input)
		if err != nil {
			return err
		}
		if source == nil {
			return declineRequest(ctx, tx, name)
		}
		if source.Configured {
			return api.NewError(http.StatusConflict,
				"%s is under registry.sources, and would come back; remove it there, and start the server again", source.Name)
		}
		if err := replaceSources(ctx, tx, []string{source.Name}, nil); err != nil {
			return err
		}
		return caller.Audit(ctx, tx, store.AuditRecord{Action: "source.remove", Detail: source.Name})
	})
}

// declineRequest deletes a visitor's request to have a site listed. It fails if there is none.
func declineRequest(ctx context.Context, tx store.Tx, name string) error {
	existed, err := tx.DeleteRequest(ctx, name)
	if err != nil {
		return err
	}
	if !existed {
		return noSuchSourceError(name)
	}
	return nil
}

// replaceSources deletes some sources with their listings, and adds or updates others.
func replaceSources(ctx context.Context, tx store.Tx, deleted []string, put []*store.Source) error {
	// The listings come last because of the lock order: every source and feed must be locked before the feeds' counter is.
	for _, name := range deleted {
		if err := tx.DeleteSource(ctx, name); err != nil {
			return err
		}
	}
	for _, source := range put {
		if err := tx.PutSource(ctx, source); err != nil {
			return err
		}
	}
	for _, name := range deleted {
		if err := tx.LockFeed(ctx, name, store.CrawledFeeds); err != nil {
			return err
		}
	}
	for _, name := range deleted {
		if err := feeds.Replace(ctx, tx, store.Feed{Name: name, Group: store.CrawledFeeds}, nil); err != nil {
			return err
		}
		if err := tx.DeleteSignerKeys(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// Configure makes the store agree with the sources in placard.yaml.
// It adds or updates those that are named there, and removes those that were named there before but no longer are.
func (s Sources) Configure(ctx context.Context, targets []*config.Source) error {
	return s.Store.Write(ctx, func(tx store.Tx) error {
		if err := tx.LockSources(ctx); err != nil {
			return err
		}
		stored, err := tx.ConfiguredSources(ctx)
		if err != nil {
			return err
		}
		unmatched := map[string]*store.Source{}
		for _, source := range stored {
			unmatched[source.Name] = source
		}
		var changed []*store.Source
		for _, target := range targets {
			source := newSource(target.URL, target.TokenEnv)
			source.Configured, source.IsMirror = true, target.MCPRegistry != ""
			old := unmatched[source.Name]
			if old == nil {
				if old, err = tx.Source(ctx, source.Name); err != nil {
					return err
				}
			}
			if old != nil && old.IsMirror != source.IsMirror {
				unmatched[source.Name] = old // A source of the other kind is removed first.
			} else {
				delete(unmatched, source.Name)
			}
			if old == nil || !old.Configured || old.IsMirror != source.IsMirror || old.TokenEnv != source.TokenEnv {
				changed = append(changed, source)
			}
		}
		return replaceSources(ctx, tx, slices.Collect(maps.Keys(unmatched)), changed)
	})
}
