package discover

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/fetch/memory"
	"github.com/placard/placard/internal/format/binding"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/trust"
)

// A boundFile is a kind of file that a Server Card can bind by digest.
type boundFile struct {
	// member is the member of the card's "_meta" that holds the binding.
	member string
	// name is what messages call the file.
	name    string
	maxSize int64
	isBound func(*catalog.Card) bool
	// attach puts the file into the entry, or says why it is refused. The content has matched the digest.
	attach     func(ctx context.Context, e *Entry, content []byte) error
	isAttached func(Entry) bool
}

var boundFiles = []boundFile{{
	member: binding.ServerJSON, name: "server.json", maxSize: limit.Card, isBound: (*catalog.Card).BindsServerJSON,
	attach: attachServerJSON, isAttached: func(e Entry) bool { return e.ServerJSON != nil },
}, {
	member: binding.Definitions, name: "list of tools", maxSize: limit.Definitions, isBound: (*catalog.Card).BindsDefinitions,
	attach: attachDefinitions, isAttached: func(e Entry) bool { return e.Definitions != nil },
}}

// filesBoundBy returns the kinds of file that the card of e binds.
func filesBoundBy(e Entry) []boundFile {
	var bound []boundFile
	for _, file := range boundFiles {
		if e.Card != nil && file.isBound(e.Card) {
			bound = append(bound, file)
		}
	}
	return bound
}

// lacksBoundFile reports whether the card of e binds a file that e does not hold.
func lacksBoundFile(e Entry) bool {
	return slices.ContainsFunc(filesBoundBy(e), func(file boundFile) bool { return !file.isAttached(e) })
}

// verdictOnCard returns the verdict that covers the card of the copy shown, or else that copy's own.
// The copy that is shown covers the most, but need not be the one with the card's digest.
func verdictOnCard(shown Entry, judged []Entry) trust.Verdict {
	i := slices.IndexFunc(judged, func(e Entry) bool { return e.URL == shown.URL && coversArtifact(e) })
	if coversArtifact(shown) || shown.URL == "" || i < 0 {
		return shown.Verdict
	}
	return judged[i].Verdict
}

// attachBoundFiles fetches and checks the files that the card of e binds, and returns why any was left out.
// If one makes the verdict on the card fail, that becomes the verdict of e, which then holds none of the files.
func (p *targetPass) attachBoundFiles(ctx context.Context, e *Entry, onCard trust.Verdict) []catalog.Finding {
	if hasFailed(*e) || e.DigestUnchecked {
		return nil // The card itself must not be used.
	}
	var findings []catalog.Finding
	withFiles := *e
	for _, file := range filesBoundBy(*e) {
		bound, _ := binding.Find(e.Card.JSON(), file.member)
		content, problem := onCard.CheckBoundFile(file.name, bound.Digest, func() ([]byte, error) {
			return p.fetchBoundFile(ctx, *e, bound.URL, file.maxSize)
		})
		if onCard.Status == trust.Failed {
			e.Verdict = onCard
			e.ServedBySigner = false
			e.Keys = nil
			return findings
		}
		if problem != nil {
			findings = append(findings, boundFileFinding(*e, problem.Reason, problem.Hint))
			continue
		}
		if err := file.attach(ctx, &withFiles, content); err != nil {
			reason := fmt.Sprintf("the %s that the card binds was refused: %s", file.name, findingOf(err).Message)
			findings = append(findings, boundFileFinding(*e, reason, "write it and the card from one source; placard build does"))
		}
	}
	*e = withFiles
	return findings
}

func boundFileFinding(e Entry, reason, hint string) catalog.Finding {
	return catalog.Finding{
		Severity: catalog.Error, Code: catalog.CodeBoundFile, Message: fmt.Sprintf("%s: %s", e.Identifier, reason), Hint: hint,
	}
}

// fetchBoundFile fetches the file at a reference in the card of e. It counts against the site's limit of memory.
func (p *targetPass) fetchBoundFile(ctx context.Context, e Entry, reference string, maxSize int64) ([]byte, error) {
	if reference == "" {
		return nil, errors.New("the card gives no url for it")
	}
	cardAddress := e.URL
	if cardAddress == "" {
		cardAddress = e.Document
	}
	base, _ := url.Parse(cardAddress) // With no base, a relative reference is refused when it is fetched.
	address, err := p.resolve(base, reference)
	if err != nil {
		return nil, err
	}
	result := p.fetcher.get(ctx, fetch.Request{URL: address.String(), Accept: "application/json, */*;q=0.1", Limit: maxSize})
	if result.err != nil {
		return nil, fmt.Errorf("%.300s: %w", address, result.err)
	}
	return result.body, nil
}

// attachServerJSON sets e.ServerJSON, unless the file is about another server or version than the card.
func attachServerJSON(ctx context.Context, e *Entry, content []byte) error {
	server, err := parseCard(ctx, content)
	switch {
	case err != nil:
		return err
	case server.Kind != catalog.KindMCP || !server.IsServerJSON():
		return errors.New("it is a card, not a server.json")
	case server.Name != e.Card.Name || server.Version != e.Card.Version:
		return fmt.Errorf("it describes %.200q at version %.60q, but the card describes %.200q at version %.60q",
			server.Name, server.Version, e.Card.Name, e.Card.Version)
	}
	e.ServerJSON = server
	return nil
}

// attachDefinitions sets e.Definitions.
func attachDefinitions(ctx context.Context, e *Entry, content []byte) error {
	if err := memory.Take(ctx, memory.ParseCost(content)); err != nil {
		return err
	}
	definitions, err := definition.Parse(content)
	if err != nil {
		return err
	}
	e.Definitions = definitions
	e.DefinitionCounts = &DefinitionCounts{Tools: len(definitions.Tools), Prompts: len(definitions.Prompts)}
	return nil
}

// SignsDefinitions reports whether the publisher has signed the server's tools, prompts and instructions: the entry
// is verified, and that covers a card which binds them. [Entry.Definitions] is still nil if they were out of reach.
func (e *Entry) SignsDefinitions() bool {
	return e.Card != nil && e.Card.BindsDefinitions() && e.Status == trust.Verified && coversArtifact(*e)
}
