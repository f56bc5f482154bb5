package listing

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/trust"
)

// These limits bound what a stranger's card or URL can add to each listing.
const (
	maxCapabilities = 100
	maxSkillRunes   = 200
	maxTextRunes    = 1000
	maxRemoteBytes  = 4 << 10
)

// FromEntry returns the listing of an entry that was found at a source.
func FromEntry(e discover.Entry, source string) *Listing {
	return FromEntryWithin(e, source, new(ToolBudget))
}

// FromEntryWithin is [FromEntry] for one of many entries of a source, which share a budget for their tools.
func FromEntryWithin(e discover.Entry, source string, tools *ToolBudget) *Listing {
	l := &Listing{Verification: newVerification(&e, source), ListedKeys: e.Keys, areToolsUnread: true, HadOutage: hadOutage(&e)}
	entry := standaloneEntry(&e)

	// A card that does not match its signed digest, or was not compared with it, says nothing about the entry.
	if e.Card != nil && e.Status != trust.Failed && !e.DigestUnchecked {
		entry = l.fillFromCard(entry, e.Card)
		l.Card = summarizeCard(&e)
		l.Tools = toolsOf(&e, tools)
		l.areToolsUnread = e.Card.BindsDefinitions() && e.Definitions == nil
		// The endpoint is kept only if it is the publisher's own: the publisher serves the entry, or signed the card.
		if e.ServedByPublisher || slices.Contains(e.Covers, trust.PartArtifact) {
			l.Remote = firstRemote(e.Card)
		}
	}
	entry = l.fillIfBlank(entry, "displayName", ijson.String(cmp.Or(urn.Name(e.Identifier), e.Identifier)))
	l.ServerJSON = serverJSONOf(&e, entry)

	l.Entry = asStored(entry.Value())
	return l
}

// asStored returns JSON as it reads back from the store: with no spaces, and no needless escapes.
// Otherwise an entry that spells & as \u0026 would seem to have changed whenever it is read.
func asStored(value ijson.Value) jsontext.Value {
	stored := jsontext.Value(value)
	_ = stored.Format() // The JSON was checked when it was read.
	return stored
}

// fillFromCard returns entry with its blank members taken from its card. If the entry has no
// example queries, the listing keeps the card's skills to be searched in their place.
func (l *Listing) fillFromCard(entry ijson.Object, card *catalog.Card) ijson.Object {
	entry = l.fillIfBlank(entry, "displayName", ijson.String(truncate(cmp.Or(card.Title, card.Name), limit.Name)))
	entry = l.fillIfBlank(entry, "description", ijson.String(truncate(card.Description, limit.Description)))
	entry = l.fillIfBlank(entry, "capabilities", capabilitiesOf(card))
	if entry.Get("representativeQueries").Texts() == nil {
		l.Skills = skillsOf(card)
	}
	return entry
}

func newVerification(e *discover.Entry, source string) Verification {
	return Verification{
		Status:            e.Status,
		Covers:            e.Covers,
		Signer:            e.Signer,
		ServedByPublisher: e.ServedByPublisher,
		ServedBy:          Shorten(e.ServedBy),
		ExpiresAt:         e.ExpiresAt,
		Code:              e.Code,
		Reason:            Shorten(e.Reason),
		ListedBy:          strings.ToValidUTF8(source, "?"), // A folder's name may be in any encoding.
		Document:          Shorten(e.Document),
		Signatures:        publisherSignatures(e),
	}
}

// publisherSignatures returns the publisher's valid signatures, without repeats. It returns none if the verdict names no signer.
func publisherSignatures(e *discover.Entry) []Signature {
	if e.Signer == "" {
		return nil
	}
	var signatures []Signature
	for _, evidence := range e.Signatures {
		if evidence.Role != trust.RolePublisher || evidence.Outcome != trust.OutcomeGood {
			continue
		}
		signature := Signature{Form: evidence.Form, KeyURL: Shorten(evidence.KeyURL), Thumbprint: evidence.Thumbprint}
		if !slices.Contains(signatures, signature) {
			signatures = append(signatures, signature)
		}
	}
	return signatures
}

// standaloneEntry returns the entry's safe members, with a "type" and an absolute URL,
// so that it can be read outside its catalog.
func standaloneEntry(e *discover.Entry) ijson.Object {
	entry := Sanitize(ijson.Value(e.Entry.JSON()).Object()).WithText("type", e.Entry.Type)
	written, err := url.Parse(e.Entry.URL)
	isAbsolute := err == nil && written.IsAbs()
	if !isAbsolute && e.URL != "" {
		entry = entry.WithText("url", e.URL)
	}
	return entry
}

// fillIfBlank returns entry with the named member set to value, if that member was blank and value is not.
// It records in the listing that the registry supplied the member.
func (l *Listing) fillIfBlank(entry ijson.Object, name string, value ijson.Value) ijson.Object {
	if !isBlank(entry.Get(name)) || isBlank(value) {
		return entry
	}
	l.Verification.Filled = append(l.Verification.Filled, name)
	return entry.With(name, value)
}

// isBlank reports whether a value is neither a string with some text nor a list of strings.
func isBlank(value ijson.Value) bool {
	return strings.TrimSpace(value.Text()) == "" && value.Texts() == nil
}

// capabilitiesOf returns the card's first capabilities as a JSON array.
func capabilitiesOf(card *catalog.Card) ijson.Value {
	items := make([]ijson.Value, min(len(card.Capabilities), maxCapabilities))
	for i := range items {
		items[i] = ijson.String(truncate(card.Capabilities[i], limit.Name))
	}
	return ijson.Array(items)
}

// skillsOf returns the description and the tags of each of the card's first skills and tools.
func skillsOf(card *catalog.Card) []string {
	var skills []string
	members := ijson.Value(card.JSON()).Object()
	for _, listName := range []string{"skills", "tools"} {
		for _, item := range members.Get(listName).Items() {
			skill := item.Object()
			tags := strings.Join(skill.Get("tags").Texts(), " ")
			text := strings.TrimSpace(skill.Text("description") + " " + tags)
			if text != "" && len(skills) < limit.Skills {
				skills = append(skills, truncate(text, maxSkillRunes))
			}
		}
	}
	return skills
}

// firstRemote returns the card's first HTTP endpoint that is small enough to store, or nil.
func firstRemote(card *catalog.Card) *catalog.Remote {
	for _, remote := range card.Remotes() {
		if strings.HasPrefix(remote.URL, "http") && remoteSize(remote) < maxRemoteBytes {
			return &remote
		}
	}
	return nil
}

// remoteSize estimates the bytes that a remote takes when it is stored.
func remoteSize(r catalog.Remote) int {
	size := len(r.Transport) + len(r.URL) + len(r.Tenant) + len(r.Headerless) + len(strings.Join(r.Versions, "  "))
	if r.Headers != nil || r.Variables != nil {
		size += len(fmt.Sprint(r.Headers, r.Variables))
	}
	return size
}

// Shorten makes a stranger's text, such as a URL, fit to store beside each entry: it limits the length, and repairs the UTF-8.
func Shorten(text string) string { return strings.ToValidUTF8(truncate(text, maxTextRunes), "?") }

// truncate returns the first maxRunes characters of text.
func truncate(text string, maxRunes int) string {
	count := 0
	for offset := range text {
		if count == maxRunes {
			return text[:offset]
		}
		count++
	}
	return text
}
