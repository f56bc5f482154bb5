package install

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/format/ijson"
)

// In these, each comment starts with "note", and "mine" stands where a user may edit.
var existingSettings = map[string]string{
	"mcp.json": `// note 1
{
	"inputs": [{"id": "key"}],
	"servers": {
		"files": { // note 2
			"type": "stdio",
			"command": "npx", // note 3
			"args": [ // note 4
				"-y", /* note 5 */
				"mine",
			],
			"cwd": "${workspaceFolder}", "envFile": ".env",
		},
		"bare": {"command": "bare", "args": [], "env": {}},
		"sea": {
			// note 6
			"url": "https://sea.example/mcp", // note 7
			"type": "sse",
			"headers": {"X-Key": "${input:key}", "X-Port": "mine"} // note 8
		}
	}
}`,
	"config.toml": `model = "m" # note 1
[mcp_servers]
inline = { command = "npx", args = ["mine"], startup_timeout_sec = 1.0 } # note 2
dotted.url = "https://sea.example/a"

[mcp_servers."my files"] # note 3
  command = 'npx'
  args = [ # note 4
    "-y", # note 5
    "mine",
  ]
[mcp_servers.sea]
url = "https://sea.example/mcp" # note 6
bearer_token_env_var = "KEY"
text = """
[mcp_servers.fake]
"""
[other]
a = nan
[mcp_servers.sea.http_headers]
# note 7
X-Port = "mine"
[mcp_servers."my files".env]
A = "b"`,
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func changeAll(t *testing.T, place Place, change func([]*Change) error) string {
	t.Helper()
	var changes []*Change
	for _, server := range must(place.Servers()) {
		changes = append(changes, &Change{Server: server})
	}
	if err := change(changes); err != nil || len(changes) < 3 {
		t.Fatal(len(changes), err)
	}
	for _, c := range changes {
		if c.Err != nil {
			t.Fatalf("%s: %v", c.Server.Name, c.Err)
		}
	}
	return string(must(os.ReadFile(place.File)))
}

func TestWrappingKeepsTheFileAndIsUndone(t *testing.T) {
	forms := map[string]func(string) string{
		"plain": func(text string) string { return text },
		"CRLF":  func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"UTF-16": func(text string) string {
			return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
		},
	}
	notes := func(text string) string {
		return fmt.Sprint(regexp.MustCompile(`note \d`).FindAllString(string(ijson.ToUTF8([]byte(text))), -1))
	}
	for name, text := range existingSettings {
		for form, saveAs := range forms {
			t.Run(name+"/"+form, func(t *testing.T) {
				t.Setenv("HOME", t.TempDir())
				t.Setenv("XDG_CONFIG_HOME", t.TempDir())
				journal, place := Journal(
					filepath.Join(t.TempDir(), "wrapped.json"),
				), NewPlace(
					"",
					filepath.Join(t.TempDir(), name),
				)
				write := func(text string) { _ = os.WriteFile(place.File, []byte(text), 0o640) }
				members := func() string { return fmt.Sprint(membersByPath(must(place.Servers()))) }
				wrap := func(changes []*Change) error {
					if err := journal.PlanWrap(t.Context(), changes, "placard", nil, false); err != nil {
						return err
					}
					return place.Wrap(t.Context(), changes)
				}
				unwrap := func(changes []*Change) error { return journal.Unwrap(t.Context(), changes, false) }

				original := saveAs(text)
				write(original)
				mode, before := must(os.Stat(place.File)).Mode(), members()
				wrapped := changeAll(t, place, wrap)
				hasMixedLines := form == "CRLF" && strings.Count(wrapped, "\n") != strings.Count(wrapped, "\r\n")
				if notes(wrapped) != notes(original) || hasMixedLines || must(os.Stat(place.File)).Mode() != mode {
					t.Errorf("a comment, a line ending or the mode has changed:\n%s", wrapped)
				}
				if got := changeAll(t, place, unwrap); got != original {
					t.Errorf("it came back as:\n%s", got)
				}

				write(strings.ReplaceAll(string(ijson.ToUTF8([]byte(changeAll(t, place, wrap)))), "mine", "edited"))
				got := changeAll(t, place, unwrap)
				if members() != strings.ReplaceAll(before, "mine", "edited") || notes(got) != notes(original) {
					t.Errorf("after an edit, it came back as:\n%s", got)
				}
			})
		}
	}
}

func TestAnEndpointWithVariablesClaimsNoStranger(t *testing.T) {
	record := &lockfile.Record{
		Identifier: "urn:air:example.com:mcp:tides",
		Kind:       catalog.KindMCP,
		Endpoints:  []string{"https://{host=example.com}/mcp [A: b]"},
	}
	for _, c := range []struct {
		name, address string
		want          bool
	}{
		{"mine", "https://example.com/mcp/", true},
		{"example-org-tides", "https://example.org/mcp", true},
		{"example-org-tides", "https://example.org/other", false},
		{"mine", "https://example.org/mcp", false},
	} {
		if got := (Server{Name: c.name, members: table{"url": c.address}}).Uses(record, "lock.json"); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
