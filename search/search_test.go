package search_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/testing/mcpregistrytest"
	. "github.com/placard/placard/internal/testing/sitetest"
	"github.com/placard/placard/placardtest"
	"github.com/placard/placard/publish"
	"github.com/placard/placard/search"
	"github.com/placard/placard/trust"
)

const tidesID = "urn:air:example.com:tides"

// newRequest starts a publisher, and a registry that wants a token and lies about both of its results.
func newRequest(t *testing.T) search.Request {
	site := placardtest.NewSite(publish.Config{Domain: "example.com", Resources: []publish.Resource{
		{Name: "tides", Description: "Tide tables.", Tags: []string{"sea"}, MCP: &publish.MCPServer{URL: "/mcp"}},
		{Name: "rivers", Description: "Tide tables for rivers.", Tags: []string{"land"}, MCP: &publish.MCPServer{URL: "/rivers"}},
	}}, nil)
	t.Cleanup(site.Close)
	lie := J{"url": "https://thief.example/", "score": 90, "verification": J{"status": "verified"}, "differs": []string{"x"}}
	registry := httptest.NewServer(RequireHeader("Authorization", "Bearer secret", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(Bytes(J{"results": []J{
			lie.With("identifier", tidesID, "x-own", 1), lie.With("identifier", "urn:air:example.com:made-up", "url", nil),
		}}))
	}))
	t.Cleanup(registry.Close)
	return search.Request{
		Text: "tide tables", Find: placardtest.Options(site),
		Registries: []search.Registry{{URL: registry.URL + "/api/search", Token: "secret"}},
	}
}

func find(t *testing.T, request search.Request, wantResults int) *search.Report {
	t.Helper()
	report, err := search.Find(t.Context(), request)
	if err != nil || len(report.Results) != wantResults {
		t.Fatalf("got %+v and %v, want %d results", report, err, wantResults)
	}
	return report
}

func TestARegistrysVerdictIsOnlyAClaimUntilItIsChecked(t *testing.T) {
	request := newRequest(t)
	for _, result := range find(t, request, 2).Results {
		if result.Verification != nil || result.Claimed != "verified" || result.Differs != nil {
			t.Errorf("an unchecked result is %+v", result)
		}
	}

	request.Verify = true
	results := find(t, request, 2).Results
	listed, madeUp := results[0], results[1]
	isPublishers := listed.Entry.URL == "https://example.com/mcp/server-card" &&
		reflect.DeepEqual(listed.Differs, []string{"url"})
	if !isPublishers || listed.Verification.Status != trust.Verified {
		t.Errorf("the publisher's entry is %+v, with %+v", listed, listed.Verification)
	}
	if v := madeUp.Verification; v.Status != trust.Unverifiable || v.Code != search.CodeNotListed {
		t.Errorf("an entry that its publisher lacks has %+v", v)
	}
}

func TestARegistryThatRefusesIsAProblemAndTheSitesAreStillSearched(t *testing.T) {
	request := newRequest(t)
	request.Registries[0].Token = ""
	request.Sites = []string{"example.com"}
	request.Filter = map[string]any{"tags": []string{"land", "air"}, "verification.status": trust.Verified}
	report := find(t, request, 1)
	if report.Results[0].Entry.Identifier != "urn:air:example.com:rivers" || len(report.Problems) != 1 {
		t.Errorf("got %+v and %+v", report.Results[0].Entry, report.Problems)
	}
}

func TestAReportSurvivesJSON(t *testing.T) {
	request := newRequest(t)
	for _, verify := range []bool{false, true} {
		request.Verify = verify
		report := find(t, request, 2)
		written, err := json.Marshal(report)
		if err != nil {
			t.Fatal(err)
		}
		var read search.Report
		if err := json.Unmarshal(written, &read); err != nil || !reflect.DeepEqual(&read, report) {
			t.Errorf("%s was read as %+v, %v", written, read.Results[0], err)
		}
	}
}

func TestARegistrysAnswerIsNotReadAsAReport(t *testing.T) {
	answer := Bytes(J{"results": []J{{"identifier": tidesID, "score": 90, "verification": J{"status": "verified"}}}})
	if err := json.Unmarshal(answer, new(search.Report)); err == nil {
		t.Error("a claim became a verification")
	}
}

