package server_test

import (
	"strings"
	"testing"

	"github.com/placard/placard/discover"
	. "github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

// privateResources puts the private server first, where it would be the site's well-known card.
const privateResources = `
resources:
  - {name: hush, description: Tide tables., mcp: "https://hush.example/mcp", private: true}
  - {name: open, description: Tide tables., mcp: "https://open.example/mcp"}
  - name: mixed
    inline: false
    resources:
      - {name: hush-child, mcp: "https://hush.example/child", private: true}
      - {name: open-child, mcp: "https://open.example/child"}
  - {name: hush-only, resources: [{name: hush-alone, mcp: "https://hush.example/alone", private: true}]}
`

func TestWhoSeesAPrivateResource(t *testing.T) {
	for settings, showsMembers := range map[string]bool{
		"registry: {access: keys, mcpRegistryAccess: public}": true,
		"registry: {}":                          true,
		"registry: {}\nprofiles: {brand: Demo}": false,
	} {
		node := Start(t, "domain: corp.example\n"+settings+privateResources, SQLite(t))
		member, operator := node.Account("member", false), node.Account("operator", true)
		for caller, maySee := range map[Client]bool{node.Client: false, member: showsMembers, operator: true} {
			for _, path := range []string{
				"/.well-known/ard.json", "/.well-known/ai-catalog.json", "/ard/hush/server-card.json", "/?q=tides",
				"/api/v1/agents", "/v0.1/servers?include_deleted=true", "/v0.1/servers?search=tides",
			} {
				answer := Must(caller.Try("GET", path, nil))
				if strings.Contains(answer.Body, "hush") != maySee {
					t.Errorf("with %s, %s gave key %.8q %v", settings, path, caller.Key, answer)
				}
				if maySee && strings.HasSuffix(path, ".json") {
					equal(t, answer.Header.Get("Cache-Control"), "no-store")
				}
			}
		}
		for _, path := range []string{"/.well-known/mcp/server-card.json", "/ard/mixed/ai-catalog.json"} {
			body := operator.Want(200, "GET "+path, nil).Body
			equal(t, []bool{strings.Contains(body, "open"), strings.Contains(body, "hush")}, []bool{true, false})
		}
		wrong := node.As("plc_wrong")
		wrong.Want(401, "GET /.well-known/ard.json", nil)
		equal(t, wrong.Want(404, "GET /ard/hush/server-card.json", nil), wrong.Want(404, "GET /ard/none/server-card.json", nil))
	}
}

func TestAPrivateResourceVerifiesWithTheRegistrysToken(t *testing.T) {
	node := Start(t, "domain: corp.example\nregistry: {access: keys}"+privateResources, SQLite(t))
	key := node.Account("member", false).Key
	for registry, want := range map[string][]string{"https://corp.example": {"verified"}, "https://corp.example.net": nil} {
		options := discover.Options{
			Map: map[string]string{"*": node.URL}, MCPRegistries: []discover.MCPRegistry{{URL: registry, Token: key}},
		}
		var statuses []string
		for _, entry := range Must(discover.Find(t.Context(), "urn:air:corp.example:hush", options)).Entries {
			statuses = append(statuses, string(entry.Status))
		}
		equal(t, statuses, want)
	}
	if warnings := strings.Join(node.Warnings, "\n"); !strings.Contains(warnings, "still public") ||
		!strings.Contains(warnings, "(open, mixed)") {
		t.Errorf("the start said %s", warnings)
	}
}

func TestAPrivateEntrysPageOffersCommandsThatSendTheKey(t *testing.T) {
	member := Start(t, "domain: corp.example\nregistry: {}"+privateResources, SQLite(t)).Account("member", false)
	for name, needsKey := range map[string]bool{"hush": true, "open": false} {
		page := Must(member.Try("GET", "/entry?id=urn:air:corp.example:"+name, nil)).Body
		equal(t, strings.Contains(page, "placard connect"), true)
		equal(t, strings.Contains(page, "--site-token-env"), needsKey)
	}
}

func TestTheCheckPageDoesNotRevealThatASiteIsASource(t *testing.T) {
	w := NewWeb(t)
	for _, domain := range []string{"waiting.example", "unknown.example"} {
		publish(w, domain, Entry(domain, "a"))
	}
	node := StartRegistry(t, w, "registry: {approval: required, takeRequests: true, sources: [waiting.example]}")
	for _, domain := range []string{"waiting.example", "unknown.example"} {
		if page := Must(node.Try("POST", "/check", "domain="+domain)).Body; !strings.Contains(page, "Ask to have it listed") {
			t.Errorf("the page for %s is:\n%s", domain, page)
		}
	}
}

func TestARegistryWithNoProfilesTakesAccessTokens(t *testing.T) {
	issuer := NewIssuer(t)
	node := Start(t, "domain: demo.localhost\nregistry: {access: keys, oidc: '"+issuer.URL+"'}"+privateResources, SQLite(t))
	for _, audience := range []string{"/api/v1", "/mcp"} {
		caller := node.As(issuer.Token("aud", node.URL+audience))
		caller.Want(200, agents+"/urn:air:demo.localhost:hush", nil)
		equal(t, post(caller, "/mcp", toolCall("search", J{"text": "tides"})).Status, 200)
		caller.Want(403, "GET /api/v1/sources", nil)
	}
	node.As(issuer.Token("aud", "https://other.example")).Want(401, agents, nil)
	equal(t, node.Want(200, "GET /.well-known/oauth-protected-resource/mcp", nil).At("authorization_servers/0"), issuer.URL)
}
