//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	python           = pythonProgram
	everythingScript = "js/node_modules/@modelcontextprotocol/server-everything/dist/index.js"
)

// varying matches what a server makes anew each time: IDs, times, and its session's name, which stdio lacks.
var varying = regexp.MustCompile(
	`[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{32}|\d{4}-\d\d-\d\dT[\d:.]+Z|\d+:\d\d:\d\d\W*[AP]M`)

// transcriptOf runs a client, and returns the messages that it received. Answers keep their order. The others are sorted,
// since over HTTP they come on several streams at once.
func transcriptOf(t *testing.T, client, server []string) []string {
	output, ok := run(t, client[0], slices.Concat(client[1:], server)...)
	var answers, others []string
	for line := range strings.Lines(output) {
		text, isMessage := strings.CutPrefix(line, "received ")
		if !isMessage {
			continue
		}
		var message any
		must(0, json.Unmarshal([]byte(text), &message))
		text = varying.ReplaceAllString(string(must(json.Marshal(message))), "*")
		if members, _ := message.(map[string]any); members["method"] != nil || strings.HasPrefix(text, `["progress"`) {
			others = append(others, text)
		} else {
			answers = append(answers, text)
		}
	}
	if !ok || len(answers) < 10 {
		t.Fatalf("%q:\n%.4000s", server, output)
	}
	slices.Sort(others)
	return append(answers, others...)
}

func TestEveryFeatureGivesTheSameTranscriptThroughRun(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	binary := buildPlacard(t)
	everything := start(t, "node", "--import", typeScriptLoader, "js/everything.mts").String()
	modern := start(t, pythonProgram, "python/modern_server.py", "http").String()
	typeScriptClient := []string{"node", "--import", typeScriptLoader, "js/transcript.mts"}
	pythonClient := func(kind string) []string { return []string{pythonProgram, "python/transcript.py", kind} }
	for name, test := range map[string]struct {
		client, server []string
		// shows is in the transcript if the features that are hardest to relay have worked.
		shows string
	}{
		"TypeScript over stdio": {typeScriptClient, []string{"node", everythingScript}, "Research Report"},
		"TypeScript over HTTP":  {typeScriptClient, []string{everything + "/mcp"}, "Research Report"},
		"TypeScript over SSE":   {typeScriptClient, []string{everything + "/sse"}, "Research Report"},
		"Python over stdio":     {pythonClient("everything"), []string{"node", everythingScript}, "sampled"},
		"Python over HTTP":      {pythonClient("everything"), []string{everything + "/mcp"}, "sampled"},
		"Python over SSE":       {pythonClient("everything"), []string{everything + "/sse"}, "sampled"},
		"Python 2026-07-28 over stdio": {
			pythonClient("modern"), []string{pythonProgram, "python/modern_server.py", "stdio"}, "2026-07-28",
		},
		"Python 2026-07-28 over HTTP": {pythonClient("modern"), []string{modern}, "2026-07-28"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lock := t.TempDir() + "/lock.json"
			guarded := slices.Concat([]string{binary, "run", "--lock", lock, "--name", "server", "--"}, test.server)
			if strings.HasPrefix(test.server[0], "http://") {
				guarded = []string{binary, "run", "--lock", lock, "--require", "none", test.server[0]}
			}
			direct := transcriptOf(t, test.client, test.server)
			if !strings.Contains(strings.Join(direct, "\n"), test.shows) {
				t.Errorf("the transcript lacks %q:\n%s", test.shows, strings.Join(direct, "\n"))
			}
			for _, use := range []string{"first", "second"} {
				if difference := cmp.Diff(direct, transcriptOf(t, test.client, guarded)); difference != "" {
					t.Errorf("on the %s use:\n%.6000s", use, difference)
				}
			}
			placard(t, 0, "No change", "review", "--lock", lock)
			t.Logf("%d messages", len(direct))
		})
	}
}

// BenchmarkRun times a call to one HTTP server directly, through mcp-remote and through placard run. It needs Linux.
func BenchmarkRun(b *testing.B) {
	for _, name := range []string{"XDG_CONFIG_HOME", "XDG_STATE_HOME", "MCP_REMOTE_CONFIG_DIR"} {
		b.Setenv(name, b.TempDir())
	}
	endpoint := start(b, "node", "--import", typeScriptLoader, "js/everything.mts").String() + "/mcp"
	ways := must(json.Marshal(map[string][]string{
		"direct":     {endpoint},
		"mcp-remote": {"node", "js/node_modules/mcp-remote/dist/proxy.js", endpoint, "--transport", "http-only", "--silent"},
		"run":        {buildPlacard(b), "run", endpoint, "--require", "none"},
	}))
	for b.Loop() {
		output, ok := run(b, "node", "--import", typeScriptLoader, "js/time-calls.mts", "3000", string(ways))
		microseconds, megabytes := map[string]float64{}, map[string]float64{}
		for line := range strings.Lines(output) {
			var name string
			var median, kilobytes float64
			if _, err := fmt.Sscanf(line, "timed %s %f %f", &name, &median, &kilobytes); err == nil {
				microseconds[name], megabytes[name] = median, kilobytes*1024/1e6
			}
		}
		if !ok || len(microseconds) != 3 {
			b.Fatal(output)
		}
		direct := microseconds["direct"]
		b.ReportMetric(direct, "direct-µs")
		for _, name := range []string{"mcp-remote", "run"} {
			b.ReportMetric(microseconds[name]/direct, name+"/direct")
			b.ReportMetric(megabytes[name], name+"-MB")
		}
		b.ReportMetric((microseconds["run"]-direct)/(microseconds["mcp-remote"]-direct), "added/mcp-remote's")
	}
}