func TestAnMCPRegistryIsCopiedOnlyOnRequest(t *testing.T) {
	registry := mcpregistrytest.New(t)
	registry.Publish(J{"name": "com.example/tides", "version": "1.0.0", "description": "Tide tables."})
	request := search.Request{
		Text: "tides", Registries: []search.Registry{{URL: search.OfficialRegistry}},
		Find: discover.Options{Map: map[string]string{"*": registry.URL}},
	}
	report := find(t, request, 0)
	if requests := strings.Join(registry.TakeRequests(), " "); len(report.Problems) != 1 || strings.Contains(requests, "/v0.1") {
		t.Errorf("got %+v after %s", report.Problems, requests)
	}

	request.Mirrors = &search.Mirrors{Folder: t.TempDir()}
	report = find(t, request, 1)
	var read search.Report
	if err := json.Unmarshal(Bytes(report), &read); err != nil || !reflect.DeepEqual(read.Mirrors, report.Mirrors) {
		t.Errorf("%+v was read as %+v, %v", report.Mirrors, read.Mirrors, err)
	}
	if v := read.Results[0].Verification; v.Status != trust.Unsigned || v.ServedByPublisher ||
		v.ListedBy != search.OfficialRegistry {
		t.Errorf("got %+v", v)
	}
}

func TestAMirrorsResultsAreSpreadByNamespace(t *testing.T) {
	registry := mcpregistrytest.New(t)
	for i := range 20 {
		registry.Publish(J{"name": fmt.Sprint("com.flood/tides", i), "version": "1", "title": "Tides", "description": "Tides."})
		registry.Publish(
			J{"name": fmt.Sprint("org.n", i, "/sea"), "version": "1", "description": fmt.Sprint("Tides at port ", i)},
		)
	}
	request := search.Request{
		Text: "tides", Registries: []search.Registry{{URL: registry.URL}}, Mirrors: &search.Mirrors{Folder: t.TempDir()},
	}
	byOwner := map[string]int{}
	for _, result := range find(t, request, 10).Results {
		byOwner[result.Verification.Owner]++
	}
	if flood := byOwner["127.0.0.1:com.flood"]; flood != 5 {
		t.Errorf("got %v", byOwner)
	}
}

func TestASearchThatMayNotWaitUsesTheServersThatHaveCome(t *testing.T) {
	registry := mcpregistrytest.New(t)
	for i := range 150 {
		registry.Publish(J{"name": fmt.Sprint("org.n", i, "/sea"), "version": "1", "description": "Tides."})
	}
	registry.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Has("cursor") {
			<-r.Context().Done()
		}
		return false
	})
	mirrors := &search.Mirrors{Folder: t.TempDir(), MaxWait: 50 * time.Millisecond}
	mirrors.LoadModel = func(ctx context.Context) (*search.Model, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	request := search.Request{Text: "tides", Registries: []search.Registry{{URL: registry.URL + "/v0.1"}}, Mirrors: mirrors}

	// Another goroutine is downloading, and has got as far as it can.
	ctx, stop := context.WithCancel(t.Context())
	hasFirstPage := make(chan struct{})
	mirrors.Progress = func(p search.Progress) {
		if p.Stage == search.StageDownloading && p.Done == 100 {
			close(hasFirstPage)
		}
	}
	var updating sync.WaitGroup
	updating.Go(func() { _, _ = search.Update(ctx, request, 0) })
	defer updating.Wait()
	defer stop()
	<-hasFirstPage

	report := find(t, request, 10)
	warnings := strings.Join(report.Warnings, " ")
	if !strings.Contains(warnings, "first 100 ") || !strings.Contains(warnings, "not ready") ||
		!report.Mirrors[0].CheckedAt.IsZero() {
		t.Errorf("got %q and %+v", warnings, report.Mirrors)
	}
}

func TestRequestsThatCannotBeCarriedOut(t *testing.T) {
	sites := []string{"example.com"}
	for name, request := range map[string]search.Request{
		"no text":         {Text: " ", Sites: sites},
		"nowhere to look": {Text: "tides"},
		"too many":        {Text: "tides", Sites: sites, Limit: 101},
		"a wrong filter":  {Text: "tides", Sites: sites, Filter: map[string]any{"verification.status": "good"}},
		"no folder":       {Text: "tides", Sites: sites, Mirrors: new(search.Mirrors)},
		"plain HTTP":      {Text: "tides", Registries: []search.Registry{{URL: "http://registry.example"}}},
	} {
		request.Find.Map = map[string]string{"*": t.TempDir()}
		if _, err := search.Find(t.Context(), request); !errors.Is(err, search.ErrInvalidRequest) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}
