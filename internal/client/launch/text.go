package launch

import (
	"slices"
	"strings"

	"github.com/placard/placard/internal/format/shell"
)

// A Text is an argument or a variable's value, in which secrets have yet to be filled in. It is kept
// in parts, so that nothing that a publisher or a user writes can be taken for a reference to a secret.
type Text []part

// A part is literal text, or else a reference to a variable.
type part struct{ literal, variable string }

func literal(text string) Text {
	if text == "" {
		return nil
	}
	return Text{{literal: text}}
}

// With returns the text with what value gives in place of each secret.
func (t Text) With(value func(secret string) string) string {
	var text strings.Builder
	for _, p := range t {
		text.WriteString(p.literal)
		if p.variable != "" {
			text.WriteString(value(p.variable))
		}
	}
	return text.String()
}

// Public returns the text without its secrets.
func (t Text) Public() string { return t.With(func(string) string { return "" }) }

// Secrets returns the names of the secrets in the text.
func (t Text) Secrets() []string {
	var names []string
	for _, p := range t {
		if p.variable != "" {
			names = append(names, p.variable)
		}
	}
	return names
}

// quoted returns the text as one word for a person to read, with <NAME> for a secret. A literal "<" is always
// inside quotes, so two texts that differ never look the same.
func (t Text) quoted() string {
	var word, pending string
	for _, p := range t {
		pending += p.literal
		if p.variable == "" {
			continue
		}
		if pending != "" {
			word += shell.Quote(pending)
		}
		word, pending = word+"<"+p.variable+">", ""
	}
	if pending != "" || word == "" {
		word += shell.Quote(pending)
	}
	return word
}

// cutAssignment splits a text of the form NAME=value.
func (t Text) cutAssignment() (name string, value Text, ok bool) {
	if len(t) == 0 {
		return "", nil, false
	}
	name, rest, ok := strings.Cut(t[0].literal, "=")
	return name, slices.Concat(literal(rest), t[1:]), ok && environmentName.MatchString(name)
}
