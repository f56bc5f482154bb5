package listing

import "time"

// A LiveState is what a probe found at an entry's endpoint.
type LiveState string

// The states.
const (
	LiveUp        LiveState = "up"
	LiveNeedsAuth LiveState = "needs-auth"
	LiveNotMCP    LiveState = "not-mcp"
	LiveDown      LiveState = "down"
)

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
