package publish_test

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"math"
	"reflect"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	. "github.com/placard/placard/internal/testing/sitetest"
	"github.com/placard/placard/publish"
)

func TestGoValuesGiveTheSameSiteAsYAML(t *testing.T) {
	card := Bytes(AgentCard("https://example.com/a2a"))
	skill := []byte("---\nname: charts\ndescription: Reads charts.\n---\nLook.\n")
	fromYAML := must(publish.OpenFS(fstest.MapFS{
		"card.json": {Data: card}, "charts/SKILL.md": {Data: skill}, "api.json": {Data: []byte(`{"openapi":"3.1.0"}`)},
		"tools.json": {Data: []byte("\ufeff{\"tools\":\r\n[{\"title\": \"Phase\", \"name\": \"phase\"}]}")},
		"placard.yaml": {Data: []byte(`
domain: example.com
name: "No: # é"
documentationUrl: /docs
logoUrl: /logo.png
specVersion: "0.9"
expires: 90d
resources:
  - name: tides
    title: Tides
    description: "Two\nlines, and a \x7f."
    version: "1.10"
    tags: ["007", "null"]
    capabilities: [high_water]
    queries: [when is high tide, how deep is it]
    metadata: {berths: 3, code: "3", port: Dover}
    extensions: {com.example.more: {list: [true]}}
    mcp: {url: /mcp, sse: /sse, auth: bearer, link: endpoint, headers: {X-Team: "{team}"}}
  - {identifier: "urn:air:example.com:pilot", a2a: card.json, inline: true}
  - {name: moon, mcp: {url: /moon, definitions: tools.json}}
  - name: more
    resources:
      - {name: charts, skill: charts}
      - {name: api, file: api.json, type: application/json}
      - {name: guide, url: /guide.html, type: text/html}
`)},
	}, "placard.yaml"))
	fromGo := must(publish.New(publish.Config{
		Domain: "example.com", Name: "No: # é", DocumentationURL: "/docs", LogoURL: "/logo.png",
		SpecVersion: "0.9", Lifetime: 90 * 24 * time.Hour,
		Resources: []publish.Resource{
			{
				Name: "tides", Title: "Tides", Description: "Two\nlines, and a \x7f.", Version: "1.10",
				Tags: []string{"007", "null"}, Capabilities: []string{"high_water"},
				Queries:    []string{"when is high tide", "how deep is it"},
				Metadata:   map[string]any{"port": "Dover", "berths": 3, "code": "3"},
				Extensions: map[string]any{"com.example.more": map[string]any{"list": []bool{true}}},
				MCP: &publish.MCPServer{
					URL: "/mcp", SSE: "/sse", Auth: "bearer", LinkEndpoint: true,
					Headers: map[string]string{"X-Team": "{team}"},
				},
			},
			{Identifier: "urn:air:example.com:pilot", AgentCard: card, Inline: true},
			{Name: "moon", MCP: &publish.MCPServer{
				URL: "/moon", Definitions: []byte(`{"tools":[{"name":"phase","title":"Phase"}]}`),
			}},
			{Name: "more", Resources: []publish.Resource{
				{Name: "charts", Skill: fstest.MapFS{"SKILL.md": {Data: skill}}},
				{Name: "api", Content: []byte(`{"openapi":"3.1.0"}`), FileName: "api.json", Type: "application/json"},
				{Name: "guide", URL: "/guide.html", Type: "text/html"},
			}},
		},
	}))
	key := must(publish.GenerateKey())
	now := time.Now()
	for _, project := range []*publish.Project{fromYAML, fromGo} {
		project.Key = key
		project.Now = func() time.Time { return now }
	}
	want, got := must(fromYAML.Build()), must(fromGo.Build())
	if len(got.Files) != len(want.Files) || got.Entries != 7 {
		t.Fatalf("got %d entries in %d files, want 7 in %d", got.Entries, len(got.Files), len(want.Files))
	}
	for i, file := range want.Files {
		if !reflect.DeepEqual(got.Files[i], file) {
			t.Errorf("%s is\n%s\nwant\n%s", file.Path, got.Files[i].Body, file.Body)
		}
	}
}

func TestAMistakeInGoValuesNamesItsResource(t *testing.T) {
	_, err := publish.New(publish.Config{
		Domain: "example.com", LogoURL: "http://example.com/logo.png",
		Resources: []publish.Resource{
			{Name: "good", Description: "One.\nTwo.\nThree.", MCP: &publish.MCPServer{URL: "/mcp"}},
			{Name: "empty"},
			{Name: "private", MCP: &publish.MCPServer{URL: "https://10.0.0.1/mcp"}},
		},
	})
	if err == nil {
		t.Fatal("it was accepted")
	}
	var places []string
	for line := range strings.Lines(err.Error()) {
		place, _, _ := strings.Cut(line, ": ")
		places = append(places, place)
	}
	if want := []string{"Config", "Config.Resources[1]", "Config.Resources[2]"}; !reflect.DeepEqual(places, want) {
		t.Errorf("got %v, want a line for each of %q", err, want)
	}
}

// A keyService signs as a KMS does: it hides its key, and never gives the same signature twice.
type keyService struct {
	public  crypto.PublicKey
	private *ecdsa.PrivateKey
	calls   int
}

