//go:build shared

package interop

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/publisher/check"
	"github.com/placard/placard/internal/publisher/scaffold/importer"
	"github.com/placard/placard/publish"
)

const serverJSONSchema = "mcp-server-json.schema.json"

// realServerJSONs returns the server.json of each record in a file of the MCP Registry's.
func realServerJSONs(t *testing.T, name string) (servers []ijson.Value) {
	for _, line := range mcpCorpus(t, name) {
		servers = append(servers, must(ijson.Parse(line)).Object().Get("server"))
	}
	return servers
}

// localOnly reads local files, and maps every host to an empty folder.
func localOnly(t *testing.T) discover.Options {
	return discover.Options{AllowLocalTargets: true, Map: map[string]string{"*": t.TempDir()}}
}

func logCounts(t *testing.T, counts map[string]int) {
	t.Helper()
	for _, label := range slices.Sorted(maps.Keys(counts)) {
		t.Logf("%5d %s", counts[label], label)
	}
}

// One record in forty is also checked with each of its members removed or given another value.
func TestCheckAgreesWithTheSchemaOfServerJSON(t *testing.T) {
	validate := validator(t)
	path := filepath.Join(t.TempDir(), "server.json")
	options := check.Options{Find: localOnly(t)}
	agreed := map[string]int{}
	compare := func(kind string, document []byte) {
		must(0, os.WriteFile(path, document, 0o600))
		readers := must(check.Site(t.Context(), path, options)).Readers
		verdict := readers[slices.Index(check.Readers, check.MCP)]
		err := validate(serverJSONSchema, document)
		if verdict.Conforms != (err == nil) || verdict.Verdict == check.None || (err != nil && verdict.Verdict != check.Fail) {
			t.Errorf("check says %+v, and the schema: %v\n%s", verdict, err, document)
		}
		agreed[fmt.Sprint(kind, " valid=", err == nil)]++
	}
	for i, server := range slices.Concat(realServerJSONs(t, "registry-latest"), realServerJSONs(t, "registry-versions")) {
		compare("records", server)
		if i%40 != 0 {
			continue
		}
		mutate(server, func(mutant ijson.Value) {
			compare("mutants", mutant)
			for _, text := range []string{`""`, `"latest"`} {
				if other := strings.Replace(
					string(mutant),
					`":7`,
					`":`+text,
					1,
				); json.Valid([]byte(other)) &&
					other != string(mutant) {
					compare("mutants", []byte(other))
				}
			}
		})
	}
	logCounts(t, agreed)
	if len(agreed) != 4 {
		t.Error("the records should be both valid and invalid")
	}
}

// quotedOrNumbered matches the parts of a message that differ from one record to the next.
var quotedOrNumbered = regexp.MustCompile(
	`^in \S+, |item \d+ of |not ".*|of ".*?" seems|^".*?" (in \S+|has)|is on \S+|^\S+ is on this.*`,
)

// filledInPattern matches a difference in which a build says what the record left unsaid.
var filledInPattern = regexp.MustCompile(
	`^(/remotes/(headers/)?variables(/[\w-]+(/isSecret)?)?|/packages/\w+Arguments/type): <nil> ->`,
)

// originPattern matches the part of a URL whose case does not count.
var originPattern = regexp.MustCompile(`^https://[\w.-]+(/|$)`)

