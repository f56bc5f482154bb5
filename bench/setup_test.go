//go:build linux

package bench

import (
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/backend/feeds"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/httpdoc"
	"github.com/placard/placard/internal/index/encoder"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/parallel"
	. "github.com/placard/placard/internal/testing/servertest"
	. "github.com/placard/placard/internal/testing/sitetest"
	"github.com/placard/placard/publish"
	"github.com/placard/placard/trust"
)

// perSite is the number of entries on each generated site.
const perSite = 10

// distinctTexts is how many entries are filled in before their texts repeat. The vectors of a million would take hours.
const distinctTexts = 100_000

func hostOf(site int) string { return fmt.Sprintf("site%d.example", site) }

// A rig is a registry's folder, and the program that runs in it.
type rig struct {
	*Generator
	b       *testing.B
	encoder *encoder.Model
	// model and folder are the folders of the model and of the registry. program is the path of the placard binary.
	model, folder, program string
	// mapTo is the folder or the loopback server that stands in for every host.
	mapTo string
}

func newRig(b *testing.B) *rig {
	r := &rig{b: b, model: os.Getenv("PLACARD_TEST_MODEL"), folder: b.TempDir(), mapTo: b.TempDir()}
	if r.model == "" {
		b.Fatal("set PLACARD_TEST_MODEL to the folder that placard model fetch prints")
	}
	r.encoder = Must(encoder.Load(r.model))
	r.Generator = Must(NewGenerator(os.Getenv("PLACARD_SHARED")))
	r.program = filepath.Join(b.TempDir(), "placard")
	Must(0, exec.CommandContext(b.Context(), "go", "build", "-C", "..", "-o", r.program, "./cmd/placard").Run())
	r.configure("registry: {rateLimit: 0}")
	return r
}

func (r *rig) configure(settings string) {
	Must(0, os.WriteFile(filepath.Join(r.folder, "placard.yaml"), []byte("domain: registry.example\n"+settings), 0o600))
}

// arguments adds to a command line the flags that name the rig's placard.yaml and data.
func (r *rig) arguments(args ...string) []string {
	return append(args, "-c", filepath.Join(r.folder, "placard.yaml"), "--data", r.folder)
}

// admin runs a subcommand of placard admin, and returns its JSON output.
func (r *rig) admin(input string, args ...string) Answer {
	args = append([]string{"admin", "--json"}, args...)
	command := exec.CommandContext(r.b.Context(), r.program, r.arguments(args...)...)
	command.Stdin = strings.NewReader(input)
	command.Stderr = os.Stderr
	return Answer{Body: string(Must(command.Output()))}
}

func (r *rig) addSites(from, to int) {
	var names []string
	for site := from; site < to; site++ {
		names = append(names, hostOf(site))
	}
	r.admin(strings.Join(names, "\n"), "source", "import", "-")
}

// spawn starts the server as a process of its own.
func (r *rig) spawn(flags ...string) *Process {
	args := r.arguments("serve", "--listen", "127.0.0.1:0", "--model", r.model, "--map", "*="+r.mapTo)
	return Spawn(r.b, r.program, append(args, flags...)...)
}

// serve starts the server, and returns once it has answered a search. It also returns how long that took.
func (r *rig) serve(flags ...string) (*Process, time.Duration) {
	begun := time.Now()
	p := r.spawn(flags...)
	if p.Want(200, "POST /api/v1/search", J{"query": J{"text": "search the web for news"}}).At("results/9") == nil {
		r.b.Fatal("it found too little")
	}
	return p, time.Since(begun)
}

func peakMB(p *Process) float64 { return memoryMB(p, "VmHWM") }

// memoryMB returns one of the sizes in a process's status file, in megabytes.
func memoryMB(p *Process, field string) float64 {
	status := Must(os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID)))
	kibibytes := regexp.MustCompile(field + `:\s*(\d+)`).FindSubmatch(status)[1]
	return Must(strconv.ParseFloat(string(kibibytes), 64)) * 1024 / 1e6
}

func (r *rig) open() *store.Store {
	db := Must(store.Open(r.b.Context(), filepath.Join(r.folder, store.File)))
	r.b.Cleanup(func() { _ = db.Close() })
	return db
}

var signaturePattern = regexp.MustCompile(`"(?:signature|jws)": "([^"]+)"`)

// buildSite returns one site's files by path, as placard build writes them, signed with a key of the site's own.
func (r *rig) buildSite(site int) map[string]*httpdoc.Document {
	config := publish.Config{Domain: hostOf(site)}
	for n := range perSite {
		text := r.Text(site*perSite + n)
		config.Resources = append(config.Resources, publish.Resource{
			Name:         fmt.Sprint("tool", n),
			Title:        text.Title,
			Description:  text.Description,
			Tags:         text.Tags,
			Capabilities: text.Capabilities,
			Queries:      text.Queries,
			MCP:          &publish.MCPServer{URL: fmt.Sprintf("https://%s/tool%d/mcp", hostOf(site), n)},
		})
	}
	project := Must(publish.New(config))
	project.Key = Must(publish.GenerateKey())
	documents := map[string]*httpdoc.Document{}
	for _, file := range Must(project.Build()).Files {
		documents[file.Path] = &httpdoc.Document{Type: file.Type, ETag: httpdoc.ETag(file.Body), Body: file.Body}
	}
	return documents
}

