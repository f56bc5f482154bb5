//go:build interop

package interop

import (
	"bytes"
	"cmp"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/placard/placard/internal/cli"
	"github.com/placard/placard/internal/testing/oddmcp"
	"github.com/placard/placard/internal/testing/sitetest"
)

// sdkClients are the programs that try servers with each official client.
var sdkClients = map[string][]string{
	"TypeScript 1": {"node", "--import", typeScriptLoader, "js/try-servers.mts", "1"},
	"TypeScript 2": {"node", "--import", typeScriptLoader, "js/try-servers.mts", "2"},
	"Python":       {pythonProgram, "python/try_servers.py"},
}

var outcomeLine = regexp.MustCompile(`(?m)^outcome "(.*)"$`)

// trySDK returns, for each case, "ok" or what went wrong.
func trySDK(t *testing.T, command []string, cases []oddmcp.Case) (outcomes []string) {
	for _, c := range cases {
		server := httptest.NewServer(c.Start())
		defer server.Close()
		command = append(slices.Clip(command), cmp.Or(c.Transport, "streamable-http")+"="+server.URL+"/mcp")
	}
	output, _ := run(t, command[0], command[1:]...)
	for _, match := range outcomeLine.FindAllStringSubmatch(output, -1) {
		outcomes = append(outcomes, match[1])
	}
	if len(outcomes) != len(cases) {
		t.Errorf("%q gave:\n%s", command[:2], output)
	}
	return outcomes
}

// tryPlacard returns "ok" if placard connect gets both tools and the answer, and otherwise its output.
func tryPlacard(t *testing.T, c oddmcp.Case) string {
	const endpoint = "https://example.com/mcp"
	web := sitetest.NewWeb(t)
	remotes := []sitetest.J{{"type": cmp.Or(c.Transport, "streamable-http"), "url": endpoint}}
	web.Put("https://example.com/tides.json", sitetest.ServerCard(endpoint).With("remotes", remotes))
	web.Put("https://example.com/.well-known/ard.json", sitetest.Catalog(sitetest.Entry("example.com", "tides")))
	web.Handle(endpoint, c.Start().ServeHTTP)
	var output bytes.Buffer
	status := cli.Run(t.Context(), []string{
		"connect", "example.com", "--map", "*=" + web.URL, "--require", "none", "--lock", t.TempDir() + "/lock.json",
		"--call", oddmcp.Tool, "--json",
	}, &output, &output)
	if text := output.String(); status != 0 || !strings.Contains(text, oddmcp.OtherTool) ||
		!strings.Contains(text, oddmcp.Answer) {
		return text
	}
	return "ok"
}

func TestPlacardSucceedsWhereverAnOfficialClientDoes(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", t.TempDir())
	cases := oddmcp.Cases()
	var outcomes sync.Map
	var running sync.WaitGroup
	for name, command := range sdkClients {
		running.Go(func() { outcomes.Store(name, trySDK(t, command, cases)) })
	}
	var ours []string
	for _, c := range cases {
		ours = append(ours, tryPlacard(t, c))
	}
	running.Wait()

	successes := func(outcomes []string) int {
		return len(slices.DeleteFunc(slices.Clone(outcomes), func(outcome string) bool { return outcome != "ok" }))
	}
	t.Logf("Placard can use %d of %d servers", successes(ours), len(cases))
	correct := slices.IndexFunc(cases, func(c oddmcp.Case) bool { return c.Name == "a correct server" })
	for name := range sdkClients {
		stored, _ := outcomes.Load(name)
		theirs := stored.([]string)
		t.Logf("%s can use %d", name, successes(theirs))
		for i, outcome := range theirs {
			if i == correct && outcome != "ok" {
				t.Errorf("%s cannot use a correct server, so the comparison shows nothing: %s", name, outcome)
			}
			if outcome == "ok" && ours[i] != "ok" {
				t.Errorf("%s: %s succeeds, and Placard gives:\n%s", cases[i].Name, name, ours[i])
			}
		}
	}
}
