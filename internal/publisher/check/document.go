package check

import (
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/trust"
)

// checkDocument checks a catalog or a card that discovery accepted.
func (c *checker) checkDocument(ctx context.Context, document discover.Document) {
	if document.Kind == catalog.KindCatalog {
		c.checkCatalog(ctx, document)
		return
	}
	if document.Via == discover.ViaMCPRegistry {
		c.isServerJSON = true
		return // checkEntry checks the server.json in the record.
	}
	s := c.scopeOf(document.URL, readerOfCard(document.Kind))
	content := s.reload(ctx, "application/json")
	if document.Via == discover.ViaTarget && document.Kind == catalog.KindMCP && isMeantAsServerJSON(document.URL, content) {
		c.isServerJSON = true
		s.checkServerJSON(content)
		return
	}
	s.checkCard(document.Kind, content)
}

func (c *checker) checkCatalog(ctx context.Context, document discover.Document) {
	s := c.scopeOf(document.URL, c.readersOfCatalog(document.URL)...)
	c.markContentFor(s.readers...)
	if document.Via == discover.ViaJSONLD {
		return // It is embedded in a page, so there is no JSON file to check.
	}
	isForAICatalog := slices.Contains(s.readers, AICatalog)
	mediaType := catalog.TypeARD
	if isForAICatalog {
		mediaType = catalog.TypeCatalog
	}
	value := s.reload(ctx, mediaType)
	if value == nil {
		return
	}

	if document.Via == discover.ViaNested {
		s.checkSchema(AICatalog, aiCatalogAnyVersionSchema, value)
	} else {
		s.checkRootCatalogSchemas(value)
		if isForAICatalog && c.aiCatalog.url == "" {
			root := value.Object()
			c.aiCatalog = rootCatalog{
				url:         document.URL,
				specVersion: root.Text("specVersion"),
				hasHost:     root.Get("host").IsObject(),
			}
		}
	}
	s.checkDIDsResolve(ctx, value)
	if signature := document.HostSignature; signature != nil && signature.Outcome != trust.OutcomeGood {
		s.at("/host/trustManifest").report(catalog.Warning, signature.Code, signature.Reason, signature.Hint)
	}
}

// checkRootCatalogSchemas checks a root catalog against the schema of each of the scope's readers.
func (s scope) checkRootCatalogSchemas(value ijson.Value) {
	schemas := map[Reader]rule{OlderARD: olderARDSchema, ARD: currentARDSchema, AICatalog: aiCatalogSchema}
	for _, reader := range s.readers {
		s.checkSchema(reader, schemas[reader], value)
	}
}

// checkSchema reports, as errors for one reader, each way in which value departs from that reader's schema.
func (s scope) checkSchema(reader Reader, schema rule, value ijson.Value) {
	s.markContentFor(reader)
	schema(value, jsontext.Pointer(s.pointer), func(code string, at jsontext.Pointer, message, hint string) {
		s.markSchemaBroken(reader)
		s.forReaders(reader).at(string(at)).report(catalog.Error, code, message, hint)
	})
}

// reload reads the scope's document again, because discovery keeps neither its headers nor its exact
// text. It returns nil if the document cannot be read or is not JSON.
func (s scope) reload(ctx context.Context, mediaType string) ijson.Value {
	var body []byte
	if strings.Contains(s.document, "://") {
		var cause *fetch.Error
		body, cause = s.fetchAndCheckHeaders(ctx, mediaType)
		if cause != nil {
			s.report(catalog.Error, cause.Code, "it could not be read again: "+cause.Message, cause.Hint)
		}
	} else if s.isFile {
		body, _ = os.ReadFile(s.document) // Discovery has just read it.
	}
	return s.keepAndParse(s.document, body)
}

