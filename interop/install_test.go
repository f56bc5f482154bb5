//go:build shared

package interop

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"github.com/placard/placard/internal/cli"
	"github.com/placard/placard/internal/client/install"
	"github.com/placard/placard/internal/testing/mcpregistrytest"
)

// installOutcomes name what install --print may say when it gives no setting.
var installOutcomes = []struct{ name, pattern string }{
	{"names a missing input", `pass --var [\w.-]+=VALUE`},
	{"type not supported", `only npm, pypi, oci and nuget`},
	{"not stdio", `listens on a port`},
	{"no exact version", `names no exact version`},
	{"other reason", `is not supported: \w|it cannot be installed: \w|must be one of|secret in the endpoint's host`},
	{"nothing to run", `has no endpoint`},
}

// Nothing is started, and every host is mapped to the stand-in for the registry.
func TestEveryRealRecordGivesASettingOrAReason(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	registry := mcpregistrytest.New(t)
	counts := map[string]int{}
	seen := map[string]bool{}
	for _, line := range linesOfRecords(t) {
		var record struct {
			Server struct {
				Name, Version string
				Remotes       []any
				Packages      []struct{ RegistryType string }
			}
		}
		must(0, json.Unmarshal(line, &record))
		target := "mcp:" + record.Server.Name + "@" + record.Server.Version
		if seen[target] {
			continue
		}
		seen[target] = true
		registry.AddRecord(line)

		choices := map[string][]string{}
		for _, offered := range record.Server.Packages {
			choices[offered.RegistryType] = []string{"--package", offered.RegistryType}
		}
		if len(record.Server.Remotes) > 0 {
			choices["remote"] = nil
		} else if len(choices) == 0 {
			choices["neither"] = nil
		}
		for kind, flags := range choices {
			// A package is tried with each client in turn. The figures are for one that can take any remote.
			client := install.Clients[len(seen)%len(install.Clients)]
			flags = append(flags, "--map", "*="+registry.URL)
			printSetting(t, target, client, flags)
			printSetting(t, target, client, append(flags, "--no-guard"))
			counts[kind+": "+printSetting(t, target, "claude-code", flags)]++
		}
	}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%5d %s", counts[name], name)
	}
	t.Logf("%5d records", len(seen))
}

// printSetting runs install --print, checks the setting or the reason, and returns which it was.
func printSetting(t *testing.T, target, client string, flags []string) string {
	var stdout, stderr bytes.Buffer
	args := append([]string{"install", target, "--client", client, "--require", "none", "--print"}, flags...)
	if cli.Run(t.Context(), args, &stdout, &stderr) == 0 {
		if err := checkSetting(client, stdout.Bytes()); err != nil {
			t.Errorf("%q: %v\n%s", args, err, &stdout)
		}
		return "setting"
	}
	for _, outcome := range installOutcomes {
		if regexp.MustCompile(outcome.pattern).Match(stderr.Bytes()) {
			return outcome.name
		}
	}
	t.Errorf("%q: %s", args, &stderr)
	return "unexplained"
}

// checkSetting returns an error unless a text is a client's settings with one server, which has an address or a command.
func checkSetting(client string, text []byte) error {
	if client == "claude-desktop" && bytes.HasPrefix(text, []byte("In Claude Desktop")) {
		return nil
	}
	var settings map[string]map[string]struct {
		URL, Command string
		Args         []string
	}
	unmarshal := json.Unmarshal
	if client == "codex" {
		unmarshal = toml.Unmarshal
	}
	if err := unmarshal(text, &settings); err != nil {
		return err
	}
	for _, servers := range settings {
		for name, server := range servers {
			if name != "" && (strings.HasPrefix(server.URL, "https://") || (server.Command != "" && len(server.Args) > 0)) {
				return nil
			}
		}
	}
	return fmt.Errorf("it has no usable server: %+v", settings)
}
