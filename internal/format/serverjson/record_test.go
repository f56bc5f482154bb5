package serverjson_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/serverjson"
)

// records reads versions, each followed by * if it is flagged as the latest, ? if it has no flag, and - if it is deleted.
func records(t *testing.T, text string) (all []*serverjson.Record) {
	for word := range strings.FieldsSeq(text) {
		status, flag := serverjson.Active, fmt.Sprint(`,"isLatest":`, strings.Contains(word, "*"))
		if strings.Contains(word, "-") {
			status = serverjson.Deleted
		}
		if strings.Contains(word, "?") {
			flag = ""
		}
		record, err := serverjson.ParseRecord(
			fmt.Appendf(nil, `{"server":{"name":"a/b","version":%q},"_meta":{%q:{"status":%q%s}}}`,
				strings.Trim(word, "*?-"), serverjson.OfficialMeta, status, flag),
		)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, record)
	}
	return all
}

func TestMergeWorksOutTheLatestAgain(t *testing.T) {
	for _, c := range []struct{ held, sent, want string }{
		{"1.0.0*", "2.0.0*", "2.0.0* 1.0.0"},
		{"2.0.0*", "1.0.0*", "1.0.0* 2.0.0"},
		{"2.0.0*", "1.0.0", "2.0.0* 1.0.0"},
		{"1.9.0 1.10.0 2.0.0*", "2.0.0-", "1.10.0* 1.9.0 2.0.0-"},
		{"1.0.0 2.0.0*", "2.0.0*-", "1.0.0* 2.0.0-"},
		{"1.0.0* 2.0.0-", "2.0.0*", "2.0.0* 1.0.0"},
		{"1.0.0*", "1.0.0-", "1.0.0-"},
		{"", "1.0.0 1.1.0", "1.1.0 1.0.0"},
		{"1.10.0?", "1.9.0? nightly?", "1.10.0* 1.9.0 nightly"},
	} {
		var got []string
		for _, merged := range serverjson.Merge(records(t, c.held), records(t, c.sent)) {
			record, _ := serverjson.ParseRecord(merged.JSON)
			word := record.Version
			if record.IsLatest {
				word += "*"
			}
			if record.IsDeleted() {
				word += "-"
			}
			if got = append(got, word); record.IsLatest != merged.IsLatest {
				t.Errorf("%+v: the JSON of %s disagrees with its flag", c, word)
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

const mixedPage = `{"servers":[{"server":{"name":"com.Example/a","version":"1",
	"remotes":[{"type":"sse","url":"https://a.org/{x}"}]}},
	null, {"server":{"name":"a","version":"1"}}, {"server":{"name":"a/b"}}, {"server":{"name":"a/b","name":"a/c","version":"1"}}],
	"metadata":{"nextCursor":"x"}}`

func TestABadRecordCostsOnlyItself(t *testing.T) {
	page, err := serverjson.ParsePage([]byte(mixedPage))
	if err != nil || len(page.Records) != 1 || len(page.Skipped) != 4 || page.Next != "x" {
		t.Fatalf("got %+v and %v", page, err)
	}
	name := page.Records[0].Name
	got := []string{serverjson.Identifier("::1", name), serverjson.Owner("hub.example", name), serverjson.Domain(name)}
	if !slices.Equal(got, []string{"urn:air:--1:com.Example:a", "hub.example:com.example", "example.com"}) {
		t.Errorf("got %q", got)
	}
	for _, other := range []string{"", "[]", "{}", "<html>", `{"servers":{}}`} {
		if _, err := serverjson.ParsePage([]byte(other)); err == nil {
			t.Errorf("%q passed for a page", other)
		}
	}
}

func TestADomainMayUseOnlyItsOwnNamespace(t *testing.T) {
	for line, want := range map[string]bool{
		"example.com com.Example/a": true, "example.com com.example.api/a": true, "www.example.com com.example/a": true,
		"me.github.io io.github.me/a": true, "github.io io.github.me/a": false, "user.example.com com.example/a": false,
		"example.com com.notexample/a": false, "example.com example/a": false,
	} {
		if domain, name, _ := strings.Cut(line, " "); serverjson.MayUseName(domain, name) != want {
			t.Errorf("%s: want %v", line, want)
		}
	}
}

func TestOffersIgnoreSpellingAndVersion(t *testing.T) {
	got := serverjson.Offers([]byte(`{"name":"a/b","remotes":[{"url":"HTTPS://A.org:443/Mcp/"}],"packages":[
		{"registryType":"pypi","identifier":"My_Server"},{"registryType":"oci","identifier":"host:5000/a:1@sha256:00"}]}`))
	if want := []string{"https://a.org/Mcp", "oci host:5000/a", "pypi my-server"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func FuzzParsePage(f *testing.F) {
	f.Add([]byte(mixedPage))
	f.Fuzz(func(t *testing.T, data []byte) {
		page, err := serverjson.ParsePage(data)
		if err != nil {
			return
		}
		for _, record := range serverjson.Merge(nil, page.Records) {
			identifier := record.Entry("hub.example").Object().Text("identifier")
			if host, name, ok := serverjson.SplitIdentifier(identifier); !ok || host != "hub.example" || name != record.Name {
				t.Errorf("%q does not lead back to %q", identifier, record.Name)
			}
			serverjson.Offers(record.Server)
			card, err := catalog.ParseCard(record.Server)
			if err != nil {
				continue
			}
			converted := serverjson.Conversion{Card: card, Domain: "a.org"}.ServerJSON()
			if converted == nil {
				continue
			}
			if _, err := ijson.Parse(converted); err != nil || !serverjson.MayUseName("a.org", converted.Object().Text("name")) {
				t.Errorf("it was converted to %s: %v", converted, err)
			}
		}
	})
}
