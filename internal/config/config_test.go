package config

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/placard/placard/catalog"
)

// head is the start of a placard.yaml, up to its first resource.
const head = "domain: example.com\nresources:\n"

func TestEachMistakeHasItsLineAndFix(t *testing.T) {
	// mcp returns a config whose one MCP server has these extra lines, starting at line 6.
	mcp := func(lines string) string { return head + "- name: a\n  mcp:\n    url: /mcp\n    " + lines }
	for text, want := range map[string]string{
		"":                             `f:1: the domain is missing`,
		"# only\n---\n":                `f:1: the domain is missing`,
		"domain:example.com":           `f:1: the file must hold "key: value" lines, with a space`,
		"domain: example.com:8080":     `f:1: .* write example.com$`,
		"domain: localhost":            `f:1: .* demo.localhost`,
		"domain: example.com":          `f:1: there is nothing to publish`,
		"domain: a.test\n---\nx: 1":    `f:2: a second document`,
		"domain: a.test\nname: \xe9e":  `f:2: .* save the file as UTF-8`,
		"```yaml\ndomain: a.test":      `f:1: .* Markdown code fence`,
		"domain:\u00a0a.test\nname: a": `f:2: .* no-break spaces`,
		"Domain: a.test":               `f:1: unknown key "Domain"; did you mean "domain"\?`,

		head + "- name: a\n  private:\n  mcp: /mcp":   `f:4: "private" has no value; write true or false`,
		"domain: a.test\nregistry:\n  approval: # on": `f:3: "approval" has no value; write required`,

		head + "- name: a\n  zzz: 1": `f:4: unknown key "zzz"; check its indentation, or use one of: name, `,

		head + "- name: a\n  Descrpiton: x":                `f:4: unknown key "Descrpiton"; did you mean "description"\?`,
		head + "- name: a\n  representative_queries: []":   `f:4: .* did you mean "queries"\?`,
		head + "- name: a\n\tmcp: /mcp":                    `f:4: .* spaces, not tabs`,
		head + "- name: a\n  title: Tides: live":           `f:4: .* in quotes`,
		head + "- name: a\n  title: \"Tides\n  mcp: /mcp":  `f:4: .* close the quote`,
		head + "- name: a\n  tags: [a, b\n  mcp: /mcp":     `f:4: .* close the bracket`,
		head + "- name: a\n  title: !Tides now":            `f:4: .* put it in quotes`,
		head + "- name: a\n  mcp: /mcp\n  name: b":         `f:5: "name" is given twice, here and on line 3`,
		head + "- name: a\n  tags: sea, weather":           `f:4: "tags" must be a list`,
		head + "- name: a\n  queries:\n  - what is: this":  `f:5: an item of "queries" must be text`,
		head + "- {name: a, title: Plans, writes, mcp: /}": `f:3: "writes" was read as a key`,
		head + "- &a {name: a, resources: [*a]}":           `f:3: .* aliases repeat`,

		head + "- {name: My API, mcp: /mcp}":                         `f:3: the name "My API"`,
		head + "- {mcp: /mcp}":                                       `f:3: "name" is missing`,
		head + "- {identifier: 'urn:ai:example.com:a', mcp: /mcp}":   `f:3: .* write urn:air:example.com:NAME`,
		head + "- {name: a, mcp: /mcp}\n- {name: a, mcp: /b}":        `f:4: urn:air:example.com:a is also at f:3`,
		head + "- {name: a}":                                         `f:3: this resource has nothing to publish`,
		head + "- name: a\n  mcp: /mcp\n  url: /b":                   `f:5: this resource has both "mcp" and "url"`,
		head + "- {name: a, file: x}":                                `f:3: "type" is missing`,
		head + "- {name: a, file: x, type: json}":                    `f:3: "json" is not a media type`,
		head + "- {name: a, mcp: example.com/mcp}":                   `f:3: "url" must start with https://`,
		head + "- {name: a, mcp: 'http://example.com/mcp'}":          `f:3: "url" must start with https://`,
		head + "- {name: a, mcp: 'http://localhost:3000/mcp'}":       `f:3: .* readers cannot reach`,
		head + "- {name: a, mcp: 'https://192.168.0.2/mcp'}":         `f:3: .* readers cannot reach`,
		head + "- {name: a, mcp: /mcp, expires: 3m}":                 `f:3: "expires": write a lifetime`,
		head + "- {name: a, mcp: /mcp, metadata: {a: [1]}}":          `f:3: .* belong in "extensions"`,
		head + "- {name: a, mcp: /mcp, extensions: {plain: 1}}":      `f:3: .* com.example.plain`,
		head + "- {name: a, mcp: /mcp, attestations: [{type: x}]}":   `f:3: "uri" is missing.*\nf:3: "mediaType" is missing`,
		head + "- {name: a, mcp: /mcp, provenance: [{relation: x}]}": `f:3: "relation" cannot be "x"`,

		mcp("version: ^1.2"):                                `f:6: .* one exact version`,
		mcp("link: live"):                                   `f:6: "link" cannot be "live"; use card or endpoint`,
		mcp("auth: baerer"):                                 `f:6: "auth" is bearer`,
		mcp("headers: {X-Team: {token}}"):                   `f:6: .*token`,
		mcp("headers: {X-Team: \"a\\r\\nb\"}"):              `f:6: .* one line of ASCII`,
		mcp("headers: {Authorization: 'Bearer ${TOKEN}'}"):  `f:6: .* the environment is not read`,
		mcp("_meta: {a.b/c: 12345678901234567890}"):         `f:6: this number is too large`,
		mcp("remotes: [{type: websocket, url: /ws}]"):       `f:6: "type" cannot be "websocket"`,
		mcp("supportedProtocolVersions: [latest]"):          `f:6: "latest" is not an MCP revision`,
		mcp("auth: bearer\n    headers: {authorization: }"): `f:7: the header authorization is given twice`,
	} {
		if _, err := Parse("f", []byte(text)); err == nil || !regexp.MustCompile("^"+want).MatchString(err.Error()) {
			t.Errorf("%q\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestASecretIsRefusedAndNotRepeated(t *testing.T) {
	const secret = "hunter2hunter2hunter2"
	secretMarker := regexp.MustCompile(`S\b`)
	for _, mcp := range []string{
		"{url: /mcp, headers: {Authorization: Bearer S}}",
		"{url: /mcp, headers: {X-API-Key: S}}",
		"{url: /mcp, headers: {X-Team: Bearer S}}",
		"{url: /mcp, headers: [{name: X-Team, value: S, isSecret: true}]}",
		"{url: /mcp, headers: [{name: X-Team, value: ghp_S, isSecret: false}]}",
		"{url: /mcp, headers: {Cookie: 'a=S; b={b}'}}",
		"{url: /mcp, auth: bearer, variables: {token: {default: S}}}",
		"{url: /mcp, auth: Bearer S}",
		"{url: /mcp, auth: S}",
		"'https://u:S@example.com/mcp'",
		"'/mcp?api_key=S'",
		"/mcp/sk-S",
		"'https://{a}.example.com/?token=S'",
	} {
		_, err := Parse("f", []byte(head+"- {name: a, mcp: "+secretMarker.ReplaceAllString(mcp, secret)+"}"))
		if err == nil || strings.Contains(err.Error(), secret) || strings.Contains(err.Error(), "unknown key") {
			t.Errorf("%s gave %v", mcp, err)
		}
	}
}

func TestWhatOnlyLooksWrongIsAccepted(t *testing.T) {
	for _, mcp := range []string{
		"{url: /mcp, headers: {Authorization: 'Bearer {t}', X-Api-Key: '{k}', X-Monkey: banana}}",
		"{url: /mcp, headers: [{name: X-Api-Key, value: demo, isSecret: no}]}",
		"'/mcp?key={key}'",
		"'{base}/mcp'",
		"'https://{host}:{port}/mcp'",
		"'https://Bücher.example:8443/é'",
		"{sse: /sse}",
		"/skills-directory-for-task-runners",
	} {
		if _, err := Parse("f", []byte(head+"- {name: a, mcp: "+mcp+"}")); err != nil {
			t.Errorf("%s gave %v", mcp, err)
		}
	}
}

func TestValuesStayAsTyped(t *testing.T) {
	s, err := Parse("f", []byte(`domain: " HTTPS://Bücher.Example/ "
resources:
  - &base {name: a, title: no, version: 1.10, mcp: /mcp, metadata: {zip: 01234, on: 2026-01-01, n: 1.5, ok: true, none: }}
  - {<<: *base, name: 007}
`))
	if err != nil {
		t.Fatal(err)
	}
	r := s.Resources[1]
	got := strings.Join([]string{r.Identifier, r.Title, r.Version, string(r.Metadata)}, " ")
	want := `urn:air:xn--bcher-kva.example:007 no 1.10 {"zip":"01234","on":"2026-01-01","n":1.5,"ok":true,"none":null}`
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAliasesCannotMultiplyWithoutBound(t *testing.T) {
	// Each level, X, repeats the previous one, P, nine times.
	for _, level := range []string{
		"\n   X: &X [*P, *P, *P, *P, *P, *P, *P, *P, *P]",
		"\n   X: &X {<<: [*P, *P, *P, *P, *P, *P, *P, *P, *P]}",
	} {
		text := "resources:\n- metadata:\n   a: &a {k: 1}"
		for c := 'b'; c < 'o'; c++ {
			text += strings.NewReplacer("X", string(c), "P", string(c-1)).Replace(level)
		}
		if _, err := Parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), "aliases repeat too much") {
			t.Errorf("got %v", err)
		}
	}
}

func FuzzParse(f *testing.F) {
	everything, err := os.ReadFile("../../publish/testdata/everything/placard.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(everything)
	f.Add([]byte(head + "- &a {name: a, mcp: {url: '/{x}', headers: {A: b}}}\n- {<<: *a, name: b}"))
	startsWithLine := regexp.MustCompile(`^f:\d+: `)
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Parse("f", data)
		if err != nil {
			if !startsWithLine.MatchString(err.Error()) {
				t.Fatalf("the error has no place: %v", err)
			}
			return
		}
		for _, r := range s.Resources {
			if !catalog.IsPortable(r.Identifier) {
				t.Fatalf("it accepted %q", r.Identifier)
			}
		}
	})
}
