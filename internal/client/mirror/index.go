package mirror

import (
	"encoding/gob"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/index/cachefile"
	"github.com/placard/placard/internal/index/encoder"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/parallel"
)

const (
	// editsPerSnapshot is how many changes make a new snapshot worth its time. Fewer are made again by each process.
	editsPerSnapshot = 300
	// editsPerStep is how many are made between two reports of progress.
	editsPerStep = 2000
	// forever keeps an old copy's listings from being hidden. Its age is reported instead.
	forever = 100 * 365 * 24 * time.Hour
)

// A loadedIndex is a mirror's index for one model.
type loadedIndex struct {
	*index.Index
	// model is nil to rank by words. The index then has noEncoder.
	model *encoder.Model
	feed  *index.Feed
	// records are by identifier. digests are by name, and are those of the servers as they were indexed.
	records map[string]*index.Record
	digests map[string]uint64
	// revision is that of the servers when the index last matched them.
	revision int
	// unsavedEdits counts the changes since the snapshot.
	unsavedEdits int
	// vectors is nil until a sentence encoder has been used.
	vectors *vectorFile
}

// A snapshotHead comes first in a snapshot's file.
type snapshotHead struct {
	// Origin describes everything but the servers that the index depends on.
	Origin  string
	Digests map[string]uint64
}

// indexFor returns the index for a model, which may be nil, with the servers that the mirror now holds.
func (m *Mirror) indexFor(model *encoder.Model) (*loadedIndex, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.loaded == nil || m.loaded.model != model {
		m.loaded = m.load(model)
	}
	x := m.loaded
	state, err := m.servers.read()
	if err != nil {
		return nil, err
	}
	x.feed.SetCheckedAt(state.CheckedAt)
	if err := m.follow(x); err != nil {
		m.loaded = nil
		return nil, err
	}
	if x.unsavedEdits >= editsPerSnapshot {
		x.unsavedEdits = 0
		_ = m.save(x) // Without it, the next process only starts more slowly.
	}
	return x, nil
}

// noEncoder stands for a sentence encoder that is absent or still loading, and is never asked for a vector.
// With it, ranking by words and every sentence encoder share one snapshot.
var noEncoder = &encoder.Model{Sentences: struct{ encoder.SentenceEncoder }{}}

// ReadAhead starts to read the index, which takes about as long as loading a model does.
func (m *Mirror) ReadAhead() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.loaded == nil && m.readAhead == nil {
		result := make(chan *loadedIndex, 1)
		m.readAhead = result
		go func() { result <- m.readSnapshot(noEncoder) }()
	}
}

// load returns an index for a model, which may be nil. The caller must hold m.mu.
func (m *Mirror) load(model *encoder.Model) (x *loadedIndex) {
	switch {
	case model != nil && model.Static != nil:
		x = m.readSnapshot(model)
	case m.readAhead != nil:
		x = <-m.readAhead
	default:
		x = m.readSnapshot(noEncoder)
	}
	m.readAhead = nil
	x.model = model
	if model != nil && model.Sentences != nil {
		x.SetEncoder(model)
	}
	return x
}

// snapshotOf returns the path of the snapshot for a model, and the origin that it must have.
func (m *Mirror) snapshotOf(model *encoder.Model) (path, origin string, err error) {
	origin, err = cachefile.Program()
	if model.Static != nil {
		return filepath.Join(m.folder, "index-static"), origin + model.VocabularyID, err
	}
	return filepath.Join(m.folder, "index"), origin, err
}

// readSnapshot returns the index in the snapshot, or an empty one if there is none that can be used.
func (m *Mirror) readSnapshot(model *encoder.Model) *loadedIndex {
	config := index.Config{Model: model, Now: time.Now, StaleAfter: limit.MirrorAge, KeepStale: forever}
	x := &loadedIndex{
		Index: index.New(config), feed: &index.Feed{Name: m.registry.Base, Host: m.registry.Host},
		records: map[string]*index.Record{}, digests: map[string]uint64{},
	}
	path, origin, err := m.snapshotOf(model)
	if err != nil {
		return x
	}
	_ = cachefile.Read(path, func(in *gob.Decoder) error {
		var head snapshotHead
		if err := in.Decode(&head); err != nil || head.Origin != origin {
			return err
		}
		restored, records, err := index.Read(config, in, func(string) *index.Feed { return x.feed })
		if err != nil {
			return err
		}
		x.Index = restored
		maps.Copy(x.digests, head.Digests)
		x.remember(records)
		return nil
	})
	return x
}

func (x *loadedIndex) remember(records []*index.Record) {
	for _, record := range records {
		x.records[record.Identifier] = record
	}
}

func (m *Mirror) save(x *loadedIndex) error {
	path, origin, err := m.snapshotOf(x.Model)
	if err != nil {
		return err
	}
	return cachefile.Write(path, func(out *gob.Encoder) error {
		return errors.Join(out.Encode(snapshotHead{Origin: origin, Digests: x.digests}), x.Snapshot().Write(out))
	})
}

// follow makes the index match the servers.
func (m *Mirror) follow(x *loadedIndex) error {
	servers, revision := m.servers.changedSince(x.revision)
	if servers == nil {
		return nil
	}
	var changed []string
	for name, s := range servers {
		if x.digests[name] != s.Digest {
			changed = append(changed, name)
		}
	}
	for name := range x.digests {
		if _, isListed := servers[name]; !isListed {
			changed = append(changed, name)
		}
	}
	slices.Sort(changed)
	isSlow := len(changed) > editsPerStep
	if isSlow {
		defer m.config.Progress(Idle, 0, 0)
	}
	for done := 0; done < len(changed); done += editsPerStep {
		if isSlow {
			m.config.Progress(Indexing, done, len(changed))
		}
		if err := m.reindex(x, changed[done:min(done+editsPerStep, len(changed))], servers); err != nil {
			return fmt.Errorf("the copy cannot be indexed: %w", err)
		}
	}
	x.revision = revision
	x.unsavedEdits += len(changed)
	return nil
}

// reindex replaces what the index holds under some names with the servers of those names, if there are any.
func (m *Mirror) reindex(x *loadedIndex, names []string, servers map[string]server) error {
	additions := make([]index.Addition, len(names))
	parallel.Each(len(names), runtime.GOMAXPROCS(0), func(i int) {
		if record := servers[names[i]].record(); record != nil {
			l := listing.FromRecord(record, m.registry.Host, m.registry.Base)
			additions[i] = index.Addition{Feed: x.feed, Listing: l, Body: l.Encode()}
		}
	})
	additions = slices.DeleteFunc(additions, func(a index.Addition) bool { return a.Listing == nil })
	var removals []*index.Record
	for _, name := range names {
		identifier := serverjson.Identifier(m.registry.Host, name)
		if record := x.records[identifier]; record != nil {
			removals = append(removals, record)
		}
		delete(x.records, identifier)
		delete(x.digests, name)
		if s, isListed := servers[name]; isListed {
			x.digests[name] = s.Digest
		}
	}
	added, err := x.Apply(additions, removals, runtime.GOMAXPROCS(0))
	x.remember(added)
	return err
}
