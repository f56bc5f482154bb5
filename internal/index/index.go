// Package index holds a registry's listings in memory, and follows the store.
// It decides which copy of an entry is shown, and answers filters and searches.
package index

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/mod/semver"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/embedding"
	"github.com/placard/placard/internal/listing"
	"github.com/placard/placard/internal/search"
	"github.com/placard/placard/internal/store"
	"github.com/placard/placard/trust"
)

// Config is what an index needs.
type Config struct {
	Store  *store.Store
	Source *config.Source
	// Model is nil to rank by words alone.
	Model *embedding.Model
	Now   func() time.Time
	// At, if set, is the time that signatures are judged at.
	At time.Time
}

// An Index is safe for concurrent use.
type Index struct {
	Config
	crawled, profiles *lane

	mu     sync.RWMutex
	text   *search.Index
	slots  []*Record
	blooms []bloom
	// groups has the first record of each identifier.
	groups map[string]*Record
}

// New returns an empty index. [Index.Follow] fills it.
func New(c Config) *Index {
	return &Index{Config: c, text: search.New(c.Model), groups: map[string]*Record{}, crawled: newLane(store.Crawled), profiles: newLane(store.Profiles)}
}

// Len counts the records, shown or not.
func (x *Index) Len() int {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.text.Len()
}

// KeyOf returns a hash that is the same on every replica.
func KeyOf(parts ...string) uint64 {
	data := make([]byte, 0, 128)
	for _, part := range parts {
		data = append(binary.AppendUvarint(data, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(data)
	return binary.BigEndian.Uint64(sum[:])
}

// IsProfiles reports whether only this site's profiles may have an identifier.
// Another's copy of one would go on showing a profile that has gone private.
func (x *Index) IsProfiles(identifier string) bool {
	if x.Source.Profiles == nil || catalog.Publisher(identifier) != x.Source.Domain {
		return false
	}
	return config.IsReserved(strings.SplitN(identifier, ":", 4)[3])
}

// An edit adds a record, removes one, or both.
type edit struct {
	added, removed                 *Record
	addedFeatures, removedFeatures *search.Features
}

// apply holds the lock for a few edits at a time, so that searches go on.
func (x *Index) apply(edits []edit) {
	for some := range slices.Chunk(edits, 16) {
		x.mu.Lock()
		for _, e := range some {
			x.edit(e)
		}
		x.mu.Unlock()
	}
}

func (x *Index) edit(e edit) {
	identifier := folded(cmp.Or(e.added, e.removed).Identifier)
	group := slices.DeleteFunc(x.group(identifier), func(r *Record) bool { return r == e.removed })
	if r := e.removed; r != nil {
		x.text.Remove(int(r.slot), e.removedFeatures)
		x.slots[r.slot] = nil
	}
	if r := e.added; r != nil {
		slot := x.text.Add(e.addedFeatures)
		if slot == len(x.slots) {
			x.slots, x.blooms = append(x.slots, nil), append(x.blooms, bloom{})
		}
		r.slot, x.slots[slot], x.blooms[slot], group = int32(slot), r, r.bloom(), append(group, r) //nolint:gosec // it is below search.Capacity
	}
	if len(group) == 0 {
		delete(x.groups, identifier)
		return
	}
	arrange(group)
	x.groups[identifier] = group[0]
}

// folded puts a stranger's respelling of an identifier with the publisher's own, which then hides it.
func folded(identifier string) string {
	publisher := catalog.Publisher(identifier)
	if rest, _ := strings.CutPrefix(identifier, "urn:air:"); publisher == "" || strings.HasPrefix(rest, publisher) && rest != identifier {
		return identifier
	}
	return "urn:air:" + publisher + ":" + strings.SplitN(identifier, ":", 4)[3]
}

func (x *Index) group(identifier string) (group []*Record) {
	for r := x.groups[identifier]; r != nil; r = r.next {
		group = append(group, r)
	}
	return group
}

// arrange decides which records of one identifier are shown, and links them, latest first.
//
// The publisher's own hide all others. Between others, no source hides another's:
// only copies that are the same are folded, and a version follows only its own source's.
func arrange(group []*Record) {
	if r := group[0]; len(group) == 1 {
		r.next, r.newer, r.isShown = nil, nil, true
		return
	}
	hasSemver := !slices.ContainsFunc(group, func(r *Record) bool { return !semver.IsValid("v" + strings.TrimPrefix(r.version, "v")) })
	slices.SortFunc(group, func(a, b *Record) int {
		later := cmp.Compare(b.updatedAt, a.updatedAt)
		if hasSemver {
			later = listing.CompareVersions(b.version, a.version)
		}
		return cmp.Or(cmp.Compare(b.standing, a.standing), later, cmp.Compare(b.version, a.version), cmp.Compare(a.feed.name, b.feed.name))
	})
	best := map[uint64]*Record{}
	for _, r := range group {
		if other := best[r.Key]; r.standing == group[0].standing && (other == nil || r.isBetterCopyThan(other)) {
			best[r.Key] = r
		}
	}
	type line struct {
		identifier string
		feed       *feed
	}
	newest := map[line]*Record{}
	for i, r := range group {
		if r.next, r.newer, r.isShown = nil, nil, best[r.Key] == r; i+1 < len(group) {
			r.next = group[i+1]
		}
		on := line{r.Identifier, r.feed}
		if r.IsPublishers() {
			on.feed = nil
		}
		if r.isShown {
			r.newer, newest[on] = newest[on], r
		}
	}
}

func (r *Record) isBetterCopyThan(other *Record) bool {
	if (r.staleSince == 0) != (other.staleSince == 0) {
		return r.staleSince == 0
	}
	ours, theirs := r.facts.Value().status, other.facts.Value().status
	// Among the publisher's own copies a failure wins, as it does for a reader.
	if r.IsPublishers() && (ours == trust.Failed || theirs == trust.Failed) {
		return theirs != trust.Failed
	}
	return !theirs.AtLeast(ours)
}
