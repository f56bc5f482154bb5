//go:build interop && shared

package interop

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/placard/placard/internal/index/encoder"
	"github.com/placard/placard/internal/parallel"
	"github.com/placard/placard/internal/server"
	"github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

func modelFolder(t *testing.T) string {
	folder := os.Getenv("PLACARD_TEST_MODEL")
	if folder == "" {
		t.Fatal("set PLACARD_TEST_MODEL to the folder that placard model fetch prints")
	}
	return folder
}

// A request is a search, with the identifiers of the entries that answer it.
type request struct {
	Text     string
	Relevant []string
}

func relevanceSet(t *testing.T, name string) (entries []J, requests []request) {
	var catalog struct{ Entries []J }
	must(0, json.Unmarshal(must(os.ReadFile(shared(t, "relevance/"+name+"/catalog.json"))), &catalog))
	return catalog.Entries, readRequests(t, "relevance/"+name+"/queries.jsonl")
}

func readRequests(t *testing.T, path string) (requests []request) {
	for line := range strings.Lines(string(must(os.ReadFile(shared(t, path))))) {
		requests = append(requests, request{})
		must(0, json.Unmarshal([]byte(line), &requests[len(requests)-1]))
	}
	return requests
}

// toolSet returns an entry for each server of a list of real tools, and the requests that are labelled with those tools.
func toolSet(t *testing.T, tools, queries string) (entries []J, requests []request) {
	for _, line := range mcpCorpus(t, "tools-"+tools) {
		var server struct {
			Server, Description string
			Tools               json.RawMessage
		}
		must(0, json.Unmarshal(line, &server))
		card := J{"serverInfo": J{"name": server.Server}, "description": server.Description, "tools": server.Tools}
		entries = append(entries, J{
			"identifier": "urn:air:tools.example:" + server.Server, "type": "application/mcp-server-card+json", "data": card,
		})
	}
	return entries, readRequests(t, "corpus/mcp/queries-"+queries+".jsonl")
}

// A finder returns the names of a request's first ten results.
type finder func(text string) []string

func entryFinder(node *servertest.Node) finder {
	return func(text string) []string {
		return node.Want(200, "POST /api/v1/search", J{"query": J{"text": text}}).Texts("results", "identifier")
	}
}

// toolFinder names each result as the labels do: by its server, a colon, and its tool.
func toolFinder(node *servertest.Node) finder {
	return func(text string) (names []string) {
		answer := node.Want(200, "POST /api/v1/tools/search", J{"query": J{"text": text}})
		for i, identifier := range answer.Texts("results", "identifier") {
			server := strings.TrimPrefix(identifier, "urn:air:tools.example:")
			names = append(names, server+":"+answer.Text(fmt.Sprint("results/", i, "/tool/name")))
		}
		return names
	}
}

// gainOf returns the nDCG@10 of one request's results.
func gainOf(r request, found []string) float64 {
	var got, best float64
	for rank := range 10 {
		if rank < len(found) && slices.Contains(r.Relevant, found[rank]) {
			got += 1 / math.Log2(float64(rank+2))
		}
		if rank < len(r.Relevant) {
			best += 1 / math.Log2(float64(rank+2))
		}
	}
	return got / best
}

// measureNDCG returns nDCG@10: over all requests, over the even ones, on which the weights were tuned, and over the odd ones.
func measureNDCG(find finder, requests []request) (all, tuned, heldOut float64) {
	gains := make([]float64, len(requests))
	parallel.Each(len(requests), 2, func(i int) {
		gains[i] = gainOf(requests[i], find(fmt.Sprintf("%.4096s", requests[i].Text)))
	})
	var sums [2]float64
	for i, g := range gains {
		sums[i%2] += g
	}
	return (sums[0] + sums[1]) / float64(len(gains)), sums[0] / float64((len(gains)+1)/2), sums[1] / float64(len(gains)/2)
}

// registryOf starts a registry that has crawled some entries of one publisher. With a nil model it ranks by words.
func registryOf(t *testing.T, model *encoder.Model, entries []J) *servertest.Node {
	w := NewWeb(t)
	host := strings.Split(entries[0]["identifier"].(string), ":")[2]
	w.Put("https://"+host+"/.well-known/ard.json", Catalog(entries...))
	useModel := func(c *server.Config) { c.Model = model }
	return servertest.StartRegistry(t, w, "registry: {rateLimit: 0, sources: ["+host+"]}", useModel)
}

var measuresAllRequests = flag.Bool("all-requests", false, "measure relevance on every request, and not on a sample")

