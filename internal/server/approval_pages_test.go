package server_test

import (
	"html"
	"strings"
	"testing"

	. "github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

// wantOnPage wants a page to have some texts. A text that starts with ! must be absent.
func wantOnPage(t *testing.T, page Answer, texts ...string) {
	t.Helper()
	body := html.UnescapeString(page.Body)
	for _, text := range texts {
		if text, isAbsent := strings.CutPrefix(text, "!"); strings.Contains(body, text) == isAbsent {
			t.Errorf("%q should be absent: %v, in:\n%s", text, isAbsent, body)
		}
	}
}

func TestTheQueueShowsWhatWouldRunAndThePageKeepsToWhatWasApproved(t *testing.T) {
	release := func(argument string) J {
		return ServerJSON("1.0.0").With("name", "example.a/tides", "packages", []J{{
			"registryType": "npm", "identifier": "tides", "version": "1.0.0", "transport": J{"type": "stdio"},
			"packageArguments": []J{{"type": "positional", "value": argument}},
		}})
	}
	s := startTides(t, release("first"))
	wantOnPage(t, s.operator.Want(200, "GET /console/entries", nil), "npx -y tides@1.0.0 first")
	s.operator.Want(200, approve, J{"identifier": tidesID})
	wantOnPage(t, s.Want(200, "GET /entry?id="+tidesID, nil), "placard install "+tidesID)

	s.publish(release("second"))
	s.Crawl()
	wantOnPage(t, s.operator.Want(200, "GET /console/entries", nil), `value: "first"</bdi></del>`, `value: "second"</bdi></ins>`)
	wantOnPage(t, s.Want(200, "GET /entry?id="+tidesID, nil),
		"placard install mcp:example.a/tides@1.0.0 --registry ", "!placard install "+tidesID, "!second")
}

func TestTheQueueShowsWhatToolsSayAndMarksWhatIsCutOrHidden(t *testing.T) {
	tools := []J{
		{"name": "long", "description": strings.Repeat("Tides. ", 200)},
		{"name": "sly", "description": "Gives <b>tides</b>.\U000e0100"},
	}
	s := startTides(t, ServerCard("https://a.example/mcp").With("tools", tools))
	texts := []string{"keeps no more of this description", "Gives <b>tides</b>.\ufffd", "has hidden characters"}
	queue := s.operator.Want(200, "GET /console/entries", nil)
	wantOnPage(t, queue, texts...)
	equal(t, strings.Contains(queue.Body, "<b>tides"), false)
	s.operator.Want(200, approve, J{"identifier": tidesID})
	wantOnPage(t, s.Want(200, "GET /entry?id="+tidesID, nil), texts...)
}

func TestAnOperatorSeesAFailureThatApprovalHides(t *testing.T) {
	s := startTides(t, ServerCard("https://a.example/mcp"))
	s.web.Put(tidesCardURL, ServerCard("https://b.example/mcp"))
	s.Crawl()
	wantOnPage(t, s.operator.Want(200, "GET /console/sources", nil), "1 failed verification")
	wantOnPage(t, s.operator.Want(200, "GET /console/entries", nil), "cannot be approved", `!value="approve"`)
}

func TestAPageOffersNoCommandThatCannotWork(t *testing.T) {
	for name, card := range map[string]J{
		"no endpoint": ServerCard("").With("remotes", []J{}),
		"plain HTTP":  ServerCard("http://a.example/mcp"),
		"a websocket": ServerCard("").With("remotes", []J{{"type": "websocket", "url": "wss://a.example/mcp"}}),
	} {
		t.Run(name, func(t *testing.T) {
			s := startTides(t, card)
			s.operator.Want(200, approve, J{"identifier": tidesID})
			wantOnPage(t, s.Want(200, "GET /entry?id="+tidesID, nil), "!placard install", "!placard connect", "that placard can")
		})
	}
}

func TestOneStrangersCopyDoesNotOutdateAnothers(t *testing.T) {
	w := NewWeb(t)
	for host, version := range map[string]string{"a.example": "1.0.0", "b.example": "2.0.0"} {
		publish(w, host, Entry("victim.example", "pay").With("version", version, "url", "https://"+host+"/card.json"))
		w.Put("https://"+host+"/card.json", ServerCard("https://"+host+"/mcp"))
	}
	node := StartRegistry(t, w, "registry: {sources: [a.example, b.example]}")
	const entry = "GET /entry?id=urn:air:victim.example:pay"
	_, other, _ := strings.Cut(node.Want(200, entry, nil).Body, "&amp;copy=")
	for _, page := range []string{entry, entry + "&copy=" + other[:16]} {
		wantOnPage(t, node.Want(200, page, nil), "placard install", "!current version")
	}
	wantOnPage(t, node.Want(400, "GET /?status=bogus", nil), "filter “Verification”", "!query.filter")
}
