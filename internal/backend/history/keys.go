package history

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/limit"
)

// A knownKey is one that a signer has been seen to list. It stays known when it is no longer
// listed, so that an outage of one key document cannot make a later rotation look like a takeover.
type knownKey struct {
	Thumbprint string `json:"thumbprint"`
	// IsUnannounced reports that it signed before it was seen in a list. Entries that move to it later have not rotated either.
	IsUnannounced bool `json:"unannounced,omitzero"`
}

// NoteKeys records which keys a listing's signer lists, whether or not the listing has changed.
func (d *Draft) NoteKeys(l *listing.Listing) {
	signer := signerOf(l)
	if signer == "" || l.Verification.Stale {
		return
	}
	if d.listedKeys == nil {
		d.listedKeys = map[string][]string{}
	}
	for _, key := range slices.Concat(l.SigningKeys(), l.ListedKeys) {
		if keys := d.listedKeys[signer]; len(keys) < limit.RememberedKeys && !slices.Contains(keys, key) {
			d.listedKeys[signer] = append(keys, key)
		}
	}
}

// signerOf returns the name under which a listing's keys are remembered, or "" if nobody signs it. What a stranger's
// copy shows is kept apart. That copy could be crawled first, and so announce a key that has just taken over.
func signerOf(l *listing.Listing) string {
	v := &l.Verification
	if v.Signer == "" || v.ServedByPublisher {
		return v.Signer
	}
	return v.Signer + " " + v.ListedBy
}

// judgeKeys returns the records, with a kind for each change of keys, and without those that turn
// out to be no change. It then adds the keys that are listed now to those that are known.
func (d *Draft) judgeKeys(ctx context.Context, tx store.Tx, feed string) ([]*Record, error) {
	bySigner := map[string][]*Record{}
	for signer := range d.listedKeys {
		bySigner[signer] = nil
	}
	for _, record := range d.records {
		if record.signer != "" {
			bySigner[record.signer] = append(bySigner[record.signer], record)
		}
	}
	for _, signer := range slices.Sorted(maps.Keys(bySigner)) {
		stored, err := tx.SignerKeys(ctx, signer)
		if err != nil {
			return nil, err
		}
		var known []knownKey
		_ = json.Unmarshal(stored, &known) // A damaged row counts as none.
		listed := d.listedKeys[signer]
		isUnannounced := map[string]bool{}
		for _, record := range bySigner[signer] {
			for _, key := range record.judge(known, listed) {
				isUnannounced[key] = true
			}
		}
		for _, key := range listed {
			if find(known, key) == nil {
				known = append(known, knownKey{Thumbprint: key, IsUnannounced: isUnannounced[key]})
			}
		}
		body, _ := json.Marshal(known[max(0, len(known)-limit.RememberedKeys):]) // Thumbprints are ASCII.
		if listed == nil || bytes.Equal(body, stored) {
			continue
		}
		if err := tx.PutSignerKeys(ctx, signer, feed, body); err != nil {
			return nil, err
		}
	}
	return slices.DeleteFunc(slices.Clone(d.records), func(r *Record) bool { return r.Kind == "" }), nil
}

// judge sets the kind of a change of keys, and returns the keys that were never listed ahead.
// known holds the signer's keys from before the change, and listed those that it lists now.
func (r *Record) judge(known []knownKey, listed []string) (unannounced []string) {
	wasSigned := len(r.Before.Keys) > 0
	for _, thumbprint := range without(r.After.Keys, r.Before.Keys) {
		key := find(known, thumbprint)
		isAnnounced := key != nil && !key.IsUnannounced
		switch {
		case !wasSigned:
			// The entry is new, or newly signed. Any key that the signer has used will do, as will those of a signer that is new
			// too.
			isAnnounced = key != nil || len(known) == 0
		case len(known) == 0:
			// The listing is from before keys were remembered. A rotation leaves the old key listed.
			isAnnounced = len(without(r.Before.Keys, listed)) == 0
		}
		if !isAnnounced {
			unannounced = append(unannounced, thumbprint)
		}
	}
	switch {
	case unannounced != nil:
		r.Kind = ard.ChangeKeysReplaced
	case wasSigned:
		r.Kind = ard.ChangeKeysRotated
	}
	return unannounced
}

func find(known []knownKey, thumbprint string) *knownKey {
	if i := slices.IndexFunc(known, func(key knownKey) bool { return key.Thumbprint == thumbprint }); i >= 0 {
		return &known[i]
	}
	return nil
}
