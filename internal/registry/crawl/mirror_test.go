package crawl_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/registry/crawl"
	"github.com/placard/placard/internal/testing/mcpregistrytest"
	. "github.com/placard/placard/internal/testing/servertest"
)

// newMirror returns a fixture whose one source is a registry with 250 servers, which is three pages.
func newMirror(t *testing.T, database, tokenEnv string) (*fixture, *mcpregistrytest.Registry) {
	f, hub := newFixture(t, database), mcpregistrytest.New(t)
	for i := range 250 {
		hub.AddRecord(fmt.Appendf(nil, `{"server":{"name":"org.a/s%03d","version":"1.0.0","title":"\u0026"},"_meta":{
			"io.modelcontextprotocol.registry/official":
			{"status":"active","isLatest":true,"updatedAt":"2026-01-01T00:00:00Z"}}}`, i))
	}
	Must(crawl.Sources{Store: f.store}.AddMirrors(t.Context(), account.CommandLine, tokenEnv, hub.URL))
	return f, hub
}

func expectOutcome(t *testing.T, o crawl.Outcome, hub *mcpregistrytest.Registry, want string) {
	t.Helper()
	got := fmt.Sprintf("%d requests, %d entries, %d written, %d removed, %d failures",
		len(hub.TakeRequests()), o.Entries, o.Written, o.Removed, o.Failures)
	if got != want {
		t.Fatalf("got %s, want %s; %s", got, want, o.Problem)
	}
}

func TestAMirrorGoesOnFromAFailedPage(t *testing.T) {
	OnEachDatabase(t, func(t *testing.T, database string) {
		f, hub := newMirror(t, database, "")
		hub.AddRecord([]byte(`{"server":{"name":"org.a/zz","version":"1","version":"2"}}`))
		hub.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			if strings.Contains(r.URL.RawQuery, "s199") {
				_, _ = w.Write([]byte("<html>"))
				return true
			}
			return false
		})
		expectOutcome(t, f.pass(), hub, "3 requests, 200 entries, 200 written, 0 removed, 1 failures")
		hub.Intercept(nil)
		hub.SetStatus("org.a/s001", "1.0.0", "deleted") // It is on a page that has been read.
		outcome := f.pass()
		expectOutcome(t, outcome, hub, "1 requests, 250 entries, 50 written, 0 removed, 0 failures")
		if !strings.Contains(outcome.Problem, "1 of its records") {
			t.Errorf("the bad record is not reported: %q", outcome.Problem)
		}
		expectOutcome(t, f.pass(), hub, "1 requests, 249 entries, 0 written, 1 removed, 0 failures")
		revisions := Must(f.store.FeedRevisions(t.Context(), store.CrawledFeeds))
		expectOutcome(t, f.pass(), hub, "1 requests, 249 entries, 0 written, 0 removed, 0 failures")
		if Must(f.store.FeedRevisions(t.Context(), store.CrawledFeeds))[hub.URL] != revisions[hub.URL] {
			t.Error("an unchanged pass revised the feed")
		}

		// Reading it all again, as after damage, misses no deletion and writes nothing else.
		f.advanceClock(time.Minute)
		hub.SetStatus("org.a/s002", "1.0.0", "deleted")
		Must(
			0,
			f.store.Write(t.Context(), func(tx store.Tx) error { return tx.ForceFullCrawl(t.Context(), hub.URL, time.Now()) }),
		)
		expectOutcome(t, f.pass(), hub, "3 requests, 248 entries, 0 written, 1 removed, 0 failures")
	})
}

func TestAMirrorSendsItsTokenAndHonoursALongRetryAfter(t *testing.T) {
	t.Setenv("HUB_TOKEN", "sesame")
	f, hub := newMirror(t, SQLite(t), "HUB_TOKEN")
	hub.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("Authorization") != "Bearer sesame" {
			t.Error("the token was not sent")
		}
		w.Header().Set("Retry-After", "600")
		w.WriteHeader(http.StatusTooManyRequests)
		return true
	})
	expectOutcome(t, f.pass(), hub, "1 requests, 0 entries, 0 written, 0 removed, 1 failures")
	hub.Intercept(nil)
	if outcome := f.pass(); outcome.Source != nil {
		t.Errorf("it was asked again at once: %+v", outcome.Source)
	}
	f.advanceClock(11 * time.Minute)
	expectOutcome(t, f.pass(), hub, "3 requests, 250 entries, 250 written, 0 removed, 0 failures")
}

func TestAMirrorThatIsRemovedDuringAPassLeavesNothing(t *testing.T) {
	f, hub := newMirror(t, SQLite(t), "")
	hub.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.RawQuery, "s099") {
			Must(0, crawl.Sources{Store: f.store}.Remove(t.Context(), account.CommandLine, hub.URL))
		}
		return false
	})
	f.pass()
	if left := len(f.storedListings(hub.URL)); left != 0 {
		t.Errorf("%d listings are left", left)
	}
}
