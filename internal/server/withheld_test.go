package server_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/placard/placard/internal/server"
	. "github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

// Each entry of this test has a word of its own in its identifier, its description, its endpoint and its tool.
// An identifier in a request may be echoed. What must never come back is the word with this before it, or an identifier
// in answer to a request that named none.
const marker = "mark-"

var (
	markerPattern     = regexp.MustCompile(marker + `([a-z]+)`)
	identifierPattern = regexp.MustCompile(`urn:air:[a-z.:]+:([a-z]+)`)
)

// patternsIn returns the patterns of a mux and of each mux among its handlers. A mux cannot list them, so this reads its fields.
func patternsIn(value reflect.Value, isSeen map[uintptr]bool) (patterns []string) {
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface:
		if value.IsNil() || (value.Kind() == reflect.Pointer && isSeen[value.Pointer()]) {
			return nil
		}
		if value.Kind() == reflect.Pointer {
			isSeen[value.Pointer()] = true
		}
		return patternsIn(value.Elem(), isSeen)
	case reflect.Slice:
		for i := range value.Len() {
			patterns = append(patterns, patternsIn(value.Index(i), isSeen)...)
		}
	case reflect.Map:
		for item := value.MapRange(); item.Next(); {
			patterns = append(patterns, patternsIn(item.Value(), isSeen)...)
		}
	case reflect.Struct:
		if value.Type().String() == "http.pattern" {
			return []string{value.FieldByName("str").String()}
		}
		for i := range value.NumField() {
			isMux := value.Field(i).Type() == reflect.TypeFor[*http.ServeMux]()
			if isMux || value.Type().PkgPath() == "net/http" {
				patterns = append(patterns, patternsIn(value.Field(i), isSeen)...)
			}
		}
	default:
	}
	return patterns
}

// A target is an entry that the walk asks for in every way.
type target struct{ word, identifier, serverName string }

// paths returns a pattern's path with each wildcard filled in.
func (e target) paths(path, profile string) []string {
	if path == "/v0.1/" { // This API reads its own paths.
		versions := "/v0.1/servers/" + url.PathEscape(e.serverName) + "/versions"
		return []string{"/v0.1/servers", versions, versions + "/latest", versions + "/1.0.0"}
	}
	fill := strings.NewReplacer("{$}", "", "{id}", profile, "{identifier...}", e.identifier, "{number}", "1")
	return []string{regexp.MustCompile(`\{.*?\}`).ReplaceAllString(fill.Replace(path), e.word)}
}

// queries returns query strings that ask for everything, and for the entry.
func (e target) queries() []string {
	return []string{
		"?pageSize=100&limit=100&include_deleted=true&updated_since=2000-01-01T00:00:00Z",
		"?" + url.Values{
			"id":         {e.identifier},
			"identifier": {e.identifier},
			"q":          {"tides " + e.word},
			"search":     {e.word},
		}.Encode(),
		"?" + url.Values{"endpoint": {"https://a.example/" + marker + e.word}, "publisher": {"a.example"}}.Encode(),
	}
}

// bodies returns a body for each kind of route that takes one.
func (e target) bodies() []any {
	anyStatus := J{"verification.status": []string{"verified", "identity", "unverifiable", "unsigned", "failed"}}
	var facets []J
	for _, field := range []string{"description", "identifier", "url", "data.entries.description"} {
		facets = append(facets, J{"field": field, "limit": 100})
	}
	message := J{"messageId": "1", "role": "ROLE_USER", "parts": []J{{"text": "tides " + e.word}}}
	return []any{
		J{"query": J{"text": "tides " + e.word, "filter": anyStatus}, "pageSize": 100},
		J{"query": J{}, "resultType": J{"facets": facets}},
		J{"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": J{"message": message}},
	}
}

// A walk records which words a caller was shown, and where.
type walk struct {
	Client
	// cookie is set for a caller who has signed in to the pages.
	cookie string
	shown  map[string][]string
	// isDone holds each request that has been sent, and each route that is closed to the caller.
	isDone map[string]bool
}

func (w *walk) send(pattern, method, address string, body any) {
	if request := fmt.Sprint(method, address, body); !w.isDone[request] && !w.isDone[pattern] {
		answer := Must(w.Try(method, address, body, "Cookie", w.cookie))
		if !strings.Contains(request, "urn") && !strings.Contains(address, "%2F") {
			answer.Body += identifierPattern.ReplaceAllString(answer.Body, marker+"$1")
		}
		w.note(pattern, answer)
		w.isDone[request], w.isDone[pattern] = true, slices.Contains([]int{401, 403, 405}, answer.Status)
	}
}

