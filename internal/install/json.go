package install

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"

	"github.com/placard/placard/internal/ijson"
)

func (t *Setting) inJSON(section string, members ijson.Object) {
	whole := ijson.Object{}.With(section, ijson.Object{}.With(t.Name, members.Value()).Value())
	t.Text = string(indented(whole.Value(), "", "  ")) + "\n"
	t.edit = func(file []byte) (edited []byte, before, after map[string]any, err error) {
		if len(bytes.TrimSpace(file)) == 0 {
			return []byte(t.Text), nil, nil, nil
		}
		root, err := hujson.Parse(file)
		if err != nil {
			return nil, nil, nil, fmt.Errorf("it is not JSON, at %s", strings.TrimPrefix(err.Error(), "hujson: "))
		}
		if before, err = t.settingsIn(root, section); err != nil {
			return nil, nil, nil, err
		}
		if before != nil && t.URL != "" && before["url"] != members.Text("url") {
			// The old address's headers may hold its secrets, which must not follow to the new one.
			_ = root.Patch(ijson.Array([]ijson.Value{ijson.Object{}.WithText("op", "remove").WithText("path", string(jsontext.Pointer("").AppendToken(section).AppendToken(t.Name))).Value()}))
		}
		if err = merge(&root, whole, "", "  "); err == nil {
			after, err = t.settingsIn(root, section)
		}
		return root.Pack(), before, after, err
	}
}

func (t *Setting) settingsIn(root hujson.Value, section string) (settings map[string]any, err error) {
	plain := root.Clone()
	plain.Standardize()
	value, err := ijson.Parse(plain.Pack())
	if errors.Is(err, ijson.ErrRepeatedName) {
		return nil, err
	}
	if server := value.Object().Get(section).Object().Get(t.Name); server.IsObject() {
		err = json.Unmarshal(server, &settings)
		return settings, err
	}
	return nil, nil
}

func indented(value ijson.Value, margin, step string) []byte {
	text, _ := jsontext.AppendFormat(nil, []byte(value), jsontext.WithIndentPrefix(margin), jsontext.WithIndent(step)) // value is valid
	return text
}

// merge sets members in an object, level by level, and keeps all else there.
// margin is the object's own indentation.
func merge(into *hujson.Value, members ijson.Object, margin, step string) error {
	object, ok := into.Value.(*hujson.Object)
	if !ok {
		return fmt.Errorf("it has %.30q where an object should be", bytes.TrimSpace(into.Pack()))
	}
	inner := margin + step
	if len(object.Members) > 0 {
		before := object.Members[0].Name.BeforeExtra
		if last := string(before[bytes.LastIndexByte(before, '\n')+1:]); strings.Trim(last, " \t") == "" && len(last) > len(margin) {
			inner, step = last, last[len(margin):]
		}
	}
	for _, m := range members {
		value, _ := hujson.Parse(indented(m.Value, inner, step))
		i := slices.IndexFunc(object.Members, func(old hujson.ObjectMember) bool { return old.Name.Value.(hujson.Literal).String() == m.Name })
		switch {
		case i < 0:
			add(object, m.Name, value, margin, inner)
		case m.Value.IsObject() && object.Members[i].Value.Value.Kind() != 'n':
			if err := merge(&object.Members[i].Value, m.Value.Object(), inner, step); err != nil {
				return err
			}
		default:
			object.Members[i].Value.Value = value.Value
		}
	}
	return nil
}

func add(object *hujson.Object, name string, value hujson.Value, margin, inner string) {
	// A comment at the end belongs to what stood before it.
	comment := bytes.TrimRight(object.AfterExtra, " \t\n")
	value.BeforeExtra, object.AfterExtra = []byte(" "), []byte("\n"+margin)
	object.Members = append(object.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: slices.Concat(comment, []byte("\n"+inner)), Value: hujson.String(name)},
		Value: value,
	})
}
