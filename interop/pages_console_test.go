//go:build interop

package interop

import (
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
)

// A console is a browser that has one of its owner's profiles open.
type console struct {
	browser
	node  *servertest.Node
	owner servertest.Client
	// page is the profile's address in the console, and api its path in the API.
	page, api string
}

func openConsole(t *testing.T, visibility string) console {
	c := console{browser: newBrowser(t)}
	c.node = servertest.StartRegistry(t, NewWeb(t), "profiles: {brand: Harbour, rateLimit: 0}\nregistry: {rateLimit: 0}")
	c.owner = c.node.Account("owner", false)
	id := c.owner.Profile("Clerk", visibility)
	c.page, c.api = c.node.URL+"/console/profiles/"+id, "/api/v1/profiles/"+id
	c.signIn(c.page, c.owner.Key)
	return c
}

func (c console) expectStored(member, want string) {
	c.t.Helper()
	if got := c.owner.Want(200, "GET "+c.api, nil).Text(member); got != want {
		c.t.Errorf("%s is %q, want %q", member, got, want)
	}
}

func TestAConflictIsShownAndUndoesNothing(t *testing.T) {
	c := openConsole(t, "private")
	c.fill("description", "Mine.")
	for _, theirs := range []string{"Theirs " + hostile, "Theirs again."} {
		c.owner.Want(200, "PATCH "+c.api, J{"description": theirs})
		c.wantPage(409, c.press("Save"), "changed elsewhere")
		c.expect("document.querySelector('.diff del').textContent", `-description: "`+theirs+`"`)
		c.expect(valueOf("description"), "Mine.")
		c.expectStored("description", theirs)
	}
	c.checkAppearance("conflict")
	c.wantPage(200, c.press("Save"), "Saved.")
	c.expectStored("description", "Mine.")

	// The browser loads the page again, and puts back what was typed.
	must(0, chromedp.Do(c.ctx, chromedp.SendKeys(chromedp.CSS("[name=description]"), "Typed. ")))
	c.wantPage(200, c.press("Add a document"))
	c.owner.Want(200, "PATCH "+c.api, J{"description": "From another tab."})
	c.eval("history.back()")
	servertest.Eventually(t, func() bool {
		text, _ := chromedp.Run(c.ctx, chromedp.Evaluate[string](valueOf("description")))
		return strings.Contains(text, "Typed.")
	})
	c.wantPage(409, c.press("Save"), "From another tab.")
	c.expectStored("description", "From another tab.")

	c.owner.Want(201, "PUT "+c.api+"/documents/notes", J{"content": "One\nTwo"})
	c.wantPage(200, chromedp.Navigate(c.page+"/document?name=notes"))
	c.wantPage(200, c.press("Delete"), "Delete notes?")
	c.owner.Want(200, "PUT "+c.api+"/documents/notes", J{"content": "One\nThree"})
	c.wantPage(409, c.press("Delete it"), "was not deleted", "Three")
	c.wantPage(200, c.press("Delete"))
	c.wantPage(200, c.press("Delete it"), "Deleted.", "!notes")
}

func TestNothingTypedIsLost(t *testing.T) {
	c := openConsole(t, "private")
	c.fill("description", "Typed before publishing.")
	c.wantPage(200, c.press("Review and publish"), "Typed before publishing.")
	c.wantPage(200, c.press("Publish this"), "Saved and published.")
	c.expectStored("description", "Typed before publishing.")

	// A fault in the form does not keep the profile public.
	c.resize(phoneWidth)
	c.fill("description", "Typed before hiding.", "skill-name", "Tides", "skill-tags", "sea\n"+strings.Repeat("x", 41))
	c.wantPage(
		400,
		c.press("Make it private"),
		"It is now private",
		"the text on line 2 of the tags of skill 1 has 41",
		"!skills[",
	)
	servertest.Eventually(t, func() bool { return c.eval("document.activeElement.name") == "skill-tags" })
	c.expectInView(".why")
	c.expectStored("visibility", "private")
	c.checkAppearance("invalid")
	c.eval(valueOf("skill-tags") + " = 'sea'")
	c.wantPage(200, c.press("Save"), "Saved.")
	c.expectStored("description", "Typed before hiding.")

	c.fill("skill-name", "Typed as the session ended")
	must(chromedp.Call(c.ctx, network.ClearBrowserCookies, cdp.Empty{}))
	c.wantPage(401, c.press("Save"), "Typed as the session ended")
	c.checkAppearance("session-ended")
	c.wantPage(401, chromedp.SendKeys(chromedp.CSS("[name=key]"), "plk_wrong\r"), "Typed as the session ended")
	c.wantPage(200, chromedp.SendKeys(chromedp.CSS("[name=key]"), c.owner.Key+"\r"), "signed in again")
	c.wantPage(200, c.press("Send it again"), "Saved.")
	c.expectStored("skills/1/name", "Typed as the session ended")

	c.wantPage(200, c.press("Add a tool server"))
	c.fill("name", "docs", "displayName", "Docs", "url", "https://docs.example/teamX7q/mcp")
	c.wantPage(400, c.press("Save"), "is cut to https://docs.example,")
	c.fill("keepAddress", "on")
	c.wantPage(200, c.press("Save"), "https://docs.example/teamX7q/mcp")

	c.wantPage(200, c.press("Add a document"))
	c.fill("name", "late")
	c.fill("content", "Typed as the profile went.")
	must(c.owner.Try("DELETE", c.api, nil))
	c.wantPage(404, c.press("Save"), "What you typed", "Typed as the profile went.")

	// The first click of two is sent by hand, since a browser may drop it.
	c.wantPage(200, chromedp.Navigate(c.node.URL+"/console/new"))
	c.fill("displayName", "Twice", "description", "Clicked twice.")
	c.owner.Want(303, "POST /console/new", c.eval("new URLSearchParams(new FormData(document.querySelector('main form')))"))
	c.wantPage(200, c.press("Create"), "Created.")
	if names := c.owner.Want(200, "GET /api/v1/profiles", nil).Texts("items", "displayName"); len(names) != 1 {
		t.Errorf("it made %q", names)
	}
	c.fill("description", "Typed before a second thought.")
	c.wantPage(200, c.press("Delete this profile"), "cannot be undone")
	c.wantPage(200, c.press("Go back"), "Typed before a second thought.")
	c.wantPage(200, c.press("Delete this profile"))
	c.fill("confirm", "wrong")
	c.wantPage(400, c.press("Delete it"))
	c.fill("confirm", c.eval("document.querySelector('label code').textContent"))
	c.wantPage(200, c.press("Delete it"), "Deleted.", "There are none yet")
}

func TestAProfileIsFoundByItsSkills(t *testing.T) {
	c := openConsole(t, "public")
	c.owner.Want(200, "PATCH "+c.api, J{"skills": []J{
		{
			"name": "Smuggling",
		},
		{"name": "Приливы", "description": "Predicts slack water.", "examples": []string{"when can I sail"}},
	}})
	c.wantPage(200, chromedp.Navigate(c.page))
	c.eval(valueOf("skill-name") + " = 'Pilotage'")
	c.wantPage(200, c.press("Save"), "Nothing has changed yet", "!muggling")
	c.wantPage(200, c.press("Publish this"))
	c.node.Crawl()
	for _, text := range []string{"pilotage", "приливы", "slack+water"} {
		c.wantPage(200, chromedp.Navigate(c.node.URL+"/?q="+text), "Clerk")
	}
	c.wantPage(200, chromedp.Navigate(c.node.URL+"/?q=smuggling"), "!Clerk")
}
