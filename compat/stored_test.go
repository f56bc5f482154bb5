//go:build compat

package compat

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	. "github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

func TestAProjectsKeysStateAndOutputOpenWhole(t *testing.T) {
	everything := os.DirFS(filepath.Join(os.Getenv("PLACARD_RELEASED"), "publish/testdata/everything"))
	newUser(t)
	Must(0, os.CopyFS(".", everything))
	released.run(t, 0, "init", "example.com")
	released.run(t, 0, "build")
	released.run(t, 0, "key", "rotate")
	released.run(t, 0, "build")

	current.run(t, 0, "build", "--check")
	wantMembersKept(t, "key list", released.run(t, 0, "key", "list", "--json"), current.run(t, 0, "key", "list", "--json"))
	exported := released.run(t, 0, "key", "export")
	if current.run(t, 0, "key", "export") != exported {
		t.Error("another key is exported")
	}

	// The keys still rotate and sign, and the old output's files are still known as Placard's own.
	current.run(t, 0, "key", "retire")
	Must(0, os.Rename(".placard", "moved"))
	t.Setenv("PLACARD_KEY", exported)
	write("placard.yaml", "domain: example.com\nresources: [{name: only, description: The only one., mcp: /only/mcp}]")
	if report := (Answer{Body: current.run(t, 0, "build", "--json")}); report.Text("removed/0") == "" {
		t.Errorf("no outdated file was removed: %s", report.Body)
	}
	current.run(t, 0, "verify", "public", "--require", "verified")
	Must(0, os.Rename("moved", ".placard"))
	current.run(t, 0, "key", "rotate")
}

func TestADatabaseAndItsBackupOpenWhole(t *testing.T) {
	OnEachDatabase(t, func(t *testing.T, database string) {
		w := newUser(t)
		publishTides(w, NewKey("example.com"), "https://example.com/mcp")
		write("placard.yaml", "domain: host.example\nprofiles: {brand: Host}\nregistry: {rateLimit: 0}")
		t.Setenv("PLACARD_KEY", SigningKey)
		t.Setenv("PLACARD_DATABASE", database)
		accountKey := strings.TrimSpace(released.run(t, 0, "admin", "account", "add", "owner", "--operator"))
		released.run(t, 0, "admin", "source", "add", "example.com")
		released.run(t, 0, "admin", "crawl", "--map", "*="+w.URL)
		old := released.serve(t, w)
		owner := old.As(accountKey)
		public, private := owner.Profile("Tides", "public"), owner.Profile("Notes", "private")
		owner.Want(201, "PUT /api/v1/profiles/"+private+"/documents/memory", J{"content": "High water is at six. é🙂"})
		owner.Want(201, "PUT /api/v1/profiles/"+public+"/tool-servers/charts",
			J{"displayName": "Charts", "url": "https://charts.example/mcp"})

		signed := []string{
			"/.well-known/ard.json", "/.well-known/did.json",
			"/a/" + public + "/ai-catalog.json", "/a/" + public + "/.well-known/agent-card.json",
		}
		stored := map[string]string{}
		for _, path := range append([]string{
			"/api/v1/profiles",
			"/api/v1/profiles/" + private + "/documents/memory", "/api/v1/profiles/" + public + "/tool-servers",
			"/api/v1/accounts/owner/keys", "/api/v1/sources", "/api/v1/agents/urn:air:example.com:tides",
		}, signed...) {
			stored[path] = owner.Want(200, "GET "+path, nil).Body
		}
		audit := owner.Want(200, "GET /api/v1/audit", nil).Texts("items", "id")
		released.run(t, 0, "admin", "backup", "backup.db")
		old.Kill()

		current.run(t, 0, "admin", "restore", "backup.db", "--database", "restored.db")
		for _, opened := range []string{database, "restored.db"} {
			server := current.serve(t, w, "--database", opened)
			owner := server.As(accountKey)
			for path, was := range stored {
				is := owner.Want(200, "GET "+path, nil).Body
				wantMembersKept(t, path, was, is)
				if slices.Contains(signed, path) && is != was {
					t.Errorf("%s has other bytes", path)
				}
			}
			// A restore adds a record of its own, and the newest comes first.
			now := owner.Want(200, "GET /api/v1/audit", nil).Texts("items", "id")
			if !slices.Equal(now[max(0, len(now)-len(audit)):], audit) {
				t.Errorf("the audit records were %q, and are %q", audit, now)
			}
			server.Want(404, "GET /a/"+private+"/ai-catalog.json", nil)
			owner.Want(200, "PATCH /api/v1/profiles/"+private, J{"visibility": "public"})
			current.run(t, 0, "verify", "host.example", "--map", "*="+server.Origin, "--require", "verified")
			current.run(t, 0, "admin", "crawl", "--database", opened, "--map", "*="+w.URL)
			current.run(t, 0, "search", "tides", "--registry", server.Origin,
				"--filter", "publisher=example.com", "--filter", "verification.status=verified")
			// The upgrade is no change to any entry that was stored.
			if history := owner.Want(200, "GET /api/v1/changes?publisher=example.com", nil); history.At("changes/0") != nil {
				t.Error(history.Body)
			}
			server.Kill()
		}

		// The keys that signed before the upgrade are known, so it hides no takeover.
		publishTides(w, NewKey("example.com"), "https://example.com/mcp")
		current.run(t, 0, "admin", "restore", "backup.db", "--replace")
		current.run(t, 0, "admin", "crawl", "--map", "*="+w.URL)
		history := current.serve(t, w).Want(200, "GET /api/v1/changes?publisher=example.com", nil)
		if !slices.Equal(history.Texts("changes", "kind"), []string{"keys-replaced"}) {
			t.Error(history.Body)
		}
	})
}

