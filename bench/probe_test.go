//go:build linux

package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/testing/mcpregistrytest"
	. "github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

const (
	probedServers  = 10_000
	toolsPerServer = 5
)

// serveMCP answers as the MCP server of each site does. Every tenth takes a request, and never answers it.
func (r *rig) serveMCP(w http.ResponseWriter, request *http.Request) {
	site, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(request.Host, "site"), ".example"))
	body, _ := io.ReadAll(request.Body)
	var message struct {
		ID     any
		Method string
	}
	_ = json.Unmarshal(body, &message)
	result := J{"protocolVersion": "2025-11-25", "capabilities": J{"tools": J{}}, "serverInfo": J{"name": "a", "version": "1"}}
	switch {
	case request.URL.Path != "/mcp":
		http.NotFound(w, request)
		return
	case site%10 == 0:
		<-request.Context().Done()
		return
	case message.ID == nil:
		w.WriteHeader(http.StatusAccepted)
		return
	case message.Method == "tools/list":
		var tools []J
		for n := range toolsPerServer {
			schema := J{"type": "object", "properties": J{"query": J{"type": "string"}}}
			description := r.Text(probedServers + site*toolsPerServer + n).Description
			tools = append(tools, J{"name": fmt.Sprint("tool", n), "description": description, "inputSchema": schema})
		}
		result = J{"tools": tools}
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(Bytes(J{"jsonrpc": "2.0", "id": message.ID, "result": result}))
}

// searchUntil searches 20 times a second until isOver, and returns the median and the 99th percentile in milliseconds.
func (r *rig) searchUntil(p *Process, isOver func(searches int) bool) (median, p99 float64) {
	var spent []float64
	for n := 0; n == 0 || !isOver(n); n++ {
		begun := time.Now()
		p.Want(200, "POST /api/v1/search", J{"query": J{"text": r.Request(n)}})
		spent = append(spent, time.Since(begun).Seconds()*1000)
		time.Sleep(50*time.Millisecond - time.Since(begun))
	}
	slices.Sort(spent)
	return spent[len(spent)/2], spent[len(spent)*99/100]
}

// BenchmarkProbes has a server probe the 10,000 servers of a mirror twice, while it is searched. It uses no model.
// Each has a host of its own, and one listener answers for all of them.
func BenchmarkProbes(b *testing.B) {
	r, hub := newRig(b), mcpregistrytest.New(b)
	r.model = "none"
	web := httptest.NewServer(http.HandlerFunc(r.serveMCP))
	b.Cleanup(web.Close)
	r.mapTo = web.URL
	for site := range probedServers {
		server := ServerCard("https://" + hostOf(site) + "/mcp")
		hub.Publish(server.With("name", fmt.Sprintf("example.site%d/server", site), "description", r.Text(site).Description))
	}
	r.admin("", "source", "add", "--mcp-registry", hub.URL)
	r.admin("", "crawl")
	r.configure("registry: {rateLimit: 0, probe: 24h}")
	ctx, db := b.Context(), r.open()
	p := r.spawn()
	atStart := memoryMB(p, "VmRSS")

	pass := func(name string) (p99 float64) {
		begun := time.Now()
		_, p99 = r.searchUntil(p, func(n int) bool { return n%20 == 0 && Must(db.CountDueProbes(ctx, time.Now())) == 0 })
		b.ReportMetric(time.Since(begun).Seconds(), "s-"+name)
		b.ReportMetric(p99, "ms-p99-"+name)
		return p99
	}
	first := pass("first")
	time.Sleep(2 * time.Second) // The index takes in the last results.
	idle, idleP99 := r.searchUntil(p, func(n int) bool { return n == 400 })
	states := p.Want(200, "POST /api/v1/explore", J{"resultType": J{"facets": []J{{"field": "verification.live.state"}}}})
	want := []J{{"value": "up", "count": probedServers / 10 * 9}, {"value": "down", "count": probedServers / 10}}
	if string(Bytes(states.At("facets/verification.live.state/buckets"))) != string(Bytes(want)) {
		b.Error(states.Body)
	}

	changes, revision := Must(db.LastChange(ctx)), Must(db.Feed(ctx, hub.URL)).Revision
	Must(0, db.Write(ctx, func(tx store.Tx) error { return tx.MakeProbesDue(ctx, "", time.Now()) }))
	unchanged := pass("unchanged")
	if Must(db.LastChange(ctx)) != changes || Must(db.Feed(ctx, hub.URL)).Revision != revision {
		b.Error("an unchanged pass wrote history or listings")
	}
	// The growth includes the index of the tools, which the budget does not have to cover.
	growth := peakMB(p) - atStart
	if growth > limit.CrawlMemory/1e6 {
		b.Errorf("it grew by %.0f MB", growth)
	}
	b.ReportMetric(growth, "MB-growth")
	b.ReportMetric(idle, "ms-median-idle")
	b.ReportMetric(idleP99/idle, "x-p99-idle")
	b.ReportMetric(first/idle, "x-p99-first")
	b.ReportMetric(unchanged/idle, "x-p99-unchanged")
	b.ReportMetric(0, "ns/op")
}
