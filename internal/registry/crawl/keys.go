package crawl

import (
	"context"
	"slices"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/format/jws"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/trust"
)

// listKeys sets each signed entry's Keys to all that are in the documents of the keys that sign it, so that the
// history can tell which were listed ahead. [discover.Options.ListKeys] would ask sites that sign nothing too.
func listKeys(ctx context.Context, client *fetch.Client, entries []discover.Entry) {
	byURL := map[string][]string{}
	for i := range entries {
		e := &entries[i]
		if e.Signer == "" {
			continue
		}
		for _, signature := range e.Signatures {
			// Anyone who can upload a file can list a weak key, so it does not speak for a publisher that has a better one.
			isOutranked := signature.Weak && e.Status == trust.Verified
			if signature.Role != trust.RolePublisher || signature.Outcome != trust.OutcomeGood || isOutranked {
				continue
			}
			keys, isRead := byURL[signature.KeyURL]
			if !isRead {
				keys = readKeys(ctx, client, signature.KeyURL)
				byURL[signature.KeyURL] = keys
			}
			// Most entries share one list, which is then not copied.
			if e.Keys == nil {
				e.Keys = keys
			} else if !slices.Equal(e.Keys, keys) {
				e.Keys = slices.Concat(e.Keys, keys)
			}
		}
	}
}

// readKeys returns the sorted thumbprints in a JWK Set or a DID document, or none if it cannot be read.
func readKeys(ctx context.Context, client *fetch.Client, address string) (thumbprints []string) {
	_, body, err := client.Read(ctx, fetch.KeysRequest(address))
	if err != nil {
		return nil
	}
	for _, parse := range []func([]byte) (*jws.KeySet, error){jws.ParseJWKS, jws.ParseDID} {
		set, err := parse(body)
		if err != nil {
			continue
		}
		for _, key := range set.Keys[:min(len(set.Keys), limit.Keys)] {
			thumbprints = append(thumbprints, key.Thumbprint)
		}
	}
	slices.Sort(thumbprints)
	return thumbprints
}
