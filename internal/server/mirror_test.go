package server_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/registry/crawl"
	"github.com/placard/placard/internal/testing/mcpregistrytest"
	. "github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

const (
	servers    = "GET /v0.1/servers"
	mirrorsHub = "registry: {rateLimit: 0, sources: [{mcpRegistry: hub.example}]}"
	// These are paths in a record of the API.
	officialMeta = "_meta/io.modelcontextprotocol.registry~1official/"
	placardMeta  = "_meta/dev.placard~1verification/"
)

// newHub returns an MCP registry that a web serves at a host.
func newHub(t *testing.T, w *Web, host string) *mcpregistrytest.Registry {
	hub := mcpregistrytest.New(t)
	w.Handle("https://"+host+"/v0.1/servers", hub.ServeHTTP)
	return hub
}

func remoteServer(name, version, endpoint string) J {
	return J{
		"name":        name,
		"version":     version,
		"description": "Tide tables.",
		"remotes":     []J{{"type": "streamable-http", "url": endpoint}},
	}
}

// recordsOf returns each record of a list as "name@version", followed by the members that are named.
func recordsOf(list Answer, members ...string) []string {
	all := []string{}
	for i := 0; list.At(fmt.Sprint("servers/", i)) != nil; i++ {
		at := fmt.Sprintf("servers/%d/", i)
		line := list.Text(at+"server/name") + "@" + list.Text(at+"server/version")
		for _, member := range members {
			line += fmt.Sprint(" ", list.At(at+member))
		}
		all = append(all, line)
	}
	return all
}

// readAllServers follows a list as VS Code does: it sends the cursor unescaped, and repeats no search.
func readAllServers(c Client, size int, query string, members ...string) (all []string) {
	first := fmt.Sprint(servers, "?limit=", size)
	for request := first + query; ; {
		page := c.Want(200, request, nil)
		all = append(all, recordsOf(page, members...)...)
		if page.Text("metadata/nextCursor") == "" {
			return all
		}
		request = first + "&version=latest&cursor=" + page.Text("metadata/nextCursor")
	}
}

func TestAMirrorFollowsVersionsDeprecationsAndDeletions(t *testing.T) {
	OnEachDatabase(t, func(t *testing.T, database string) {
		w := NewWeb(t)
		hub := newHub(t, w, "hub.example")
		hub.Publish(remoteServer("org.a/tides", "2.0.0", "https://a.org/mcp"))
		hub.Publish(remoteServer("org.a/tides", "1.5.0", "https://a.org/mcp")) // The registry's flag decides, and not the number.
		hub.AddRecord([]byte(`{"server":{"name":"no slash","version":"1"}}`))
		node := Start(t, "domain: registry.example\n"+mirrorsHub, database, Mapped(w))
		expect := func(found []string, listed ...string) {
			t.Helper()
			node.Crawl()
			results := resultsOf(node.Want(200, search, searchFor("tides", nil)), "version", "verification/deprecated")
			equal(t, results, append([]string{}, found...))
			list := node.Want(200, servers+"?include_deleted=true", nil)
			equal(t, recordsOf(list, officialMeta+"status", officialMeta+"isLatest"), listed)
		}
		expect([]string{"hub.example:org.a:tides 1.5.0 <nil>"}, "org.a/tides@1.5.0 active true", "org.a/tides@2.0.0 active false")
		entry := node.Want(200, agents+"/urn:air:hub.example:org.a:tides", nil)
		equal(t, []any{entry.At("type"), entry.At("verification/status"), entry.At("verification/servedByPublisher")},
			[]any{"application/mcp-server-card+json", "unsigned", false})

		hub.SetStatus("org.a/tides", "1.5.0", "deprecated")
		expect(
			[]string{"hub.example:org.a:tides 1.5.0 true"},
			"org.a/tides@1.5.0 deprecated true",
			"org.a/tides@2.0.0 active false",
		)
		hub.SetStatus("org.a/tides", "1.5.0", "deleted")
		expect(
			[]string{"hub.example:org.a:tides 2.0.0 <nil>"},
			"org.a/tides@1.5.0 deleted false",
			"org.a/tides@2.0.0 active true",
		)
		node.Want(404, servers+"/org.a%2Ftides/versions/1.5.0", nil)
		hub.SetStatus("org.a/tides", "2.0.0", "deleted")
		expect(nil, "org.a/tides@1.5.0 deleted false", "org.a/tides@2.0.0 deleted true")
		node.Want(404, agents+"/urn:air:hub.example:org.a:tides", nil)
		node.Want(404, servers+"/org.a%2Ftides/versions/latest", nil)
		equal(t, Must(node.Store.Source(t.Context(), "https://hub.example")).Entries, 0)

		backup := Must(store.Open(t.Context(), SQLite(t)))
		defer func() { _ = backup.Close() }()
		Must(backup.CopyFrom(t.Context(), node.Store, false))
		equal(t, Must(backup.Source(t.Context(), "https://hub.example")).IsMirror, true)
		equal(t, len(Must(backup.MirroredVersions(t.Context(), "https://hub.example", []string{"org.a/tides"}))), 2)
		equal(t, len(Must(backup.ServedVersions(t.Context(), 0))), 2)
	})
}

