package settings

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A document is a settings file with its comments.
type document struct {
	// top is the whole of it, and root the mapping in that.
	top, root *yaml.Node
}

func parseDocument(text []byte) (*document, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	var found *document
	for {
		top := new(yaml.Node)
		switch err := decoder.Decode(top); {
		case errors.Is(err, io.EOF) && found == nil:
			return emptyDocument(text), nil
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, err
		case len(top.Content) == 0 || top.Content[0].ShortTag() == "!!null":
		case top.Content[0].Kind != yaml.MappingNode || found != nil:
			return nil, errors.New("the file is not one mapping")
		default:
			found = &document{top: top, root: top.Content[0]}
			found.root.Style = 0
		}
	}
}

// emptyDocument returns the document for a file that has no key. The parser drops the comments of such a file.
func emptyDocument(text []byte) *document {
	root := &yaml.Node{Kind: yaml.MappingNode}
	d := &document{top: &yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{root}}, root: root}
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimSpace(line); strings.HasPrefix(line, "#") {
			d.keepComments(&yaml.Node{HeadComment: line})
		}
	}
	return d
}

func (d *document) indexOf(key string) int {
	for i := 0; i < len(d.root.Content); i += 2 {
		if d.root.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// valueOf returns a key's value. If the file lacks the key, it adds it, with null for a value.
func (d *document) valueOf(key string) *yaml.Node {
	if d.indexOf(key) < 0 {
		d.root.Content = append(d.root.Content, scalar(key), &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"})
	}
	return d.root.Content[d.indexOf(key)+1]
}

// remove takes out some nodes, with the comments on their own lines. One above or below may be about more, so it is kept.
func (d *document) remove(parent *yaml.Node, i, count int) {
	first, last := parent.Content[i], parent.Content[i+count-1]
	kept := joinComments(first.HeadComment, first.FootComment)
	if last != first {
		kept = joinComments(kept, last.FootComment)
	}
	parent.Content = slices.Delete(parent.Content, i, i+count)
	if i < len(parent.Content) {
		parent.Content[i].HeadComment = joinComments(kept, parent.Content[i].HeadComment)
	} else {
		d.top.FootComment = joinComments(kept, d.top.FootComment)
	}
}

// keepComments moves a node's comments to the top of the file.
func (d *document) keepComments(node *yaml.Node) {
	d.top.HeadComment = joinComments(d.top.HeadComment, node.HeadComment, node.LineComment, node.FootComment)
}

func joinComments(comments ...string) string {
	return strings.Join(slices.DeleteFunc(comments, func(comment string) bool { return comment == "" }), "\n")
}

func (d *document) encode() ([]byte, error) {
	if len(d.root.Content) == 0 {
		return []byte(joinComments(d.top.HeadComment, d.top.FootComment) + "\n"), nil
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(d.top); err != nil {
		return nil, err
	}
	err := encoder.Close()
	return text.Bytes(), err
}
