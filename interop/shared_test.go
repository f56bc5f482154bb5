//go:build shared

package interop

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/publisher/check"
	"github.com/placard/placard/internal/testing/sitetest"
	"github.com/placard/placard/trust"
)

const asOf = "--at=2026-12-25"

// shared returns the path of a file in the folder of reference material.
func shared(t *testing.T, name string) string {
	t.Helper()
	folder := os.Getenv("PLACARD_SHARED")
	if folder == "" {
		t.Fatal("set PLACARD_SHARED to the folder of reference material")
	}
	return filepath.Join(folder, name)
}

func glob(t *testing.T, pattern string) []string {
	t.Helper()
	matches := must(filepath.Glob(pattern))
	if len(matches) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	return matches
}

func TestTrustCases(t *testing.T) {
	if output, ok := run(t, "python3", shared(t, "tools/run-cases"), buildPlacard(t)); !ok {
		t.Fatal(output)
	}
}

// refusalCodes are the findings that explain why a document gives no entry.
var refusalCodes = []string{
	"not-a-catalog", "not-a-card", "markdown-fence", "invalid-json", "repeated-member", "bad-entry", "empty-catalog",
}

// isCatalogOrCard reports whether a file of the corpus is a document to read, and not a folder or a set of keys.
func isCatalogOrCard(entry fs.DirEntry) bool {
	return !entry.IsDir() && entry.Name() != "did.json" && entry.Name() != "jwks.json"
}

func hasWellKnownFiles(site string) bool {
	return len(must(filepath.Glob(filepath.Join(site, ".well-known", "*")))) > 0
}

// Each real catalog and card is named directly, and each site by its root.
func TestEveryRealFileIsReadOrRefusedWithItsCause(t *testing.T) {
	sites := shared(t, "corpus/sites")
	outcomes := map[string]int{}
	must(0, fs.WalkDir(os.DirFS(sites), ".", func(name string, entry fs.DirEntry, err error) error {
		isSite := entry.IsDir() && name != "." && !strings.Contains(name, "/")
		if err != nil || (!isSite && !isCatalogOrCard(entry)) {
			return err
		}
		kind := "files"
		if isSite {
			kind = "sites"
		}
		r := verify(t, "https://"+name, sites+"/{host}", asOf)
		refusal := slices.IndexFunc(r.Findings, func(f finding) bool { return slices.Contains(refusalCodes, f.Code) })
		foundNothing := r.Status == 3 && len(r.Tried) > 0
		switch {
		case len(r.Entries) > 0:
			outcomes[kind+" read"]++
		case refusal >= 0 && r.Status == 1:
			outcomes[kind+" refused as "+r.Findings[refusal].Code]++
		case isSite && foundNothing && !hasWellKnownFiles(filepath.Join(sites, name)):
			outcomes["sites with nothing at their root"]++
		default:
			t.Errorf("%s: exit %d, with %+v", name, r.Status, r.Findings)
		}
		return nil
	}))
	t.Log(outcomes)
	if outcomes["files read"] == 0 {
		t.Error("nothing was read")
	}
}

// countVerdicts counts a report's entries by status, and its signatures by form and outcome.
func countVerdicts(r report) map[string]int {
	forms := map[string]int{}
	for _, e := range r.Entries {
		forms[string(e.Status)]++
		for _, s := range e.Signatures {
			forms[fmt.Sprint(s.Form, " ", s.Outcome)]++
		}
	}
	for _, d := range r.Documents {
		if d.HostSignature != nil {
			forms[fmt.Sprint("host ", d.HostSignature.Outcome)]++
		}
	}
	return forms
}

func TestRealSignatures(t *testing.T) {
	expected := map[string]map[string]int{
		"probityai.github.io/.well-known/ai-catalog.json":   {"verified": 6, "S3 good": 6, "S4 good": 6, "C4 good": 6},
		"specification.website/.well-known/ai-catalog.json": {"unsigned": 4, "host good": 1},
		"anchor-x402.com/.well-known/agent-card.json":       {"verified": 1, "A2A good": 1},
		"buywhere.ai/.well-known/agent.json":                {"unsigned": 1}, // its form is in no standard
	}
	seen := map[string]map[string]int{}
	for line := range strings.Lines(string(must(os.ReadFile(shared(t, "corpus/SIGNED.tsv"))))) {
		row := strings.Split(line, "\t")
		if row[0] == "site" || row[0] == "(vector)" {
			continue
		}
		forms := countVerdicts(verify(t, "https://"+row[0]+row[1], shared(t, "corpus/sites/{host}"), asOf))
		if strings.HasPrefix(row[5], "yes") {
			seen[row[0]+row[1]] = forms
		} else if forms["verified"]+forms["identity"] > 0 || forms["unverifiable"]+forms["failed"] == 0 {
			t.Errorf("%s has no key to be had, and gave %v", row[0], forms)
		}
	}
	if diff := cmp.Diff(expected, seen); diff != "" {
		t.Error(diff)
	}
}

