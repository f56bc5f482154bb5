package settings

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"

	"go.yaml.in/yaml/v4"

	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/config/yamlfile"
	"github.com/placard/placard/internal/format/ijson"
)

// A Field is one part of a list's item, such as a rule's tool. An item that is plain text has one field, with no name.
type Field struct{ Name, Value string }

// Set gives a value to a key that is no list.
func Set(ctx context.Context, file string, key Key, value string) error {
	node := scalar(value)
	parsed, err := parseAlone(key, node)
	if err != nil {
		return err
	}
	if flag, isFlag := key.Value(parsed).(bool); isFlag {
		node = &yaml.Node{Kind: yaml.ScalarNode, Value: strconv.FormatBool(flag)}
	}
	return edit(ctx, file, func(d *document) error {
		old := d.valueOf(key.Name)
		node.HeadComment, node.LineComment, node.FootComment = old.HeadComment, old.LineComment, old.FootComment
		*old = *node
		return nil
	})
}

// Unset takes a key out, so that it has its default. It takes a misspelt key too, and reports whether the file had it.
func Unset(ctx context.Context, file, name string) (wasSet bool, err error) {
	err = edit(ctx, file, func(d *document) error {
		i := d.indexOf(name)
		if wasSet = i >= 0; !wasSet {
			return errUnchanged
		}
		d.remove(d.root, i, 2)
		return nil
	})
	return wasSet, err
}

// Add adds an item to a list, in place of any for the same thing.
func Add(ctx context.Context, file string, key Key, item []Field) error {
	return editList(ctx, file, key, item, func(_ *document, list *yaml.Node, i int) error {
		nodes := []*yaml.Node{itemNode(item)}
		if list.Kind == yaml.MappingNode {
			nodes = []*yaml.Node{scalar(item[0].Value), itemNode(item[1:])}
		}
		if i < 0 {
			list.Content = append(list.Content, nodes...)
			return nil
		}
		for j, node := range nodes {
			old := list.Content[i+j]
			node.HeadComment, node.LineComment, node.FootComment = old.HeadComment, old.LineComment, old.FootComment
			list.Content[i+j] = node
		}
		return nil
	})
}

// Remove takes an item out of a list, however often it is there.
func Remove(ctx context.Context, file string, key Key, item []Field) error {
	return editList(ctx, file, key, item, func(d *document, list *yaml.Node, i int) error {
		if i < 0 {
			return fmt.Errorf("%s has no such item; placard settings get %[1]s shows them", key.Name)
		}
		removed := identify(key, list, i)
		for ; i >= 0; i = indexOfItem(key, list, removed) {
			d.remove(list, i, nodesPerItem(list))
		}
		if len(list.Content) == 0 {
			d.remove(d.root, d.indexOf(key.Name), 2)
		}
		return nil
	})
}

// editList checks an item, and calls change with the list and the index of the item's first node in it, or -1.
func editList(ctx context.Context, file string, key Key, item []Field, change func(*document, *yaml.Node, int) error) error {
	parsed, err := parseAlone(key, &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{itemNode(item)}})
	if err != nil {
		return err
	}
	return edit(ctx, file, func(d *document) error {
		list := d.valueOf(key.Name)
		if list.ShortTag() == "!!null" {
			d.keepComments(list)
			*list = yaml.Node{Kind: yaml.SequenceNode}
		}
		if list.Kind != yaml.SequenceNode && (list.Kind != yaml.MappingNode || key.Name != "tokens") {
			return fmt.Errorf("%s:%d: %s is not written out as a list; edit it there, or first run: placard settings unset %[3]s",
				file, list.Line, key.Name)
		}
		return change(d, list, indexOfItem(key, list, key.Items(parsed)[0].Subject))
	})
}

func nodesPerItem(list *yaml.Node) int {
	if list.Kind == yaml.MappingNode {
		return 2
	}
	return 1
}

func indexOfItem(key Key, list *yaml.Node, subject string) int {
	for i := 0; i < len(list.Content); i += nodesPerItem(list) {
		if identify(key, list, i) == subject {
			return i
		}
	}
	return -1
}

// identify returns the subject of the item that starts at a node of a list, or "" if the item is not valid.
func identify(key Key, list *yaml.Node, i int) string {
	parsed, err := parseAlone(key, &yaml.Node{Kind: list.Kind, Content: list.Content[i : i+nodesPerItem(list)]})
	if err != nil || len(key.Items(parsed)) == 0 {
		return ""
	}
	return key.Items(parsed)[0].Subject
}

// parseAlone returns the settings that have only one key. An error names the key, since the value is on no line yet.
func parseAlone(key Key, value *yaml.Node) (*Settings, error) {
	text, err := yaml.Marshal(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{scalar(key.Name), value}})
	if err != nil {
		return nil, err
	}
	return parse(func(int) string { return key.Name }, "", text)
}

func scalar(text string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
}

func itemNode(item []Field) *yaml.Node {
	node := &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	for _, field := range item {
		if field.Name == "" {
			return scalar(field.Value)
		}
		if field.Value != "" {
			node.Content = append(node.Content, scalar(field.Name), scalar(field.Value))
		}
	}
	return node
}

var errUnchanged = errors.New("there is nothing to change")

// edit changes the file under its lock, and writes it only if the result is valid.
func edit(ctx context.Context, file string, change func(*document) error) error {
	err := atomicfile.Update(ctx, file, 0o600, func(content []byte) ([]byte, error) {
		content = ijson.ToUTF8(content)
		_, errBefore := parse(yamlfile.InFile(file), file, content)
		d, err := parseDocument(bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n")))
		if err != nil {
			return nil, errorOr(errBefore, err)
		}
		if err := change(d); err != nil {
			return nil, err
		}
		changed, err := d.encode()
		if err == nil {
			_, err = parse(yamlfile.InFile(file), file, changed)
		}
		if err != nil {
			return nil, fmt.Errorf("nothing was changed: %w", errorOr(errBefore, err))
		}
		if bytes.Contains(content, []byte("\r\n")) {
			changed = bytes.ReplaceAll(changed, []byte("\n"), []byte("\r\n"))
		}
		return changed, nil
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

// errorOr prefers the error about the file as it is, whose line numbers are those that the user sees.
func errorOr(before, after error) error {
	if before != nil {
		return before
	}
	return after
}
