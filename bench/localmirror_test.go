//go:build linux

package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/placard/placard/internal/index/hub"
	"github.com/placard/placard/internal/testing/mcpregistrytest"
	. "github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
	"github.com/placard/placard/search"
)

// A mirrorUser runs placard search with no settings, and with a stand-in for the official registry.
type mirrorUser struct {
	*rig
	registry *mcpregistrytest.Registry
}

// newMirrorUser lists real records over and over. Each has a namespace and a description of its own, so no two share a vector.
func newMirrorUser(b *testing.B, servers int) *mirrorUser {
	u := &mirrorUser{rig: newRig(b), registry: mcpregistrytest.New(b)}
	var records []map[string]J
	path := filepath.Join(os.Getenv("PLACARD_SHARED"), "corpus", "mcp", "registry-latest.jsonl.gz")
	Must(0, readLines([]string{path}, func(record map[string]J) { records = append(records, record) }))
	for n := range servers {
		record := records[n%len(records)]
		server := record["server"]
		if round := n / len(records); round > 0 {
			server = server.With("name", strings.Replace(server["name"].(string), "/", fmt.Sprint("-", round, "/"), 1),
				"description", fmt.Sprintf("%.100s", u.Text(n).Description))
		}
		u.registry.AddRecord(Bytes(J{"server": server, "_meta": record["_meta"]}))
	}

	// The model is where placard model fetch puts it, so that each search checks its hashes, as a user's does.
	for _, name := range []string{"HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME"} {
		b.Setenv(name, u.folder)
	}
	b.Setenv("PLACARD_MODEL", "")
	Must(0, os.CopyFS(Must(hub.Default.Folder()), os.DirFS(u.model)))
	return u
}

// A timedSearch is one run of placard search, as a process of its own.
type timedSearch struct {
	search.Report
	clock, processor time.Duration
}

func (u *mirrorUser) search(args ...string) (run timedSearch) {
	command := exec.CommandContext(
		u.b.Context(),
		u.program,
		append([]string{"search", "--json", "--map", "*=" + u.registry.URL}, args...)...)
	var log bytes.Buffer
	command.Stderr = &log
	begun := time.Now()
	output, err := command.Output()
	run.clock = time.Since(begun)
	if err != nil || strings.Contains(log.String(), "warning") {
		u.b.Fatalf("%q: %v: %s", args, err, &log)
	}
	Must(0, json.Unmarshal(output, &run.Report))
	run.processor = command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	return run
}

// bytesIn returns the total size of the mirror's files that match a pattern.
func (u *mirrorUser) bytesIn(pattern string) (total float64) {
	for _, path := range Must(filepath.Glob(filepath.Join(u.folder, "placard", "mirrors", "*", pattern))) {
		total += float64(Must(os.Stat(path)).Size())
	}
	return total
}

// coldRequests have little in common, so that one does not make the vectors that the next needs.
var coldRequests = []string{
	"query a postgres database", "what will the weather be tomorrow", "send a message to my team", "control a web browser",
	"stock prices and company filings", "find scientific papers", "manage kubernetes clusters", "turn text into an image",
	"schedule a meeting in my calendar",
}

// searchEach runs each of coldRequests, and reports the medians.
func (u *mirrorUser) searchEach(label string) (runs []timedSearch) {
	var clock, processor []time.Duration
	for _, text := range coldRequests {
		run := u.search(text)
		runs, clock, processor = append(runs, run), append(clock, run.clock), append(processor, run.processor)
	}
	slices.Sort(clock)
	slices.Sort(processor)
	u.b.ReportMetric(clock[len(runs)/2].Seconds(), "s-"+label)
	u.b.ReportMetric(processor[len(runs)/2].Seconds(), "cpu-s-"+label)
	return runs
}

// BenchmarkLocalMirror times placard search with no set-up, at 30,000 servers. The baseline is the same search of one server.
func BenchmarkLocalMirror(b *testing.B) {
	const servers = 30_000
	u := newMirrorUser(b, servers)
	first := u.search("search the web for news")
	if len(first.Results) != 10 || first.Mirrors[0].Servers != servers {
		b.Fatalf("got %d results from %+v", len(first.Results), first.Mirrors)
	}
	b.ReportMetric(first.clock.Seconds(), "s-from-empty")
	b.ReportMetric(first.processor.Seconds(), "cpu-s-from-empty")
	b.ReportMetric(float64(len(u.registry.TakeRequests())), "requests-from-empty")
	before := u.searchEach("before-vectors")

	update := u.search("--update")
	if pending := update.Mirrors[0].PendingVectors; pending != 0 {
		b.Fatalf("%d servers have no vector", pending)
	}
	b.ReportMetric(update.clock.Seconds(), "s-for-vectors")
	b.ReportMetric(update.processor.Seconds(), "cpu-s-for-vectors")
	after := u.searchEach("after-vectors")
	shared, total := 0, 0
	for i, run := range after {
		for _, result := range run.Results {
			total++
			if slices.ContainsFunc(
				before[i].Results,
				func(r *search.Result) bool { return r.Entry.Identifier == result.Entry.Identifier },
			) {
				shared++
			}
		}
	}
	b.ReportMetric(100*float64(shared)/float64(total), "%-found-before-vectors")

	size := u.bytesIn("*")
	u.registry.TakeRequests()
	u.search("--update")
	b.ReportMetric(float64(len(u.registry.TakeRequests())), "requests-unchanged")
	b.ReportMetric(u.bytesIn("*")-size, "bytes-added-unchanged")
	b.ReportMetric(u.bytesIn("servers")/1e6, "servers-MB")
	b.ReportMetric(size/1e6, "cache-MB")

	u.registry = mcpregistrytest.New(b)
	u.registry.Publish(J{"name": "com.example/all", "version": "1.0.0", "description": strings.Join(coldRequests, ", ")})
	u.searchEach("one-server")
}
