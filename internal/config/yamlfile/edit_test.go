package yamlfile

import (
	"errors"
	"testing"

	"github.com/placard/placard/internal/format/ijson"
)

func TestAnEditKeepsTheRestOfTheFile(t *testing.T) {
	set := func(e *Editor) error {
		return errors.Join(e.Expand(Path{"m"}, "url"), e.Set(Path{"m"}, "k", ijson.String("1.0")))
	}
	add := func(e *Editor) error { return e.Append(Path{"l"}, ijson.String("z")) }
	remove := func(e *Editor) error { return e.Remove(Path{"l"}, "b") }
	for _, c := range []struct {
		edit       func(*Editor) error
		text, want string
	}{
		{set, "m:\n a: |\n  x\n\n  # y\n\n# next\nn: 1", "m:\n a: |\n  x\n\n  # y\n k: \"1.0\"\n\n# next\nn: 1\n"},
		{set, "m:\n  a:\n  - x\n# out\n  - y\n", "m:\n  a:\n  - x\n# out\n  - y\n  k: \"1.0\"\n"},
		{set, "m: {é: '}', k: 'old'} # c\n", "m: {é: '}', k: \"1.0\"} # c\n"},
		{set, "m: {a: '}' } # c\n", "m: {a: '}', k: \"1.0\" } # c\n"},
		{set, "m:\n  k:\nn: 1\n", "m:\n  k: \"1.0\"\nn: 1\n"},
		{set, "\ufeffm: https://a.example/mcp # c\r\n", "\ufeffm: {url: \"https://a.example/mcp\", k: \"1.0\"} # c\r\n"},
		{set, "m: &shared {a: 1}\nn: *shared\n", ""},
		{set, "n: &shared {a: 1}\nm: *shared\n", ""},
		{add, "l:\n- a: 1\n  b: 2\nn: 1\n", "l:\n- a: 1\n  b: 2\n- z\nn: 1\n"},
		{add, "l:\n  - a # c\n\nn: 1\n", "l:\n  - a # c\n  - z\n\nn: 1\n"},
		{add, "l: []\n", "l: [z]\n"},
		{add, "l: [a,]\n", "l: [a, z]\n"},
		{add, "l: [\n  a, # ]\n  ]\n", "l: [\n  a, # ]\n  z]\n"},
		{add, "l: a\n", ""},
		{remove, "l: [a, b, c]\n", "l: [a, c]\n"},
		{remove, "l: [a, 'b']\n", "l: [a]\n"},
		{remove, "l:\n  - a\n  - b\n  - c\n", "l:\n  - a\n  - c\n"},
		{remove, "l:\n  - a\n  - b # c\n", "l:\n  - a\n  # c\n"},
	} {
		e := NewEditor([]byte(c.text))
		err := c.edit(e)
		if got := string(e.Bytes()); (err != nil) != (c.want == "") || (err == nil && got != c.want) {
			t.Errorf("%q: got %q and %v, want %q", c.text, got, err, c.want)
		}
	}
}