func TestALockFileStillProtects(t *testing.T) {
	w := newUser(t)
	key := NewKey("example.com")
	publishTides(w, key, "https://example.com/mcp")
	connect := []string{"connect", "example.com", "--lock", "lock.json", "--map", "*=" + w.URL, "--json"}
	released.run(t, 0, connect...)
	before := string(Must(os.ReadFile("lock.json")))

	current.run(t, 0, "verify", "--lock", "lock.json", "--map", "*="+w.URL)
	if report := (Answer{Body: current.run(t, 0, connect...)}); report.At("toolChanges/0") != nil {
		t.Errorf("the recorded tools were misread: %s", report.Body)
	}
	wantMembersKept(t, "the lock file", before, string(Must(os.ReadFile("lock.json"))))
	publishTides(w, key, "https://example.com/moved")
	current.run(t, 1, connect...)
	publishTides(w, NewKey("example.com"), "https://example.com/mcp")
	current.run(t, 1, connect...)
}

func TestSettingsStillApply(t *testing.T) {
	w := newUser(t)
	publishTides(w, NewKey("example.com"), "https://example.com/mcp")
	w.Handle("https://example.com/mcp", RequireHeader("X-Key", "sesame", Streamable(MCPServer(), true)))
	search := func(rw http.ResponseWriter, _ *http.Request) {
		_, _ = rw.Write(Bytes(J{"results": []J{Entry("example.com", "tides")}}))
	}
	w.Handle("https://registry.example/api/search", RequireHeader("Authorization", "Bearer sesame", search))
	t.Setenv("KEY", "sesame")
	write(filepath.Join(Must(os.UserConfigDir()), "placard", "settings.yaml"), `
registries: [{url: "https://registry.example/api", tokenEnv: KEY}]
require: verified
lock: other.json
allowCalls: true
tokens: {"https://example.com": {env: KEY, header: X-Key}}
`)
	for _, placard := range []program{released, current} {
		placard.run(t, 0, "search", "tides", "--map", "*="+w.URL)
		transport := &mcp.CommandTransport{Command: exec.CommandContext(t.Context(), string(placard), "mcp", "--map", "*="+w.URL)}
		session := Must(mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil))
		arguments := J{"target": "example.com", "tool": "echo", "arguments": J{"text": "ahoy"}}
		call := &mcp.CallToolParams{Name: "call_tool", Arguments: arguments}
		if result := Must(session.CallTool(t.Context(), call)); result.IsError {
			t.Errorf("%s: %s", placard, Bytes(result))
		}
		Must(0, session.Close())
	}
}

func TestAStoredSignInStillRenews(t *testing.T) {
	w := newUser(t)
	publishTides(w, NewKey("example.com"), "https://example.com/mcp")
	reply := func(address string, status int, content J) {
		w.Handle(address, func(rw http.ResponseWriter, _ *http.Request) {
			rw.Header().Set("Content-Type", "application/json")
			rw.WriteHeader(status)
			_, _ = rw.Write(Bytes(content))
		})
	}
	// The token is so short-lived that each use renews it.
	issue := func(token string) {
		reply("https://auth.test/token", 200,
			J{"access_token": token, "token_type": "Bearer", "refresh_token": "again", "expires_in": 1})
		w.Handle("https://example.com/mcp", func(rw http.ResponseWriter, r *http.Request) {
			rw.Header().Set("WWW-Authenticate", `Bearer resource_metadata="https://example.com/meta"`)
			RequireHeader("Authorization", "Bearer "+token, Streamable(MCPServer(), true))(rw, r)
		})
	}
	reply("https://example.com/meta", 200,
		J{"resource": "https://example.com/mcp", "authorization_servers": []string{"https://auth.test"}})
	reply("https://auth.test/register", 201, J{"client_id": "registered"})
	reply("https://auth.test/.well-known/oauth-authorization-server", 200, J{
		"issuer":                           "https://auth.test",
		"authorization_endpoint":           "https://auth.test/authorize",
		"token_endpoint":                   "https://auth.test/token",
		"registration_endpoint":            "https://auth.test/register",
		"code_challenge_methods_supported": []string{"S256"},
		"response_types_supported":         []string{"code"},
	})
	issue("first")
	connect := []string{"connect", "example.com", "--map", "*=" + w.URL}
	current.run(t, 3, connect...)
	signIn.run(t, 0, w.URL, filepath.Join(Must(os.UserConfigDir()), "placard", "tokens"))
	issue("second")
	current.run(t, 0, connect...)
}