func (w *walk) note(where string, answer Answer) {
	for _, match := range markerPattern.FindAllStringSubmatch(answer.Body+fmt.Sprint(answer.Header), -1) {
		if !slices.Contains(w.shown[match[1]], where) {
			w.shown[match[1]] = append(w.shown[match[1]], where)
		}
	}
}

func (w *walk) route(pattern, profile string, e target) {
	method, path, hasMethod := strings.Cut(pattern, " ")
	if !hasMethod {
		method, path = http.MethodGet, pattern
	}
	for _, address := range e.paths(path, profile) {
		switch {
		case strings.HasSuffix(path, "/sse") || path == "/console/sign-out":
			// A stream has the same tools as the endpoint beside it, and signing out would cut the walk short.
		case method == http.MethodGet:
			for _, query := range e.queries() {
				w.send(pattern, method, address+query, nil)
			}
		default:
			for _, body := range e.bodies() {
				w.send(pattern, method, address, body)
			}
		}
	}
}

// tools calls each tool that an MCP endpoint lists, with as many of the entry's names as the tool takes.
func (w *walk) tools(address string, e target) {
	list := post(w.Client, address, J{"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
	w.note(address, list)
	for i, name := range list.Texts("result/tools", "name") {
		arguments := J{"text": "tides " + e.word, "identifier": e.identifier, "pageSize": 100}
		maps.DeleteFunc(arguments, func(key string, _ any) bool {
			return list.At(fmt.Sprintf("result/tools/%d/inputSchema/properties/%s", i, key)) == nil
		})
		w.note("tool "+name, post(w.Client, address, toolCall(name, arguments)))
	}
}

// startWithheld starts a registry that has entries of every kind and in every state.
func startWithheld(t *testing.T, settings string) (node *Node, operator Client, targets []target) {
	w := NewWeb(t)
	card := func(word string) J {
		tool := J{"name": "get_tides", "description": "Tides " + marker + word, "inputSchema": J{"type": "object"}}
		return ServerCard(
			"https://a.example/"+marker+word,
		).With("name", "example.a/"+word, "tools", []J{tool}, "description", marker+word)
	}
	entry := func(host, word string) J {
		targets = append(targets, target{word, "urn:air:" + host + ":" + word, "example.a/" + word})
		w.Put("https://"+host+"/"+word+".json", card(word))
		return newEntry(host, word, "Tides "+marker+word).With("url", "https://"+host+"/"+word+".json")
	}
	stays := []J{
		entry("a.example", "approved"), entry("a.example", "waiting"), entry("a.example", "blocked"),
		Nested("a.example", "group", Catalog(entry("a.example", "nested"))),
	}
	changed := entry("a.example", "changed")
	publish(w, "a.example", append(stays, changed, entry("a.example", "removed"))...)
	publish(w, "banned.example", entry("banned.example", "banned"))
	publish(w, "far.example", entry("far.example", "relayed"))
	hub := newHub(t, w, "hub.example")
	hub.Publish(
		remoteServer(
			"com.hub/mirrored",
			"1.0.0",
			"https://a.example/"+marker+"mirrored",
		).With("description", "Tides "+marker+"mirrored"),
	)
	targets = append(targets, target{"mirrored", "urn:air:hub.example:com.hub:mirrored", "com.hub/mirrored"},
		target{"private", "urn:air:registry.example:private", "example.registry/private"})
	upstream := StartRegistry(t, w, "registry: {rateLimit: 0, sources: [a.example, banned.example, far.example]}")
	w.Handle("https://up.example/api/v1/search", forwardTo(upstream))

	node = StartRegistry(t, w, `
resources: [{name: private, private: true, description: Tides `+marker+`private, mcp: "https://a.example/`+marker+`private"}]
profiles: {brand: Demo, rateLimit: 0}
registry:
  rateLimit: 0
  sources: [a.example, banned.example, {mcpRegistry: hub.example}]
  upstreams: [up.example/api/v1]
  `+settings)
	operator = node.Account("operator", true)
	for _, name := range []string{"approved", "blocked", "changed", "group"} {
		operator.Want(200, approve, J{"identifier": "urn:air:a.example:" + name})
	}
	for _, identifier := range []string{"urn:air:a.example:blocked", "urn:air:a.example:nested", "urn:air:far.example:relayed"} {
		operator.Want(200, block, J{"identifier": identifier})
	}
	operator.Want(200, approve, J{"owner": "banned.example"})
	operator.Want(200, block, J{"owner": "banned.example"})
	w.Put(
		"https://a.example/changed.json",
		card("changed").With("remotes", ServerCard("https://b.example/" + marker + "changed")["remotes"]),
	)
	publish(w, "a.example", append(stays, changed)...)
	node.Crawl()
	return node, operator, targets
}

func TestNoRouteOrToolShowsAWithheldEntry(t *testing.T) {
	blocked := []string{"blocked", "nested", "banned", "relayed"}
	waiting := append([]string{"waiting", "changed", "removed", "mirrored"}, blocked...)
	for settings, row := range map[string]struct {
		withheld []string
		isClosed bool
	}{
		"approval: none":     {withheld: blocked},
		"approval: required": {withheld: waiting},
		"approval: required\n  access: keys\n  mcpRegistryAccess: public": {withheld: waiting, isClosed: true},
	} {
		t.Run(settings, func(t *testing.T) {
			t.Parallel()
			node, operator, targets := startWithheld(t, settings)
			mux := http.NewServeMux()
			Must(server.AddRoutes(node.Server, t.Context(), mux))
			patterns := patternsIn(reflect.ValueOf(mux), map[uintptr]bool{})
			for path := range node.Want(200, "GET /api/v1/openapi.json", nil).At("paths").(map[string]any) {
				isFound := func(p string) bool { return strings.HasSuffix(strings.ReplaceAll(p, "...", ""), " /api/v1"+path) }
				if !slices.ContainsFunc(patterns, isFound) {
					t.Fatalf("the walk has not found %s", path)
				}
			}
			// The site's own files are served before the mux is asked.
			patterns = append(patterns, "/.well-known/ard.json", "/.well-known/ai-catalog.json")
			for _, file := range slices.Concat(node.Site.Draft().Files, node.Site.Draft().Private.Files) {
				patterns = append(patterns, file.Path)
			}

			member := node.Account("member", false)
			profile := node.Account("owner", false).Profile("Pilot", "public")
			signIn := Must(
				node.Try("POST", "/console/sign-in", "key="+member.Key, "Content-Type", "application/x-www-form-urlencoded"),
			)
			cookie, _, _ := strings.Cut(signIn.Header.Get("Set-Cookie"), ";")
			node.Want(200, "GET /console/new", nil, "Cookie", cookie)
			walks := map[string]*walk{
				"anonymous": {Client: node.Client}, "a wrong key": {Client: node.As("wrong")}, "a member": {Client: member},
				"a browser": {Client: node.Client, cookie: cookie}, "an operator": {Client: operator},
			}
			for caller, w := range walks {
				w.shown, w.isDone = map[string][]string{}, map[string]bool{}
				for _, e := range targets {
					for _, pattern := range patterns {
						// An operator could change the registry, and may see the queue, the audit log and all the history.
						isOperators := strings.Contains(pattern, "/entries") || strings.Contains(pattern, "/changes") ||
							strings.HasSuffix(pattern, "/audit") || strings.HasPrefix(pattern, "DELETE ")
						if caller != "an operator" || !isOperators {
							w.route(pattern, profile, e)
						}
					}
					w.tools("/mcp", e)
					w.tools("/mcp/for/"+profile, e)
				}
				seesPrivate := caller == "an operator" || (row.isClosed && (caller == "a member" || caller == "a browser"))
				if (w.shown["private"] != nil) != seesPrivate {
					t.Errorf("%s was shown the private entry at %q", caller, w.shown["private"])
				}
				for _, word := range row.withheld {
					if w.shown[word] != nil {
						t.Errorf("%s was shown the %s entry at %q", caller, word, w.shown[word])
					}
				}
			}
			// The walk must be able to find an entry, or its finding none would prove nothing.
			for _, where := range []string{
				"GET /{$}", "GET /entry", "/v0.1/", "POST /api/v1/search", "POST /api/v1/explore", "POST /api/v1/tools/search",
				"GET /api/v1/agents", "GET /api/v1/agents/{identifier...}", "tool search", "tool search_tools", "tool get_entry",
				"GET /api/v1/changes", "GET /changes.atom", "GET /api/v1/offers",
			} {
				if !slices.Contains(walks["a member"].shown["approved"], where) {
					t.Errorf("the approved entry was not found at %s", where)
				}
			}
			if !row.isClosed && len(row.withheld) == len(waiting) {
				// These are the approved server, and the site's entries for its registry and its profiles' server.
				equal(t, node.Want(200, "GET /api/v1/status", nil).At("entries"), 3)
			}
		})
	}
}
