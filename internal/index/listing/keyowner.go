package listing

import (
	"cmp"
	"slices"

	"github.com/placard/placard/internal/format/offer"
)

// A KeyChain links an entry's keys through their rotations, however many there have been. It is stored, and never shown.
type KeyChain struct {
	// Owner is the [Listing.KeyOwner] from before the first rotation. It is empty if there has been none.
	Owner string `json:"owner,omitzero"`
	// Ahead holds the thumbprints of the keys that the signer lists, and that do not sign the entry.
	Ahead []string `json:"ahead,omitempty"`
}

// IsZero reports whether there is nothing to store.
func (c KeyChain) IsZero() bool { return c.Owner == "" && len(c.Ahead) == 0 }

// KeyOwner stands for whoever holds the keys that sign the entry, or that last did. It stays the same while each new key
// was listed ahead, and changes when one was not. It is empty for an entry that has never been signed.
func (l *Listing) KeyOwner() string {
	signing := l.SigningKeys()
	if len(signing) == 0 {
		return ""
	}
	// All the keys count, so that an old signature that is replayed cannot vouch for a new one beside it.
	return cmp.Or(l.KeyChain.Owner, offer.Hash(signing...))
}

// followKeyChain continues the chain of the listing that l follows, which may be nil, or starts a new one.
func (l *Listing) followKeyChain(old *Listing) {
	// Every entry of a site has a copy of the list, so it is kept short.
	const maxAhead = 8
	signing := l.SigningKeys()
	l.KeyChain = KeyChain{}
	if old != nil {
		announced := slices.Concat(old.SigningKeys(), old.KeyChain.Ahead)
		if !slices.ContainsFunc(signing, func(key string) bool { return !slices.Contains(announced, key) }) {
			l.KeyChain = old.KeyChain
			if owner := old.KeyOwner(); owner != l.KeyOwner() {
				l.KeyChain.Owner = owner
			}
		}
	}
	if len(l.ListedKeys) == 0 {
		return // The keys could not be read, so those that were last listed still count.
	}
	ahead := slices.Compact(slices.Sorted(slices.Values(l.ListedKeys)))
	ahead = slices.DeleteFunc(ahead, func(key string) bool { return slices.Contains(signing, key) })
	l.KeyChain.Ahead = ahead[:min(len(ahead), maxAhead)]
}

// ListsKeys reports whether the signer still lists each of some keys, or did when its keys were last read.
func (l *Listing) ListsKeys(thumbprints []string) bool {
	listed := slices.Concat(l.SigningKeys(), l.KeyChain.Ahead)
	return !slices.ContainsFunc(thumbprints, func(key string) bool { return !slices.Contains(listed, key) })
}