func newKeyService() *keyService {
	private := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	return &keyService{public: private.Public(), private: private}
}

func (k *keyService) Public() crypto.PublicKey { return k.public }

func (k *keyService) Sign(_ io.Reader, digest []byte, opts crypto.SignerOpts) ([]byte, error) {
	k.calls++
	return k.private.Sign(rand.Reader, digest, opts)
}

func projectSignedBy(signer crypto.Signer) *publish.Project {
	project := must(publish.New(publish.Config{
		Domain: "example.com", Resources: []publish.Resource{{Name: "tides", MCP: &publish.MCPServer{URL: "/mcp"}}},
	}))
	project.Signer = signer
	return project
}

func TestWithItsStateAKeyServiceIsAskedOnlyOnce(t *testing.T) {
	service := newKeyService()
	project := projectSignedBy(service)
	project.State = []byte{} // as from a new row of a database
	saves := 0
	project.SaveState = func([]byte) error {
		saves++
		return nil
	}
	first := must(project.Build())
	calls := service.calls
	project.Now = func() time.Time { return time.Now().Add(time.Hour) }
	second := must(project.Build())
	if calls == 0 || service.calls != calls || saves != 1 || !reflect.DeepEqual(first.Files, second.Files) {
		t.Errorf("the builds made %d and %d calls, and saved %d times", calls, service.calls-calls, saves)
	}
}

func TestRotatingTheKeyOfAKeyService(t *testing.T) {
	old, next := newKeyService(), newKeyService()
	warningsAfter := func(listedAhead ...crypto.PublicKey) string {
		before := projectSignedBy(old)
		before.OtherKeys = listedAhead
		site := must(before.Build())
		if count := bytes.Count(site.Files[0].Body, []byte(`"kid"`)); count != 1+len(listedAhead) {
			t.Errorf("%s lists %d keys", site.Files[0].Path, count)
		}
		after := projectSignedBy(next)
		after.State = site.State
		return strings.Join(must(after.Build()).Warnings, "\n")
	}
	if warnings := warningsAfter(next.Public()); strings.Contains(warnings, "takeover") {
		t.Errorf("a key that was listed ahead gave: %s", warnings)
	}
	if warnings := warningsAfter(); !strings.Contains(warnings, "takeover") {
		t.Errorf("a key that was never listed gave: %s", warnings)
	}
}

func TestASignerThatCannotBeUsedPublishesNothing(t *testing.T) {
	mismatched := newKeyService()
	mismatched.public = newKeyService().Public()
	_, edwards, _ := ed25519.GenerateKey(rand.Reader)
	unsaved := projectSignedBy(newKeyService())
	unsaved.SaveState = func([]byte) error { return errors.New("the bucket is full") }
	leaking := projectSignedBy(newKeyService())
	leaking.OtherKeys = []crypto.PublicKey{newKeyService().private}
	for want, project := range map[string]*publish.Project{
		"does not verify":          projectSignedBy(mismatched),
		"ed25519.PublicKey cannot": projectSignedBy(edwards),
		"P-256":                    projectSignedBy(must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader))),
		"PrivateKey cannot":        leaking,
		"the bucket is full":       unsaved,
	} {
		if site, err := project.Build(); site != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error that says %q", err, want)
		}
	}
}

func TestExtensionsAreWrittenAsEncodingJSONWritesThem(t *testing.T) {
	build := func(value any) (*publish.Site, error) {
		project, err := publish.New(publish.Config{Domain: "example.com", Resources: []publish.Resource{
			{Name: "a", MCP: &publish.MCPServer{URL: "/mcp"}, Extensions: map[string]any{"com.example.price": value}},
		}})
		if err != nil {
			return nil, err
		}
		project.Key = must(publish.GenerateKey())
		return project.Build()
	}
	site := must(build(struct {
		PerCall float64         `json:"perCall"`
		Secret  string          `json:"-"`
		More    json.RawMessage `json:"more"`
	}{PerCall: 0.5, Secret: "hunter2", More: json.RawMessage(`{"code":"12","count":12,"none":null}`)}))
	var compact bytes.Buffer
	if err := json.Compact(&compact, site.Files[len(site.Files)-1].Body); err != nil {
		t.Fatal(err)
	}
	want := `"com.example.price":{"more":{"code":"12","count":12,"none":null},"perCall":0.5}`
	if !strings.Contains(compact.String(), want) {
		t.Errorf("%s lacks %s", &compact, want)
	}
	if _, err := build(math.NaN()); err == nil {
		t.Error("a value that JSON cannot hold was published")
	}
}

func TestMovingFromAKeyToAKeyService(t *testing.T) {
	service := newKeyService()
	project := projectSignedBy(nil)
	project.Key = must(publish.GenerateKey())
	project.SaveState = func([]byte) error { return nil }
	must(project.Build())

	project.OtherKeys = []crypto.PublicKey{service.Public()}
	if _, err := project.Build(); err == nil {
		t.Error("OtherKeys was ignored")
	}
	for _, signer := range []crypto.Signer{must(publish.ParseKey(project.Key)), service} {
		project.Signer = signer
		if warnings := strings.Join(must(project.Build()).Warnings, "\n"); strings.Contains(warnings, "takeover") {
			t.Error(warnings)
		}
	}
}
