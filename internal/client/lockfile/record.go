package lockfile

import (
	"reflect"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/trust"
)

// CommandPrefix starts the identifier of a server that is a command of the user's own, and has no entry. Its name follows.
const CommandPrefix = "command:"

// A Record is what was trusted about one service.
type Record struct {
	Identifier string       `json:"identifier"`
	Kind       catalog.Kind `json:"kind"`
	// Target, Entry and Transport are how the user reached it.
	Target    string `json:"target"`
	Entry     string `json:"entry,omitzero"`
	Transport string `json:"transport,omitzero"`
	// ListedBy is set for a tool server, and is the identifier of the agent that lists it.
	ListedBy string `json:"listedBy,omitzero"`
	// Owner, Registry and Version are set for a server that an MCP registry lists. discover.Entry describes the first two.
	Owner    string `json:"owner,omitzero"`
	Registry string `json:"registry,omitzero"`
	Version  string `json:"version,omitzero"`
	// Package is set if the user chose to run one. Its command is among the endpoints. Nothing here allows it to run.
	Package *Package `json:"package,omitzero"`

	Status trust.Status `json:"status"`
	// Keys are the thumbprints of every key that the signer listed.
	Keys []string `json:"keys"`
	// Endpoints are all that the card had when it was first trusted, or last accepted.
	Endpoints []string `json:"endpoints"`
	// Tools is nil until a session has listed them.
	Tools *Tools `json:"tools,omitzero"`
	// Guard is set for a server whose definitions are pinned. Tools is then no longer renewed.
	Guard *Guard `json:"guard,omitzero"`
	// Skill is set for a skill, whose one endpoint is the address that it came from.
	Skill *Skill `json:"skill,omitzero"`
}

// A Package says which of a server's packages was chosen.
type Package struct {
	// Name is its type and its identifier, with a colon between them.
	Name    string `json:"name"`
	Version string `json:"version,omitzero"`
	// JSON is its description, as text.
	JSON string `json:"json"`
}

// A Skill is the content that was trusted, and where it was installed.
type Skill struct {
	// Digest is that of the SKILL.md or the archive, as it was downloaded.
	Digest string `json:"digest"`
	// Files is the hash of the unpacked files.
	Files string `json:"files"`
	// Folders has the hash of the files that were written in each folder. A relative path is from the lock file's folder.
	Folders map[string]string `json:"folders"`
}

// IsCommand reports whether the record is for a command of the user's own, which there is no way to verify.
func (r *Record) IsCommand() bool { return r.Target == CommandPrefix }

// URLs returns the address of each endpoint, without the headers and the other notes that follow it in brackets.
func (r *Record) URLs() (addresses []string) {
	for _, endpoint := range r.Endpoints {
		address, _, _ := strings.Cut(endpoint, " [")
		addresses = append(addresses, address)
	}
	return addresses
}

// isComplete reports whether a record that was read has all that every record is written with.
func (r *Record) isComplete() bool {
	if r == nil || r.Identifier == "" || r.Target == "" {
		return false
	}
	return r.Status.AtLeast(trust.Unsigned) && len(r.Endpoints) > 0
}

// Equal reports whether two records say the same. A nil list of keys equals an empty one, and other may be nil.
func (r *Record) Equal(other *Record) bool {
	if other == nil || !slices.Equal(r.Keys, other.Keys) {
		return false
	}
	withSameKeys := *r
	withSameKeys.Keys = other.Keys
	return reflect.DeepEqual(&withSameKeys, other)
}

// Tools are the tools that a server listed, by name.
type Tools struct {
	// Digest is a hash of Each.
	Digest string          `json:"digest"`
	Each   map[string]Tool `json:"each"`
}

// A Tool has a digest of each part of a definition.
type Tool struct {
	// Summary is the start of the description, to show what it was.
	Summary string `json:"summary"`
	// Description and InputSchema are the digests of those members.
	Description string `json:"description"`
	InputSchema string `json:"inputSchema"`
	// Other is the digest of the title, the annotations, the output schema and any earlier tool of the same name.
	Other string `json:"other"`
}