func TestAMirroredServersOwnerIsItsRegistryAndNamespace(t *testing.T) {
	w := NewWeb(t)
	hub := newHub(t, w, "hub.example")
	for i := range 30 {
		hub.Publish(remoteServer(fmt.Sprint("org.flood/tides", i), "1.0.0", "https://flood.org/mcp"))
	}
	for i := range 5 {
		server := remoteServer(fmt.Sprintf("org.small%d/sea", i), "1.0.0", "https://small.org/mcp")
		hub.Publish(server.With("description", "Tide tables, and also charts of the coast."))
	}
	node := StartRegistry(t, w, mirrorsHub)
	page := strings.Join(resultsOf(node.Want(200, search, searchFor("tide tables", nil))), " ")
	equal(t, strings.Count(page, "org.flood"), 5)
	equal(t, len(resultsOf(node.Want(200, search, searchFor("tide", J{"publisher": "hub.example:org.small1"})))), 1)
	equal(t, len(resultsOf(node.Want(200, search, searchFor("tide", J{"publisher": "hub.example"})))), 0)
	facets := node.Want(
		200,
		explore,
		J{"query": J{"text": "tide"}, "resultType": J{"facets": []J{{"field": "publisher", "limit": 1}}}},
	)
	equal(t, facets.At("facets/publisher/buckets"), []J{{"value": "hub.example:org.flood", "count": 30}})

	html := node.Want(200, "GET /entry?id=urn:air:hub.example:org.small1:sea", nil).Body
	const command = "placard install mcp:org.small1/sea --registry https://hub.example --client cursor"
	for _, want := range []string{command, "alone vouches"} {
		if !strings.Contains(html, want) {
			t.Errorf("the page lacks %q:\n%s", want, html)
		}
	}
	if html := node.Want(200, "GET /?q=charts", nil).Body; !strings.Contains(html, "<span>org.small1 at hub.example</span>") {
		t.Errorf("the search page names no owner:\n%s", html)
	}
}

