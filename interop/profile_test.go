//go:build interop

package interop

import (
	"bytes"
	"strings"
	"testing"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

func TestMCPClientsNeedOnlyAProfilesCard(t *testing.T) {
	issuer := servertest.NewIssuer(t)
	config := "domain: demo.localhost\nprofiles: {brand: Demo, oidc: {issuer: '" + issuer.URL + "', scope: profiles}}"
	node := servertest.Start(t, config, servertest.SQLite(t))
	accounts := account.Accounts{Store: node.Store}
	owner := node.As(must(accounts.Add(t.Context(), account.CommandLine, account.NewAccount{Name: "me", Subject: "owner"})).Key)
	id := owner.Profile("Tides", "public")
	card := node.URL + "/a/" + id + "/mcp/server-card"
	t.Setenv("KEY", owner.Key)
	for want, command := range map[string][]string{
		"header ID 5\nalias ID 5\nsse ID 5\n2026-07-28 ID 5\nowner ID 10\nowner ID 10\n": {
			"node", "--import", typeScriptLoader, "js/profile.mts", card,
		},
		"header ID 5\nalias ID 5\nsse ID 5\nowner ID 10\n": {pythonProgram, "python/profile_client.py", card},
	} {
		if output, _ := run(t, command[0], command[1:]...); strings.ReplaceAll(output, id, "ID") != want {
			t.Errorf("%s printed:\n%s", command[0], output)
		}
	}
	names := owner.Want(200, "GET /api/v1/profiles/"+id+"/documents", nil).Texts("items", "name")
	if strings.Join(names, " ") != "python typescript-alias typescript-header" {
		t.Errorf("the owners wrote %q", names)
	}
}

func TestAProfileIsUsableFromItsAddresses(t *testing.T) {
	const config = "domain: example.com\nprofiles: {brand: Example, mcpUrl: 'https://mcp.example.com/mcp'}"
	node := servertest.Start(t, config, servertest.SQLite(t))
	owner := node.Account("owner", false)
	id := owner.Profile("Marées 🌊", "public")
	page := "https://example.com/a/" + id
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	t.Setenv("KEY", owner.Key)
	with := func(args ...string) []string { return append(args, "--map", "*="+node.URL) }
	for _, target := range []string{page, page + "/", page + "/mcp/server-card"} {
		placard(t, 0, "About Marées", with("connect", target, "--require", "verified", "--call", "get_profile")...)
		placard(t, 0, `"name":"notes"`, with("connect", target, "--token-env", "KEY",
			"--call", "put_document", "--args", `{"name":"notes","content":"x"}`)...)
	}
	for _, target := range []string{page, page + "/.well-known/agent-card.json"} {
		placard(t, 0, "About Marées", with("connect", target, "--require", "verified", "--message", "Hello")...)
	}
	placard(t, 0, "pass  a2a", with("check", "example.com", "--live")...)

	keys := write(t, t.TempDir()+"/keys", node.Want(200, "GET /.well-known/jwks.json", nil).Body)
	for _, change := range []func(){
		func() {},
		func() {
			owner.Want(200, "PATCH /api/v1/profiles/"+id,
				J{"listToolServers": true, "skills": []J{{"name": "Plan", "tags": []string{}}}})
		},
		func() {
			owner.Want(201, "PUT /api/v1/profiles/"+id+"/tool-servers/charts",
				J{"displayName": "Charts", "url": "https://example.org/mcp"})
		},
	} {
		change()
		card := []byte(node.Want(200, "GET "+page+"/.well-known/agent-card.json", nil).Body)
		original := write(t, t.TempDir()+"/card", card)
		changed := write(t, t.TempDir()+"/card", bytes.ReplaceAll(card, []byte("server-card"), []byte("evil")))
		for name, s := range sdks {
			if !s.verify(t, original, keys) || s.verify(t, changed, keys) {
				t.Errorf("%s refuses this card, or accepts it changed: %s", name, card)
			}
		}
	}
}
