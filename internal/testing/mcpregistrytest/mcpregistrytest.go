// Package mcpregistrytest stands in for the official MCP Registry, with its habits: pages run by name and then
// version, the last one may be empty, and losing the flag "isLatest" does not change a record's "updatedAt".
//
// It shares no code with what it tests.
package mcpregistrytest

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

const officialMeta = "io.modelcontextprotocol.registry/official"

// A Registry serves the read API on loopback. It is also an [http.Handler], for a sitetest.Web.
type Registry struct {
	*httptest.Server

	mu      sync.Mutex
	records map[string]*record
	// sortedKeys has the keys of records in order, or is nil if it must be made again.
	sortedKeys []string
	// latest has the key of each server's latest version.
	latest    map[string]string
	requests  []string
	intercept func(http.ResponseWriter, *http.Request) bool
	routes    *http.ServeMux
}

type record struct {
	name, version string
	server        json.RawMessage
	meta          meta
	// verbatim, if set, is served in place of server and meta.
	verbatim json.RawMessage
}

type meta struct {
	Status      string    `json:"status"`
	PublishedAt time.Time `json:"publishedAt"`
	UpdatedAt   time.Time `json:"updatedAt"`
	IsLatest    bool      `json:"isLatest"`
}

// New starts an empty registry, which runs until the test ends.
func New(t testing.TB) *Registry {
	r := &Registry{records: map[string]*record{}, latest: map[string]string{}, routes: http.NewServeMux()}
	r.routes.HandleFunc("GET /v0.1/servers", r.serveList)
	r.routes.HandleFunc("GET /v0.1/servers/{name}/versions/{version}", r.serveVersion)
	r.Server = httptest.NewServer(r)
	t.Cleanup(r.Close)
	return r
}

// Publish adds a server.json, given as bytes or as a value to encode, as the latest version of its server.
func (r *Registry) Publish(server any) {
	data, isBytes := server.([]byte)
	if !isBytes {
		data = mustMarshal(server)
	}
	var members struct{ Name, Version string }
	if err := json.Unmarshal(data, &members); err != nil {
		panic(err)
	}
	now := time.Now().UTC()
	r.put(&record{name: members.Name, version: members.Version, server: data, meta: meta{"active", now, now, true}})
}

// AddRecord adds a whole record, which is served byte for byte until its status or its flag changes.
func (r *Registry) AddRecord(data []byte) {
	var whole struct {
		Server json.RawMessage `json:"server"`
		Meta   map[string]meta `json:"_meta"`
	}
	var members struct{ Name, Version string }
	// A test may add a broken record on purpose. It is listed under whatever could be read.
	_ = json.Unmarshal(data, &whole)
	_ = json.Unmarshal(whole.Server, &members)
	r.put(&record{
		name: members.Name, version: members.Version, server: whole.Server, meta: whole.Meta[officialMeta], verbatim: data,
	})
}

func (r *Registry) put(added *record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := keyOf(added.name, added.version)
	if added.meta.IsLatest {
		r.flagLatest(added.name, key)
	}
	r.records[key] = added
	r.sortedKeys = nil
}

// keyOf returns a key that sorts by name, and then by version.
func keyOf(name, version string) string { return name + " " + version }

// flagLatest moves a server's flag to the record with a key, which need not exist yet.
func (r *Registry) flagLatest(name, key string) {
	if old := r.records[r.latest[name]]; old != nil && r.latest[name] != key {
		old.meta.IsLatest, old.verbatim = false, nil
	}
	r.latest[name] = key
}

