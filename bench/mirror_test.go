//go:build linux

package bench

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/testing/mcpregistrytest"
	. "github.com/placard/placard/internal/testing/servertest"
)

const mirroredServers = 30_000

// newHubOfRealRecords returns an MCP registry with the real records, repeated under other namespaces.
func newHubOfRealRecords(b *testing.B) *mcpregistrytest.Registry {
	compressed := Must(os.ReadFile(filepath.Join(os.Getenv("PLACARD_SHARED"), "corpus/mcp/registry-latest.jsonl.gz")))
	lines := bytes.Split(bytes.TrimSpace(Must(io.ReadAll(Must(gzip.NewReader(bytes.NewReader(compressed)))))), []byte("\n"))
	hub := mcpregistrytest.New(b)
	for n := range mirroredServers {
		record := Must(serverjson.ParseRecord(lines[n%len(lines)]))
		name := strings.Replace(record.Name, "/", fmt.Sprintf("-%d/", n/len(lines)), 1)
		hub.AddRecord(record.JSON.Object().With("server", record.Server.Object().WithText("name", name).Value()).Value())
	}
	return hub
}

// readEveryPage returns how long a plain client takes to download a registry's list.
func readEveryPage(b *testing.B, origin string) time.Duration {
	begun := time.Now()
	count := 0
	for cursor := ""; count == 0 || cursor != ""; {
		answer := Client{T: b, Origin: origin}.Want(200, "GET /v0.1/servers?limit=100&cursor="+url.QueryEscape(cursor), nil)
		page := Must(serverjson.ParsePage([]byte(answer.Body)))
		count, cursor = count+len(page.Records), page.Next
	}
	if count != mirroredServers {
		b.Fatalf("%s lists %d servers", origin, count)
	}
	return time.Since(begun)
}

// BenchmarkMirror has a running server mirror a registry, answer for it, and refresh it. It uses no model.
func BenchmarkMirror(b *testing.B) {
	r, hub := newRig(b), newHubOfRealRecords(b)
	baseline := readEveryPage(b, hub.URL)
	p := r.spawn("--model", "none")
	begun := time.Now()
	r.admin("", "source", "add", "--mcp-registry", hub.URL)
	Eventually(b, func() bool { return p.Want(200, "GET /api/v1/status", nil).At("entries").(float64) > mirroredServers })
	firstPass := time.Since(begun)
	b.ReportMetric(firstPass.Seconds(), "s-first-pass")
	b.ReportMetric(float64(firstPass)/float64(baseline), "x-download")
	b.ReportMetric(peakMB(p), "MB-peak")

	begun = time.Now()
	p.Want(200, "GET /v0.1/servers?limit=1", nil)
	b.ReportMetric(time.Since(begun).Seconds(), "s-first-list")
	b.ReportMetric(readEveryPage(b, p.Origin).Seconds(), "s-whole-list")
	texts := r.someRequests(anyLength)
	searches := timeInterleaved(func(n int) {
		p.Want(200, "GET /v0.1/servers?limit=50&version=latest&search="+url.QueryEscape(texts[n]), nil)
	})
	b.ReportMetric(searches[0], "ms-search")
	b.ReportMetric(peakMB(p), "MB-peak-serving")
	p.Kill()

	hub.TakeRequests()
	refresh := r.admin("", "crawl")
	requests := len(hub.TakeRequests())
	if requests > 2 || refresh.At("unchanged") != 1.0 || refresh.At("written") != 0.0 {
		b.Fatalf("an unchanged refresh made %d requests: %s", requests, refresh.Body)
	}
	b.ReportMetric(float64(requests), "refresh-requests")
	b.ReportMetric(refresh.At("written").(float64), "refresh-written")
	b.ReportMetric(0, "ns/op")
}
