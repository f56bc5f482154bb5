//go:build shared

package interop

import (
	"encoding/json"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/testing/mcpregistrytest"
	"github.com/placard/placard/internal/testing/servertest"
	"github.com/placard/placard/internal/testing/sitetest"
)

// linesOfRecords returns the real records of the MCP Registry. Those with the latest versions come last.
func linesOfRecords(t *testing.T) [][]byte {
	return append(mcpCorpus(t, "registry-versions"), mcpCorpus(t, "registry-latest")...)
}

type apiRecord struct {
	Server map[string]any `json:"server"`
	Meta   map[string]any `json:"_meta"`
}

// readRegistry returns every record that a registry lists, without Placard's verdict.
func readRegistry(t *testing.T, origin string) (records []apiRecord) {
	client := servertest.Client{T: t, Origin: origin}
	for cursor := ""; ; {
		var page struct {
			Servers  []apiRecord
			Metadata struct{ NextCursor string }
		}
		must(
			0,
			json.Unmarshal(
				[]byte(client.Want(200, "GET /v0.1/servers?limit=100&cursor="+url.QueryEscape(cursor), nil).Body),
				&page,
			),
		)
		for _, record := range page.Servers {
			delete(record.Meta, "dev.placard/verification")
			records = append(records, record)
		}
		if cursor = page.Metadata.NextCursor; cursor == "" {
			return records
		}
	}
}

func TestRealRecordsAreMirroredUnchangedAndMirroredAgain(t *testing.T) {
	hub := mcpregistrytest.New(t)
	for _, line := range linesOfRecords(t) {
		hub.AddRecord(line)
	}
	want := readRegistry(t, hub.URL)
	origin := hub.URL
	for range 2 {
		node := servertest.StartRegistry(
			t,
			sitetest.NewWeb(t),
			`registry: {rateLimit: 0, sources: [{mcpRegistry: "`+origin+`"}]}`,
		)
		if source := must(node.Store.Source(t.Context(), origin)); source.Problem != "" || source.Entries != len(want) {
			t.Fatalf("of %d records: %+v", len(want), source)
		}
		if diff := cmp.Diff(want, readRegistry(t, node.URL)); diff != "" {
			t.Fatalf("%.5000s", diff)
		}
		for _, record := range want {
			version := record.Server["version"].(string)
			path := "GET /v0.1/servers/" + url.PathEscape(record.Server["name"].(string)) + "/versions/" + url.PathEscape(version)
			if got := node.Want(200, path, nil).Text("server/version"); got != version {
				t.Errorf("%s gave %s", path, got)
			}
		}
		origin = node.URL
	}
	t.Logf("%d records", len(want))
}

// Real records break the schema in many ways, so they make good cards for a site to publish. So do the real cards.
func TestWhatIsConvertedPassesTheOfficialSchema(t *testing.T) {
	validate := validator(t)
	var documents [][]byte
	for _, line := range linesOfRecords(t) {
		documents = append(documents, must(serverjson.ParseRecord(line)).Server)
	}
	must(0, filepath.WalkDir(shared(t, "corpus"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && isCatalogOrCard(entry) {
			documents = append(documents, must(os.ReadFile(path)))
		}
		return err
	}))
	converted := 0
	for _, document := range documents {
		card, err := catalog.ParseCard(document)
		if err != nil || card.Kind != catalog.KindMCP {
			continue
		}
		server := serverjson.Conversion{Card: card, CardURL: "https://a.example/card", Domain: "a.example"}.ServerJSON()
		if server == nil {
			if len(card.Packages) > 0 {
				t.Errorf("its packages were lost: %s", document)
			}
			continue
		}
		converted++
		if err := validate("mcp-server-json.schema.json", server); err != nil {
			t.Errorf("%s: %v", server, err)
		}
	}
	if t.Logf("%d converted", converted); converted == 0 {
		t.Error("nothing was converted")
	}
}
