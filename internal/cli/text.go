package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/placard/placard/internal/format/invisible"
)

// These are the lengths, in characters, to which [clip] cuts each kind of text from a stranger.
const (
	maxTitleLength   = 60
	maxNameLength    = 100  // a tool's name, a key's ID or a JSON pointer
	maxAddressLength = 200  // a URL or an identifier
	maxSummaryLength = 200  // a short description or list
	maxDetailLength  = 300  // a hint, or a cause that shares its line
	maxMessageLength = 600  // a finding, or a row of evidence
	maxRefusalLength = 800  // a reason for refusing a service
	maxContentLength = 2000 // a tool's whole description, or a part of an agent's reply
)

// clip shortens a stranger's text, so that it cannot wrap and pass for further lines.
func clip(text string, maxRunes int) string {
	if len(text) <= maxRunes || utf8.RuneCountInString(text) <= maxRunes {
		return text
	}
	return fmt.Sprintf("%.*s…", maxRunes-1, text)
}

// collapseSpace replaces each run of white space with one space, and trims the ends.
func collapseSpace(text string) string { return strings.Join(strings.Fields(text), " ") }

// plural returns a count with its noun, such as "1 entry" or "2 entries".
func plural(count int, one, many string) string {
	if count == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", count, many)
}

// escape writes control and invisible characters in JSON's \uXXXX form, apart from those in keep.
func escape(text, keep string) string {
	if isPrintableASCII(text) {
		return text
	}
	var out strings.Builder
	for _, r := range text {
		if !isUnsafe(r) || strings.ContainsRune(keep, r) {
			out.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// isUnsafe reports whether a character could control a terminal, or hide or reorder text.
func isUnsafe(r rune) bool {
	return (r < ' ' || r > '~') && (r == utf8.RuneError || invisible.IsSuspect(r))
}

func isPrintableASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// A jsonEscaper escapes the unsafe characters in encoded JSON as it is written.
// Each write must hold whole tokens, so that no character is split between two.
type jsonEscaper struct{ io.Writer }

func (e jsonEscaper) Write(data []byte) (int, error) {
	// The encoder has already escaped every character below a space.
	if !slices.ContainsFunc(data, func(c byte) bool { return c > '~' }) {
		return e.Writer.Write(data)
	}
	_, err := io.WriteString(e.Writer, escape(string(data), "\n"))
	return len(data), err
}
