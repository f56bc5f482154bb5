// Package index holds a registry's listings in memory. It decides which copy of an entry
// is shown, and answers filters and searches. It knows nothing of the database.
package index

import (
	"sync"
	"sync/atomic"
	"time"
	"unique"

	"github.com/google/btree"

	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/index/approval"
	"github.com/placard/placard/internal/index/encoder"
	"github.com/placard/placard/internal/index/rank"
)

// Config holds the settings of an index.
type Config struct {
	// Domain is the domain of the site that runs the registry.
	Domain string
	// IsProfileName, if set, reports whether a name under Domain is reserved for the site's profiles.
	IsProfileName func(name string) bool
	// StaleAfter is how long after its last check a listing becomes stale.
	StaleAfter time.Duration
	// KeepStale is how long after its last check a stale listing is still shown.
	KeepStale time.Duration
	// Model is nil to rank by words alone.
	Model *encoder.Model
	// RequiresApproval withholds every record that no approval covers.
	RequiresApproval bool
	// SkipsText makes an index that is quicker to fill, and cannot be searched by text.
	SkipsText bool
	// Now is the clock.
	Now func() time.Time
	// At, if set, replaces the clock when the index decides whether a signature has expired.
	At time.Time
}

// An Index holds the records of all feeds. [Index.Apply] changes it, and a [View] queries it. It is safe for concurrent use.
type Index struct {
	Config

	// mu guards the fields of this group.
	mu sync.RWMutex
	// ranker indexes the records' texts, and gives each record its slot.
	ranker *rank.Index
	// records, blooms and owners are indexed by slot. A free slot has a nil record.
	// The last two let a scan reject most slots without loading their records.
	records []*Record
	blooms  []bloomFilter
	owners  []unique.Handle[string]
	// toolRanker indexes the servers' tools one by one, and tools is indexed by its slots.
	toolRanker *rank.Index
	tools      []toolRecord
	// spaceID names the space of the vectors in both rankers.
	spaceID string
	// changes counts the changes to all of these.
	changes int64
	// serverChanges counts those among them that concern a record with a server.json.
	serverChanges int64
	// decisions holds the operator's approvals and blocks. They are no part of a snapshot.
	decisions map[approval.Subject]*approval.Decision
	// privateCount counts the private records.
	privateCount int
	// published holds the crawled records that have a server.json, by its [Server.NameKey].
	published map[uint64][]*Record
	// groups holds, for each canonical identifier, the first record in a linked list of all that have it.
	groups map[string]*Record
	// trees holds the records sorted by each field that a caller has listed them by. Adding a tree needs treeBuildMu too.
	trees map[string]*btree.BTreeG[*Record]

	treeBuildMu sync.Mutex

	// ProbeTimes has a lock of its own.
	ProbeTimes ProbeTimes

	// spareFacetBuffers is nil while a request is using them.
	spareFacetBuffers atomic.Pointer[facetBuffers]
}

// New returns an empty index.
func New(c Config) *Index {
	return &Index{
		Config:     c,
		ranker:     rank.New(c.Model),
		toolRanker: rank.New(c.Model),
		groups:     map[string]*Record{},
		decisions:  map[approval.Subject]*approval.Decision{},
		published:  map[uint64][]*Record{},
		trees:      map[string]*btree.BTreeG[*Record]{},
	}
}

// Len returns the number of records, including those that are not shown.
func (x *Index) Len() int {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.ranker.Len()
}

// ToolCount returns the number of tools, including those of records that are not shown.
func (x *Index) ToolCount() int {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.toolRanker.Len()
}

// HasPrivate reports whether any record is private.
func (x *Index) HasPrivate() bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.privateCount > 0
}

// IsProfileIdentifier reports whether an identifier is reserved for this site's profiles.
// No other feed may list such an identifier,
// since its copy would go on showing a profile that has been made private.
func (x *Index) IsProfileIdentifier(identifier string) bool {
	if x.IsProfileName == nil {
		return false
	}
	identifier = urn.Canonical(identifier)
	return urn.Publisher(identifier) == x.Domain && x.IsProfileName(urn.Name(identifier))
}

// group returns all the records of a canonical identifier, the preferred one first. The caller must hold the lock.
func (x *Index) group(identifier string) []*Record {
	var records []*Record
	for r := x.groups[identifier]; r != nil; r = r.nextInGroup {
		records = append(records, r)
	}
	return records
}