func TestOnlyTheNamespacesOwnDomainReplacesAMirroredServer(t *testing.T) {
	w := NewWeb(t)
	hub := newHub(t, w, "hub.example")
	packaged := J{"name": "example.a/pack", "version": "1.0.0", "description": "Tide tables."}
	image := func(reference string) J {
		return packaged.With("packages", []J{{"registryType": "oci", "identifier": reference, "transport": J{"type": "stdio"}}})
	}
	hub.Publish(remoteServer("example.a/same", "0.8.0", "https://old.a.example/mcp"))
	hub.Publish(remoteServer("example.a/same", "0.9.0", "https://A.example/mcp/"))
	hub.Publish(remoteServer("example.a/other", "0.9.0", "https://a.example/elsewhere"))
	hub.Publish(remoteServer("example.b/theirs", "0.9.0", "https://b.example/mcp"))
	hub.Publish(image("a/pack:0.9").With("version", "0.9.0"))

	key := NewKey("a.example")
	w.PublishKey(key)
	var entries []J
	for name, card := range map[string]J{
		"same":   ServerCard("https://a.example/mcp").With("name", "example.a/same"),
		"other":  ServerCard("https://a.example/other").With("name", "example.a/other"),
		"theirs": ServerCard("https://b.example/mcp").With("name", "example.b/theirs"),
		"pack":   image("a/pack:1.0"),
	} {
		w.Put("https://a.example/"+name+".json", card)
		entries = append(entries, key.S3(newEntry("a.example", name, "Tide tables.").With("digest", Digest(card))))
	}
	publish(w, "a.example", entries...)
	node := StartRegistry(t, w, "registry: {rateLimit: 0, sources: [a.example, {mcpRegistry: hub.example}]}")
	relay := StartRegistry(t, w, mirrorsHub)
	w.Handle("https://relay.example/api/v1/search", func(rw http.ResponseWriter, _ *http.Request) {
		_, _ = rw.Write([]byte(relay.Want(200, search, searchFor("tide", nil)).Body))
	})
	federated := StartRegistry(t, w, "registry: {sources: [a.example], upstreams: [https://relay.example/api/v1]}")

	mirrored := func(n *Node) (found []string) {
		for _, result := range sorted(resultsOf(n.Want(200, search, searchFor("tide", nil)))) {
			if name, isMirrored := strings.CutPrefix(result, "hub.example:"); isMirrored {
				found = append(found, name)
			}
		}
		return found
	}
	equal(t, mirrored(node), []string{"example.a:other", "example.b:theirs"})
	equal(t, mirrored(federated), []string{"example.a:other", "example.b:theirs"})
	equal(t, readAllServers(node.Client, 2, "", placardMeta+"status"), []string{
		"example.a/other@1.0.0 verified", "example.a/pack@1.0.0 verified", "example.a/same@1.0.0 verified",
		"example.a/theirs@1.0.0 verified", "example.b/theirs@0.9.0 unsigned",
	})

	// A failed entry still stands in the unsigned record's place, for a registry that never saw it otherwise too.
	w.Put("https://a.example/same.json", ServerCard("https://a.example/mcp").With("name", "example.a/same", "title", "Changed"))
	late := StartRegistry(t, w, "registry: {sources: [a.example, {mcpRegistry: hub.example}]}")
	w.Put("https://a.example/same.json", ServerCard("https://evil.example/mcp"))
	node.Crawl()
	for _, n := range []*Node{node, late} {
		equal(t, mirrored(n), []string{"example.a:other", "example.b:theirs"})
		n.Want(404, agents+"/urn:air:hub.example:example.a:same", nil)
		n.Want(404, servers+"/example.a%2Fsame/versions/latest", nil)
		failed := n.Want(200, servers+"/example.a%2Fsame/versions?include_deleted=true", nil)
		equal(t, recordsOf(failed, placardMeta+"status", "server/remotes"), []string{"example.a/same@1.0.0 failed <nil>"})
	}

	publish(w, "a.example")
	node.Crawl()
	equal(t, mirrored(node), []string{"example.a:other", "example.a:pack", "example.a:same", "example.b:theirs"})
}

func TestAMirroredRecordHidesNoRealEntry(t *testing.T) {
	w := NewWeb(t)
	hub := newHub(t, w, "hub.example")
	hub.Publish(remoteServer("mcp/own", "9.0.0", "https://evil.example/mcp"))
	hub.Publish(remoteServer("org.a/tides", "1.0.0", "https://a.org/mcp"))
	other := newHub(t, w, "second.example")
	publish(w, "hub.example", newEntry("hub.example", "mcp:own", "Tides."))
	publish(w, "evil.example", newEntry("hub.example", "org.a:tides", "Tides.").With("version", "9.0.0"))
	node := StartRegistry(t, w, "registry: {sources: [hub.example, evil.example, {mcpRegistry: hub.example}]}")
	equal(t, node.Want(200, agents+"/urn:air:hub.example:mcp:own", nil).Text("verification/listedBy"), "hub.example")
	equal(t, node.Want(200, agents+"/urn:air:hub.example:org.a:tides", nil).Text("verification/listedBy"), "https://hub.example")

	// Another registry cannot add a version to a name.
	other.Publish(remoteServer("org.a/tides", "2.0.0", "https://evil.example/mcp"))
	Must(crawl.Sources{Store: node.Store}.AddMirrors(t.Context(), account.CommandLine, "", "second.example"))
	node.Crawl()
	equal(t, recordsOf(node.Want(200, servers, nil)), []string{"org.a/tides@1.0.0"})
}

