package server_test

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/server"
	. "github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

func TestBadInputNamesItsFieldAndChangesNothing(t *testing.T) {
	OnEachDatabase(t, func(t *testing.T, database string) {
		c := newFixture(t, database)
		id := c.fullProfile("public")
		before := c.snapshot(id)
		patch := "PATCH " + profiles + id
		document := "PUT " + profiles + id + "/documents/"
		tool := "PUT " + profiles + id + "/tool-servers/"
		for _, row := range []struct {
			request string
			body    any
			field   string
		}{
			{"POST /api/v1/profiles", J{"description": "B"}, "displayName"},
			{"POST /api/v1/profiles", J{"displayName": "A"}, "description"},
			{"POST /api/v1/profiles", J{"displayName": "A", "description": "B", "visibility": "public"}, "visibility"},
			{patch, "", "body"},
			{patch, "[]", "body"},
			{patch, "null", "body"},
			{patch, `{"description": "a"} x`, "body"},
			{patch, `{"description": "a", "description": "b"}`, "description"},
			{patch, `{"description": "\ud800"}`, "description"},
			{patch, `{"description": null}`, "description"},
			{patch, `{"skills": null}`, "skills"},
			{patch, `{"skills": [null]}`, "skills[0]"},
			{patch, J{"id": "chosen"}, "id"},
			{patch, J{"DisplayName": "A"}, "DisplayName"},
			{patch, J{"displayName": 1}, "displayName"},
			{patch, J{"displayName": " \u200b "}, "displayName"},
			{patch, J{"displayName": "a\nb"}, "displayName"},
			{patch, J{"displayName": "a\u202eb"}, "displayName"},
			{patch, J{"displayName": strings.Repeat("é", limit.Name+1)}, "displayName"},
			{patch, J{"displayName": "a\U000E0041"}, "displayName"},
			{patch, J{"displayName": "\u3164"}, "displayName"},
			{patch, J{"agent": J{"url": "https://example.org:99999"}}, "agent.url"},
			{patch, J{"description": "a\x00"}, "description"},
			{patch, J{"description": "Fine.", "visibility": "Public"}, "visibility"},
			{patch, J{"listToolServers": "yes"}, "listToolServers"},
			{patch, J{"skills": []J{{"name": "A"}, {"name": "B", "url": "x"}}}, "skills[1].url"},
			{patch, J{"skills": []J{{"name": "A", "tags": []any{"a", 1}}}}, "skills[0].tags[1]"},
			{patch, J{"skills": []J{{"id": "a", "name": "A"}, {"id": "a", "name": "B"}}}, "skills[1].id"},
			{patch, J{"skills": slices.Repeat([]J{{"name": "A"}}, limit.Skills+1)}, "skills"},
			{patch, J{"agent": J{"url": "https://10.0.0.1/a2a"}}, "agent.url"},
			{patch, J{"agent": J{"url": "https://example.org/a2a?key=1"}}, "agent.url"},
			{document + "notes", J{}, "content"},
			{document + "notes", J{"content": strings.Repeat("x", limit.DocumentBytes+1)}, "content"},
			{document + "a%00b", J{"content": ""}, "name"},
			{document + "..%2Fx", J{"content": ""}, "name"},
			{tool + "a:b", J{"displayName": "A", "url": "https://example.org"}, "name"},
			{tool + "a", J{"displayName": "A", "url": "javascript:alert(1)"}, "url"},
			{tool + "a", J{"displayName": "A", "url": "https://example.org", "type": "stdio"}, "type"},
			{tool + "a", J{"displayName": "A", "url": "https://example.org", "directory": "http://example.org"}, "directory"},
			{tool + "a", J{"displayName": "A", "url": "https://example.org", "headers": J{}}, "headers"},
			{"GET /api/v1/profiles?pageSize=0", nil, "pageSize"},
			{"GET /api/v1/profiles?pageSize=ten", nil, "pageSize"},
			{"GET /api/v1/profiles?pageToken=AAAA", nil, "pageToken"},
			{"GET /api/v1/profiles?account=%00", nil, "account"},
		} {
			answer := c.owner.Want(400, row.request, row.body)
			if answer.Text("field") != row.field || !strings.HasPrefix(answer.Text("message"), row.field+" ") {
				t.Errorf("%s %.80v: %s", row.request, row.body, answer.Body)
			}
		}
		c.owner.Want(413, patch, strings.Repeat(" ", limit.RequestBody+1))
		equal(t, c.owner.Want(405, "PUT "+profiles+id, J{}).Header.Get("Allow"), "GET, PATCH, DELETE")
		equal(t, c.owner.Want(404, "GET /api/v1/nothing", nil).Text("errorCode"), "NOT_FOUND")
		equal(t, c.snapshot(id), before)
		equal(t, len(c.owner.Want(200, "GET /api/v1/profiles", nil).Texts("items", "id")), 1)
	})
}

