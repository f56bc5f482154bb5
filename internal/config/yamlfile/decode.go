// Package yamlfile reads YAML that a person typed. It reports all the errors in a file at once,
// each with its line and a suggested fix.
package yamlfile

import (
	"encoding"
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

// YAML aliases can contain themselves, or multiply without bound, so that a tiny file would use up
// the stack or the memory. Decoding therefore has a maximum depth, and a budget of work that grows
// with the file's size. Each node costs one unit, and long text costs more.
const (
	maxDepth      = limit.Depth / 2
	baseBudget    = 100_000
	budgetPerByte = 4
	bytesPerUnit  = 16
)

// Decode fills the struct that into points to. locator names the line that an error starts with. The struct's
// fields are named by their json tags, and may also have these tags:
//
//	like:"a,b"  lists other names that people try; the error for one of them suggests this field
//	short:""    marks the field that is set when plain text is written in place of the whole struct
//	key:""      lets a list of these structs be written as a mapping, whose keys set this field
//	rest:""     makes the struct ignore unknown keys
//	blank:"a"   refuses the key with no value, which would silently leave a protection off; the error suggests this value
//
// A string takes the text as typed, so a version of 1.10 stays "1.10". An [ijson.Value] takes anything.
func Decode(locator Locator, data []byte, into any) error {
	root, err := parse(locator, data)
	if err != nil {
		return err
	}
	if root == nil {
		root = &yaml.Node{Kind: yaml.MappingNode, Line: 1}
	}
	d := &decoder{locator: locator, budget: baseBudget + budgetPerByte*len(data)}
	d.decode(root, "the file", reflect.ValueOf(into).Elem())
	return errors.Join(d.errs...)
}

// A decoder copies YAML nodes into Go values, and collects the errors. In its methods, label is
// what an error message calls the node.
type decoder struct {
	locator Locator
	errs    []error
	depth   int
	// budget is the work that is left. It is negative once a limit has been passed and reported.
	budget int
}

// fail records an error at a node, unless decoding has already been abandoned.
func (d *decoder) fail(node *yaml.Node, format string, args ...any) {
	if d.budget >= 0 && len(d.errs) < limit.Findings {
		d.errs = append(d.errs, errorAtLine(d.locator, node.Line, format, args...))
	}
}

// enter goes one level deeper and returns the node, or the node that it is an alias of. It returns
// nil if that would pass the maximum depth or the budget. Always call leave afterwards.
func (d *decoder) enter(node *yaml.Node) *yaml.Node {
	target := node
	if node.Kind == yaml.AliasNode {
		target = node.Alias
	}
	d.depth++
	cost := 1 + len(target.Value)/bytesPerUnit
	if d.depth > maxDepth || d.budget < cost {
		d.fail(node, "this is nested too deeply, or its aliases repeat too much; write it out more simply")
		d.budget = -1
		return nil
	}
	d.budget -= cost
	return target
}

func (d *decoder) leave() { d.depth-- }

// decode stores a node in into, according to into's type. A null leaves it unchanged.
func (d *decoder) decode(node *yaml.Node, label string, into reflect.Value) {
	node = d.enter(node)
	defer d.leave()
	if node == nil || isNull(node) {
		return
	}
	if into.Kind() == reflect.Pointer {
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	switch target := into.Addr().Interface().(type) {
	case *ijson.Value:
		*target = d.decodeJSON(node)
	case *string:
		*target = d.decodeString(node, label)
	case *bool:
		*target = d.decodeBool(node, label)
	case encoding.TextUnmarshaler:
		d.unmarshalText(node, label, target)
	default:
		d.decodeCollection(node, label, into)
	}
}

func (d *decoder) decodeString(node *yaml.Node, label string) string {
	switch {
	case node.Kind == yaml.SequenceNode:
		d.fail(node, "%s must be text, not a list; if the brackets are part of the text, put it in quotes", label)
	case node.Kind == yaml.MappingNode:
		d.fail(node, `%s must be text; put text that holds ": " or starts with { in quotes`, label)
	case node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!"):
		d.fail(node, "%s starts with !, which YAML reads as a tag; put it in quotes", label)
	}
	return strings.TrimSpace(node.Value)
}

func (d *decoder) decodeBool(node *yaml.Node, label string) bool {
	switch strings.ToLower(node.Value) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
		return false
	default:
		d.fail(node, "%s must be true or false", label)
		return false
	}
}

// unmarshalText gives a node's text to target. Empty text leaves target unchanged.
func (d *decoder) unmarshalText(node *yaml.Node, label string, target encoding.TextUnmarshaler) {
	text := d.decodeString(node, label)
	if text == "" {
		return
	}
	if err := target.UnmarshalText([]byte(text)); err != nil {
		d.fail(node, "%s: %v", label, err)
	}
}

func (d *decoder) decodeCollection(node *yaml.Node, label string, into reflect.Value) {
	switch into.Kind() {
	case reflect.Struct:
		d.decodeStruct(node, label, into)
	case reflect.Map:
		d.decodeMap(node, label, into)
	default:
		d.decodeSlice(node, label, into)
	}
}

func (d *decoder) decodeStruct(node *yaml.Node, label string, into reflect.Value) {
	place := d.setPlace(node, into)
	if short := fieldWithTag(into.Type(), tagShort); short != nil && node.Kind == yaml.ScalarNode {
		into.FieldByIndex(short).SetString(d.decodeString(node, label))
		return
	}
	fields := settableFields(into.Type())
	if node.Kind != yaml.MappingNode {
		d.fail(node, `%s must hold "key: value" lines, with a space after each colon, such as "%s: …"`, label, fields[0].key)
		return
	}
	for _, p := range d.pairsOf(node) {
		key := p.key.Value
		place.keyLines[key] = p.key.Line
		if i := slices.IndexFunc(fields, func(f field) bool { return f.key == key }); i >= 0 {
			if values := fields[i].Tag.Get(tagBlank); values != "" && isNull(p.value) {
				d.fail(p.key, "%q has no value; write %s, or remove the line", key, values)
			}
			d.decode(p.value, strconv.Quote(key), into.FieldByIndex(fields[i].Index))
		} else if fieldWithTag(into.Type(), tagRest) == nil {
			d.fail(p.key, "%s", unknownKeyMessage(p, node, fields))
		}
	}
}

// setPlace returns the node's position, and stores it in the struct if that embeds a [Place].
// The two copies share one map of key lines, which the caller may fill.
func (d *decoder) setPlace(node *yaml.Node, into reflect.Value) Place {
	place := Place{locator: d.locator, line: node.Line, keyLines: map[string]int{}}
	if embedded := into.FieldByName("Place"); embedded.IsValid() {
		embedded.Set(reflect.ValueOf(place))
	}
	return place
}

func (d *decoder) decodeMap(node *yaml.Node, label string, into reflect.Value) {
	if node.Kind != yaml.MappingNode {
		d.fail(node, `%s must hold "key: value" lines`, label)
		return
	}
	into.Set(reflect.MakeMap(into.Type()))
	for _, p := range d.pairsOf(node) {
		item := reflect.New(into.Type().Elem()).Elem()
		d.decode(p.value, strconv.Quote(p.key.Value), item)
		into.SetMapIndex(reflect.ValueOf(p.key.Value), item)
	}
}

// decodeSlice reads a sequence, or a mapping if the slice's items have a field with the key tag.
func (d *decoder) decodeSlice(node *yaml.Node, label string, into reflect.Value) {
	keyField := fieldWithTag(into.Type().Elem(), tagKey)
	switch {
	case node.Kind == yaml.SequenceNode:
		itemLabel := "an item of " + strings.TrimPrefix(label, "an item of ")
		for _, child := range node.Content {
			if !isNull(child) {
				d.decode(child, itemLabel, appendZero(into))
			}
		}
	case node.Kind == yaml.MappingNode && keyField != nil:
		for _, p := range d.pairsOf(node) {
			item := appendZero(into)
			d.setPlace(p.key, item) // An item whose value is null gets no other place.
			d.decode(p.value, strconv.Quote(p.key.Value), item)
			item.FieldByIndex(keyField).SetString(p.key.Value)
		}
	default:
		d.fail(node, `%s must be a list; write [one, two], or start each item's line with "- "`, label)
	}
}

// appendZero adds a zero item to a slice, and returns the item for the caller to fill.
func appendZero(slice reflect.Value) reflect.Value {
	slice.Set(reflect.Append(slice, reflect.Zero(slice.Type().Elem())))
	return slice.Index(slice.Len() - 1)
}