// Each real record is imported and built. What comes out must be valid, and must say the same unless a note told the user.
func TestEveryRealServerJSONIsImportedAndBuiltAgain(t *testing.T) {
	validate := validator(t)
	path := filepath.Join(t.TempDir(), "server.json")
	key := must(publish.GenerateKey())
	options := localOnly(t)
	for _, name := range []string{"registry-latest", "registry-versions"} {
		counts := map[string]int{}
		servers := realServerJSONs(t, name)
		for _, server := range servers {
			must(0, os.WriteFile(path, server, 0o600))
			draft := &importer.Importer{Domain: "example.com", Find: options}
			if err := draft.AddCatalog(t.Context(), path); err != nil {
				reason := strings.Split(err.Error()+"\n", "\n")[1]
				if members := server.Object(); members.Text("$schema") == "" && members.Get("packages") == nil &&
					members.Get("remotes") == nil {
					reason = "with no $schema, packages or remotes, nothing shows that it is a server.json"
				} else if reason == "" {
					t.Errorf("%v\n%s", err, server)
				}
				counts["refused"]++
				counts["refused: "+quotedOrNumbered.ReplaceAllString(reason, "…")]++
				continue
			}
			project := must(publish.OpenFS(fstest.MapFS{"placard.yaml": {Data: draft.ConfigYAML()}}, "placard.yaml"))
			project.Key = key
			built := builtServerJSON(t, must(project.Build()), validate)

			differences := differencesOf("", meaningOf(server), meaningOf(built))
			switch {
			case len(differences) == 0:
				counts["the same"]++
			case !slices.ContainsFunc(differences, func(d string) bool { return !filledInPattern.MatchString(d) }):
				counts["the same, with variables declared or arguments' types filled in"]++
			case len(draft.Notes) > 0:
				counts["changed, with a note"]++
				counts["changed, with a note: "+quotedOrNumbered.ReplaceAllString(draft.Notes[0], "…")]++
			default:
				t.Errorf("%s changed with no note: %q", server.Object().Text("name"), differences)
			}
		}
		t.Log(name, len(servers))
		logCounts(t, counts)
		if lost := counts["refused"] + counts["changed, with a note"]; lost > len(servers)/20 {
			t.Errorf("%d of %d records were refused or changed", lost, len(servers))
		}
	}
}

// builtServerJSON returns a site's one server.json, having validated it and the card that binds it.
func builtServerJSON(t *testing.T, site *publish.Site, validate func(string, []byte) error) (server []byte) {
	t.Helper()
	schemas := map[string]string{"server.json": serverJSONSchema, "server-card.json": serverCardSchema}
	for _, file := range site.Files {
		schema := schemas[filepath.Base(file.Path)]
		if schema == serverJSONSchema {
			server = file.Body
		}
		if schema == "" {
			continue
		}
		if err := validate(schema, file.Body); err != nil {
			t.Errorf("%v\n%s", err, file.Body)
		}
	}
	return server
}

// meaningOf returns a server.json with one spelling for the things that mean the same.
func meaningOf(document []byte) any {
	var server map[string]any
	must(0, json.Unmarshal(document, &server))
	delete(server, "$schema")
	meta := server["_meta"]
	delete(server, "_meta")
	meaning := withoutDefaults(server).(map[string]any)
	if members, _ := meta.(map[string]any); len(members) > 0 {
		meaning["_meta"] = meta
	}
	return meaning
}

// withoutDefaults drops empty members and false flags, collapses white space, and puts hosts in lower case.
func withoutDefaults(value any) any {
	switch value := value.(type) {
	case string:
		return originPattern.ReplaceAllStringFunc(strings.Join(strings.Fields(value), " "), strings.ToLower)
	case []any:
		for i := range value {
			value[i] = withoutDefaults(value[i])
		}
	case map[string]any:
		for name, member := range value {
			value[name] = withoutDefaults(member)
			if slices.Contains([]string{"", "false", "<nil>", "[]", "map[]"}, fmt.Sprint(value[name])) && member != "false" {
				delete(value, name)
			}
		}
	}
	return value
}

// differencesOf returns the path of each place where two JSON values differ.
func differencesOf(path string, was, is any) (paths []string) {
	wasObject, _ := was.(map[string]any)
	isObject, _ := is.(map[string]any)
	wasArray, _ := was.([]any)
	isArray, _ := is.([]any)
	switch {
	case wasObject != nil && isObject != nil:
		both := maps.Clone(wasObject)
		maps.Copy(both, isObject)
		for name := range both {
			paths = append(paths, differencesOf(path+"/"+name, wasObject[name], isObject[name])...)
		}
	case wasArray != nil && len(wasArray) == len(isArray):
		for i := range wasArray {
			paths = append(paths, differencesOf(path, wasArray[i], isArray[i])...)
		}
	case !reflect.DeepEqual(was, is):
		paths = append(paths, fmt.Sprintf("%s: %v -> %v", path, was, is))
	}
	return paths
}
