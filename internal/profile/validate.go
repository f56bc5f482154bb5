package profile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/format/invisible"
	"github.com/placard/placard/internal/limit"
)

// A validator checks the fields that an owner sent, and keeps the first error. Its methods take a field's
// name and value, and return the value in the form that is stored. Check err before using any of those.
type validator struct{ err error }

// fail records an error about a field, unless there already is one.
func (v *validator) fail(field, format string, args ...any) {
	if v.err == nil {
		v.err = api.Invalid(field, format, args...)
	}
}

// checkText validates text of one or more lines. It trims the text, and turns CRLF into LF.
func (v *validator) checkText(field, text string, maxLength int) string {
	text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
	length := utf8.RuneCountInString(text)
	switch {
	case !strings.ContainsFunc(text, isVisible):
		v.fail(field, "is missing or blank")
	case length > maxLength:
		v.fail(field, "has %d characters, and the limit is %d", length, maxLength)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, isForbidden):
		v.fail(field, "holds a control or hidden character; remove it")
	}
	return text
}

// checkLine validates text that must be a single line.
func (v *validator) checkLine(field, text string, maxLength int) string {
	text = v.checkText(field, text, maxLength)
	if strings.ContainsAny(text, "\n\t\u2028\u2029") {
		v.fail(field, "must be one line")
	}
	return text
}

// checkLines validates a list of single lines, such as a skill's tags.
func (v *validator) checkLines(field string, texts []string, maxLength int) []string {
	if len(texts) > limit.Tags {
		v.fail(field, "has %d items, and the limit is %d", len(texts), limit.Tags)
	}
	var lines []string
	for i, text := range texts {
		lines = append(lines, v.checkLine(fmt.Sprintf("%s[%d]", field, i), text, maxLength))
	}
	return lines
}

// checkOneOf validates a value that must be one of a fixed set.
func (v *validator) checkOneOf(field, value string, allowed ...string) string {
	if !slices.Contains(allowed, value) {
		v.fail(field, "must be %s", strings.Join(allowed, " or "))
	}
	return value
}

// namePattern has only the characters that every version of ARD allows in an identifier.
var namePattern = regexp.MustCompile(`^[a-zA-Z0-9][\w.-]{0,63}$`)

// checkName validates the name of a document or a tool server, or the id of a skill.
func (v *validator) checkName(field, name string) string {
	if !namePattern.MatchString(name) {
		v.fail(field, "must be up to 64 ASCII letters, digits, dots, hyphens and underscores, and start with a letter or a digit")
	}
	return name
}

// isForbidden reports whether I-JSON bars a character, or it could make a text read as some other text.
func isForbidden(r rune) bool {
	switch {
	case r == '\n', r == '\t':
		return false
	case unicode.IsControl(r), unicode.Is(unicode.Noncharacter_Code_Point, r):
		return true
	case '\u202a' <= r && r <= '\u202e', '\u2066' <= r && r <= '\u2069':
		return true // These change the direction in which text is displayed.
	case 0xe0000 <= r && r <= 0xe007f:
		return true // These are tag characters, which a model reads and a person cannot see.
	}
	return false
}

// isVisible reports whether a character leaves a mark when it is displayed.
func isVisible(r rune) bool {
	return !invisible.Is(r) && unicode.In(r, unicode.Letter, unicode.Number, unicode.Punct, unicode.Symbol)
}