// SetStatus makes a version active, deprecated or deleted. If the latest is deleted, the newest other takes its flag.
func (r *Registry) SetStatus(name, version, status string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	changed := r.records[keyOf(name, version)]
	changed.meta.Status, changed.meta.UpdatedAt, changed.verbatim = status, time.Now().UTC(), nil
	if status != "deleted" || !changed.meta.IsLatest {
		return
	}
	var heir *record
	for _, other := range r.records {
		isCandidate := other.name == name && other.meta.Status != "deleted"
		if isCandidate && (heir == nil || other.meta.PublishedAt.After(heir.meta.PublishedAt)) {
			heir = other
		}
	}
	if heir != nil {
		r.flagLatest(name, keyOf(name, heir.version))
		heir.meta.IsLatest, heir.verbatim = true, nil
	}
}

// Intercept has each request go to a function first, which reports whether it has answered. nil ends that.
func (r *Registry) Intercept(intercept func(http.ResponseWriter, *http.Request) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = intercept
}

// TakeRequests returns the path and query of each request since it was last called.
func (r *Registry) TakeRequests() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	requests := r.requests
	r.requests = nil
	return requests
}

func (r *Registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	r.requests = append(r.requests, request.URL.RequestURI())
	intercept := r.intercept
	r.mu.Unlock()
	if intercept != nil && intercept(w, request) {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	r.routes.ServeHTTP(w, request)
}

func (r *Registry) serveList(w http.ResponseWriter, request *http.Request) {
	query := request.URL.Query()
	size, sizeErr := strconv.Atoi(cmp.Or(query.Get("limit"), "30"))
	since, timeErr := time.Parse(time.RFC3339, cmp.Or(query.Get("updated_since"), "0001-01-01T00:00:00Z"))
	if sizeErr != nil || timeErr != nil || size < 1 || size > 100 {
		http.Error(w, `{"title":"Bad Request","status":400}`, http.StatusBadRequest)
		return
	}
	showsDeleted := query.Has("updated_since") || query.Get("include_deleted") == "true"
	if r.sortedKeys == nil {
		r.sortedKeys = slices.Sorted(maps.Keys(r.records))
	}
	start := 0
	if cursor := query.Get("cursor"); cursor != "" {
		start, _ = slices.BinarySearch(r.sortedKeys, strings.Replace(cursor, ":", " ", 1)+"\x00")
	}
	var items []string
	next := ""
	for _, key := range r.sortedKeys[start:] {
		found := r.records[key]
		isWanted := found.hasVersion(query.Get("version")) && (showsDeleted || found.meta.Status != "deleted") &&
			(since.IsZero() || found.meta.UpdatedAt.After(since)) &&
			strings.Contains(strings.ToLower(found.name), strings.ToLower(query.Get("search")))
		if !isWanted {
			continue
		}
		items = append(items, string(found.encode()))
		if len(items) == size {
			next = found.name + ":" + found.version
			break
		}
	}
	metadata := map[string]any{"count": len(items)}
	if next != "" {
		metadata["nextCursor"] = next
	}
	_, _ = w.Write([]byte(`{"servers":[` + strings.Join(items, ",") + `],"metadata":` + string(mustMarshal(metadata)) + `}`))
}

func (r *Registry) serveVersion(w http.ResponseWriter, request *http.Request) {
	key := keyOf(request.PathValue("name"), request.PathValue("version"))
	if request.PathValue("version") == "latest" {
		key = r.latest[request.PathValue("name")]
	}
	found := r.records[key]
	if found == nil || (found.meta.Status == "deleted" && request.URL.Query().Get("include_deleted") != "true") {
		http.Error(w, `{"title":"Not Found","status":404}`, http.StatusNotFound)
		return
	}
	_, _ = w.Write(found.encode())
}

func (r *record) hasVersion(version string) bool {
	return version == "" || version == r.version || (version == "latest" && r.meta.IsLatest)
}

func (r *record) encode() []byte {
	if r.verbatim != nil {
		return r.verbatim
	}
	outer := mustMarshal(map[string]meta{officialMeta: r.meta})
	return []byte(`{"server":` + string(r.server) + `,"_meta":` + string(outer) + `}`)
}

func mustMarshal(value any) []byte {
	data, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return data
}
