package mirror

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/limit"
)

// A server is the latest version of one server. With no Record, the registry has none.
type server struct {
	Name   string
	Record []byte
	// Digest tells one Record from another.
	Digest uint64
	// IsInDoubt marks a server whose latest version was deleted, until the registry has said whether an earlier one is left.
	IsInDoubt bool
}

func newServer(record *serverjson.Record) server {
	return server{Name: record.Name, Record: record.JSON, Digest: listing.Hash(string(record.JSON))}
}

// record returns nil if the server has none.
func (s server) record() *serverjson.Record {
	if s.Record == nil {
		return nil
	}
	record, _ := serverjson.ParseRecord(s.Record) // Only a release with other rules can refuse it now.
	return record
}

// A state says how current the servers are.
type state struct {
	Position mcpregistry.Position
	// CheckedAt is when the last whole pass ended. It is zero until the first one has.
	CheckedAt time.Time
	// FailedAt and Failure describe the last refresh, if that got nothing.
	FailedAt time.Time
	Failure  string
}

// A change is one value in the journal of servers: some that have changed, and the state after them.
type change struct {
	Servers []server
	State   state
}

// A serverFile holds a mirror's servers. It is safe for concurrent use.
type serverFile struct {
	mu      sync.Mutex
	journal journal[change]
	byName  map[string]server
	state   state
	// inDoubt holds the names of the servers that are in doubt. They are not in byName.
	inDoubt map[string]bool
	// revision grows whenever byName changes.
	revision int
}

func newServerFile(path string) *serverFile {
	f := new(serverFile)
	f.journal = journal[change]{path: path, apply: f.apply, reset: f.reset}
	f.reset()
	return f
}

func (f *serverFile) reset() {
	f.byName, f.inDoubt, f.state = map[string]server{}, map[string]bool{}, state{}
	f.revision++
}

func (f *serverFile) apply(c *change) {
	f.state = c.State
	for _, s := range c.Servers {
		f.revision++
		delete(f.byName, s.Name)
		delete(f.inDoubt, s.Name)
		if s.Record != nil {
			f.byName[s.Name] = s
		} else if s.IsInDoubt {
			f.inDoubt[s.Name] = true
		}
	}
}

// read takes in what other processes have written, and returns the state.
func (f *serverFile) read() (state, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.journal.catchUp()
	return f.state, err
}

// summary returns the state, and the number of servers.
func (f *serverFile) summary() (state, int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.state, len(f.byName)
}

// changedSince returns all the servers and their revision, or nil if they are still at the one given.
func (f *serverFile) changedSince(revision int) (map[string]server, int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if revision == f.revision {
		return nil, revision
	}
	return maps.Clone(f.byName), f.revision
}

func (f *serverFile) get(name string) server {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.byName[name]
}

func (f *serverFile) namesInDoubt() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Sorted(maps.Keys(f.inDoubt))
}

// write stores some servers, and a move from one state to the next.
func (f *serverFile) write(ctx context.Context, from, to state, servers ...server) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.journal.append(ctx, func() (*change, error) {
		// If the user cleared the cache during a download, the rest of that must not pass for the whole.
		isSame := f.state.Position.Cursor == from.Position.Cursor && f.state.Position.Since.Equal(from.Position.Since)
		if !isSame {
			return nil, errReplaced
		}
		return &change{Servers: servers, State: to}, nil
	})
}

// changesFrom returns the servers that some records change.
func (f *serverFile) changesFrom(records []*serverjson.Record) (changed []server) {
	sent := map[string][]*serverjson.Record{}
	for _, record := range records {
		sent[record.Name] = append(sent[record.Name], record)
	}
	for _, name := range slices.Sorted(maps.Keys(sent)) {
		held := f.get(name)
		switch latest := latestOf(held.record(), sent[name]); {
		case latest == nil && held.Record != nil:
			changed = append(changed, server{Name: name, IsInDoubt: true})
		case latest != nil && !bytes.Equal(latest.JSON, held.Record):
			changed = append(changed, newServer(latest))
		}
	}
	return changed
}

// latestOf returns the latest version of a server, or nil if none is known to be. held may be nil.
func latestOf(held *serverjson.Record, sent []*serverjson.Record) *serverjson.Record {
	// Earlier versions are not kept, so none of those that happen to be here may inherit the place of a deleted one.
	deletesHeld := func(r *serverjson.Record) bool { return r.IsDeleted() && r.Version == held.Version }
	var kept []*serverjson.Record
	if held != nil && !slices.ContainsFunc(sent, deletesHeld) {
		kept = append(kept, held)
	}
	merged := serverjson.Merge(kept, slices.DeleteFunc(sent, (*serverjson.Record).IsDeleted))
	if len(merged) == 0 || !merged[0].IsLatest {
		return nil
	}
	return merged[0]
}

// compactIfWasteful rewrites the file once about half of it is out of date.
func (f *serverFile) compactIfWasteful(ctx context.Context) error {
	const slack = 256 << 10
	f.mu.Lock()
	defer f.mu.Unlock()
	var liveBytes int64
	for _, s := range f.byName {
		liveBytes += int64(len(s.Record))
	}
	if f.journal.offset < 2*liveBytes+slack {
		return nil
	}
	return f.journal.compact(ctx, func() (changes []*change) {
		servers := slices.Collect(maps.Values(f.byName))
		for name := range f.inDoubt {
			servers = append(servers, server{Name: name, IsInDoubt: true})
		}
		// Only the last value has the state, so that a part of the file never passes for the whole.
		for page := range slices.Chunk(servers, limit.PageSize) {
			changes = append(changes, &change{Servers: page})
		}
		return append(changes, &change{State: f.state})
	})
}
