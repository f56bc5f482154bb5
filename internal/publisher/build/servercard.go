package build

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/format/ijson"
)

// A ServerCard is an MCP Server Card, as SEP-2127 defines it.
type ServerCard struct {
	Schema      string             `json:"$schema"`
	Name        string             `json:"name"`
	Version     string             `json:"version"`
	Title       string             `json:"title,omitzero"`
	Description string             `json:"description"`
	WebsiteURL  string             `json:"websiteUrl,omitzero"`
	Repository  *config.Repository `json:"repository,omitzero"`
	Icons       []config.Icon      `json:"icons,omitempty"`
	Remotes     []config.Remote    `json:"remotes,omitempty"`
	Meta        ijson.Value        `json:"_meta,omitzero"`
}

// addServerCard writes and publishes the Server Card of an item that describes an MCP server.
func (b *builder) addServerCard(item *Item) error {
	server := item.MCP
	item.Type = catalog.TypeServerCard
	item.Title = cmp.Or(item.Title, server.Title)
	item.Description = cmp.Or(item.Description, server.Description)

	card := b.newServerCard(item)
	if len(card.Name) > config.MaxServerNameLength {
		return item.Errorf("mcp", `the card's name would pass 200 characters; give a shorter one as "name" under "mcp"`)
	}
	if server.HasServerJSON() {
		if err := b.addServerJSON(item, &card); err != nil {
			return item.Errorf("mcp", "%w", err)
		}
	}
	if server.Definitions != "" {
		if err := b.addDefinitions(item, &card); err != nil {
			return server.Errorf("definitions", "%w", err)
		}
	}
	if err := b.publishCard(item, ijson.Marshal(card), b.serverCardPath(card.Remotes), PathServerCard); err != nil {
		return item.Errorf("mcp", "%w", err)
	}
	if server.Link == config.LinkEndpoint {
		item.URL = card.Remotes[0].URL
		item.digest = "" // A live endpoint has no fixed content to hash.
	}
	return nil
}

// newServerCard returns the item's card, with every URL absolute. It changes only copies, because one
// config may be built many times.
func (b *builder) newServerCard(item *Item) ServerCard {
	server := item.MCP
	title := cmp.Or(server.Title, item.Title)
	description := cmp.Or(server.Description, item.Description, item.Title, item.Name)
	b.warnIfTooLongForCard(item, "title", title)
	b.warnIfTooLongForCard(item, "description", description)

	card := ServerCard{
		Schema:      catalog.ServerCardSchema,
		Name:        cmp.Or(server.Name, config.ReverseDNS(b.Config.Domain)+"/"+safeName(item.Name)),
		Version:     item.Version,
		Title:       ShortenForCard(title),
		Description: ShortenForCard(description),
		WebsiteURL:  b.absoluteURL(server.WebsiteURL),
		Icons:       slices.Clone(server.Icons),
		Remotes:     slices.Clone(server.Remotes),
		Meta:        server.Meta,
	}
	if server.Repository != nil {
		repository := *server.Repository
		repository.URL = b.absoluteURL(repository.URL)
		card.Repository = &repository
	}
	for i, icon := range card.Icons {
		card.Icons[i].Src = b.absoluteURL(icon.Src)
	}
	for i, remote := range card.Remotes {
		card.Remotes[i].URL = b.absoluteURL(remote.URL)
	}
	return card
}

// serverCardPath returns the path that SEP-2127 reserves for a card: a streamable HTTP endpoint's, plus
// "/server-card". If no endpoint gives a usable path on this site, it returns a plain file name.
func (b *builder) serverCardPath(remotes []config.Remote) string {
	for _, remote := range remotes {
		if remote.Type != catalog.TransportHTTP {
			continue
		}
		cardURL := strings.TrimSuffix(remote.URL, "/") + "/server-card"
		for _, origin := range []string{b.Base, "https://" + b.Config.Domain} {
			if path, isOnSite := strings.CutPrefix(cardURL, origin); isOnSite && b.canHoldServerCard(path) {
				return path
			}
		}
	}
	return "server-card.json"
}

var safeCardPathPattern = regexp.MustCompile(`^(/[a-zA-Z0-9][a-zA-Z0-9._-]{0,99})*/server-card$`)

// canHoldServerCard reports whether a path needs no escaping, is unused, and cannot clash with another artifact.
func (b *builder) canHoldServerCard(path string) bool {
	lower := strings.ToLower(path)
	return safeCardPathPattern.MatchString(path) && !b.usedPaths[lower] && !strings.HasPrefix(lower, artifactRoot)
}

// maxCardTextLength is the number of characters that a Server Card's title or description may have.
const maxCardTextLength = 100

func (b *builder) warnIfTooLongForCard(item *Item, key, text string) {
	if length := utf8.RuneCountInString(collapseSpaces(text)); length > maxCardTextLength {
		b.warn(item, key, "a Server Card's %s holds %d characters and this has %d, so the card's is cut; "+
			`to choose it, set a shorter %q under "mcp"`, key, maxCardTextLength, length, key)
	}
}

// ShortenForCard returns text on one line, and short enough for a Server Card's title or description. Where it
// can, it cuts at the end of a word.
func ShortenForCard(text string) string {
	runes := []rune(collapseSpaces(text))
	if len(runes) <= maxCardTextLength {
		return string(runes)
	}
	cut := string(runes[:maxCardTextLength-1]) // The ellipsis takes one character.
	if space := strings.LastIndexByte(cut, ' '); space > len(cut)/2 {
		cut = cut[:space]
	}
	return strings.TrimRight(cut, " ,;:.") + "…"
}

func collapseSpaces(text string) string { return strings.Join(strings.Fields(text), " ") }
