package server_test

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	. "github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

// Templates read Go names by reflection, so only rendering a page shows that a renaming has broken it.
func TestPagesNameTheSite(t *testing.T) {
	node := Start(t, platformYAML+"name: Harbour", SQLite(t))
	id := node.Account("owner", false).Profile("Tides", "public")
	for path, want := range map[string]string{
		"/":              "example.com lists its services",
		"/a/" + id + "/": "example.com signs these",
	} {
		page := node.Want(200, "GET "+path, nil).Body
		if !strings.Contains(page, want) || !strings.Contains(page, "Harbour</title>") {
			t.Errorf("%s is %q", path, page)
		}
	}
}

func TestAFormOverTheLimitIsGivenBack(t *testing.T) {
	node := Start(t, platformYAML, SQLite(t))
	owner := node.Account("owner", false)
	path := "/console/profiles/" + owner.Profile("Tides", "private") + "/document"
	cookie, _, _ := strings.Cut(node.Want(303, "POST /console/sign-in", "key="+owner.Key).Header.Get("Set-Cookie"), ";")
	empty := node.Want(200, "GET "+path, nil, "Cookie", cookie).Body
	csrf := regexp.MustCompile(`name="csrf" value="(\w+)"`).FindStringSubmatch(empty)[1]
	content := strings.Repeat("海", 150_000)
	form := url.Values{"csrf": {csrf}, "name": {"long"}, "content": {content}}.Encode()
	// Each of these needs the place that an earlier one has given up.
	for range 4 {
		page := node.Want(400, "POST "+path, form, "Cookie", cookie).Body
		if !strings.Contains(page, content) || !strings.Contains(page, "the content has 450000 bytes") {
			t.Fatalf("%.2000s", page)
		}
	}
}

func TestCheckingASiteThatHangsSaysSo(t *testing.T) {
	t.Parallel()
	w := NewWeb(t)
	w.Handle("https://slow.example/*", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	page := Must(StartRegistry(t, w, "registry:").Try("POST", "/check", "domain=slow.example")).Body
	if !strings.Contains(page, "could not be read, so nothing was checked") || strings.Contains(page, "Publish one") {
		t.Error(page)
	}
}
