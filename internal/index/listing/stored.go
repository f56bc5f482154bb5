package listing

import (
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
)

// A storedListing is the JSON form of a [Listing] in the database. The names and the order of its members, and of the members
// of the types within it, are a released format.
type storedListing struct {
	Entry        jsontext.Value `json:"entry"`
	Verification Verification   `json:"verification"`
	Skills       []string       `json:"skills,omitempty"`
	// Remote has no URL if the listing has no remote.
	Remote     storedRemote   `json:"remote,omitzero"`
	CreatedAt  time.Time      `json:"createdAt"`
	ChangedAt  time.Time      `json:"changedAt"`
	ListedAt   time.Time      `json:"listedAt,omitzero"`
	Tools      []Tool         `json:"tools,omitempty"`
	ServerJSON jsontext.Value `json:"serverJson,omitzero"`
	Mirror     *Mirror        `json:"mirror,omitzero"`
	IsPrivate  bool           `json:"private,omitzero"`
	Card       *CardSummary   `json:"card,omitzero"`
	HadOutage  bool           `json:"hadOutage,omitzero"`
	KeyChain   KeyChain       `json:"keyChain,omitzero"`
	Probe      *Probe         `json:"probe,omitzero"`
	LastKnown  LastKnown      `json:"lastKnown,omitzero"`
}

// A storedRemote is the stored form of a [catalog.Remote]. It is a separate type so that a change to that public type,
// such as giving it JSON tags, cannot change what is stored. Its members are capitalised because released databases have them so.
type storedRemote struct {
	Transport  string           `json:"Transport"`
	URL        string           `json:"URL"`
	Headers    []storedHeader   `json:"Headers"`
	Variables  []storedVariable `json:"Variables"`
	Versions   []string         `json:"Versions"`
	Tenant     string           `json:"Tenant"`
	Headerless string           `json:"Headerless"`
}

// A storedHeader is the stored form of a [catalog.Header].
type storedHeader struct {
	Name  string `json:"Name"`
	Value string `json:"Value"`
}

// A storedVariable is the stored form of a [catalog.Variable].
type storedVariable struct {
	Name        string   `json:"Name"`
	Description string   `json:"Description"`
	Default     string   `json:"Default"`
	Choices     []string `json:"Choices"`
	Required    bool     `json:"Required"`
	Secret      bool     `json:"Secret"`
}

// Encode returns the listing as it is stored. Equal listings give equal bytes.
func (l *Listing) Encode() []byte {
	stored := &storedListing{
		Entry:        l.Entry,
		Verification: l.Verification,
		Skills:       l.Skills,
		Remote:       newStoredRemote(l.Remote),
		CreatedAt:    l.CreatedAt,
		ChangedAt:    l.ChangedAt,
		ListedAt:     l.ListedAt,
		Tools:        l.Tools,
		ServerJSON:   l.ServerJSON,
		Mirror:       l.Mirror,
		IsPrivate:    l.IsPrivate,
		Card:         l.Card,
		HadOutage:    l.HadOutage,
		KeyChain:     l.KeyChain,
		Probe:        l.Probe,
		LastKnown:    l.LastKnown,
	}
	body, _ := json.Marshal(stored, json.OmitZeroStructFields(true)) // Its strings are valid UTF-8, and its times are in range.
	return body
}

// Decode reads what [Listing.Encode] wrote.
func Decode(body []byte) (*Listing, error) {
	var stored storedListing
	if err := json.Unmarshal(body, &stored); err != nil {
		return nil, fmt.Errorf("a stored listing is damaged: %w", err)
	}
	if !ijson.Value(stored.Entry).IsObject() {
		return nil, errors.New("a stored listing is damaged: it has no entry")
	}
	return &Listing{
		Entry:        stored.Entry,
		Verification: stored.Verification,
		Skills:       stored.Skills,
		Remote:       stored.Remote.toCatalog(),
		CreatedAt:    stored.CreatedAt,
		ChangedAt:    stored.ChangedAt,
		ListedAt:     stored.ListedAt,
		Tools:        stored.Tools,
		ServerJSON:   stored.ServerJSON,
		Mirror:       stored.Mirror,
		IsPrivate:    stored.IsPrivate,
		Card:         stored.Card,
		HadOutage:    stored.HadOutage,
		KeyChain:     stored.KeyChain,
		Probe:        stored.Probe,
		LastKnown:    stored.LastKnown,
	}, nil
}

func newStoredRemote(r *catalog.Remote) storedRemote {
	if r == nil {
		return storedRemote{}
	}
	return storedRemote{
		Transport:  r.Transport,
		URL:        r.URL,
		Headers:    convertEach(r.Headers, func(h catalog.Header) storedHeader { return storedHeader(h) }),
		Variables:  convertEach(r.Variables, func(v catalog.Variable) storedVariable { return storedVariable(v) }),
		Versions:   r.Versions,
		Tenant:     r.Tenant,
		Headerless: r.Headerless,
	}
}

// toCatalog reverses [newStoredRemote].
func (r *storedRemote) toCatalog() *catalog.Remote {
	if r.URL == "" {
		return nil
	}
	return &catalog.Remote{
		Transport:  r.Transport,
		URL:        r.URL,
		Headers:    convertEach(r.Headers, func(h storedHeader) catalog.Header { return catalog.Header(h) }),
		Variables:  convertEach(r.Variables, func(v storedVariable) catalog.Variable { return catalog.Variable(v) }),
		Versions:   r.Versions,
		Tenant:     r.Tenant,
		Headerless: r.Headerless,
	}
}

// convertEach converts the items of a slice. A nil slice stays nil, since it is left out of the JSON and an empty one is not.
func convertEach[From, To any](items []From, convert func(From) To) []To {
	if items == nil {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