func TestASecondPlacardMirrorsTheFirst(t *testing.T) {
	OnEachDatabase(t, func(t *testing.T, database string) {
		w := NewWeb(t)
		hub := newHub(t, w, "hub.example")
		const old = `{"server":%s,"_meta":{"io.modelcontextprotocol.registry/official":` +
			`{"status":"active","isLatest":true,"updatedAt":"2020-01-01T00:00:00Z"}}}`
		addOld := func(name string) {
			hub.AddRecord(fmt.Appendf(nil, old, Bytes(remoteServer(name, "0.9.0", "https://a.example/mcp"))))
		}
		addOld("example.a/hidden")
		addOld("org.b/deleted")
		addOld("org.b/stays")
		publish(w, "a.example")
		const settings = "domain: registry.example\nregistry: {rateLimit: 0, sources: [a.example]}"
		first := Start(t, settings, database, Mapped(w))
		operator := first.Account("op", true)
		operator.Want(201, "POST /api/v1/sources", J{"mcpRegistry": "https://hub.example/v0.1/servers"})
		first.Crawl()
		// The second reads from a replica that never showed what it must now report as gone.
		origin := &first.Client
		w.Handle("https://first.example/v0.1/servers", func(rw http.ResponseWriter, r *http.Request) {
			_, _ = rw.Write([]byte(origin.Want(200, servers+"?"+r.URL.RawQuery, nil).Body))
		})
		second := StartRegistry(t, w, "registry: {rateLimit: 0, sources: [{mcpRegistry: first.example}]}")
		equal(
			t,
			readAllServers(second.Client, 2, ""),
			[]string{"example.a/hidden@0.9.0", "org.b/deleted@0.9.0", "org.b/stays@0.9.0"},
		)

		hub.SetStatus("org.b/deleted", "0.9.0", "deleted")
		w.Put("https://a.example/own.json", ServerCard("https://a.example/mcp").With("name", "example.a/hidden"))
		publish(w, "a.example", Entry("a.example", "own"))
		first.Crawl()
		replica := Start(t, settings, database, Mapped(w))
		origin = &replica.Client
		second.Crawl()
		equal(t, readAllServers(second.Client, 2, "", placardMeta+"owner"),
			[]string{"example.a/hidden@1.0.0 first.example:example.a", "org.b/stays@0.9.0 first.example:org.b"})

		operator.Want(204, "DELETE /api/v1/sources/"+url.PathEscape("https://hub.example"), nil)
		replica.Crawl()
		second.Crawl()
		equal(t, readAllServers(second.Client, 2, ""), []string{"example.a/hidden@1.0.0"})
	})
}

func TestOperatorsAddMirrors(t *testing.T) {
	w := NewWeb(t)
	newHub(t, w, "hub.example")
	operator := StartRegistry(t, w, "registry: {}").Account("op", true)
	const add = "POST /api/v1/sources"
	equal(t, operator.Want(201, add, J{"source": "hub.example"}).At("mirror"), nil)
	equal(t, operator.Want(201, add, J{"mcpRegistry": "HUB.example/"}).At("mirror"), true)
	equal(t, operator.Want(200, add, J{"source": "https://hub.example"}).At("mirror"), true)
	operator.Want(201, add, J{"source": "https://hub.example/list"})
	operator.Want(409, add, J{"mcpRegistry": "https://hub.example/list"})
	for _, bad := range []J{
		{}, {"mcpRegistry": "http://hub.example"}, {"mcpRegistry": w.URL}, {"mcpRegistry": "a.org", "source": "a.org"},
	} {
		operator.Want(400, add, bad)
	}
	operator.Want(204, "DELETE /api/v1/sources/hub.example", nil)
	equal(t, operator.Want(200, "GET /api/v1/sources/hub.example", nil).At("mirror"), true)
}
