package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/index/encoder"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/testing/mcpregistrytest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

// A fixture is a registry, and the folder that its mirror is in.
type fixture struct {
	*mcpregistrytest.Registry
	t      *testing.T
	folder string
}

func newFixture(t *testing.T, others int) *fixture {
	f := &fixture{Registry: mcpregistrytest.New(t), t: t, folder: t.TempDir()}
	for i := range others {
		// These are old, so that a refresh is not sent them again.
		f.AddRecord(Bytes(J{
			"server": J{"name": fmt.Sprintf("org.other/n%04d", i), "version": "1.0.0", "description": "Something else."},
			"_meta":  J{"io.modelcontextprotocol.registry/official": J{"isLatest": true, "updatedAt": "2025-01-01T00:00:00Z"}},
		}))
	}
	return f
}

func (f *fixture) publish(name, version string) {
	f.Publish(J{"name": name, "version": version, "description": "Tide tables."})
}

// open returns the mirror as a new process finds it.
func (f *fixture) open() *Mirror {
	m, err := new(Cache).Open(Config{Folder: f.folder, URL: f.URL, Progress: func(Stage, int, int) {}})
	f.check(err)
	f.t.Cleanup(m.Close)
	return m
}

func (f *fixture) check(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) refresh() *Mirror {
	f.t.Helper()
	m := f.open()
	_, err := m.Refresh(f.t.Context(), 0)
	f.check(err)
	return m
}

// find returns the hits for a text, each as NAME@VERSION with a mark if it is deprecated, in the order of their names.
func (f *fixture) find(m *Mirror, model *encoder.Model, text string) (hits []string) {
	f.t.Helper()
	found, err := m.Search(f.t.Context(), model, &index.Query{Text: text, Filter: new(index.Filter)}, limit.PageSize)
	f.check(err)
	f.check(found.ModelErr)
	for _, hit := range found.Hits {
		entry := hit.Listing.Members()
		hits = append(hits, describe(entry.Text("displayName"), entry.Text("version"), hit.Listing.Verification.Deprecated))
	}
	slices.Sort(hits)
	return hits
}

func describe(name, version string, isDeprecated bool) string {
	if isDeprecated {
		return name + "@" + version + " deprecated"
	}
	return name + "@" + version
}

// age makes the copy older.
func (f *fixture) age(by time.Duration) {
	servers := f.open().servers
	now, err := servers.read()
	f.check(err)
	older := now
	older.CheckedAt, older.FailedAt = now.CheckedAt.Add(-by), now.FailedAt.Add(-by)
	f.check(servers.write(f.t.Context(), now, older))
}

// failFrom makes the registry refuse each request after the next few.
func (f *fixture) failFrom(request int) {
	f.Intercept(func(w http.ResponseWriter, _ *http.Request) bool {
		if request--; request >= 0 {
			return false
		}
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusServiceUnavailable)
		return true
	})
}

func TestTheCopyFollowsAnySequenceOfChanges(t *testing.T) {
	f := newFixture(t, editsPerSnapshot)
	random := rand.New(rand.NewPCG(1, 2))
	longLived := f.open()
	published := map[string]int{}
	for round := range 40 {
		for range 1 + random.IntN(6) {
			name := fmt.Sprint("com.example/s", random.IntN(6))
			if published[name] == 0 || random.IntN(5) < 2 {
				published[name]++
				f.publish(name, fmt.Sprintf("1.0.%d", published[name]))
				continue
			}
			version := fmt.Sprintf("1.0.%d", max(1, published[name]-random.IntN(3)))
			// The registry cannot bring back a deleted version.
			if _, err := longLived.registry.Get(t.Context(), name, version); err == nil {
				f.SetStatus(name, version, []string{"deleted", "deleted", "deprecated", "active"}[random.IntN(4)])
			}
		}
		f.failFrom(random.IntN(3))
		_, _ = f.open().Refresh(t.Context(), 0)
		f.Intercept(nil)

		var want []string
		for _, name := range slices.Sorted(maps.Keys(published)) {
			if record, err := longLived.registry.Get(t.Context(), name, "latest"); err == nil {
				want = append(want, describe(name, record.Version, record.Status == "deprecated"))
			}
		}
		for _, m := range []*Mirror{f.refresh(), longLived} {
			if got := f.find(m, nil, "tide"); !slices.Equal(got, want) {
				t.Fatalf("round %d: got %q, want %q", round, got, want)
			}
		}
	}
}

