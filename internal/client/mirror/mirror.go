// Package mirror keeps copies of MCP registries in a folder, and searches them. It holds the latest version of each server.
//
// Each registry has a folder of its own, which any number of processes may share:
//
//	servers      a journal of the records, and of how far the registry has been read
//	vectors-ID   a journal of the vectors that one model has made
//	index        a snapshot of the index, which only saves time; a static model has one of its own
package mirror

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/index/listing"
)

// A Stage is a slow part of a mirror's work.
type Stage string

// Package search describes the stages.
const (
	Waiting     Stage = "waiting"
	Downloading Stage = "downloading"
	Indexing    Stage = "indexing"
	Embedding   Stage = "embedding"
	Idle        Stage = "idle"
)

// Config says which registry to mirror, and where.
type Config struct {
	// Folder holds the folders of all mirrors.
	Folder string
	// URL is the registry's address, and Token its bearer token, if it needs one.
	URL, Token string
	Fetch      fetch.Config
	// Progress is told of slow work. total is 0 if it is unknown.
	Progress func(stage Stage, done, total int)
}

// A Cache keeps in memory what has been read of some mirrors. The zero value is ready for use, by many goroutines at once.
type Cache struct {
	mu       sync.Mutex
	byFolder map[string]*contents
}

// contents is what a process holds of one mirror.
type contents struct {
	folder  string
	servers *serverFile

	// mu guards the remaining fields. It is never held while waiting for a registry or a model.
	mu sync.Mutex
	// loaded is nil until the first search.
	loaded *loadedIndex
	// readAhead, if set, brings an index that has not been given its encoder yet.
	readAhead chan *loadedIndex
}

// A Mirror is the copy of one registry, with a client to refresh it.
type Mirror struct {
	*contents
	config   Config
	http     *fetch.Client
	registry *mcpregistry.Client
}

// Open returns the mirror of a registry. It reads, writes and sends nothing. The caller must call [Mirror.Close].
func (c *Cache) Open(config Config) (*Mirror, error) {
	base, err := url.Parse(mcpregistry.BaseOf(config.URL))
	if err != nil {
		return nil, err
	}
	settings := config.Fetch.ForRegistry(base)
	if config.Token != "" {
		settings.Credential = &fetch.Credential{Origin: base.Scheme + "://" + base.Host, Token: config.Token}
	}
	m := &Mirror{config: config}
	if m.http, err = fetch.New(settings); err != nil {
		return nil, err
	}
	m.registry = mcpregistry.New(config.URL, m.http)
	name, err := m.folderName(base)
	if err != nil {
		return nil, err
	}
	m.contents = c.contentsOf(filepath.Join(config.Folder, name))
	return m, nil
}

// folderName names a mirror by where its records really come from. So one that was made through a host map never
// passes for the registry's own, and one that was made without a key never passes for all that a key would show.
func (m *Mirror) folderName(base *url.URL) (name string, err error) {
	destination := m.http.Destination(base)
	if m.http.Folder(base) != "" {
		destination, err = filepath.Abs(destination)
	}
	hash := listing.Hash(m.registry.Base, destination, fmt.Sprint(m.config.Token != ""))
	return fmt.Sprintf("%s-%016x", strings.ReplaceAll(m.registry.Host, ":", "-"), hash), err
}

func (c *Cache) contentsOf(folder string) *contents {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byFolder == nil {
		c.byFolder = map[string]*contents{}
	}
	if c.byFolder[folder] == nil {
		c.byFolder[folder] = &contents{folder: folder, servers: newServerFile(filepath.Join(folder, "servers"))}
	}
	return c.byFolder[folder]
}

// Close drops idle connections.
func (m *Mirror) Close() { m.http.Close() }

// URL returns the registry's base URL.
func (m *Mirror) URL() string { return m.registry.Base }

// Host returns the registry's host.
func (m *Mirror) Host() string { return m.registry.Host }

// Exists reports whether any of the registry has been downloaded.
func (m *Mirror) Exists() bool {
	s, _ := m.servers.read() // A file that cannot be read is reported when it is needed.
	return s.Position.IsWhole() || s.Position.Pages > 0
}

// Probe returns an error unless the address answers as an MCP registry does.
func (m *Mirror) Probe(ctx context.Context) error {
	_, err := m.registry.List(ctx, mcpregistry.Query{Limit: 1})
	return err
}

// A Status describes a mirror.
type Status struct {
	Servers int
	// CheckedAt is when the copy was last known to be current. It is zero until the first download has ended.
	CheckedAt time.Time
	// PendingVectors counts the servers that the model last used has no vector for.
	PendingVectors int
	// WordsOnly reports that the copy was last used with no model.
	WordsOnly bool
}

// Status describes the mirror as this process last read it.
func (m *Mirror) Status() Status {
	state, count := m.servers.summary()
	status := Status{Servers: count, CheckedAt: state.CheckedAt}
	m.mu.Lock()
	defer m.mu.Unlock()
	status.WordsOnly = m.loaded != nil && m.loaded.model == nil
	if m.loaded != nil && !status.WordsOnly {
		status.PendingVectors = m.loaded.PendingCount()
	}
	return status
}

// tryJob takes the lock on a job that only one process should do at a time. It returns nil if another has it.
func (m *Mirror) tryJob(name string) (*flock.Flock, error) {
	if err := os.MkdirAll(m.folder, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(m.folder, name+".lock"))
	if isOurs, err := lock.TryLock(); !isOurs {
		return nil, err
	}
	return lock, nil
}

// awaitJob takes the lock on a job, however long another has it. The lock ends with its process.
func (m *Mirror) awaitJob(ctx context.Context, name string) (*flock.Flock, error) {
	const retryInterval = 100 * time.Millisecond
	for {
		if lock, err := m.tryJob(name); lock != nil || err != nil {
			return lock, err
		}
		m.config.Progress(Waiting, 0, 0)
		select {
		case <-time.After(retryInterval):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
