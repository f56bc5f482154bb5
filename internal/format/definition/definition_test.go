package definition

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/gowebpki/jcs"

	"github.com/placard/placard/internal/format/ijson"
)

func hashOf(text string) string { return New(Tool, ijson.Value(text)).Hash }

func TestTheHashIsThatOfAnotherRFC8785Library(t *testing.T) {
	for _, members := range []string{
		`"name":"a"`,
		` "title" : "\u00e9\/\n\u2028<&>", "name":"a", "_meta":{"contentHash":"only the outer one is left out"}`,
		`"name":"a","inputSchema":{"z":[1.0,1e2,-0.0,1e21,1E-7,0.1],"\ud83d\ude00":null,"\ufb33":true,"":{}}`,
	} {
		canonical, err := jcs.Transform([]byte("{" + members + "}"))
		if err != nil {
			t.Fatal(err)
		}
		sum := sha256.Sum256(canonical)
		want := "sha256-" + base64.RawURLEncoding.EncodeToString(sum[:])
		for _, text := range []string{"{" + members + "}", `{"contentHash":"old",` + members + "}"} {
			if got := hashOf(text); got != want {
				t.Errorf("%s: got %s, want %s", text, got, want)
			}
		}
	}
}

func TestNumbersThatWouldBeRoundedKeepTheirOwnHashes(t *testing.T) {
	largest := hashOf(`{"name":"a","maximum":9223372036854775807}`)
	if largest == hashOf(`{"name":"a","maximum":9223372036854775806}`) {
		t.Error("two numbers share a hash")
	}
	if largest != hashOf(`{"maximum": 9223372036854775807, "name":"\u0061"}`) {
		t.Error("the order or the spelling counts")
	}
}

func TestDiff(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{`{"a":1,"b":{"c":"é"}}`, `{"b":{"c":"\u00e9"},"a":1.0}`, ``},
		{``, `{"name":"a","x":[]}`, `+name: "a";+x: [];`},
		{`{"a":{"b":[true]},"c":1}`, `{"a":{"b":[false]}}`, `-a.b[0]: true;+a.b[0]: false;-c: 1;`},
		{`{"a":1}`, `{"a":"1"}`, `-a: 1;+a: "1";`},
		{`{"a":{"b":1}}`, `{"a.b":1}`, `+"a.b": 1;-a.b: 1;`},
		{`{"d":"x\ny\nz"}`, `{"d":"x\nname: b\nz"}`, ` d:;   | x;-  | y;+  | name: b;   | z;`},
		{`"Be kind."`, `""`, `-"Be kind.";+"";`},
	} {
		var got strings.Builder
		for _, line := range Diff(c.before, c.after) {
			fmt.Fprintf(&got, "%s%s;", line.Mark, line.Text)
		}
		if got.String() != c.want {
			t.Errorf("%s to %s: got %s, want %s", c.before, c.after, &got, c.want)
		}
	}
}

func TestAFileIsPublishedAlikeHoweverItIsSaved(t *testing.T) {
	want := fmt.Sprintf(`{"instructions":"é","tools":[{"name":"a","x":{"m":1,"n":2},"contentHash":%q},`+
		`{"name":"b","contentHash":%q}],"prompts":[]}`, hashOf(`{"name":"a","x":{"m":1,"n":2}}`), hashOf(`{"name":"b"}`))
	for _, text := range []string{
		want,
		"\ufeff{\r\n\t\"tools\": [{\"name\": \"b\", \"contentHash\": \"stale\"},\r\n" +
			`{"x": {"n": 2.0, "m": 1}, "name": "a"}], "serverVersion": "1", "instructions": "\u00e9"}` + "\r\n",
	} {
		definitions, err := Parse([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got := string(Published(definitions)); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestParseNamesEachMistake(t *testing.T) {
	for text, want := range map[string]string{
		`{"tools":[],}`:                         "line 1",
		`[{"name":"a"}]`:                        `"tools"`,
		`{"tools":[{"name":"a"},"b"]}`:          "/tools/1",
		`{"tools":[{"name":"a"},{"name":"a"}]}`: `two tools are named "a"`,
		`{"tools":[],"prompts":{}}`:             `"prompts"`,
		`{"tools":[],"instructions":["a"]}`:     `"instructions"`,
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
