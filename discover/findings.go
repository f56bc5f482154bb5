package discover

import (
	"errors"
	"fmt"
	"slices"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/limit"
)

const (
	codeSiteLimit = "site-limit"
	codeHTMLPage  = "html-page"
)

// notes collects findings, and bounds how many of one code a document can cause.
type notes struct {
	findings []catalog.Finding
	counts   map[[2]string]int
}

func (n *notes) keep(document string, findings ...catalog.Finding) {
	if n.counts == nil {
		n.counts = map[[2]string]int{}
	}
	for _, f := range findings {
		key := [2]string{document, f.Code}
		n.counts[key]++
		if f.Document = document; n.counts[key] == limit.Findings+1 {
			f.Pointer, f.Message = "", fmt.Sprintf("there are more than %d findings of this code; the rest are left out", limit.Findings)
		}
		if n.counts[key] <= limit.Findings+1 {
			n.findings = append(n.findings, f)
		}
	}
}

func (n *notes) note(severity catalog.Severity, code, document, pointer, message, hint string) {
	n.keep(document, catalog.Finding{Severity: severity, Code: code, Pointer: pointer, Message: message, Hint: hint})
}

// findingOf names the cause of a failed fetch or parse.
func findingOf(err error) catalog.Finding {
	if f, ok := errors.AsType[*catalog.Finding](err); ok {
		return *f
	}
	if e, ok := errors.AsType[*fetch.Error](err); ok {
		return catalog.Finding{Severity: catalog.Error, Code: e.Code, Message: e.Message, Hint: e.Hint}
	}
	return catalog.Finding{Severity: catalog.Error, Code: fetch.CodeUnreachable, Message: err.Error()}
}

// causeOf is findingOf, and tells a browser check from any other page.
func causeOf(body []byte, err error) catalog.Finding {
	f := findingOf(err)
	if f.Code == codeHTMLPage {
		if block := fetch.BotBlock(body); block != nil {
			return findingOf(block)
		}
	}
	return f
}

// attempt records a place that gave nothing, once.
func (c *crawl) attempt(address string, via Via, cause catalog.Finding, refused bool) bool {
	if slices.ContainsFunc(c.tried, func(a Attempt) bool { return a.URL == address }) {
		return false
	}
	c.tried = append(c.tried, Attempt{URL: address, Via: via, Code: cause.Code, Message: cause.Message, Refused: refused})
	return true
}

// fail records a lead that gave no document.
func (c *crawl) fail(l lead, a *answer, err error) {
	f := causeOf(a.body, err)
	// Many hosts answer every path with a page, so that is no document at all.
	refused := a.err == nil && f.Code != codeHTMLPage && f.Code != fetch.CodeBotBlock || f.Code == fetch.CodeTooLarge
	if !c.attempt(l.url.String(), l.via, f, refused) || l.isGuess() && f.Code == fetch.CodeNotFound || l.via == ViaPath && !refused {
		return
	}
	c.tried[len(c.tried)-1].IsCard = l.isCard
	if l.isGuess() && !refused {
		f.Severity = catalog.Warning
	}
	c.truncated = c.truncated || f.Code == codeSiteLimit
	c.keep(l.url.String(), f)
}

// truncate records, once, that a limit left part of the site unread.
func (c *crawl) truncate(code, document, message string) {
	c.truncated = true
	if !slices.ContainsFunc(c.findings, func(f catalog.Finding) bool { return f.Message == message }) {
		c.note(catalog.Error, code, document, "", message, "name one of the nested catalogs as the target")
	}
}

func (c *crawl) tooManyEntries(d *document) {
	c.truncate(codeSiteLimit, d.URL, fmt.Sprintf("the site has more entries than the limit of %d; the rest were not read", limit.Entries))
}

func (c *crawl) tooDeep(d *document, pointer string) {
	c.truncated = true
	c.note(catalog.Error, "nesting-limit", d.URL, pointer,
		fmt.Sprintf("a catalog is nested deeper than the limit of %d below the root, and was not read", limit.Nesting), "flatten the catalogs")
}
