package importer

import (
	"strings"
	"testing"

	"github.com/placard/placard/catalog"
)

func TestWhatAServerJSONCannotKeepIsLeftOutWithANote(t *testing.T) {
	const npm = `"registryType":"npm","identifier":"a","version":"1.2.3"`
	for name, c := range map[string]struct{ members, want, note string }{
		"snake case": {
			members: `"status":"active","repository":{},"packages":[{"registry_type":"npm","identifier":"a","version":"1.2.3",` +
				`"environment_variables":[{"name":"A","value":"{my_a}","variables":{"my_a":{"is_required":true}}}]}]`,
			want: `"packages":[{` + npm + `,"environmentVariables":[{"name":"A","value":"{my_a}",` +
				`"variables":{"my_a":{"isRequired":true}}}]}]`,
		},
		"a secret's default": {
			members: `"packages":[{` + npm + `,"environmentVariables":[{"name":"A","isSecret":true,"default":"hunter2"}]}]`,
			want:    `"packages":[{` + npm + `,"environmentVariables":[{"name":"A","isSecret":true}]}]`,
			note:    `the default of "A" seems to be a secret`,
		},
		"a suspicious name": {
			members: `"packages":[{` + npm + `,"environmentVariables":[{"name":"MAX_TOKENS","default":"9"}]}]`,
			want:    `"packages":[{` + npm + `,"environmentVariables":[{"name":"MAX_TOKENS","default":"9","isSecret":false}]}]`,
			note:    "will be published",
		},
		"one package of two": {
			members: `"packages":[{"registryType":"oci","identifier":"a/b:latest"},{` + npm + `}]`,
			want:    `"packages":[{` + npm + `}]`,
			note:    `item 1 of "packages" was left out: an image needs an exact version`,
		},
		"an unknown member": {
			members: `"license":"MIT","packages":[{` + npm + `}]`,
			want:    `"packages":[{` + npm + `}]`,
			note:    `"license" in com.example/a is no member`,
		},
		"an optional header": {
			members: `"remotes":[{"type":"sse","url":"https://example.com/","headers":[{"name":"X-Team","value":"{team-id}"}]}]`,
			want: `"serverJson":true,"remotes":[{"type":"sse","url":"https://example.com/",` +
				`"headers":[{"name":"X-Team","value":"{team-id}","variables":{"team-id":{"isRequired":false}}}]}]`,
		},
	} {
		const start = `{"name":"com.example/a","version":"1",`
		card, err := catalog.ParseCard([]byte(start + c.members + "}"))
		if err != nil {
			t.Fatal(err)
		}
		d := &Importer{Domain: "example.com"}
		server, err := d.convertServerJSON(card)
		if got := string(server.Value()); err != nil || got != start+c.want+"}" {
			t.Errorf("%s: got %s and %v", name, got, err)
		}
		if notes := strings.Join(d.Notes, "\n"); !strings.Contains(notes, c.note) || (c.note == "") != (notes == "") {
			t.Errorf("%s: the notes are %q", name, notes)
		}
	}
}
