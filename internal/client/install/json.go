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

	"github.com/placard/placard/internal/format/ijson"
)

// defaultIndent is one level of indentation, in a file that shows no style of its own.
const defaultIndent = "  "

// useJSON makes the setting an object with some members, under the server's name in a section of a JSON file.
func (s *Setting) useJSON(section string, members ijson.Object) {
	s.Text = string(indent(s.wrap(section, members).Value(), "", defaultIndent)) + "\n"
	s.edit = func(content string) (editResult, error) { return s.editJSON(content, section, members) }
}

// wrap returns a whole settings file that has only this server.
func (s *Setting) wrap(section string, members ijson.Object) ijson.Object {
	servers := ijson.Object{}.With(s.Name, members.Value())
	return ijson.Object{}.With(section, servers.Value())
}

// editJSON adds the server to a JSON file, and keeps the file's comments, order and layout.
func (s *Setting) editJSON(content, section string, members ijson.Object) (editResult, error) {
	if strings.TrimSpace(content) == "" {
		return editResult{content: s.Text}, nil
	}
	root, err := parseJSON(content)
	if err != nil {
		return editResult{}, err
	}
	before, err := s.readServer(root, section)
	if err != nil {
		return editResult{}, err
	}
	isRemote := s.URL != ""
	if isRemote && before != nil && before["url"] != members.Text("url") {
		// The old address's headers may hold its secrets, which must not follow the server to the new one.
		if err := s.removeServer(&root, section); err != nil {
			return editResult{before: before}, err
		}
	}
	if err := mergeMembers(&root, s.wrap(section, members), "", defaultIndent); err != nil {
		return editResult{before: before}, err
	}
	after, err := s.readServer(root, section)
	return editResult{content: string(root.Pack()), before: before, after: after}, err
}

// readServer returns the server's settings in a file, or nil if it has none.
//
// Clients write these files from JavaScript, which may cut a string in the middle of an emoji and nest deeply,
// so they need not be I-JSON. A repeated name is still refused, since the client might use the one that we do not change.
func (s *Setting) readServer(root hujson.Value, section string) (map[string]any, error) {
	standard := root.Clone()
	standard.Standardize()
	lenient := jsontext.AllowInvalidUTF8(true)
	value := jsontext.Value(standard.Pack())
	for _, name := range []string{section, s.Name} {
		if value.Kind() != '{' {
			return nil, nil // There is no server. If another value is in its way, mergeMembers reports that.
		}
		var members map[string]jsontext.Value
		if err := json.Unmarshal(value, &members, lenient); err != nil {
			return nil, explainRepeatedName(err)
		}
		value = members[name]
	}
	if value.Kind() != '{' {
		return nil, nil
	}
	var settings map[string]any
	if err := json.Unmarshal(value, &settings, lenient); err != nil {
		return nil, explainRepeatedName(err)
	}
	return settings, nil
}

// explainRepeatedName rewords the decoder's error for a repeated name. It returns any other error unchanged.
func explainRepeatedName(err error) error {
	if cause, ok := errors.AsType[*jsontext.SyntacticError](err); ok && errors.Is(err, jsontext.ErrDuplicateName) {
		return fmt.Errorf("%w: %q", ijson.ErrRepeatedName, cause.JSONPointer)
	}
	return err
}

// removeServer removes the server from a file, with a JSON Patch.
func (s *Setting) removeServer(root *hujson.Value, section string) error {
	pointer := jsontext.Pointer("").AppendToken(section).AppendToken(s.Name)
	removal := ijson.Object{}.WithText("op", "remove").WithText("path", string(pointer))
	return root.Patch(ijson.Array([]ijson.Value{removal.Value()}))
}

// indent formats a value on several lines. Each line after the first starts with margin, and each level adds step.
func indent(value ijson.Value, margin, step string) []byte {
	// The value is valid JSON, so this cannot fail.
	text, _ := jsontext.AppendFormat(nil, []byte(value), jsontext.WithIndentPrefix(margin), jsontext.WithIndent(step))
	return text
}

// mergeMembers sets members in an object, level by level, and keeps everything else there.
// margin is the object's own indentation, and step is what one level adds unless the object shows otherwise.
func mergeMembers(into *hujson.Value, members ijson.Object, margin, step string) error {
	const null = 'n' // hujson gives a value's kind as its first character.
	object, ok := into.Value.(*hujson.Object)
	if !ok {
		return fmt.Errorf("it has %.30q where an object should be", bytes.TrimSpace(into.Pack()))
	}
	memberMargin := margin + step
	if existing := firstMemberMargin(object); len(existing) > len(margin) {
		memberMargin = existing
		step = existing[len(margin):]
	}
	for _, member := range members {
		value, _ := hujson.Parse(indent(member.Value, memberMargin, step))
		old := findMember(object, member.Name)
		switch {
		case old == nil:
			appendMember(object, member.Name, value, margin, memberMargin)
		case member.Value.IsObject() && old.Value.Kind() != null:
			if err := mergeMembers(old, member.Value.Object(), memberMargin, step); err != nil {
				return err
			}
		default:
			old.Value = value.Value // The comments and the space around the old value stay.
		}
	}
	return nil
}

// firstMemberMargin returns the indentation of an object's first member, or "" if there is none or a comment is in it.
func firstMemberMargin(object *hujson.Object) string {
	if len(object.Members) == 0 {
		return ""
	}
	before := object.Members[0].Name.BeforeExtra
	lastLine := string(before[bytes.LastIndexByte(before, '\n')+1:])
	if strings.Trim(lastLine, " \t") != "" {
		return ""
	}
	return lastLine
}

// findMember returns the value of an object's member, or nil if there is no such member.
func findMember(object *hujson.Object, name string) *hujson.Value {
	for i := range object.Members {
		if nameOf(object.Members[i]) == name {
			return &object.Members[i].Value
		}
	}
	return nil
}

// appendMember adds a member on a line of its own at the end of an object.
func appendMember(object *hujson.Object, name string, value hujson.Value, margin, memberMargin string) {
	// A comment at the end of the object belongs to the member before it, so it stays ahead of the new one.
	comment := bytes.TrimRight(object.AfterExtra, " \t\n")
	value.BeforeExtra = []byte(" ")
	object.AfterExtra = []byte("\n" + margin)
	object.Members = append(object.Members, hujson.ObjectMember{
		Name:  hujson.Value{BeforeExtra: slices.Concat(comment, []byte("\n"+memberMargin)), Value: hujson.String(name)},
		Value: value,
	})
}