func TestSignatureVectors(t *testing.T) {
	vector := func(name string) []byte {
		return must(os.ReadFile(shared(t, "corpus/vectors/ai-catalog-signatures/"+name)))
	}
	read := func(host string, document, did []byte, at string) trust.Evidence {
		folder := t.TempDir()
		must(0, os.Mkdir(folder+"/.well-known", 0o750))
		must(0, os.WriteFile(folder+"/.well-known/ard.json", document, 0o600))
		must(0, os.WriteFile(folder+"/.well-known/did.json", did, 0o600))
		return verify(t, host, folder, "--at", at).Entries[0].Signatures[0]
	}
	entry, did := vector("entry-manifest/entry.json"), vector("entry-manifest/did.json")
	root, bare := vector("root-signature/catalog.json"), vector("root-signature/did-without-assertion-method.json")
	asserting := ijson.Value(bytes.TrimSpace(bare)).Object().With("assertionMethod", ijson.Value(`["#assertion-key"]`)).Value()
	for want, got := range map[string]trust.Evidence{
		// The first is said only of a good signature: the vector comes without its artifact.
		"artifact-unreachable": read("registry.example", entry, did, "2026-10-01T06:30:00Z"),
		"expired":              read("registry.example", entry, did, "2026-12-25"),
		"key-not-authorised":   read("catalog-test.example", root, bare, "2026-12-25"),
		"":                     read("catalog-test.example", root, asserting, "2026-12-25"),
	} {
		if got.Code != want {
			t.Errorf("got %+v, want %q", got, want)
		}
	}
}

func TestCanonicalVectors(t *testing.T) {
	for _, input := range glob(t, shared(t, "corpus/vectors/jcs/input/*")) {
		got := must(must(ijson.Parse(must(os.ReadFile(input)))).Canonical())
		if want := must(os.ReadFile(strings.Replace(input, "/input/", "/output/", 1))); !bytes.Equal(got, want) {
			t.Errorf("%s: got %s, want %s", input, got, want)
		}
	}
}

const (
	// The older catalog schema allows no unknown member, and the current one does.
	closedCatalogSchema = "ard-v0.9-ai-catalog.schema.json"
	openCatalogSchema   = "ard-entry.schema.json#/$defs/ArdManifest"
	serverCardSchema    = "mcp-server-card.schema.json#/$defs/ServerCard"
	agentCard03Schema   = "a2a-0.3.0.schema.json#/definitions/AgentCard"
)

// validator returns a function that validates a document against one of the official schemas.
func validator(t *testing.T) func(schema string, document []byte) error {
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	return func(schema string, document []byte) error {
		value, err := jsonschema.UnmarshalJSON(bytes.NewReader(ijson.ToUTF8(document)))
		if err != nil {
			return err
		}
		return must(compiler.Compile(shared(t, "standards/schemas/"+schema))).Validate(value)
	}
}

// schemasFor returns the file name under which to check a document, and the schema that each reader holds it to.
// It returns no schemas for a document that cannot be compared.
func schemasFor(name string, document []byte, isMutant bool) (file string, schemas map[check.Reader]string) {
	value, _ := ijson.Parse(ijson.ToUTF8(document))
	card, err := catalog.ParseCard(document)
	isCard := err == nil
	switch {
	case isMutant && !isCard && !value.Object().Get("entries").IsArray():
		return "", nil // Nothing says any more what it was meant to be.
	case isCard && card.Kind == catalog.KindMCP, !isCard && strings.Contains(name, "server-card"):
		return "server-card.json", map[check.Reader]string{check.MCP: serverCardSchema}
	case isCard && value.Object().Get("supportedInterfaces") != nil:
		return "", nil // A2A 1.0 has no JSON Schema.
	case isCard:
		return "agent-card.json", map[check.Reader]string{check.A2A: agentCard03Schema}
	}
	return "ai-catalog.json", map[check.Reader]string{check.OlderARD: closedCatalogSchema, check.ARD: openCatalogSchema}
}

