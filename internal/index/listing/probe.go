package listing

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/trust"
)

// A LiveState is what a probe found at an entry's endpoint.
type LiveState string

// The states.
const (
	LiveUp        LiveState = "up"
	LiveNeedsAuth LiveState = "needs-auth"
	LiveNotMCP    LiveState = "not-mcp"
	LiveDown      LiveState = "down"
)

// LiveStates lists every state.
var LiveStates = []LiveState{LiveUp, LiveNeedsAuth, LiveNotMCP, LiveDown}

// Live is the part of a [Verification] that comes from probes. Listings share it, so it is replaced and never changed.
type Live struct {
	State LiveState `json:"state" jsonschema:"up, needs-auth, not-mcp or down."`
	// CheckedAt is stored only when something else changes. The index puts the time of the last probe in its place.
	CheckedAt         time.Time `json:"checkedAt"`
	DiffersFromSigned []string  `json:"differsFromSigned,omitempty" jsonschema:"The first tools that the server last listed otherwise than its publisher signed them."`
}

// A Probe says where an entry is probed, and which tools it last listed there. A probe that fails changes none of it.
// Listings share it, so it is replaced and never changed.
type Probe struct {
	// Transport is an MCP transport, or [TransportCard].
	Transport string `json:"transport"`
	URL       string `json:"url"`
	// Digest is a hash of all the tools' hashes, or is empty if the server has never listed its tools.
	// It is what to compare, since Tools may be incomplete.
	Digest string `json:"digest,omitzero"`
	// Tools holds the tools that are within the limits, each with its hash. A mirrored server's older versions keep none.
	Tools []Tool `json:"tools,omitempty"`
}

// TransportCard stands in a [Probe] whose URL is that of an agent's card.
const TransportCard = "agent-card"

// IsAt reports whether two probes are of the same endpoint. p may be nil.
func (p *Probe) IsAt(other *Probe) bool {
	return p != nil && p.Transport == other.Transport && p.URL == other.URL
}

// ID returns the number by which the store knows the probe of a feed's entry.
func (p *Probe) ID(feed, identifier string) int64 {
	return Key(feed, urn.Canonical(identifier), p.Transport, p.URL)
}

// Key returns [Hash] as a positive number, which a database can hold.
func Key(parts ...string) int64 { return int64(Hash(parts...)>>1 | 1) } //nolint:gosec // The shift makes it fit.

// probeTarget returns where the entry can be probed, or nil. isKnown is false if its card could not be used.
// The target has none of the card's headers, any of which may be a credential.
func (l *Listing) probeTarget() (target *Probe, isKnown bool) {
	if l.Verification.Status == trust.Failed {
		return nil, false
	}
	entry := l.Members()
	if address := entry.Text("url"); catalog.KindOf(entry.Text("type")) == catalog.KindA2A && canBeProbed(address) {
		return &Probe{Transport: TransportCard, URL: address}, true
	}
	for _, item := range l.Server(entry).Object().Get("remotes").Items() {
		remote := item.Object()
		if !canBeProbed(remote.Text("url")) {
			continue
		}
		if remote.Text("type") == catalog.TransportSSE {
			return &Probe{Transport: catalog.TransportSSE, URL: remote.Text("url")}, true
		}
		return &Probe{Transport: catalog.TransportHTTP, URL: remote.Text("url")}, true
	}
	return nil, l.hasEndpoints()
}

// ProbedAt returns where the entry is probed or, for a mirrored server's older version, where it would be. It may be nil.
func (l *Listing) ProbedAt() *Probe {
	if l.Probe != nil {
		return l.Probe
	}
	target, _ := l.probeTarget()
	return target
}

// canBeProbed reports whether an address is a plain https:// URL with no {variable} in it.
func canBeProbed(address string) bool {
	if len(address) > maxTextRunes || strings.ContainsAny(address, "{}") || strings.ContainsFunc(address, unicode.IsControl) {
		return false
	}
	u, err := url.Parse(address)
	return err == nil && u.Scheme == "https" && u.Hostname() != "" && u.User == nil && utf8.ValidString(u.Host)
}

