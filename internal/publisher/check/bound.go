package check

import (
	"cmp"
	"context"
	"fmt"
	"net/url"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/format/binding"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/format/ijson"
)

// checkBoundFiles checks the files that an entry's card binds, and how they are served.
func (c *checker) checkBoundFiles(ctx context.Context, entry discover.Entry, content ijson.Value) {
	card, err := catalog.ParseCard(content)
	if err != nil || c.isFile {
		return
	}
	if card.BindsServerJSON() {
		c.checkBoundFile(ctx, entry, content, binding.ServerJSON, scope.checkServerJSON)
	}
	if card.BindsDefinitions() {
		c.checkBoundFile(ctx, entry, content, binding.Definitions, scope.checkDefinitions)
	}
}

// checkBoundFile fetches the file that one member of a card binds, and gives its JSON, or nil, to check.
func (c *checker) checkBoundFile(
	ctx context.Context,
	entry discover.Entry,
	card ijson.Value,
	member string,
	check func(scope, ijson.Value),
) {
	if entry.Card == nil {
		c.readEveryCard.Do(func() { c.addBoundFileFindings(ctx) })
	}
	bound, _ := binding.Find(card, member)
	base, err := url.Parse(cmp.Or(entry.URL, entry.Document))
	if err != nil || bound.URL == "" {
		return
	}
	address, err := base.Parse(bound.URL)
	if err != nil || c.hasTooManyTimeouts(address.String()) {
		return
	}
	s := c.scopeOf(c.client.Canonical(address).String(), MCP)
	// Discovery reports a file that is out of reach.
	if body, err := s.fetchAndCheckHeaders(ctx, "application/json"); err == nil {
		check(s, s.keepAndParse(s.document, body))
	} else if err.Code == catalog.CodeTimeout {
		c.countTimeout(s.document)
	}
}

// checkDefinitions checks the hash of each tool and prompt. Discovery reports a file of the wrong shape.
func (s scope) checkDefinitions(content ijson.Value) {
	for _, kind := range []definition.Kind{definition.Tool, definition.Prompt} {
		for i, item := range content.Object().Get(kind.Plural()).Items() {
			if d := definition.New(kind, item); item.Object().Text(definition.HashMember) != d.Hash {
				s.at(fmt.Sprintf("/%s/%d", kind.Plural(), i)).report(catalog.Error, "content-hash",
					fmt.Sprintf("the %s %.128q lacks its contentHash, which is %s", kind, d.Name, d.Hash),
					"write the file with placard build")
			}
		}
	}
}

// addBoundFileFindings has discovery check the files that unsigned cards bind. By default it reads no such card.
func (c *checker) addBoundFileFindings(ctx context.Context) {
	options := c.options.Find
	options.ReadCards = true
	options.Progress = nil
	report, err := discover.Find(ctx, c.target, options)
	if err != nil {
		return // The context is done, which the caller reports.
	}
	for _, finding := range report.Findings {
		if finding.Code == catalog.CodeBoundFile {
			c.addFinding([]Reader{MCP}, finding)
		}
	}
}