func TestGeneratedSkillIDsNeverCollide(t *testing.T) {
	owner := Start(t, platformYAML, SQLite(t)).Account("owner", false)
	skills := []J{{"name": "Map"}, {"id": "map", "name": "B"}, {"name": "Skill 2"}, {"name": "日本"}, {"name": "中国"}}
	updated := owner.Want(200, "PATCH "+profiles+owner.Profile("A", "private"), J{"skills": skills})
	equal(t, updated.Texts("skills", "id"), []string{"map-2", "map", "skill-2", "skill", "skill-3"})
}

func TestOwnersTextStaysText(t *testing.T) {
	const hostile = `<script>'"); DROP TABLE profiles; -- {{.}} $1 %s \ 🌊 مرحبا`
	OnEachDatabase(t, func(t *testing.T, database string) {
		c := newFixture(t, database)
		id := c.owner.Profile(hostile, "public")
		skills := []J{{"name": hostile, "tags": []string{"<b>"}, "examples": []string{hostile}}}
		for _, body := range EditorEncodings(Bytes(J{"skills": skills, "listToolServers": true})) {
			equal(t, c.owner.Want(200, "PATCH "+profiles+id, body).Text("skills/0/name"), hostile)
		}
		c.owner.Want(201, "PUT "+profiles+id+"/tool-servers/a", J{"displayName": hostile, "url": "https://example.org"})
		c.owner.Want(201, "PUT "+profiles+id+"/documents/a", J{"content": hostile + "\x00\r\n", "public": true})
		equal(t, c.Want(200, "GET "+profiles+id+"/documents/a", nil).Text("content"), hostile+"\x00\r\n")
		equal(t, c.Want(200, "GET /a/"+id+"/.well-known/agent-card.json", nil).Text("name"), hostile)
		page := c.Want(200, "GET /a/"+id+"/", nil).Body
		if strings.Contains(page, "<script>") || !strings.Contains(page, "&lt;script&gt;") {
			t.Error(page)
		}
		equal(t, len(verifyAll(t, c.URL, "example.com", time.Time{})), 6)
	})
}

func TestToolServersAreSanitised(t *testing.T) {
	c := newFixture(t, SQLite(t))
	id := c.owner.Profile("Tides", "public")
	c.owner.Want(200, "PATCH "+profiles+id, J{"listToolServers": true})
	for given, listed := range map[string]string{
		"https://me:pw@Example.ORG/mcp?key=1#x":                        "https://example.org/mcp",
		"https://example.org:8443/api/v1/mcp/":                         "https://example.org:8443/api/v1/mcp/",
		"https://example.org/api/mcp/s/Zm9vYmFyYmF6cXV4/mcp":           "https://example.org/api/mcp",
		"https://example.org/0b9f7c1e-52aa-4c1d-9d0e-7f3a6c2b8e41/sse": "https://example.org",
		"https://example.org/mcp/token/hunter":                         "https://example.org/mcp",
		"https://example.org/mcp;jsessionid=1":                         "https://example.org",
		"https://bücher.example.org/mcp":                               "https://xn--bcher-kva.example.org/mcp",
		"http://example.org/mcp":                                       "",
		"https://localhost/mcp":                                        "",
		"https://printer.local/mcp":                                    "",
		"https://intranet/mcp":                                         "",
		"https://192.168.1.1/mcp":                                      "",
		"https://0x7f.1/mcp":                                           "",
		"https://[::ffff:10.0.0.1]/mcp":                                "",
		"https://MCP.example.com/mcp/for/" + id:                        "",
		"https://example.com/mcp":                                      "",
	} {
		stored := Must(c.owner.Try("PUT", profiles+id+"/tool-servers/a", J{"displayName": "A", "url": given}))
		card := c.Want(200, "GET /a/"+id+"/.well-known/agent-card.json", nil)
		got := card.Text("capabilities/extensions/1/params/toolServers/0/extensions/com.example.toolServer/remotes/0/url")
		isListed := listed != ""
		isStoredRight := stored.At("listable") == isListed && (!isListed || stored.Text("url") == listed)
		if got != listed || !isStoredRight {
			t.Errorf("%s is listed as %q, and stored as %s", given, got, stored.Body)
		}
	}
}

