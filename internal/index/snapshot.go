package index

import (
	"encoding/gob"
	"slices"
	"unique"

	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/index/rank"
	"github.com/placard/placard/internal/precedence"
	"github.com/placard/placard/trust"
)

// A Snapshot is an index at one moment. Reading one is several times faster than indexing the listings again.
// It is no stored format: only the program that wrote it may read it, with the same [Config].
type Snapshot struct {
	// Changes is the result of [Index.Changes] at that moment.
	Changes int64

	rankers []*rank.Snapshot
	head    snapshotHead
	records []*Record
}

type snapshotHead struct {
	SpaceID string
	// ToolNameHashes is indexed by the tools' slots.
	ToolNameHashes []uint64
}

// A savedRecord has the fields of a [Record] that never change.
type savedRecord struct {
	Slot                                                  int32
	Feed, Identifier, SortName                            string
	Key, UnversionedKey, WordingHash                      uint64
	Version                                               precedence.Version
	Publisher, Signer, Server, Owner                      string
	MediaType, Covers                                     string
	Status                                                trust.Status
	Live                                                  listing.LiveState
	Terms                                                 []uint64
	Layout                                                string
	Compressed                                            []byte
	ListedAt, ExpiresAt, StaleSince, CreatedAt, UpdatedAt int64
	Standing                                              precedence.Standing
	ToolSlots                                             []int32
	ServerJSON                                            *Server
	Nested                                                []string
	IsPrivate                                             bool
}

// recordsPerMessage bounds the memory that encoding/gob takes, since it holds a whole message at once.
const recordsPerMessage = 1000

// Changes returns a number that grows whenever the index changes.
func (x *Index) Changes() int64 {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.changes
}

// Snapshot copies what can change in the index. It is quick, and the slow work is left to [Snapshot.Write].
func (x *Index) Snapshot() *Snapshot {
	x.mu.RLock()
	defer x.mu.RUnlock()
	s := &Snapshot{
		Changes: x.changes,
		rankers: []*rank.Snapshot{x.ranker.Snapshot(), x.toolRanker.Snapshot()},
		head:    snapshotHead{SpaceID: x.spaceID},
		records: slices.DeleteFunc(slices.Clone(x.records), func(r *Record) bool { return r == nil }),
	}
	for _, tool := range x.tools {
		s.head.ToolNameHashes = append(s.head.ToolNameHashes, tool.nameHash)
	}
	return s
}

// Write writes the snapshot, once.
func (s *Snapshot) Write(out *gob.Encoder) error {
	for _, ranker := range s.rankers {
		if err := ranker.Write(out); err != nil {
			return err
		}
	}
	s.rankers = nil // They are large, and can now be freed.
	if err := out.Encode(s.head); err != nil {
		return err
	}
	saved := make([]savedRecord, 0, recordsPerMessage)
	for batch := range slices.Chunk(s.records, recordsPerMessage) {
		saved = saved[:0]
		for _, r := range batch {
			saved = append(saved, r.saved())
		}
		if err := out.Encode(saved); err != nil {
			return err
		}
	}
	return nil
}

func (r *Record) saved() savedRecord {
	domains, attributes := r.domains.Value(), r.attributes.Value()
	return savedRecord{
		Slot: r.slot, Feed: r.feed.Name, Identifier: r.Identifier, SortName: r.sortName,
		Key: r.Key, UnversionedKey: r.unversionedKey, WordingHash: r.wordingHash, Version: r.version,
		Publisher: domains.publisher, Signer: domains.signer, Server: domains.server, Owner: domains.owner.Value(),
		MediaType: attributes.mediaType, Covers: attributes.covers, Status: attributes.status, Live: attributes.live,
		Terms: r.terms, Layout: r.layout.Value(), Compressed: r.compressed,
		ListedAt: r.listedAt, ExpiresAt: r.expiresAt, StaleSince: r.staleSince, CreatedAt: r.createdAt, UpdatedAt: r.updatedAt,
		Standing: r.standing, ToolSlots: r.toolSlots, ServerJSON: r.server, IsPrivate: r.isPrivate, Nested: r.nested,
	}
}

func (s *savedRecord) record(feed *Feed) *Record {
	return &Record{
		slot: s.Slot, feed: feed, Identifier: s.Identifier, sortName: s.SortName,
		Key: s.Key, unversionedKey: s.UnversionedKey, wordingHash: s.WordingHash, version: s.Version,
		domains:    unique.Make(domains{publisher: s.Publisher, signer: s.Signer, server: s.Server, owner: unique.Make(s.Owner)}),
		attributes: unique.Make(attributes{mediaType: s.MediaType, covers: s.Covers, status: s.Status, live: s.Live}),
		terms:      s.Terms, layout: unique.Make(s.Layout), compressed: s.Compressed,
		listedAt: s.ListedAt, expiresAt: s.ExpiresAt, staleSince: s.StaleSince, createdAt: s.CreatedAt, updatedAt: s.UpdatedAt,
		standing: s.Standing, toolSlots: s.ToolSlots, server: s.ServerJSON, isPrivate: s.IsPrivate, nested: s.Nested,
	}
}

// Read returns the index that [Snapshot.Write] wrote, and its records. feedNamed gives each record its feed.
func Read(c Config, in *gob.Decoder, feedNamed func(name string) *Feed) (*Index, []*Record, error) {
	x := New(c)
	for _, ranker := range []*rank.Index{x.ranker, x.toolRanker} {
		if err := ranker.Read(in); err != nil {
			return nil, nil, err
		}
	}
	var head snapshotHead
	if err := in.Decode(&head); err != nil {
		return nil, nil, err
	}
	x.spaceID = head.SpaceID
	x.tools = make([]toolRecord, len(head.ToolNameHashes))
	x.groups = make(map[string]*Record, x.ranker.Len())

	records := make([]*Record, 0, x.ranker.Len())
	groups := make(map[string][]*Record, x.ranker.Len())
	err := readRecords(in, x.ranker.Len(), func(saved *savedRecord) {
		r := saved.record(feedNamed(saved.Feed))
		records = append(records, r)
		x.place(r)
		for position, slot := range r.toolSlots {
			x.tools[slot] = toolRecord{server: r, position: position, nameHash: head.ToolNameHashes[slot]}
		}
		identifier := urn.Canonical(r.Identifier)
		groups[identifier] = append(groups[identifier], r)
	})
	if err != nil {
		return nil, nil, err
	}
	for identifier, group := range groups {
		x.groups[identifier] = x.arrangeGroup(group)
	}
	x.growTo(x.ranker.Slots())
	return x, records, nil
}

// readRecords calls add with each of count records, in order. Decoding takes about as long as adding, so another core does it.
func readRecords(in *gob.Decoder, count int, add func(*savedRecord)) (err error) {
	batches := make(chan []savedRecord, 2)
	go func() {
		defer close(batches)
		for count > 0 {
			var batch []savedRecord
			if err = in.Decode(&batch); err != nil {
				return
			}
			count -= len(batch)
			batches <- batch
		}
	}()
	for batch := range batches {
		for i := range batch {
			add(&batch[i])
		}
	}
	return err
}
