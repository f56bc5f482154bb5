package cli

import (
	"database/sql"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	. "github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

var kills = flag.Int("kills", 3, "how often TestKillsLoseNoChangeAndNoWebhook kills a server")

// A restlessSite has a new version of each entry, and a new description of its tool, whenever they are read.
type restlessSite struct {
	version, description atomic.Int64
	isStill              atomic.Bool
}

const restlessEntries = 5

func (s *restlessSite) next(counter *atomic.Int64) string {
	if !s.isStill.Load() {
		counter.Add(1)
	}
	return fmt.Sprint(counter.Load())
}

// publish serves the site. It calls happened when a crawl or a probe is about to have something to save.
func (s *restlessSite) publish(w *Web, happened func(event string)) {
	w.Handle(catalogURL, func(rw http.ResponseWriter, _ *http.Request) {
		version := s.next(&s.version)
		var entries []J
		for i := range restlessEntries {
			entries = append(
				entries,
				Entry("example.com", fmt.Sprint(i)).With("version", version, "url", "https://example.com/card.json"),
			)
		}
		_, _ = rw.Write(Bytes(Catalog(entries...)))
	})
	w.Handle("https://example.com/card.json", func(rw http.ResponseWriter, _ *http.Request) {
		_, _ = rw.Write(Bytes(ServerCard("https://example.com/mcp")))
		happened("crawl")
	})
	w.Handle("https://example.com/mcp", func(rw http.ResponseWriter, r *http.Request) {
		server := mcp.NewServer(&mcp.Implementation{Name: "tides"}, nil)
		server.AddTool(&mcp.Tool{Name: "levels", Description: s.next(&s.description), InputSchema: J{"type": "object"}}, nil)
		Streamable(server, true)(rw, r)
		happened("probe")
	})
}

// readChanges returns a registry's whole history, the oldest change first.
func readChanges(c Client) (changes []Answer) {
	for token := ""; ; {
		page := c.Want(200, "GET /api/v1/changes?pageSize=100&pageToken="+token, nil)
		for _, change := range page.At("changes").([]any) {
			changes = append(changes, Answer{Body: string(Bytes(change))})
		}
		if token = page.Text("pageToken"); token == "" {
			slices.Reverse(changes)
			return changes
		}
	}
}

// Each record must begin where the last of its kind ended, and the last must end at what the site has.
// A record that was lost, or written twice, or written apart from its change, would break that chain.
func TestKillsLoseNoChangeAndNoWebhook(t *testing.T) {
	OnEachDatabase(t, func(t *testing.T, database string) {
		w, _ := newUser(t)
		receiver, site, events := NewReceiver(t), new(restlessSite), make(chan string)
		happened := func(event string) {
			select {
			case events <- event:
			default:
			}
		}
		site.publish(w, happened)
		var requests, refusals atomic.Int64
		receiver.Answer(func(*http.Request, []byte) int {
			happened("webhook")
			if n := requests.Add(1); n%8 == 2 {
				return []int{0, 500, 429, 410}[refusals.Add(1)%4]
			}
			return http.StatusOK
		})
		const config = "domain: registry.example\nregistry: {sources: [example.com], every: 1s, probe: 1s, rateLimit: 0, " +
			"webhooks: [{url: '%s', secretEnv: SECRET}]}"
		Must(0, os.WriteFile("placard.yaml", fmt.Appendf(nil, config, receiver.URL), 0o600))
		t.Setenv("SECRET", WebhookSecret)
		t.Setenv("PLACARD_KEY", SigningKey)
		t.Setenv("PLACARD_DATABASE", database)
		serve := func() *Process {
			return Spawn(t, "placard", "serve", "--listen", "127.0.0.1:0", "--model", "none", "--map", "*="+w.URL)
		}
		replicas, driver, address := []*Process{serve()}, "sqlite", database+"?_pragma=busy_timeout(10000)"
		if strings.HasPrefix(database, "postgres") {
			replicas, driver, address = append(replicas, serve()), "pgx", database
		}
		db := Must(sql.Open(driver, address))
		defer func() { _ = db.Close() }()
		// This stands for the half minute in which leases run out. It also takes them from the replica that is still at work.
		skipWaits := func() {
			for _, change := range []string{
				"sources SET leased_until = 0", "probes SET leased_until = 0",
				"webhooks SET leased_until = 0, due_at = 0", "webhook_retries SET due_at = 0",
			} {
				// PostgreSQL may end it to undo a deadlock, since it takes none of the server's locks.
				Eventually(t, func() bool { _, err := db.ExecContext(t.Context(), "UPDATE "+change); return err == nil })
			}
		}

		random := rand.New(rand.NewPCG(1, 2))
		for round := range *kills {
			wanted, patience := []string{"probe", "crawl", "webhook"}[round%3], time.After(5*time.Second)
			for event := ""; event != wanted; {
				select {
				case event = <-events:
				case <-patience:
					event = wanted
				}
			}
			time.Sleep(time.Duration(random.IntN(40_000)) * time.Microsecond)
			victim := round % len(replicas)
			replicas[victim].Kill()
			skipWaits()
			replicas[victim] = serve()
		}

		// Each entry needs a record of each kind, however few the kills were.
		count := func(kind string) int {
			return len(replicas[0].Want(200, "GET /api/v1/changes?kind="+kind, nil).Texts("changes", "id"))
		}
		Eventually(t, func() bool { return count("version") >= restlessEntries && count("tools") >= 3*restlessEntries })
		site.isStill.Store(true)
		var changes []Answer
		Eventually(t, func() bool {
			changes = readChanges(replicas[0].Client)
			return chainsEndAt(t, changes, fmt.Sprint(site.version.Load()), fmt.Sprint(site.description.Load()))
		})
		receiver.Answer(nil)
		skipWaits()
		Eventually(t, func() bool { return len(receiver.Taken()) >= len(changes) })
		taken := receiver.Taken()
		for _, change := range changes {
			if message := (Answer{Body: taken[change.Text("id")]}); string(Bytes(message.At("data"))) != change.Body {
				t.Errorf("%s was delivered as %s", change.Body, message.Body)
			}
		}
		t.Logf("%d kills, %d changes, %d refusals", *kills, len(changes), refusals.Load())
	})
}

// chainsEndAt fails the test if some entry's records do not follow on from each other, and reports whether they have caught up.
func chainsEndAt(t *testing.T, changes []Answer, version, description string) bool {
	versions, descriptions := map[string]string{}, map[string]string{}
	for _, change := range changes {
		identifier := change.Text("identifier")
		switch kind := change.Text("kind"); {
		case change.Text("publisher") != "example.com":
		case kind == "added" || kind == "version":
			if change.Text("before/version") != versions[identifier] {
				t.Fatalf("%s follows version %q", change.Body, versions[identifier])
			}
			versions[identifier] = change.Text("after/version")
		case kind == "tools":
			if last := descriptions[identifier]; last != "" && change.Text("before/tools/0/description") != last {
				t.Fatalf("%s follows the description %q", change.Body, last)
			}
			descriptions[identifier] = change.Text("after/tools/0/description")
		default:
			t.Fatalf("nothing of this kind happened: %s", change.Body)
		}
	}
	for identifier := range versions {
		if versions[identifier] != version || descriptions[identifier] != description {
			return false
		}
	}
	return len(versions) == restlessEntries
}
