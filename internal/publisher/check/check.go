// Package check tells a publisher whether each kind of reader can use its site. It discovers the site
// as a client would, and then checks every document against each reader's schema, checks the HTTP
// headers that it is served with, and looks for published secrets.
//
// The schemas in this package are written by following the standards. Tests compare them with the
// official JSON Schemas.
package check

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/parallel"
)

// Options adjust [Site].
type Options struct {
	Find discover.Options
	// Readers are those whose verdicts decide the result. Empty means all of them, except whichever of
	// ARD v0.9 and AI Catalog 0.9 the site's specVersion does not choose.
	Readers []Reader
	// Live, if set, turns on the comparison of each MCP entry with its running server. It returns the
	// credentials for a server, and is called only if the site has exactly one.
	Live func([]catalog.Remote) (connect.Credentials, error)
	// Lock is the path of the lock file, and is set when the user has given credentials. A server must
	// match that file before it is sent them.
	Lock string
}

// A checker holds the state of one call of [Site].
type checker struct {
	options Options
	target  string
	// discovered is what an ordinary client finds at the target.
	discovered *discover.Report
	client     *fetch.Client
	// isFile reports that the target is one local file, so nothing that it links to is fetched.
	isFile bool
	// isServerJSON reports that the target is a server.json.
	isServerJSON bool
	// readEveryCard guards a second discovery, which few sites need.
	readEveryCard sync.Once
	// aiCatalog describes the root catalog that AI Catalog readers get. It is zero if there is none.
	aiCatalog rootCatalog

	// mu guards the fields below, because entries are checked in parallel.
	mu       sync.Mutex
	findings findingList
	// texts maps a document's address to its text, so that findings can be given a line and a column.
	texts map[string][]byte
	// textBytes is the total size of the texts that were offered for keeping.
	textBytes      int
	timeoutsByHost map[string]int
	// hasContentFor holds the readers for which the site has something to read.
	hasContentFor map[Reader]bool
	// breaksSchemaOf holds the readers whose schema some document does not follow.
	breaksSchemaOf map[Reader]bool
}

// A rootCatalog is what later checks need to know about a root catalog.
type rootCatalog struct {
	url         string
	specVersion string
	hasHost     bool
}

// Site checks a target. What is wrong with the site is in the report. An error means that the
// arguments are bad, or that ctx is done.
func Site(ctx context.Context, target string, options Options) (*Report, error) {
	discovered, err := discover.Find(ctx, target, options.Find)
	if err != nil {
		return nil, err
	}
	dropSkillLists(discovered)
	c := &checker{
		options:        options,
		target:         target,
		discovered:     discovered,
		client:         discovered.Client().Transport.(*fetch.Client),
		isFile:         options.Find.AllowLocalTargets && isLocalFile(target),
		findings:       newFindingList(),
		texts:          map[string][]byte{},
		timeoutsByHost: map[string]int{},
		hasContentFor:  map[Reader]bool{},
		breaksSchemaOf: map[Reader]bool{},
	}
	defer c.client.Close()

	for _, document := range discovered.Documents {
		c.checkDocument(ctx, document)
	}
	for _, finding := range discovered.Findings {
		c.addDiscoveryFinding(ctx, finding)
	}
	parallel.Each(len(discovered.Entries), limit.Parallel, func(i int) { c.checkEntry(ctx, discovered.Entries[i]) })
	if c.isWholeSite() {
		c.checkWellKnownPaths()
		c.checkKeyFiles(ctx)
	}
	if err := c.checkLiveServers(ctx); err != nil {
		return nil, err
	}
	return c.makeReport(ctx), ctx.Err()
}

// dropSkillLists removes from a report what came from an index of skills, which none of the [Readers] reads.
func dropSkillLists(report *discover.Report) {
	isDropped := map[string]bool{}
	for _, document := range report.Documents {
		isDropped[document.URL] = document.Kind == catalog.KindSkill
	}
	for _, attempt := range report.Tried {
		if attempt.Via == discover.ViaSkillIndex {
			isDropped[attempt.URL] = true
		}
	}
	report.Documents = slices.DeleteFunc(report.Documents, func(d discover.Document) bool { return isDropped[d.URL] })
	report.Entries = slices.DeleteFunc(report.Entries, func(e discover.Entry) bool { return isDropped[e.Document] })
	report.Tried = slices.DeleteFunc(report.Tried, func(a discover.Attempt) bool { return isDropped[a.URL] })
	report.Findings = slices.DeleteFunc(report.Findings, func(f catalog.Finding) bool {
		return isDropped[f.Document] || f.Code == catalog.CodeBadSkillIndex
	})
}

func isLocalFile(target string) bool {
	info, err := os.Stat(strings.TrimSpace(target))
	return err == nil && !info.IsDir()
}

// markContentFor records that the site has something for these readers, so that they get a verdict.
func (c *checker) markContentFor(readers ...Reader) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, reader := range readers {
		c.hasContentFor[reader] = true
	}
}

// markSchemaBroken records that a document does not follow these readers' schemas.
func (c *checker) markSchemaBroken(readers ...Reader) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, reader := range readers {
		c.breaksSchemaOf[reader] = true
	}
}
