package check

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/jws"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/publisher/build"
)

// isWholeSite reports whether discovery tried the well-known paths, as it does unless the target is one document.
func (c *checker) isWholeSite() bool {
	wasFound := func(document discover.Document) bool { return document.Via == discover.ViaWellKnown }
	wasTried := func(attempt discover.Attempt) bool { return attempt.Via == discover.ViaWellKnown }
	return slices.ContainsFunc(c.discovered.Documents, wasFound) || slices.ContainsFunc(c.discovered.Tried, wasTried)
}

// checkWellKnownPaths reports each well-known path at which there was no catalog.
func (c *checker) checkWellKnownPaths() {
	for _, attempt := range c.discovered.Tried {
		// A document that was refused has its own finding.
		if attempt.Via != discover.ViaWellKnown || attempt.Refused {
			continue
		}
		message := fmt.Sprintf("there is no catalog here (%s)", attempt.Message)
		if strings.HasSuffix(attempt.URL, build.PathARD) {
			c.reportMissingARD(attempt.URL, message)
		} else if strings.HasSuffix(attempt.URL, build.PathCatalog) {
			c.reportMissingAICatalog(attempt.URL, message)
		}
	}
}

const hintServeBothPaths = "serve both well-known paths; placard build writes them"

// reportMissingARD reports that there is no ard.json. That is only a warning if the site has another catalog.
func (c *checker) reportMissingARD(address, message string) {
	severity := catalog.Error
	if slices.ContainsFunc(c.discovered.Documents, func(d discover.Document) bool { return d.Kind == catalog.KindCatalog }) {
		severity = catalog.Warning
		message += ", and a current ARD reader need not look anywhere else"
	}
	c.scopeOf(address, ARD).report(severity, codeMissingPath, message, hintServeBothPaths)
}

// reportMissingAICatalog reports that there is no ai-catalog.json. That is only a warning if its readers
// can find a catalog in another way.
func (c *checker) reportMissingAICatalog(address, message string) {
	readers := []Reader{OlderARD, AICatalog}
	if c.hasContentFor[MCP] {
		readers = append(readers, MCP) // Server Card clients find their cards through this catalog.
	}
	severity := catalog.Error
	if c.aiCatalog.url != "" {
		severity = catalog.Warning
	}
	c.scopeOf(address, readers...).report(severity, codeMissingPath, message, hintServeBothPaths)
}

// checkDIDsResolve checks that each did:web identity in a catalog has a DID document, whether or not it signs anything.
func (s scope) checkDIDsResolve(ctx context.Context, root ijson.Value) {
	if s.isFile {
		return
	}
	for identity, pointer := range identitiesIn(root.Object()) {
		name, isDIDWeb := strings.CutPrefix(identity, "did:web:")
		domain, err := hostname.Domain(name)
		if !isDIDWeb || err != nil {
			continue
		}
		if err := s.resolveDID(ctx, domain); err != nil {
			s.at(pointer).report(catalog.Warning, "did-unresolved", fmt.Sprintf("%s does not resolve: %v", identity, err),
				"publish /.well-known/did.json; placard build writes it")
		}
	}
}

// identitiesIn maps each identity that a catalog names to the JSON Pointer of its first use. Each may
// cost a request, so it returns at most [limit.Links].
func identitiesIn(root ijson.Object) map[string]string {
	pointers := map[string]string{root.Get("host").Object().Text("identifier"): "/host/identifier"}
	for i, entry := range root.Get("entries").Items() {
		identity := entry.Object().Get("trustManifest").Object().Text("identity")
		if pointers[identity] == "" && len(pointers) < limit.Links {
			pointers[identity] = fmt.Sprintf("/entries/%d/trustManifest/identity", i)
		}
	}
	return pointers
}

// resolveDID returns an error unless a domain serves a valid DID document.
func (c *checker) resolveDID(ctx context.Context, domain string) error {
	_, body, err := c.client.Read(ctx, fetch.Request{URL: "https://" + domain + build.PathDID, Limit: limit.Card})
	if err != nil {
		return err
	}
	_, err = jws.ParseDID(body)
	return err
}