// countSignatures returns how many signatures a site's files hold, and how many of those are different.
func countSignatures(documents map[string]*httpdoc.Document) (total, different int) {
	seen := map[string]bool{}
	for _, document := range documents {
		for _, match := range signaturePattern.FindAllSubmatch(document.Body, -1) {
			total++
			seen[string(match[1])] = true
		}
	}
	return total, len(seen)
}

// publish builds count sites, and serves them on loopback. It returns the result of [countSignatures] for one of them.
func (r *rig) publish(count int) (signatures, different int) {
	sites := make([]map[string]*httpdoc.Document, count)
	parallel.Each(count, runtime.GOMAXPROCS(0), func(site int) { sites[site] = r.buildSite(site) })
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		site, _ := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(request.Host, "site"), ".example"))
		if document := sites[site][request.URL.Path]; document != nil {
			document.ServeHTTP(w, request)
		} else {
			http.NotFound(w, request)
		}
	}))
	r.b.Cleanup(web.Close)
	r.mapTo = web.URL
	return countSignatures(sites[0])
}

// fill stores listings of the shape and size that a crawl of such sites leaves, with filler in place of the signatures.
func (r *rig) fill(db *store.Store, entries int) {
	const sitesAtOnce = 500
	for first := 0; first < entries/perSite; first += sitesAtOnce {
		edits := make([]feeds.Edit, sitesAtOnce)
		parallel.Each(sitesAtOnce, runtime.GOMAXPROCS(0), func(i int) {
			feed := store.Feed{Name: hostOf(first + i), Group: store.CrawledFeeds, Entries: perSite, CheckedAt: time.Now()}
			edits[i] = feeds.Edit{Feed: feed, At: feed.CheckedAt}
			edits[i].Replace(nil, r.listings(first+i))
		})
		Must(0, db.Write(r.b.Context(), func(tx store.Tx) error {
			for i := range edits {
				Must(0, edits[i].Write(r.b.Context(), tx))
			}
			return nil
		}))
	}
}

// These are the lengths in base64 of a key's thumbprint and of an ES256 signature.
const (
	thumbprintLength = 43
	signatureLength  = 86
)

// filler returns base64 text that looks random, and so does not compress. The same seed gives the same text.
func filler(seed any, length int) string {
	sum := sha512.Sum512(fmt.Append(nil, seed))
	return base64.RawURLEncoding.EncodeToString(sum[:])[:length]
}

// listings returns the listings of one site.
func (r *rig) listings(site int) listing.Set {
	set := listing.Set{}
	host := hostOf(site)
	for n := range perSite {
		identifier := fmt.Sprintf("urn:air:%s:tool%d", host, n)
		endpoint := fmt.Sprintf("https://%s/tool%d/mcp", host, n)
		set[listing.Name(identifier, "1.0.0")] = &listing.Listing{
			Entry:        Bytes(signedEntry(site, identifier, endpoint, r.Text((site*perSite+n)%distinctTexts))),
			Remote:       &catalog.Remote{Transport: catalog.TransportHTTP, URL: endpoint},
			Verification: verifiedBy(site),
		}
	}
	return set
}

// signedEntry returns an entry that has a trust manifest, with filler for its signature.
func signedEntry(site int, identifier, endpoint string, text Text) J {
	did := "did:web:" + hostOf(site)
	subject := J{
		"identifier": identifier,
		"type":       "application/mcp-server-card+json",
		"version":    "1.0.0",
		"url":        endpoint + "/server-card",
		"digest":     Digest(text.Description),
	}
	header := base64.RawURLEncoding.EncodeToString(Bytes(J{"alg": "ES256", "kid": did + "#key-" + filler(site, 8)}))
	manifest := J{
		"identity":     did,
		"identityType": "did",
		"subject":      subject,
		"issuedAt":     Issued,
		"signature":    header + ".." + filler(text.Description, signatureLength),
	}
	return subject.With(
		"displayName", text.Title,
		"description", text.Description,
		"tags", text.Tags,
		"capabilities", text.Capabilities,
		"representativeQueries", text.Queries,
		"trustManifest", manifest,
	)
}

// verifiedBy returns the verdict on an entry that a site has signed in its manifest and in its catalog.
func verifiedBy(site int) listing.Verification {
	host := hostOf(site)
	keyURL := "https://" + host + "/.well-known/did.json"
	thumbprint := filler(site, thumbprintLength)
	return listing.Verification{
		Status:            trust.Verified,
		Covers:            []trust.Part{"identifier", "type", "version", "url", "artifact", "entry"},
		Signer:            host,
		ServedByPublisher: true,
		ListedBy:          host,
		Document:          "https://" + host + "/.well-known/ard.json",
		Signatures: []listing.Signature{
			{Form: trust.FormS3, KeyURL: keyURL, Thumbprint: thumbprint},
			{Form: trust.FormC4, KeyURL: keyURL, Thumbprint: thumbprint},
		},
	}
}