// SetProbed gives the listing what a probe found, and works out how that differs from what was signed.
func (l *Listing) SetProbed(probe *Probe, live Live) {
	live.DiffersFromSigned = nil
	isSigned := func(t Tool) bool { return t.IsSignedUnder(l.Verification.Status) }
	if probe.HasTools() && slices.ContainsFunc(l.Tools, isSigned) {
		differing := DifferingTools(l.Tools, probe.Tools)
		live.DiffersFromSigned = differing[:min(len(differing), limit.ItemsInChange)]
	}
	l.Probe, l.Verification.Live = probe, &live
	if l.Mirror != nil && !l.Mirror.IsLatest {
		l.Probe = probe.WithoutTools()
	}
}

// WithoutTools returns a probe that keeps only the digest of its tools.
func (p *Probe) WithoutTools() *Probe {
	return &Probe{Transport: p.Transport, URL: p.URL, Digest: p.Digest}
}

// HasTools reports whether Tools holds what the server listed, even if that was nothing.
func (p *Probe) HasTools() bool { return len(p.Tools) > 0 || p.Digest == digestOf(nil) }

// WithTools returns the probe with the tools that its server has listed.
func (p *Probe) WithTools(definitions []json.RawMessage) *Probe {
	probe := &Probe{Transport: p.Transport, URL: p.URL}
	var hashes []string
	isListed := map[string]bool{}
	schemaBytes := 0
	for _, item := range definitions {
		hash := definition.New(definition.Tool, ijson.Value(item)).Hash
		hashes = append(hashes, hash)
		tool, ok := ReadTool(ijson.Value(item))
		if !ok || isListed[tool.Name] || len(probe.Tools) == limit.ListedTools {
			continue
		}
		isListed[tool.Name] = true
		tool.Hash = hash
		probe.Tools = append(probe.Tools, tool)
	}
	// Some servers list their tools in no fixed order, which must not look like a change.
	slices.SortFunc(probe.Tools, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
	for i, tool := range probe.Tools {
		if schemaBytes += len(tool.InputSchema); schemaBytes > limit.Listing {
			probe.Tools[i].InputSchema = nil
		}
	}
	probe.Digest = digestOf(hashes)
	return probe
}

func digestOf(hashes []string) string {
	slices.Sort(hashes)
	sum := sha256.Sum256([]byte(strings.Join(hashes, " ")))
	return "sha256-" + base64.RawURLEncoding.EncodeToString(sum[:])
}

// ToolBytes returns about what the probe's tools take in the index.
func (p *Probe) ToolBytes() (size int) {
	for _, tool := range p.Tools {
		size += bytesPerTool + len(tool.Name) + len(tool.Description) + len(tool.InputSchema)
	}
	return size
}

// SearchedTools returns the tools that a search can find. Signed ones come first, and no probe can replace them. What a
// probe found comes next. The tools of an unsigned list count only until then, since the server's own word is newer.
func (l *Listing) SearchedTools() []Tool {
	if l.Probe == nil || !l.Probe.HasTools() {
		return l.Tools
	}
	tools := slices.DeleteFunc(slices.Clone(l.Tools), func(t Tool) bool { return !t.Signed })
	signed := byName(tools)
	for _, tool := range l.Probe.Tools {
		if signed[tool.Name] == nil {
			tools = append(tools, tool)
		}
	}
	return tools
}

// Fingerprint returns the tool's hash or, if it has none, a hash of what is kept of it.
func (t Tool) Fingerprint() string {
	if t.Hash != "" {
		return t.Hash
	}
	return strconv.FormatUint(Hash(t.Name, t.Description, string(t.InputSchema)), 16)
}

// DifferingTools returns the sorted names of the tools that are in only one of two lists, or differ between them.
func DifferingTools(a, b []Tool) []string {
	var names []string
	inB := byName(b)
	for _, tool := range a {
		if other := inB[tool.Name]; other == nil || other.Fingerprint() != tool.Fingerprint() {
			names = append(names, tool.Name)
		}
		delete(inB, tool.Name)
	}
	names = slices.AppendSeq(names, maps.Keys(inB))
	slices.Sort(names)
	return names
}

func byName(tools []Tool) map[string]*Tool {
	named := make(map[string]*Tool, len(tools))
	for i := range tools {
		named[tools[i].Name] = &tools[i]
	}
	return named
}

// LiveState returns what the last probe found, or "" if there was none.
func (v *Verification) LiveState() LiveState {
	if v.Live == nil {
		return ""
	}
	return v.Live.State
}
