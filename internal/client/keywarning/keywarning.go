// Package keywarning asks a user's registries whether a publisher's keys were lately replaced.
// A lock file cannot tell that at a first use, since it has no earlier keys to compare.
package keywarning

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch/ardclient"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/fetch/reach"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/parallel"
	"github.com/placard/placard/trust"
)

// For returns the warnings about a service, which quote the registries. There are none unless this is the
// first use of a signed one. A registry that cannot be asked gives a warning of its own, and stops nothing.
func For(ctx context.Context, service *connect.Service, registries []*config.Target, find discover.Options) []string {
	if service.WasRecorded() || service.Entry.Signer == "" || service.Report.Preview != "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, limit.UpstreamTimeout)
	defer cancel()
	warnings := make([]string, len(registries))
	parallel.Each(len(registries), len(registries), func(i int) {
		address := registries[i].URL
		change, err := lastReplacement(ctx, registries[i], &service.Entry, find)
		if err != nil {
			warnings[i] = fmt.Sprintf("%s could not say whether its publisher's keys were replaced: %v", address, err)
		} else if change != nil {
			warnings[i] = fmt.Sprintf("%s saw its publisher's keys replaced on %s: a key that was never listed ahead now signs, "+
				"which a takeover would look like. Ask the publisher before you trust it; placard history shows more",
				address, change.At.Format(time.DateOnly))
		}
	})
	return slices.DeleteFunc(warnings, func(warning string) bool { return warning == "" })
}

// lastReplacement returns the latest recent replacement that concerns an entry or the keys that sign it, or nil.
func lastReplacement(
	ctx context.Context,
	registry *config.Target,
	e *discover.Entry,
	find discover.Options,
) (*ard.Change, error) {
	if mcpregistry.BaseOf(registry.URL) == mcpregistry.Official {
		return nil, nil
	}
	client, err := ardclient.New(registry, reach.Config(find))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	// It asks by publisher, because whoever has taken over a site can add entries to it.
	query := ard.ChangeQuery{Publisher: urn.Publisher(e.Identifier), Kind: string(ard.ChangeKeysReplaced)}
	if query.Publisher == "" {
		query.Identifier = e.Identifier
	}
	for pageToken := ""; ; {
		page, err := client.Changes(ctx, query, pageToken)
		if errors.Is(err, ardclient.ErrNoHistory) {
			return nil, nil
		}
		if err != nil {
			return nil, err
		}
		for _, change := range page.Changes {
			if time.Since(change.At) > limit.RecentKeys {
				return nil, nil
			}
			// The publisher may have rotated since, so any replacement of its own counts. A stranger's copy counts only by its
			// key.
			signs := func(s trust.Evidence) bool { return slices.Contains(change.After.Keys, s.Thumbprint) }
			if change.Kind == ard.ChangeKeysReplaced && (change.ServedByPublisher || slices.ContainsFunc(e.Signatures, signs)) {
				return &change, nil
			}
		}
		if pageToken = page.PageToken; pageToken == "" {
			return nil, nil
		}
	}
}
