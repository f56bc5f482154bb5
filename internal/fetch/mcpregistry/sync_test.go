package mcpregistry_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/limit"
)

// syncWith runs a pass over a registry, and returns the last position that was to be saved.
func syncWith(t *testing.T, from mcpregistry.Position, registry http.HandlerFunc) (mcpregistry.Position, error) {
	server := httptest.NewServer(registry)
	defer server.Close()
	address, _ := url.Parse(server.URL)
	client, err := fetch.New(fetch.Config{}.ForRegistry(address))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	saved := from
	err = mcpregistry.New(server.URL, client).Sync(t.Context(), mcpregistry.Sync{
		From:  from,
		Apply: func(_ *serverjson.Page, after mcpregistry.Position) error { saved = after; return nil },
	})
	return saved, err
}

func writePage(w http.ResponseWriter, updatedAt time.Time, next string) {
	_, _ = fmt.Fprintf(
		w,
		`{"servers":[{"server":{"name":"a/b","version":"1"},"_meta":{%q:{"updatedAt":%q}}}],"metadata":{"nextCursor":%q}}`,
		serverjson.OfficialMeta,
		updatedAt.Format(time.RFC3339),
		next,
	)
}

func TestTheCheckpointGoesByTheRegistrysClock(t *testing.T) {
	now := time.Date(2001, 2, 3, 12, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct{ since, updatedAt, want time.Time }{
		"an old change":         {updatedAt: now.Add(-time.Hour), want: now.Add(-time.Hour)},
		"a change a moment ago": {updatedAt: now.Add(-time.Second), want: now.Add(-time.Minute)},
		"a date in the future":  {updatedAt: now.AddDate(50, 0, 0), want: now.Add(-time.Minute)},
		"no dates":              {want: now.Add(-time.Minute)},
		"another clock":         {since: now.Add(-time.Hour), updatedAt: now.Add(-2 * time.Hour), want: now.Add(-time.Minute)},
	} {
		saved, err := syncWith(t, mcpregistry.Position{Since: c.since}, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Get("cursor") == "" {
				w.Header().Set("Date", now.Format(http.TimeFormat))
				writePage(w, c.updatedAt, "last")
				return
			}
			writePage(w, c.updatedAt, "") // This page is served years later.
		})
		if err != nil || saved != (mcpregistry.Position{Since: c.want}) {
			t.Errorf("%s: got %+v and %v, want %v", name, saved, err, c.want)
		}
	}
}

func TestAPassEndsWhateverTheCursors(t *testing.T) {
	for want, c := range map[string]struct {
		from mcpregistry.Position
		next func(cursor string) string
	}{
		"circle":         {next: func(cursor string) string { return map[string]string{"": "a", "a": "b", "b": "a"}[cursor] }},
		"cursor that is": {next: func(string) string { return strings.Repeat("x", limit.Cursor+1) }},
		"list is longer": {
			from: mcpregistry.Position{Cursor: "x", Pages: limit.MirrorPages - 3},
			next: func(cursor string) string { return cursor + "x" },
		},
	} {
		saved, err := syncWith(t, c.from, func(w http.ResponseWriter, r *http.Request) {
			writePage(w, time.Now(), c.next(r.URL.Query().Get("cursor")))
		})
		if err == nil || !strings.Contains(err.Error(), want) || saved != (mcpregistry.Position{}) {
			t.Errorf("%s: got %+v and %v", want, saved, err)
		}
	}
}

func TestAPassOutlivesAnOutageAndAForgottenCursor(t *testing.T) {
	var cursors []string
	saved, err := syncWith(t, mcpregistry.Position{Cursor: "old", Pages: 3}, func(w http.ResponseWriter, r *http.Request) {
		cursors = append(cursors, r.URL.Query().Get("cursor"))
		switch len(cursors) {
		case 1:
			w.WriteHeader(http.StatusBadGateway)
		case 2:
			w.WriteHeader(http.StatusBadRequest)
		default:
			writePage(w, time.Now(), "")
		}
	})
	if err != nil || !saved.IsWhole() || strings.Join(cursors, ",") != "old,old," {
		t.Errorf("got %+v and %v, after %q", saved, err, cursors)
	}
}