func TestIfMatchLetsOneWriterWin(t *testing.T) {
	OnEachDatabase(t, func(t *testing.T, database string) {
		c := newFixture(t, database)
		one := profiles + c.fullProfile("public")
		for request, bodyWith := range map[string]func(string) J{
			"PATCH " + one:                   func(text string) J { return J{"description": text} },
			"PUT " + one + "/documents/open": func(text string) J { return J{"content": text} },
			"PUT " + one + "/tool-servers/open": func(text string) J {
				return J{"displayName": text, "url": "https://example.org"}
			},
		} {
			method, path, _ := strings.Cut(request, " ")
			etag := c.owner.Want(200, "GET "+path, nil).Header.Get("ETag")
			var writers sync.WaitGroup
			var won, lost atomic.Int32
			for i := range 8 {
				writers.Go(func() {
					switch Must(c.owner.Try(method, path, bodyWith(fmt.Sprint("writer ", i)), "If-Match", etag)).Status {
					case 200:
						won.Add(1)
					case 412:
						lost.Add(1)
					}
				})
			}
			writers.Wait()
			equal(t, []int32{won.Load(), lost.Load()}, []int{1, 7})
			c.owner.Want(412, "DELETE "+path, nil, "If-Match", etag)
			c.owner.Want(412, "DELETE "+path, nil, "If-Match", "")
			c.owner.Want(412, request, bodyWith("again"), "If-None-Match", "*")
		}
	})
}

func TestCountsAndRatesAreLimited(t *testing.T) {
	node := Start(t, "domain: example.com\nprofiles: {brand: Example, perAccount: 1, rateLimit: 0}", SQLite(t))
	owner := node.Account("owner", false)
	one := profiles + owner.Profile("One", "public")
	owner.Want(409, "POST /api/v1/profiles", J{"displayName": "A", "description": "B"})
	for _, part := range []struct {
		path     string
		maxCount int
		body     J
	}{
		{path: "/documents/", maxCount: limit.Documents, body: J{"content": ""}},
		{path: "/tool-servers/", maxCount: limit.ToolServers, body: J{"displayName": "A", "url": "https://example.org"}},
	} {
		put := "PUT " + one + part.path
		for i := range part.maxCount {
			owner.Want(201, fmt.Sprint(put, i), part.body)
		}
		owner.Want(409, put+"more", part.body)
		owner.Want(200, put+"0", part.body)
	}

	const slow = "domain: example.com\nprofiles: {brand: Example, rateLimit: 1}"
	proxied := Start(t, slow, SQLite(t), func(c *server.Config) {
		c.Proxies = append(c.Proxies, netip.MustParsePrefix("127.0.0.0/8"))
	})
	direct := Start(t, slow, SQLite(t))
	// Only behind a trusted proxy does another X-Forwarded-For count as another client.
	for node, statusOfOthers := range map[*Node]int{proxied: 401, direct: 429} {
		from := func(address string) Answer {
			return Must(node.As("guess").Try("GET", "/api/v1/profiles", nil, "X-Forwarded-For", address))
		}
		waitUntil(t, "a guesser is slowed", func() bool { return from("192.0.2.1").Header.Get("Retry-After") != "" })
		equal(t, max(from("192.0.2.2").Status, from("192.0.2.3").Status), statusOfOthers)
		node.Account("owner", false).Want(200, "GET /api/v1/profiles", nil)
	}
}

func TestAnOwnerIsToldWhatIsWithheldOfAToolServerAndCanKeepIt(t *testing.T) {
	c := newFixture(t, SQLite(t))
	put := "PUT " + profiles + c.owner.Profile("Tides", "public") + "/tool-servers/a"
	c.owner.Want(201, put, J{"displayName": "A", "url": "https://example.org"})
	for address, notice := range map[string]string{
		"https://example.org/documentation/mcp":                        "",
		"https://example.org/Acme/Docs/mcp":                            "",
		"https://example.org/2025-06-18/mcp":                           "",
		"https://example.org/mcp/teamX7q":                              "is cut to https://example.org/mcp,",
		"https://example.org/Token/hunter":                             "is cut to https://example.org,",
		"https://0b9f7c1e52aa4c1d9d0e7f3a6c2b8e41.example.org/mcp":     "is never listed",
		"https://qwhzkdnvbeutyaplsmxcjrigofqwhzkd.example.org/mcp":     "is never listed",
		"https://0b9f7c1e-52aa-4c1d-9d0e-7f3a6c2b8e41.example.org/mcp": "is never listed",
	} {
		stored := c.owner.Want(200, put, J{"displayName": "A", "url": address})
		isPublishedWhole := stored.Text("url") == address && stored.At("listable") == true
		if isPublishedWhole != (notice == "") || !strings.Contains(stored.Body, notice) {
			t.Errorf("%s is stored as %s", address, stored.Body)
		}
		kept := c.owner.Want(200, put, J{"displayName": "A", "url": address + "?key=1", "keepAddress": true})
		equal(t, []any{kept.At("url"), kept.At("listable"), kept.At("notice")}, []any{address, true, nil})
	}
	c.owner.Want(
		400,
		put,
		J{"displayName": "A", "url": "https://example.org/ghp_" + strings.Repeat("a", 20), "keepAddress": true},
	)
}