func TestAnUnchangedRefreshMakesOneRequestAndWritesNoServer(t *testing.T) {
	f := newFixture(t, 250)
	f.publish("com.example/tides", "1.0.0")
	f.publish("com.example/gone", "1.0.0")
	f.refresh()
	f.SetStatus("com.example/gone", "1.0.0", "deleted")
	m := f.refresh()
	revision := m.servers.revision
	f.TakeRequests()
	_, err := m.Refresh(t.Context(), 0)
	if requests := f.TakeRequests(); err != nil || len(requests) != 1 || m.servers.revision != revision {
		t.Errorf("%v after %q, and %d servers were written", err, requests, m.servers.revision-revision)
	}
}

func TestAnInterruptedDownloadGoesOn(t *testing.T) {
	f := newFixture(t, 350)
	f.failFrom(2)
	m := f.open()
	if _, err := m.RefreshForSearch(t.Context()); err == nil || m.Status() != (Status{Servers: 200}) {
		t.Fatalf("got %+v and %v", m.Status(), err)
	}
	f.Intercept(nil)
	f.TakeRequests()
	m = f.open()
	_, err := m.RefreshForSearch(t.Context())
	if requests := f.TakeRequests(); err != nil || len(requests) != 2 || m.Status().Servers != 350 {
		t.Errorf("got %+v and %v after %q", m.Status(), err, requests)
	}
}

func TestADownloadNoticesThatTheCacheWasCleared(t *testing.T) {
	f := newFixture(t, 250)
	f.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		return r.URL.Query().Has("cursor") && os.RemoveAll(f.folder) != nil
	})
	if _, err := f.open().Refresh(t.Context(), 0); !errors.Is(err, errReplaced) {
		t.Errorf("got %v", err)
	}
	f.Intercept(nil)
	if status := f.refresh().Status(); status.Servers != 250 {
		t.Errorf("got %+v", status)
	}
}

func TestASearchRefreshesOnlyAStaleCopyAndDoesNotKeepTrying(t *testing.T) {
	f := newFixture(t, 0)
	f.publish("com.example/tides", "1.0.0")
	f.refresh()
	f.publish("com.example/tides", "2.0.0")
	search := func(wantRequests int, wantErr, wantVersion string) {
		t.Helper()
		f.TakeRequests()
		m := f.open()
		_, err := m.RefreshForSearch(t.Context())
		requests, hits := f.TakeRequests(), f.find(m, nil, "tide")
		hasVersion := hits[0] == "com.example/tides@"+wantVersion
		if len(requests) != wantRequests || !strings.Contains(fmt.Sprint(err), wantErr) || !hasVersion {
			t.Errorf("got %q and %v after %q", hits, err, requests)
		}
	}
	search(0, "nil", "1.0.0")
	f.age(400 * 24 * time.Hour)
	f.failFrom(0)
	search(1, "503", "1.0.0")
	search(0, "503", "1.0.0")

	f.age(pauseAfterFailure)
	f.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		<-r.Context().Done()
		return true
	})
	search(1, "waits only", "1.0.0")
	f.Intercept(nil)
	f.age(pauseAfterFailure)
	search(1, "nil", "2.0.0")

	f.age(-24 * time.Hour) // The clock has been put back.
	search(1, "nil", "2.0.0")
}

func TestProcessesThatStartTogetherDoTheWorkOnce(t *testing.T) {
	f := newFixture(t, 350)
	endpoint := NewEmbeddings(t, "something else")
	var running sync.WaitGroup
	for range 4 {
		m := f.open()
		model, err := encoder.NewEndpoint(endpoint.URL, EmbeddingsKey, nil)
		f.check(err)
		running.Go(func() {
			_, err := m.RefreshForSearch(t.Context())
			err = errors.Join(err, m.MakeVectors(t.Context(), model))
			if status := m.Status(); err != nil || status.Servers != 350 || status.PendingVectors != 0 {
				t.Errorf("got %+v and %v", status, err)
			}
		})
	}
	running.Wait()
	if requests, vectors := f.TakeRequests(), endpoint.Count("else"); len(requests) != 4 || vectors != 350 {
		t.Errorf("%d vectors were made, after %q", vectors, requests)
	}
}

