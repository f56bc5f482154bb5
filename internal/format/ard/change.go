package ard

import (
	"maps"
	"net/url"
	"strings"
	"time"
)

// A ChangeKind says what changed about an entry.
type ChangeKind string

// The kinds of change. docs/watching.md describes them.
const (
	ChangeAdded        ChangeKind = "added"
	ChangeRemoved      ChangeKind = "removed"
	ChangeVersion      ChangeKind = "version"
	ChangeEndpoint     ChangeKind = "endpoint"
	ChangeStatus       ChangeKind = "status"
	ChangeTools        ChangeKind = "tools"
	ChangeLive         ChangeKind = "live"
	ChangeKeysRotated  ChangeKind = "keys-rotated"
	ChangeKeysReplaced ChangeKind = "keys-replaced"
)

// ChangeKinds lists every kind of change.
var ChangeKinds = []string{
	string(ChangeAdded), string(ChangeRemoved), string(ChangeVersion), string(ChangeEndpoint), string(ChangeStatus),
	string(ChangeTools), string(ChangeLive), string(ChangeKeysRotated), string(ChangeKeysReplaced),
}

// A Change is one record of a registry's history. ARD has no history, so only Placard's registries give these.
// Its JSON is both stored and shown to callers.
type Change struct {
	ID                string     `json:"id" jsonschema:"Also the webhook-id of its webhook."`
	At                time.Time  `json:"at" jsonschema:"When the registry saw it."`
	Kind              ChangeKind `json:"kind" jsonschema:"added, removed, version, endpoint, status, tools, live, keys-rotated or keys-replaced."`
	Identifier        string     `json:"identifier"`
	Version           string     `json:"version,omitzero"`
	Publisher         string     `json:"publisher,omitzero" jsonschema:"The domain in the identifier, or the owner of a mirrored server."`
	ListedBy          string     `json:"listedBy" jsonschema:"The source whose copy changed."`
	ServedByPublisher bool       `json:"servedByPublisher"`
	Before            EntryState `json:"before"`
	After             EntryState `json:"after"`
}

// An EntryState holds the parts of an entry that a [Change] concerns.
type EntryState struct {
	Version   string      `json:"version,omitzero"`
	Status    string      `json:"status,omitzero"`
	Endpoints []string    `json:"endpoints,omitempty" jsonschema:"URLs, and packages as a type and a name."`
	Settings  []string    `json:"settings,omitempty" jsonschema:"The first of the headers, arguments and variables that differ."`
	Live      string      `json:"live,omitzero"`
	Keys      []string    `json:"keys,omitempty" jsonschema:"The RFC 7638 thumbprints of the keys that sign."`
	Tools     []ToolState `json:"tools,omitempty" jsonschema:"The first of the tools that differ."`
	// ToolsDigest is set if the tools come from a probe.
	ToolsDigest string `json:"toolsDigest,omitzero" jsonschema:"A hash of all the tools that a probe found."`
}

// A ToolState is one tool in an [EntryState].
type ToolState struct {
	Name        string `json:"name"`
	Description string `json:"description,omitzero" jsonschema:"Its start."`
	Hash        string `json:"contentHash,omitzero"`
	Signed      bool   `json:"signed"`
}

// A ChangePage is one page of a history, the latest change first.
type ChangePage struct {
	Changes   []Change `json:"changes"`
	PageToken string   `json:"pageToken,omitzero" jsonschema:"Asks for the next page. Only the last has none, and any may be short."`
}

// A ChangeQuery picks out part of a history. An empty field picks everything.
type ChangeQuery struct{ Identifier, Publisher, Kind string }

// ReadChangeQuery reads a query from the parameters of a URL.
func ReadChangeQuery(values url.Values) ChangeQuery {
	get := func(name string) string { return strings.TrimSpace(values.Get(name)) }
	return ChangeQuery{Identifier: get("identifier"), Publisher: get("publisher"), Kind: get("kind")}
}

// Values reverses [ReadChangeQuery].
func (q ChangeQuery) Values() url.Values {
	values := url.Values{"identifier": {q.Identifier}, "publisher": {q.Publisher}, "kind": {q.Kind}}
	maps.DeleteFunc(values, func(_ string, value []string) bool { return value[0] == "" })
	return values
}