// fetchAndCheckHeaders returns the body of the scope's document, and checks how it is served.
func (s scope) fetchAndCheckHeaders(ctx context.Context, mediaType string) ([]byte, *fetch.Error) {
	request := fetch.Request{URL: s.document, Accept: acceptHeader(mediaType), Limit: limit.Catalog}
	response, body, err := s.client.Read(ctx, request)
	if cause, ok := errors.AsType[*fetch.Error](err); ok {
		return nil, cause
	}
	s.checkHeaders(ctx, response, mediaType, mustRevalidate)
	return body, nil
}

// keepAndParse returns a document's JSON, or nil if that is invalid. It keeps the text, up to a limit
// for the whole site, so that findings can later be given a line and a column.
func (c *checker) keepAndParse(document string, body []byte) ijson.Value {
	text := ijson.ToUTF8(body)
	c.mu.Lock()
	c.textBytes += len(text)
	if c.textBytes < limit.SiteBytes {
		c.texts[document] = text
	}
	c.mu.Unlock()
	value, _ := ijson.Parse(text)
	return value
}

// codesCoveredBySchemas are findings of discovery that the schemas report more precisely.
var codesCoveredBySchemas = []string{
	catalog.CodeBadEntry, catalog.CodeNoDisplayName, catalog.CodeBadDate, catalog.CodeOldCard, catalog.CodeNoSkills,
}

// addDiscoveryFinding passes on a finding of discovery to the readers that it affects. If it is about a
// document that discovery refused, that document is checked against its schemas too.
func (c *checker) addDiscoveryFinding(ctx context.Context, finding catalog.Finding) {
	// checkEntry checks every entry's card itself.
	if strings.HasPrefix(finding.Message, "the card of ") || slices.Contains(codesCoveredBySchemas, finding.Code) {
		return
	}
	readers := c.readersOfCatalog(finding.Document)
	attempt, wasRefused := c.refusedAttempt(finding.Document)
	switch {
	case wasRefused && attempt.Via == discover.ViaTarget && hasServerJSONFileName(finding.Document):
		c.isServerJSON = true
		readers = []Reader{MCP}
		s := c.scopeOf(finding.Document, readers...)
		if value := s.reload(ctx, "application/json"); value != nil {
			s.checkServerJSON(value)
			return // The schema's findings replace this one.
		}
	case finding.Code == catalog.CodeBoundFile:
		readers = []Reader{MCP}
		if c.isFile {
			finding.Severity = catalog.Warning // The file may not be deployed yet.
		}
	case wasRefused && (attempt.IsCard || hasCardFileName(finding.Document)):
		kind := guessCardKind(finding.Document)
		readers = []Reader{readerOfCard(kind)}
		s := c.scopeOf(finding.Document, readers...)
		if value := s.reload(ctx, "application/json"); value != nil {
			s.checkCard(kind, value)
			return // The schema's findings replace this one.
		}
	case wasRefused && finding.Code == catalog.CodeNotACatalog && attempt.Via != discover.ViaNested:
		s := c.scopeOf(finding.Document, readers...)
		s.checkRootCatalogSchemas(s.reload(ctx, catalog.TypeCatalog))
	case finding.Code == catalog.CodeUnknownSignature:
		readers = []Reader{A2A}
	case finding.Code == catalog.CodeCopiesDiffer, finding.Code == catalog.CodeUnsignedCopyDiffers:
		readers = catalogReaders
	}
	if wasRefused {
		c.markSchemaBroken(readers...)
	}
	c.addFinding(readers, finding)
}

// refusedAttempt returns the attempt in which discovery got the document at an address and refused it.
func (c *checker) refusedAttempt(address string) (attempt discover.Attempt, ok bool) {
	for _, attempt := range c.discovered.Tried {
		if attempt.URL == address && attempt.Refused {
			return attempt, true
		}
	}
	return discover.Attempt{}, false
}

func hasCardFileName(address string) bool {
	name := path.Base(address)
	return strings.Contains(name, "card") || name == "agent.json" || name == "mcp.json"
}

// guessCardKind tells the kind of a card that could not be parsed from its file name.
func guessCardKind(address string) catalog.Kind {
	if strings.Contains(path.Base(address), "agent") {
		return catalog.KindA2A
	}
	return catalog.KindMCP
}
