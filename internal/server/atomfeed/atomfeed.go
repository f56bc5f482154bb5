// Package atomfeed serves a registry's history as an Atom feed (RFC 4287).
package atomfeed

import (
	"encoding/xml"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/registry"
	"github.com/placard/placard/internal/server/gate"
	"github.com/placard/placard/internal/server/restapi"
)

// Path is where the feed is served.
const Path = "/changes.atom"

// A Feed is the handler of [Path]. It takes the parameters of the API's list of changes.
type Feed struct {
	Registry *registry.Registry
	Gate     *gate.Gate
	// Base is the site's origin.
	Base string
}

// These are Atom's elements. A title or a content with no type is plain text, so a reader shows a stranger's markup as it is.
type (
	feed struct {
		XMLName xml.Name  `xml:"http://www.w3.org/2005/Atom feed"`
		ID      string    `xml:"id"`
		Title   string    `xml:"title"`
		Updated time.Time `xml:"updated"`
		Author  string    `xml:"author>name"`
		Links   []link    `xml:"link"`
		Entries []entry   `xml:"entry"`
	}
	entry struct {
		ID       string    `xml:"id"`
		Title    string    `xml:"title"`
		Updated  time.Time `xml:"updated"`
		Link     link      `xml:"link"`
		Category category  `xml:"category"`
		Content  string    `xml:"content"`
	}
	link struct {
		Rel  string `xml:"rel,attr"`
		Href string `xml:"href,attr"`
	}
	category struct {
		Term ard.ChangeKind `xml:"term,attr"`
	}
)

func (f *Feed) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := f.read(r)
	if err != nil {
		f.Gate.Refuse(w, err, f.Base, restapi.Prefix)
		return
	}
	header := w.Header()
	header.Set("Content-Type", "application/atom+xml; charset=utf-8")
	header.Set("X-Content-Type-Options", "nosniff")
	// What it holds depends on who asks.
	header.Set("Cache-Control", "no-store")
	_, _ = w.Write(append([]byte(xml.Header), body...)) //nolint:gosec // The encoder has escaped it.
}

func (f *Feed) read(r *http.Request) ([]byte, error) {
	caller, err := f.Gate.Admit(r)
	if err != nil {
		return nil, err
	}
	query := ard.ReadChangeQuery(r.URL.Query())
	request := api.PageRequest{Size: new(limit.PageSize), Token: r.URL.Query().Get("pageToken")}
	page, err := f.Registry.Changes(r.Context(), caller, query, request)
	if err != nil {
		return nil, err
	}
	values := query.Values()
	self, host := f.address(Path, values), hostname.FromRawURL(f.Base)
	out := feed{
		ID:      self,
		Title:   "Changes at " + host,
		Author:  host,
		Updated: time.Unix(0, 0).UTC(),
		Links:   []link{{Rel: "self", Href: self}},
	}
	if page.PageToken != "" {
		values.Set("pageToken", page.PageToken)
		out.Links = append(out.Links, link{Rel: "next", Href: f.address(Path, values)}) // RFC 5005 §3
	}
	for _, change := range page.Changes {
		out.Entries = append(out.Entries, f.entryOf(&change))
		if change.At.After(out.Updated) {
			out.Updated = change.At
		}
	}
	return xml.MarshalIndent(out, "", "  ")
}

func (f *Feed) entryOf(change *ard.Change) entry {
	const changes = restapi.Prefix + "/changes"
	return entry{
		ID:       f.Base + Path + "#" + change.ID,
		Title:    printable(fmt.Sprintf("%s: %s", change.Kind, change.Identifier)),
		Updated:  change.At,
		Link:     link{Rel: "alternate", Href: f.address(changes, ard.ChangeQuery{Identifier: change.Identifier}.Values())},
		Category: category{Term: change.Kind},
		Content:  printable(fmt.Sprintf("%s (listed by %s)", change.Summary(), change.ListedBy)),
	}
}

func (f *Feed) address(path string, query url.Values) string {
	return strings.TrimSuffix(f.Base+path+"?"+query.Encode(), "?")
}

// printable replaces the characters by which a stranger could break a line or reverse the text around it.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return unicode.ReplacementChar
	}, text)
}
