package yamlfile

import (
	"bytes"

	"go.yaml.in/yaml/v4"

	"github.com/placard/placard/internal/format/ijson"
)

// Marshal returns a JSON value as YAML, with its members in the same order.
func Marshal(value ijson.Value) []byte {
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	// These cannot fail, because every node is plain and the encoder writes to memory.
	_ = encoder.Encode(nodeOf(value))
	_ = encoder.Close()
	return text.Bytes()
}

func nodeOf(value ijson.Value) *yaml.Node {
	switch {
	case value.IsString():
		// The tag makes the encoder quote a string that would otherwise be read as a number or a boolean.
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value.Text()}
	case value.IsArray():
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range value.Items() {
			node.Content = append(node.Content, nodeOf(item))
		}
		return node
	case value.IsObject():
		node := &yaml.Node{Kind: yaml.MappingNode}
		for _, member := range value.Object() {
			node.Content = append(node.Content, nodeOf(ijson.String(member.Name)), nodeOf(member.Value))
		}
		return node
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: string(value)}
	}
}