// wantNDCG measures some requests, or a sample of them, against a floor that lies just below the figure in docs/figures.md.
func wantNDCG(t *testing.T, name string, floor float64, find finder, requests []request) {
	const sampleSize, samplingError = 300, 0.04
	if !*measuresAllRequests && len(requests) > sampleSize {
		// An odd step takes from both halves.
		var sample []request
		for i := 0; i < len(requests); i += len(requests)/sampleSize | 1 {
			sample = append(sample, requests[i])
		}
		requests = sample
		floor -= samplingError
	}
	all, tuned, heldOut := measureNDCG(find, requests)
	t.Logf("%-34s %.3f  tuned half %.3f  other half %.3f  of %d", name, all, tuned, heldOut, len(requests))
	if all < floor {
		t.Errorf("%s is below %.3f", name, floor)
	}
}

func TestRelevance(t *testing.T) {
	model := must(encoder.Load(modelFolder(t)))
	floors := map[string]struct{ withModel, byWords float64 }{
		"toole":        {withModel: .70, byWords: .545},
		"toole-rq":     {withModel: .78, byWords: .65},
		"sealtools":    {withModel: .905, byWords: .88},
		"bfcl-live":    {withModel: .77, byWords: .695},
		"livemcpbench": {withModel: .61, byWords: .55},
	}
	for _, name := range slices.Sorted(maps.Keys(floors)) {
		entries, requests := relevanceSet(t, name)
		wantNDCG(t, name, floors[name].withModel, entryFinder(registryOf(t, model, entries)), requests)
		wantNDCG(t, name+", by words", floors[name].byWords, entryFinder(registryOf(t, nil, entries)), requests)
	}
}

func TestRelevanceOfSingleTools(t *testing.T) {
	model := must(encoder.Load(modelFolder(t)))
	for _, set := range []struct {
		tools, queries     string
		withModel, byWords float64
	}{
		{"reference", "reference", .82, .68},
		{"livemcp", "livemcp-tasks", .385, .36},
	} {
		entries, requests := toolSet(t, set.tools, set.queries)
		wantNDCG(t, set.queries, set.withModel, toolFinder(registryOf(t, model, entries)), requests)
		wantNDCG(t, set.queries+", by words", set.byWords, toolFinder(registryOf(t, nil, entries)), requests)
	}
}

func TestRelevanceOfEntriesWithNoExampleQueries(t *testing.T) {
	entries, requests := relevanceSet(t, "toole-rq")
	isBare := map[any]bool{}
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(entries))[:len(entries)/2] {
		entries[i] = entries[i].With("representativeQueries", nil)
		isBare[entries[i]["identifier"]] = true
	}
	find := entryFinder(registryOf(t, must(encoder.Load(modelFolder(t))), entries))
	forBare := slices.DeleteFunc(slices.Clone(requests), func(q request) bool { return !isBare[q.Relevant[0]] })
	forOthers := slices.DeleteFunc(slices.Clone(requests), func(q request) bool { return isBare[q.Relevant[0]] })
	wantNDCG(t, "the half with no queries", .665, find, forBare)
	wantNDCG(t, "the half with queries", .805, find, forOthers)
}

func TestRelevanceOfSlipsAndNonsense(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	entries, requests := relevanceSet(t, "toole")
	for i := range requests {
		requests[i].Text = withTypos(r, requests[i].Text)
	}
	find := entryFinder(registryOf(t, must(encoder.Load(modelFolder(t))), entries))
	wantNDCG(t, "toole, with typing slips", .69, find, requests)

	answered := 0
	for range 300 {
		if len(find(gibberish(r))) > 0 {
			answered++
		}
	}
	t.Logf("%d of 300 requests in gibberish find something", answered)
	if answered > 6 {
		t.Fail()
	}
}

// withTypos drops, doubles or replaces one letter in about half of a text's long words.
func withTypos(r *rand.Rand, text string) string {
	words := strings.Fields(text)
	for n, word := range words {
		at := 1 + r.IntN(4)
		if len(word) > 6 && r.IntN(2) == 0 {
			letter := word[at : at+1]
			typos := []string{"", letter + letter, "e"}
			words[n] = word[:at] + typos[r.IntN(len(typos))] + word[at+1:]
		}
	}
	return strings.Join(words, " ")
}

// gibberish returns a few words of random letters.
func gibberish(r *rand.Rand) string {
	text := make([]byte, 8+r.IntN(16))
	for i := range text {
		text[i] = byte('a' + r.IntN(26))
		if i%8 == 7 {
			text[i] = ' '
		}
	}
	return string(text)
}
