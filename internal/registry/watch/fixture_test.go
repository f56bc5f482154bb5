package watch_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/internal/server"
	. "github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

const (
	home       = "https://example.com/"
	catalogURL = home + ".well-known/ard.json"
	tides      = "urn:air:example.com:tides"
)

// A fixture is a registry that probes a mock web. On PostgreSQL it has two replicas, and is asked through the second.
type fixture struct {
	*Node
	web      *Web
	operator Client
	t        *testing.T
	// seen counts the records that [fixture.expect] has compared.
	seen int
}

// newFixture starts a registry. settings are more keys of its section, and rest is the rest of its placard.yaml.
func newFixture(t *testing.T, database, settings, rest string, changes ...func(*server.Config)) *fixture {
	f := &fixture{web: NewWeb(t), t: t}
	config := fmt.Sprintf("domain: registry.example\nregistry: {rateLimit: 0, probe: 24h, %s}\n%s", settings, rest)
	changes = append(changes, Mapped(f.web))
	f.Node = Start(t, config, database, changes...)
	if strings.HasPrefix(database, "postgres") {
		f.Node = Start(t, config, database, changes...)
	}
	f.operator = f.Account("operator", true)
	f.settle()
	f.seen = len(f.history(f.operator, ""))
	return f
}

// crawl asks for a crawl of some sources, as an operator does, and waits for it and for its probes.
func (f *fixture) crawl(sources ...string) {
	for _, source := range sources {
		if answer := Must(f.operator.Try("POST", "/api/v1/sources", J{"source": source})); answer.Status >= 300 {
			f.t.Fatal(answer)
		}
	}
	f.settle()
}

func (f *fixture) settle() {
	ctx := f.t.Context()
	Eventually(f.t, func() bool {
		return Must(f.Store.CountDue(ctx, time.Now()))+Must(f.Store.CountDueProbes(ctx, time.Now())) == 0
	})
	Must(0, f.Registry.Follower.Follow(ctx, 1))
}

// history reads all the changes that a caller is shown, in small pages, and returns them with the oldest first.
func (f *fixture) history(c Client, query string) (changes []Answer) {
	for token := ""; ; {
		page := c.Want(200, "GET /api/v1/changes?pageSize=7&pageToken="+token+"&"+query, nil)
		for _, change := range page.At("changes").([]any) {
			changes = append(changes, Answer{Body: string(Bytes(change))})
		}
		if token = page.Text("pageToken"); token == "" {
			slices.Reverse(changes)
			return changes
		}
	}
}

func kindsOf(changes []Answer) string {
	var kinds []string
	for _, change := range changes {
		kinds = append(kinds, change.Text("kind"))
	}
	return strings.Join(kinds, " ")
}

// expect compares the kinds of all the records that are new since it was last called, and returns those records.
func (f *fixture) expect(kinds string) []Answer {
	f.t.Helper()
	all := f.history(f.operator, "")
	added := all[f.seen:]
	f.seen = len(all)
	if kindsOf(added) != kinds {
		f.t.Fatalf("got %q, want %q: %v", kindsOf(added), kinds, added)
	}
	return added
}

func (f *fixture) lookUp(identifier string) Answer {
	return f.Want(200, "GET /api/v1/agents/"+identifier, nil)
}

func (f *fixture) revision(feed string) int64 {
	return Must(f.Store.Feed(f.t.Context(), feed)).Revision
}

func (f *fixture) respond(address string, status int) {
	f.web.Handle(address, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
}

// A site is what example.com publishes: one server, with a signed card.
type site struct {
	key *Key
	// listed holds the keys that are published beside key.
	listed            []*Key
	version, endpoint string
	// signedTools, if set, are bound to the card.
	signedTools []J
}

func newSite() *site { return &site{key: newKey(), version: "1.0.0", endpoint: home + "mcp"} }

func newKey() *Key {
	key := NewKey("example.com")
	key.ID += Digest(key.JWK())[7:15]
	return key
}

func (s *site) publish(w *Web, more ...J) {
	var methods []J
	var ids []string
	for _, key := range append([]*Key{s.key}, s.listed...) {
		methods, ids = append(methods, key.Method()), append(ids, key.ID)
	}
	w.Put(home+".well-known/did.json", s.key.DID().With("verificationMethod", methods, "assertionMethod", ids))
	card := ServerCard(s.endpoint)
	if s.signedTools != nil {
		definitions := J{"tools": s.signedTools}
		w.Put(home+"tools.json", definitions)
		card = card.With("_meta", J{"dev.placard/definitions": J{"url": home + "tools.json", "digest": Digest(definitions)}})
	}
	w.Put(home+"tides.json", card)
	entry := s.key.S3(Entry("example.com", "tides").With("version", s.version, "digest", Digest(card)))
	w.Put(catalogURL, Catalog(append(more, entry)...))
}

func tool(name, description string) J {
	return J{"name": name, "description": description, "inputSchema": J{"type": "object"}}
}

// serverOf returns an MCP server with some tools. A call of any would crash, since none has a handler.
func serverOf(tools ...J) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "tides", Version: "1.0.0"}, nil)
	for _, t := range tools {
		server.AddTool(
			&mcp.Tool{Name: t["name"].(string), Description: t["description"].(string), InputSchema: t["inputSchema"]},
			nil,
		)
	}
	return server
}

func serve(tools ...J) http.HandlerFunc { return Streamable(serverOf(tools...), false) }

func equal(t *testing.T, got, want any) {
	t.Helper()
	if string(Bytes(J{"": got})) != string(Bytes(J{"": want})) {
		t.Errorf("got %v, want %v", got, want)
	}
}
