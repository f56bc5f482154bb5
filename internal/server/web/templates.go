package web

import (
	"cmp"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/url"
	"path"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/invisible"
	"github.com/placard/placard/internal/format/shell"
	"github.com/placard/placard/internal/index/listing"
)

//go:embed templates static
var files embed.FS

// templates holds a template for each page, by the name of its file without ".html".
// They are parsed at the first use, since most commands serve no page.
var templates = sync.OnceValue(parseTemplates)

// parseTemplates parses each page together with its own copy of the shared templates in templates/frame.
func parseTemplates() map[string]*template.Template {
	frame := template.Must(template.New("").Funcs(templateFuncs).ParseFS(files, "templates/frame/*.html"))
	paths, _ := fs.Glob(files, "templates/*.html") // Glob fails only on a malformed pattern.
	pages := map[string]*template.Template{}
	for _, file := range paths {
		name := strings.TrimSuffix(path.Base(file), ".html")
		page := template.Must(frame.Clone())
		pages[name] = template.Must(page.ParseFS(files, file))
	}
	return pages
}

var templateFuncs = template.FuncMap{
	"clip":           clip,
	"count":          countNoun,
	"number":         formatNumber,
	"liveLabel":      liveLabel,
	"otherHost":      otherHost,
	"withoutDigests": withoutDigests,
	"sentence":       sentence,
	"publisherLabel": publisherLabel,
	"skillField":     skillField,
	"formatTime":     formatTime,
	"hasHidden":      hasHidden,
	"indentJSON":     indentJSON,
	"isSafeLink":     isSafeLink,
	"kindLabel":      kindLabel,
	"pair":           pair,
	"revealHidden":   revealHidden,
	"shellQuote":     shell.Quote,
	"textareaRows":   textareaRows,
}

// pair lets a template pass two values to another, which can take only one argument.
func pair(first, second any) []any { return []any{first, second} }

func formatTime(t time.Time) string { return t.UTC().Format("2 Jan 2006, 15:04 UTC") }

// countNoun returns a number followed by the singular or the plural.
func countNoun(n int, singular, plural string) string {
	if n == 1 {
		return "1 " + singular
	}
	return formatNumber(n) + " " + plural
}

// formatNumber returns a count with commas between its thousands.
func formatNumber(n int) string {
	const thousand = 1000
	if n < thousand {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", formatNumber(n/thousand), n%thousand)
}

// sentence returns a message with a full stop at its end. The style sheet gives it a capital.
func sentence(message string) string { return strings.TrimSuffix(message, ".") + "." }

// textareaRows returns the height of a textarea that shows a text.
func textareaRows(text string) int {
	const maxRows = 24
	lines := strings.Count(strings.TrimRight(text, "\n"), "\n") + 1
	return min(lines, maxRows)
}

// maxLabelLength is how many characters of a stranger's text a label shows.
const maxLabelLength = 40

var kindLabels = map[catalog.Kind]string{
	catalog.KindMCP:      "MCP server",
	catalog.KindA2A:      "A2A agent",
	catalog.KindSkill:    "Skill",
	catalog.KindCatalog:  "Catalog",
	catalog.KindRegistry: "Registry",
}

var liveLabels = map[listing.LiveState]string{
	listing.LiveUp:        "answers",
	listing.LiveNeedsAuth: "asks to sign in",
	listing.LiveNotMCP:    "does not speak MCP",
	listing.LiveDown:      "does not answer",
}

// liveLabel says in a few words what a probe found.
func liveLabel(state listing.LiveState) string { return cmp.Or(liveLabels[state], string(state)) }

// kindLabel returns a short name for the kind of entry that has a media type.
func kindLabel(mediaType string) string {
	kind := catalog.KindOf(mediaType)
	label, isKnown := kindLabels[kind]
	if !isKnown {
		return clip(maxLabelLength, strings.TrimPrefix(mediaType, "application/"))
	}
	// A skill that is not Markdown is labelled with its format, such as zip.
	const maxFormatLength = 10
	_, format, _ := strings.Cut(mediaType, "+")
	if kind == catalog.KindSkill && format != "" && format != "md" {
		return label + " (" + clip(maxFormatLength, format) + ")"
	}
	return label
}

// clip shortens a stranger's text to maxLength characters, and reveals the hidden ones.
func clip(maxLength int, text string) string {
	if short := fmt.Sprintf("%.*s", maxLength, text); len(short) < len(text) {
		text = short + "…"
	}
	return revealHidden(text)
}

// revealHidden puts a visible mark in place of each character that could hide or reorder part of a text.
func revealHidden(text string) string {
	return strings.Map(func(r rune) rune {
		if invisible.IsSuspect(r) && !unicode.IsSpace(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// indentJSON returns a stranger's JSON as text to show.
func indentJSON(value []byte) string { return revealHidden(string(ijson.Format(value))) }

// hasHidden reports whether revealHidden would change a text.
func hasHidden(text string) bool { return revealHidden(text) != text }

// isSafeLink reports whether an address is an HTTP or HTTPS URL that leads where it appears to.
// A user name or a hidden character could make it read as another host's.
func isSafeLink(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	if u.Scheme != "https" && u.Scheme != "http" {
		return false
	}
	return u.Host != "" && u.User == nil && !hasHidden(address)
}