// Each file is also checked with each of its members removed or given another type.
func TestCheckAgreesWithTheOfficialSchemas(t *testing.T) {
	validate := validator(t)
	agreed := map[string]int{}
	folder := t.TempDir()
	var options check.Options
	options.Find.AllowLocalTargets = true
	options.Find.Map = map[string]string{"*": t.TempDir()}
	compare := func(name, kind string, document []byte) {
		file, schemas := schemasFor(name, document, kind == "mutants")
		if schemas == nil {
			return
		}
		path := filepath.Join(folder, file)
		must(0, os.WriteFile(path, document, 0o600))
		for _, v := range must(check.Site(t.Context(), path, options)).Readers {
			if schemas[v.Reader] == "" {
				continue
			}
			err := validate(schemas[v.Reader], document)
			if v.Conforms != (err == nil) || err != nil && v.Verdict != check.Fail {
				t.Errorf("%s: check says %+v, and the schema: %v", name, v, err)
			}
			agreed[fmt.Sprint(kind, " valid=", err == nil)]++
		}
	}
	corpus := os.DirFS(shared(t, "corpus"))
	must(0, fs.WalkDir(corpus, ".", func(name string, entry fs.DirEntry, err error) error {
		isWanted := strings.HasPrefix(name, "sites/") ||
			strings.HasPrefix(name, "vectors/server-card/") || strings.HasPrefix(name, "vectors/ard-examples/")
		if err != nil || !isWanted || !isCatalogOrCard(entry) {
			return err
		}
		document := must(fs.ReadFile(corpus, name))
		compare(name, "files", document)
		if value, err := ijson.Parse(ijson.ToUTF8(document)); err == nil && len(document) < 4000 {
			mutate(value, func(mutant ijson.Value) { compare(name, "mutants", mutant) })
		}
		return nil
	}))
	t.Log(agreed)
	if len(agreed) != 4 {
		t.Error("the corpus should have both valid and invalid files")
	}
}

// mutate calls try with each copy of a value in which one member is removed or replaced by a number.
// Of an array, it keeps and mutates only the first item.
func mutate(value ijson.Value, try func(ijson.Value)) {
	object := value.Object()
	for _, m := range object {
		try(object.Without(m.Name).Value())
		try(object.With(m.Name, ijson.Value("7")).Value())
		mutate(m.Value, func(mutant ijson.Value) { try(object.With(m.Name, mutant).Value()) })
	}
	for _, first := range value.Items() {
		mutate(first, func(mutant ijson.Value) { try(ijson.Array([]ijson.Value{mutant})) })
		break
	}
}

func TestWhatIsBuiltPassesTheOfficialSchemas(t *testing.T) {
	validate := validator(t)
	checked := map[string]int{}
	check := func(schema string, document []byte) error {
		checked[schema]++
		return validate(schema, document)
	}
	for _, invalid := range glob(t, shared(t, "corpus/vectors/server-card/invalid/*")) {
		if check(serverCardSchema, must(os.ReadFile(invalid))) == nil {
			t.Errorf("the validator accepts %s", invalid)
		}
	}
	clear(checked)

	var walk func(site string, document []byte, schemas ...string)
	walk = func(site string, document []byte, schemas ...string) {
		for _, schema := range schemas {
			if err := check(schema, document); err != nil {
				t.Error(err)
			}
		}
		parsed, err := catalog.Parse(document)
		if err != nil {
			return // it is a card
		}
		for _, e := range parsed.Entries {
			content := e.Data
			if file, isOurs := strings.CutPrefix(e.URL, "https://example.com"); isOurs {
				content = must(os.ReadFile(site + file))
			}
			var card sitetest.J
			_ = json.Unmarshal(content, &card)
			switch {
			case content == nil:
			case e.Type == catalog.TypeServerCard:
				walk(site, content, serverCardSchema)
			case e.Type == catalog.TypeAgentCard && card["url"] != nil: // A2A 1.0 has no JSON Schema
				walk(site, content, agentCard03Schema)
			case e.Type == catalog.TypeCatalog && e.Data != nil:
				walk(site, content, schemas...)
			case e.Type == catalog.TypeCatalog:
				walk(site, content, openCatalogSchema)
			}
		}
	}
	for more, schemas := range map[string][]string{
		"":                     {closedCatalogSchema, openCatalogSchema},
		"specVersion: '0.9'\n": {openCatalogSchema},
	} {
		site := build(t, more)
		walk(site, must(os.ReadFile(site+"/.well-known/ai-catalog.json")), schemas...)
		walk(site, must(os.ReadFile(site+"/.well-known/ard.json")), openCatalogSchema)
		walk(site, must(os.ReadFile(site+"/ard/live/server-card.json")), serverCardSchema)
	}
	if used := slices.Sorted(maps.Keys(checked)); len(used) != 4 {
		t.Errorf("only %q were used", used)
	}
}

// mcpCorpus returns the lines of a file of real records or real tools.
func mcpCorpus(t *testing.T, name string) [][]byte {
	compressed := must(os.ReadFile(shared(t, "corpus/mcp/"+name+".jsonl.gz")))
	return bytes.Split(bytes.TrimSpace(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(compressed)))))), []byte("\n"))
}
