package server_test

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/placard/placard/internal/server"
	. "github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

func TestTheServersAPIAnswersAsVSCodeAndCopilotAsk(t *testing.T) {
	w := NewWeb(t)
	hub := newHub(t, w, "hub.example")
	for i := range 7 {
		hub.Publish(remoteServer(fmt.Sprintf("org.n%d/sea", i), "1.0.0+a&b", "https://a.org/mcp"))
	}
	for _, version := range []string{"1.9.0", "1.10.0"} {
		hub.Publish(remoteServer("org.z/weather", version, "https://z.org/mcp").With("description", "Forecasts."))
	}
	hub.Publish(J{"name": "ai.first/blank", "version": "1"})
	node := StartRegistry(t, w, mirrorsHub)

	probe := node.Want(200, servers+"?limit=1", nil)
	equal(t, recordsOf(probe, "server/description", placardMeta+"status"), []string{"ai.first/blank@1 ai.first/blank unsigned"})
	equal(t, probe.At("metadata/count"), 1)
	equal(t, len(readAllServers(node.Client, 3, "&version=latest")), 9)
	tides := readAllServers(node.Client, 3, "&version=latest&search=tide%20%26%20tables")
	equal(t, []any{len(tides), len(slices.Compact(sorted(tides))), containsAny(fmt.Sprint(tides), "weather")}, []any{7, 7, false})
	for query, want := range map[string][]string{
		"search=forecast&version=latest":               {"org.z/weather@1.10.0"},
		"search=TH":                                    {"org.z/weather@1.10.0", "org.z/weather@1.9.0"},
		"search=org.n3/sea":                            {"org.n3/sea@1.0.0+a&b"},
		"version=1.9.0":                                {"org.z/weather@1.9.0"},
		"updated_since=2999-01-01T00:00:00+02:00":      {},
		"updated_since=0001-01-01T00:00:00Z&version=1": {"ai.first/blank@1"},
	} {
		equal(t, recordsOf(node.Want(200, servers+"?"+query, nil)), want)
	}
	equal(t, node.Want(200, servers+"?search=xqzv", nil).Body, `{"servers":[],"metadata":{"count":0}}`)
	equal(
		t,
		recordsOf(node.Want(200, servers+"/org.z%2Fweather/versions", nil)),
		[]string{"org.z/weather@1.10.0", "org.z/weather@1.9.0"},
	)
	for path, version := range map[string]string{
		"org.z%2Fweather/versions/latest": "1.10.0", "org.z/weather/versions/1.9.0": "1.9.0",
		"org.n1%2Fsea/versions/1.0.0%2Ba%26b": "1.0.0+a&b",
	} {
		equal(t, node.Want(200, servers+"/"+path, nil).Text("server/version"), version)
	}

	for request, status := range map[string]int{
		servers: 200, "OPTIONS /v0.1/servers/a%2Fb/versions/latest": 204, "POST /v0.1/publish": 405,
		servers + "/org.z%2Fnone/versions/latest": 404, servers + "/org.z%2Fnone/versions": 404,
		servers + "/plain/versions/latest": 404,
		servers + "?limit=0":               400, servers + "?limit=x": 400,
		servers + "?cursor=a:b": 400, servers + "?search=%ff": 400,
		servers + "?updated_since=today": 400, servers + "?include_deleted=maybe": 400,
		servers + "?updated_since=2026-01-01T00:00:00Z&include_deleted=false": 400,
	} {
		answer := node.Want(status, request, nil)
		allowed := map[string]string{"Origin": "*", "Methods": "GET, OPTIONS", "Headers": "Authorization, Content-Type"}
		for name, value := range allowed {
			equal(t, answer.Header.Get("Access-Control-Allow-"+name), value)
		}
		equal(t, answer.Text("error") != "", status >= 400)
	}

	since := "?updated_since=" + url.QueryEscape(time.Now().Format(time.RFC3339Nano))
	hub.SetStatus("org.n2/sea", "1.0.0+a&b", "deleted")
	node.Crawl()
	equal(t, recordsOf(node.Want(200, servers+since, nil), officialMeta+"status"), []string{"org.n2/sea@1.0.0+a&b deleted"})
}

func TestOwnAndCrawledServersAreConverted(t *testing.T) {
	w := NewWeb(t)
	key := NewKey("a.example")
	w.PublishKey(key)
	w.Put("https://a.example/old.json", J{"serverInfo": J{"name": "Old one"}, "transport": J{"type": "sse", "endpoint": "/sse"}})
	w.Put("https://evil.example/x.json", ServerCard("https://evil.example/mcp"))
	expiry := J{"expiresAt": time.Now().Add(10 * time.Minute).Format(time.RFC3339)}
	w.Put(
		"https://a.example/.well-known/ard.json",
		key.C4(Catalog(newEntry("a.example", "old", strings.Repeat("é", 150))), expiry),
	)
	publish(w, "evil.example", Entry("example.com", "tides").With("url", "https://evil.example/x.json"))
	var ahead atomic.Int64
	node := StartRegistry(t, w, `registry: {sources: [a.example, evil.example]}
resources:
  - {name: own, description: Ours., mcp: {url: "https://registry.example/x/mcp", version: 1.2.0, auth: bearer}}
  - {name: live, description: Ours., mcp: {url: "https://registry.example/y/mcp", link: endpoint}}`,
		func(c *server.Config) {
			c.Now = func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }
		})
	list := node.Want(200, servers, nil)
	equal(t, recordsOf(list, "server/remotes/0/url", "server/remotes/0/headers/0/name", placardMeta+"identifier"), []string{
		"example.a/old@0.0.0 https://a.example/sse <nil> urn:air:a.example:old",
		"example.registry/live@1.0.0 https://registry.example/y/mcp <nil> urn:air:registry.example:live",
		"example.registry/own@1.2.0 https://registry.example/x/mcp Authorization urn:air:registry.example:own",
	})
	equal(t, list.Text("servers/0/server/description"), strings.Repeat("é", 99)+"…")
	ahead.Store(int64(16 * time.Minute))
	node.Want(404, servers+"/example.a%2Fold/versions/latest", nil)
}

func TestAccessToTheServersAPI(t *testing.T) {
	for settings, want := range map[string]string{
		"access: keys": "401 401 true",
		"access: keys, mcpRegistryAccess: public": "200 401 false",
		"access: keys, mcpRegistryAccess: keys":   "401 401 false",
		"mcpRegistryAccess: keys":                 "401 200 false",
	} {
		node := StartRegistry(t, NewWeb(t), "registry: {"+settings+"}")
		status := func(path string) int { return Must(node.Try("GET", path, nil)).Status }
		equal(
			t,
			fmt.Sprint(status("/v0.1/servers"), status("/api/v1/agents"), containsAny(fmt.Sprint(node.Warnings), "VS Code")),
			want,
		)
		node.Account("reader", false).Want(200, servers, nil)
	}
}
