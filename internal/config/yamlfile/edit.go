package yamlfile

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/placard/placard/internal/format/ijson"
)

// An Editor changes single values of a YAML file. It splices the text, since a file
// that is decoded and encoded again loses its blank lines and its indentation.
type Editor struct {
	// text is UTF-8 with Unix line endings, and ends with one.
	text            string
	hasBOM, hasCRLF bool
}

// A Path leads from the root to a value. Each step is a key or an index.
type Path []any

// To returns the path with more steps.
func (p Path) To(steps ...any) Path { return slices.Concat(p, steps) }

var errCannotEdit = errors.New("it is shared through an anchor, or written in a form that Placard cannot edit")

const byteOrderMark = "\ufeff"

// NewEditor returns an editor for a file's content.
func NewEditor(data []byte) *Editor {
	text := string(ijson.ToUTF8(data))
	return &Editor{
		text:   strings.TrimSuffix(strings.ReplaceAll(text, "\r\n", "\n"), "\n") + "\n",
		hasBOM: bytes.HasPrefix(data, []byte(byteOrderMark)), hasCRLF: strings.Contains(text, "\r\n"),
	}
}

// Bytes returns the content as UTF-8, with the line endings that it had.
func (e *Editor) Bytes() []byte {
	text := e.text
	if e.hasCRLF {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if e.hasBOM {
		text = byteOrderMark + text
	}
	return []byte(text)
}

// Expand turns a scalar that is short for a mapping into that mapping, with the scalar under key. It leaves a mapping alone.
func (e *Editor) Expand(path Path, key string) error {
	node, err := e.find(path)
	if err != nil || node.Kind == yaml.MappingNode {
		return err
	}
	return e.replaceScalar(node, inline(ijson.Object{}.WithText(key, node.Value).Value()))
}

// Set gives a value to a key of the mapping at path. Any value that it has must be a scalar.
func (e *Editor) Set(path Path, key string, value ijson.Value) error {
	mapping, err := e.find(path)
	switch {
	case err != nil || mapping.Kind != yaml.MappingNode:
		return errCannotEdit
	case child(mapping, key) != nil:
		return e.replaceScalar(child(mapping, key), inline(value))
	case mapping.Style&yaml.FlowStyle != 0:
		return e.appendToFlow(mapping, key+": "+inline(value))
	}
	return e.appendToBlock(mapping, ijson.Object{}.With(key, value).Value())
}

// Append adds an item to the end of the sequence at path.
func (e *Editor) Append(path Path, item ijson.Value) error {
	sequence, err := e.find(path)
	switch {
	case err != nil || sequence.Kind != yaml.SequenceNode:
		return errCannotEdit
	case sequence.Style&yaml.FlowStyle != 0:
		return e.appendToFlow(sequence, inline(item))
	}
	return e.appendToBlock(sequence, ijson.Array([]ijson.Value{item}))
}

var commaAfter, commaBefore = regexp.MustCompile(`^\s*, *`), regexp.MustCompile(`, *$`)

// Remove takes a text out of the sequence at path. A comment beside it stays.
func (e *Editor) Remove(path Path, text string) error {
	sequence, err := e.find(path)
	if err != nil || sequence.Kind != yaml.SequenceNode {
		return errCannotEdit
	}
	i := slices.IndexFunc(sequence.Content, func(item *yaml.Node) bool { return item.Value == text })
	if i < 0 {
		return errCannotEdit
	}
	start, end, err := e.spanOf(sequence.Content[i])
	if err != nil {
		return err
	}
	before, after := e.text[:start], e.text[end:]
	switch {
	case sequence.Style&yaml.FlowStyle == 0:
		before, after = strings.TrimSuffix(strings.TrimRight(before, " "), "-"), strings.TrimLeft(after, " ")
	case commaAfter.MatchString(after):
		after = commaAfter.ReplaceAllString(after, "")
	default:
		before = commaBefore.ReplaceAllString(before, "")
	}
	if line := strings.TrimRight(before, " "); strings.HasSuffix(line, "\n") && strings.HasPrefix(after, "\n") {
		before, after = line, after[1:] // Nothing is left of the line.
	}
	return e.commit(before + after)
}

// find returns the node at a path. It refuses one under an anchor, since a change there would show in other places too.
func (e *Editor) find(path Path) (*yaml.Node, error) {
	node, err := parse(InFile(""), []byte(e.text))
	for _, step := range path {
		if node != nil && node.Anchor == "" {
			node = child(node, step)
		}
	}
	if err != nil || node == nil || node.Anchor != "" || node.Kind == yaml.AliasNode {
		return nil, errCannotEdit
	}
	return node, nil
}

func child(node *yaml.Node, step any) *yaml.Node {
	for i, item := range node.Content {
		if node.Kind == yaml.SequenceNode && step == i {
			return item
		}
		if node.Kind == yaml.MappingNode && i%2 == 0 && step == item.Value {
			return node.Content[i+1]
		}
	}
	return nil
}

// commit takes a new text, unless that is broken.
func (e *Editor) commit(text string) error {
	if _, err := parse(InFile(""), []byte(text)); err != nil {
		return errCannotEdit
	}
	e.text = text
	return nil
}

// offsetOf returns where a node starts. Its column counts characters.
func (e *Editor) offsetOf(node *yaml.Node) int {
	line, column := 1, 1
	for offset, r := range e.text {
		if line == node.Line && column == node.Column {
			return offset
		}
		column++
		if r == '\n' {
			line, column = line+1, 1
		}
	}
	return len(e.text)
}

// spanOf returns where a scalar is, if it is on one line and has no escapes.
func (e *Editor) spanOf(node *yaml.Node) (start, end int, err error) {
	start = e.offsetOf(node)
	for _, quote := range []string{`"`, "'", ""} {
		if written := quote + node.Value + quote; node.Kind == yaml.ScalarNode && strings.HasPrefix(e.text[start:], written) {
			return start, start + len(written), nil
		}
	}
	return 0, 0, errCannotEdit
}

func (e *Editor) replaceScalar(node *yaml.Node, text string) error {
	start, end, err := e.spanOf(node)
	if err != nil {
		return err
	}
	if strings.HasSuffix(e.text[:start], ":") {
		text = " " + text // The key had no value.
	}
	return e.commit(e.text[:start] + text + e.text[end:])
}

// appendToFlow adds an item before a collection's closing bracket, which is the first at which the collection parses.
func (e *Editor) appendToFlow(node *yaml.Node, item string) error {
	start := e.offsetOf(node)
	for end := start; end < len(e.text); end++ {
		if e.text[end] != ']' && e.text[end] != '}' {
			continue
		}
		if _, err := parse(InFile(""), []byte(e.text[start:end+1])); err != nil {
			continue
		}
		// The item goes straight after the last one, unless a comment may be there.
		at := len(strings.TrimRight(e.text[:end], " \n"))
		if strings.Contains(e.text[strings.LastIndexByte(e.text[:at], '\n')+1:at], "#") &&
			strings.Contains(e.text[at:end], "\n") {
			at = end
		}
		if e.commit(e.text[:at]+", "+item+e.text[at:]) == nil {
			return nil
		}
		if strings.HasSuffix(e.text[:at], ",") {
			item = " " + item
		}
		return e.commit(e.text[:at] + item + e.text[at:])
	}
	return errCannotEdit
}

// appendToBlock adds the members or items of value after the last line of a collection.
func (e *Editor) appendToBlock(node *yaml.Node, value ijson.Value) error {
	indent := node.Column - 1
	lines := slices.Collect(strings.Lines(e.text))
	last := min(node.Content[len(node.Content)-1].Line, len(lines))
	for i := last; i < len(lines); i++ {
		content := strings.TrimLeft(lines[i], " ")
		depth := len(lines[i]) - len(content)
		// A sequence may stand at the same depth as its key.
		if strings.TrimSpace(content) != "" && (depth > indent || (depth == indent && strings.HasPrefix(content, "- "))) {
			last = i + 1
		} else if strings.TrimSpace(content) != "" && content[0] != '#' {
			break
		}
	}
	var added []string
	for line := range strings.Lines(string(Marshal(value))) {
		added = append(added, strings.Repeat(" ", indent)+line)
	}
	return e.commit(strings.Join(slices.Insert(lines, last, added...), ""))
}

var plainPattern = regexp.MustCompile(`^\w[\w./-]*$`)

// inline returns a value on one line, in a form that may stand both in brackets and outside them.
func inline(value ijson.Value) string {
	var parts []string
	switch text := value.Text(); {
	case value.IsObject():
		for _, member := range value.Object() {
			parts = append(parts, inline(ijson.String(member.Name))+": "+inline(member.Value))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case value.IsArray():
		for _, item := range value.Items() {
			parts = append(parts, inline(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case !value.IsString():
		return string(value)
	case plainPattern.MatchString(text):
		return strings.TrimSpace(string(Marshal(value))) // It quotes what would be read as a number or a boolean.
	default:
		return strconv.Quote(text)
	}
}
