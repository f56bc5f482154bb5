package serverjson

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/hostname"
)

// The schema's limits, in characters: on a title or a description, and on a version or an icon's address.
const (
	maxTextRunes  = 100
	maxFieldRunes = 255
)

// A Conversion holds what is known of an MCP server that a site publishes.
type Conversion struct {
	// Card is the server's card, and Bound is the server.json that the card binds, or nil.
	Card, Bound *catalog.Card
	// CardURL is where the card was read. An older card's endpoint may be relative to it.
	CardURL string
	// Domain is the one that answers for the server. The server's name is always in its namespace, so that no site can take
	// another's.
	Domain string
	// These are the entry's. They stand in for what the card lacks.
	Name, Title, Description, Version string
}

// ServerJSON returns a server.json that the schema accepts, without its "$schema".
// It returns nil if the server has no endpoint or package that one can hold.
func (c Conversion) ServerJSON() ijson.Value {
	card := cmp.Or(c.Bound, c.Card)
	details := detailsShape(card.JSON()).Object()
	if details.Get("remotes") == nil {
		details = detailsShape(details.With("remotes", c.remotes()).Value()).Object()
	}
	name := c.serverName(card.Name)
	if !IsName(name) || (details.Get("remotes") == nil && details.Get("packages") == nil) {
		return nil
	}
	server := ijson.Object{}.WithText("name", name).WithText("description", summary(card.Description, c.Description, name))
	if title := summary(card.Title, c.Title); title != "" {
		server = server.WithText("title", title)
	}
	return append(server.WithText("version", exactVersion(card.Version, c.Version)), details...).Value()
}

var notInName = regexp.MustCompile(`[^a-zA-Z0-9._-]+`)

// serverName returns the name that the card claims, if that is in the domain's namespace, and otherwise makes one.
func (c Conversion) serverName(claimed string) string {
	if IsName(claimed) && MayUseName(c.Domain, claimed) {
		return claimed
	}
	labels := strings.Split(c.Domain, ".")
	slices.Reverse(labels)
	own := cmp.Or(strings.Trim(notInName.ReplaceAllString(c.Name, "-"), "-._"), "mcp")
	return fmt.Sprintf("%.*s", maxNameBytes, strings.Join(labels, ".")+"/"+own)
}

// MayUseName reports whether a name's namespace is a domain's own, or that of one of its subdomains.
func MayUseName(domain, name string) bool {
	claimed := Domain(name)
	if claimed == "" {
		return false
	}
	isBelow := hostname.IsSubdomain(claimed, domain) && hostname.Registrable(claimed) == hostname.Registrable(domain)
	return claimed == domain || isBelow || hostname.AreWWWPair(claimed, domain)
}

// remotes returns the endpoints of a card of any age, in the form that a server.json gives them.
func (c Conversion) remotes() ijson.Value {
	var items []ijson.Value
	for _, remote := range c.Card.Remotes() {
		address := remote.URL
		if base, err := url.Parse(c.CardURL); err == nil && !strings.Contains(address, "://") {
			if resolved, err := base.Parse(address); err == nil {
				address = resolved.String()
			}
		}
		item := ijson.Object{}.WithText("type", cmp.Or(remote.Transport, catalog.TransportHTTP)).WithText("url", address)
		var headers []ijson.Value
		for _, header := range remote.Headers {
			input := ijson.Object{}.WithText("name", header.Name).WithText("value", header.Value)
			headers = append(headers, withVariablesIn(header.Value, remote, input))
		}
		items = append(items, withVariablesIn(address, remote, item.With("headers", ijson.Array(headers))))
	}
	return ijson.Array(items)
}

// withVariablesIn returns holder with those of a remote's variables that a text names.
func withVariablesIn(text string, remote catalog.Remote, holder ijson.Object) ijson.Value {
	type input struct {
		Description string   `json:"description,omitempty"`
		Default     string   `json:"default,omitempty"`
		Choices     []string `json:"choices,omitempty"`
		IsRequired  bool     `json:"isRequired"`
		IsSecret    bool     `json:"isSecret"`
	}
	var variables ijson.Object
	remote.Expand(text, func(v catalog.Variable) string {
		variables = variables.With(v.Name, ijson.Marshal(input{v.Description, v.Default, v.Choices, v.Required, v.Secret}))
		return ""
	})
	if variables == nil {
		return holder.Value()
	}
	return holder.With("variables", variables.Value()).Value()
}

// summary returns the first text that is not blank, cut to the length that the schema allows.
func summary(texts ...string) string {
	for _, text := range texts {
		text = strings.TrimSpace(text)
		if utf8.RuneCountInString(text) > maxTextRunes {
			return fmt.Sprintf("%.*s…", maxTextRunes-1, text)
		}
		if text != "" {
			return text
		}
	}
	return ""
}

// exactVersion returns the first version that a request can name. A server.json must have one.
func exactVersion(versions ...string) string {
	for _, version := range versions {
		if strings.Trim(version, " .") != "" && version != Latest && len(version) <= maxFieldRunes {
			return version
		}
	}
	return "0.0.0"
}