func TestDamageToAnyFileIsMadeGood(t *testing.T) {
	f := newFixture(t, editsPerSnapshot)
	f.publish("org.zebra/tides", "1.0.0")
	model, err := encoder.Load(BERT(t, "tide tables", "something else"))
	f.check(err)
	longLived := f.refresh()
	f.check(longLived.MakeVectors(t.Context(), model))
	paths, _ := filepath.Glob(filepath.Join(longLived.folder, "*[^k]")) // The locks are empty.
	if len(paths) != 3 {
		t.Fatalf("got %q", paths)
	}
	damages := map[string]func([]byte) []byte{
		"emptied":   func([]byte) []byte { return nil },
		"cut":       func(data []byte) []byte { return data[:len(data)/2] },
		"zeroed":    func(data []byte) []byte { return append(data[:len(data)/2], make([]byte, 4096)...) },
		"extended":  func(data []byte) []byte { return append(data, "\xff\xff\xff\xff and more"...) },
		"a bit off": func(data []byte) []byte { data[len(data)/3] ^= 1; return data },
	}
	for _, path := range paths {
		for name, damage := range damages {
			data, err := os.ReadFile(path)
			f.check(errors.Join(err, os.WriteFile(path, damage(data), 0o600)))
			for _, m := range []*Mirror{f.open(), longLived, f.open()} {
				_, err = m.RefreshForSearch(t.Context())
				f.check(errors.Join(err, m.MakeVectors(t.Context(), model)))
				status := m.Status()
				if !slices.Contains(f.find(m, model, "tide"), "org.zebra/tides@1.0.0") ||
					status.Servers != editsPerSnapshot+1 || status.PendingVectors != 0 {
					t.Errorf("%s, %s: got %+v", filepath.Base(path), name, status)
				}
			}
		}
	}
}

func TestVectorsAreKeptAcrossAnInterruptionButNotAcrossModels(t *testing.T) {
	f := newFixture(t, editsPerSnapshot)
	f.publish("com.example/tides", "1.0.0")
	endpoint := NewEmbeddings(t, "tide sailing", "something else")
	newModel := func() *encoder.Model {
		model, err := encoder.NewEndpoint(endpoint.URL, EmbeddingsKey, nil)
		f.check(err)
		return model
	}
	m := f.refresh()
	ctx, interrupt := context.WithCancel(t.Context())
	m.config.Progress = func(stage Stage, done, _ int) {
		if stage == Embedding && done > 0 {
			interrupt()
		}
	}
	if err := m.MakeVectors(ctx, newModel()); err == nil {
		t.Fatal("it was not interrupted")
	}
	f.check(f.open().MakeVectors(t.Context(), newModel()))
	if hits, made := f.find(f.open(), newModel(), "sailing"), endpoint.Count("else"); len(hits) != 1 || made != editsPerSnapshot {
		t.Errorf("got %q, and %d vectors were made", hits, made)
	}

	endpoint.SetTopics("bake sourdough bread", "something else", "tide boating")
	m = f.open()
	if f.find(m, newModel(), "boating"); m.Status().PendingVectors != editsPerSnapshot+1 {
		t.Errorf("another model's vectors were used: %+v", m.Status())
	}
}

func TestTheFilesDoNotGrowWithoutEnd(t *testing.T) {
	f := newFixture(t, 0)
	model, err := encoder.Load(BERT(t))
	f.check(err)
	m := f.open()
	for round := range 12 {
		for i := range 20 {
			f.Publish(J{
				"name": fmt.Sprint("com.example/s", i), "version": "1.0.0",
				"description": fmt.Sprint("Tide tables ", round), "padding": strings.Repeat("x", 4000),
			})
		}
		_, err := m.Refresh(t.Context(), 0)
		f.check(errors.Join(err, m.MakeVectors(t.Context(), model)))
	}
	size, vectors := m.servers.journal.offset, m.loaded.vectors.stored
	if hits := f.find(f.open(), nil, "tide"); len(hits) != 20 || size > 450_000 || vectors > 104 {
		t.Errorf("%d servers take %d bytes and %d vectors", len(hits), size, vectors)
	}
}

func TestAMirrorIsNamedByWhereItsRecordsComeFrom(t *testing.T) {
	const host = "registry.modelcontextprotocol.io"
	folderOf := func(address, token string, hostMap map[string]string) string {
		m, err := new(Cache).Open(Config{URL: address, Token: token, Fetch: fetch.Config{Map: hostMap}})
		if err != nil {
			t.Fatal(err)
		}
		return m.folder
	}
	inAnotherFolder := func() string {
		t.Chdir(t.TempDir())
		return folderOf(mcpregistry.Official, "", map[string]string{"*": "."})
	}
	folders := []string{
		folderOf(mcpregistry.Official, "", nil),
		folderOf(mcpregistry.Official, "key", nil),
		folderOf(mcpregistry.Official+"/other", "", nil),
		folderOf(mcpregistry.Official, "", map[string]string{host: "http://127.0.0.1:1"}),
		folderOf(mcpregistry.Official, "", map[string]string{"*": "http://127.0.0.1:2"}),
		inAnotherFolder(), inAnotherFolder(),
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(folders))); len(distinct) != len(folders) {
		t.Errorf("got %q", folders)
	}
	if same := folderOf(mcpregistry.Official+"/v0.1/servers", "", map[string]string{"example.com": "."}); same != folders[0] {
		t.Errorf("got %s and %s", same, folders[0])
	}
}
