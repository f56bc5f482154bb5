package install

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tailscale/hujson"
)

// jsonSyntax is JSON with comments.
type jsonSyntax struct{}

func parseJSON(content string) (hujson.Value, error) {
	root, err := hujson.Parse([]byte(content))
	if err != nil {
		return root, fmt.Errorf("it is not JSON, at %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	return root, nil
}

func (jsonSyntax) servers(content string) ([]Server, error) {
	root, err := parseJSON(content)
	if err != nil {
		return nil, err
	}
	root.Standardize() // This keeps each value's offset.
	// Setting.readServer says why this is lenient about text, and not about a repeated name.
	lenient := jsontext.AllowInvalidUTF8(true)
	if err := json.Unmarshal(root.Pack(), new(jsontext.Value), lenient); err != nil {
		return nil, explainRepeatedName(err)
	}
	sections := [][]string{{"mcpServers"}, {"servers"}, {"mcp", "servers"}}
	for _, project := range objectAt(&root, "projects").Members {
		sections = append(sections, []string{"projects", nameOf(project), "mcpServers"})
	}
	var servers []Server
	for _, section := range sections {
		for _, member := range objectAt(&root, section...).Members {
			server := Server{Name: nameOf(member), offset: member.Value.StartOffset}
			server.path = append(slices.Clone(section), server.Name)
			if section[0] == "projects" {
				server.Project = section[1]
			}
			if json.Unmarshal(member.Value.Pack(), &server.members, lenient) == nil && server.members != nil {
				servers = append(servers, server)
			}
		}
	}
	return servers, nil
}

func nameOf(member hujson.ObjectMember) string { return member.Name.Value.(hujson.Literal).String() }

// objectAt returns the object at a path, or an empty one.
func objectAt(value *hujson.Value, path ...string) *hujson.Object {
	if value == nil {
		return new(hujson.Object)
	}
	object, isObject := value.Value.(*hujson.Object)
	switch {
	case !isObject:
		return new(hujson.Object)
	case len(path) == 0:
		return object
	}
	return objectAt(findMember(object, path[0]), path[1:]...)
}

func (jsonSyntax) set(content string, path []string, old, value any) (string, error) {
	root, err := parseJSON(content)
	if err != nil {
		return "", err
	}
	last := len(path) - 1
	setMember(objectAt(&root, path[:last]...), path[last], old, value)
	return string(root.Pack()), nil
}

func setMember(object *hujson.Object, name string, old, value any) {
	current := findMember(object, name)
	oldTable, wasTable := old.(table)
	newTable, isTable := value.(table)
	added, dropped, keepsEnd := prefixChange(old, value)
	switch {
	case value == nil:
		removeMember(object, name)
	case current == nil:
		addMember(object, name, value)
	case wasTable && isTable:
		for _, key := range changedKeys(oldTable, newTable) {
			setMember(objectAt(current), key, oldTable[key], newTable[key])
		}
	case keepsEnd:
		setArrayStart(current.Value.(*hujson.Array), added, dropped)
	default:
		current.Value = jsonOnOneLine(value).Value
	}
}

func jsonOnOneLine(value any) hujson.Value {
	// The value was decoded from JSON or is made of strings, so neither step fails.
	text, _ := json.Marshal(value, json.Deterministic(true),
		jsontext.SpaceAfterColon(true), jsontext.SpaceAfterComma(true), jsontext.AllowInvalidUTF8(true))
	parsed, _ := hujson.Parse(text)
	return parsed
}

// spaceLike returns the space that sets an item apart as another is, which has extra before it.
func spaceLike(extra hujson.Extra) hujson.Extra {
	start := bytes.LastIndexByte(extra, '\n')
	if start < 0 {
		return hujson.Extra(" ")
	}
	end := len(extra) - len(bytes.TrimLeft(extra[start+1:], " \t"))
	if start > 0 && extra[start-1] == '\r' {
		start--
	}
	return slices.Clone(extra[start:end])
}

// commentsIn returns extra without the space at its end, and whether the last comment ended its line.
func commentsIn(extra hujson.Extra) (comments hujson.Extra, needsLineBreak bool) {
	comments = bytes.TrimRight(extra, " \t\r\n")
	return comments, len(comments) > 0 && bytes.Contains(extra[len(comments):], []byte("\n"))
}

// joinExtra returns the comments of an item that is removed, followed by what comes before the next item.
func joinExtra(removed, next hujson.Extra) hujson.Extra {
	comments, needsLineBreak := commentsIn(removed)
	if needsLineBreak && !bytes.HasPrefix(bytes.TrimPrefix(next, []byte("\r")), []byte("\n")) {
		comments = removed
	}
	return slices.Concat(comments, next)
}

func setArrayStart(array *hujson.Array, added []any, dropped int) {
	first := &array.Elements[dropped]
	for _, element := range slices.Backward(array.Elements[:dropped]) {
		if string(first.BeforeExtra) == " " {
			first.BeforeExtra = element.BeforeExtra
		} else {
			first.BeforeExtra = joinExtra(element.BeforeExtra, first.BeforeExtra)
		}
	}
	var elements []hujson.Value
	for _, value := range added {
		element := jsonOnOneLine(value)
		element.BeforeExtra = spaceLike(first.BeforeExtra)
		elements = append(elements, element)
	}
	if elements != nil && len(first.BeforeExtra) == 0 {
		elements[0].BeforeExtra, first.BeforeExtra = nil, hujson.Extra(" ")
	}
	array.Elements = append(elements, array.Elements[dropped:]...)
}

// addMember adds a member at the end of an object, laid out as the one before it is.
func addMember(object *hujson.Object, name string, value any) {
	member := hujson.ObjectMember{Name: hujson.Value{Value: hujson.String(name)}, Value: jsonOnOneLine(value)}
	member.Value.BeforeExtra = hujson.Extra(" ")
	if count := len(object.Members); count > 0 {
		previous := object.Members[count-1]
		member.Name.BeforeExtra = joinExtra(object.AfterExtra, spaceLike(previous.Name.BeforeExtra))
		comments, _ := commentsIn(object.AfterExtra)
		object.AfterExtra = object.AfterExtra[len(comments):]
		if previous.Value.AfterExtra != nil {
			member.Value.AfterExtra = hujson.Extra{} // This is how hujson marks a comma after the last member.
		}
	}
	object.Members = append(object.Members, member)
}

// removeMember removes a member, and keeps the comments around it.
func removeMember(object *hujson.Object, name string) {
	i := slices.IndexFunc(object.Members, func(member hujson.ObjectMember) bool { return nameOf(member) == name })
	if i < 0 {
		return
	}
	removed := object.Members[i]
	object.Members = slices.Delete(object.Members, i, i+1)
	if i < len(object.Members) {
		next := &object.Members[i].Name
		next.BeforeExtra = joinExtra(removed.Name.BeforeExtra, next.BeforeExtra)
		return
	}
	object.AfterExtra = joinExtra(removed.Name.BeforeExtra, object.AfterExtra)
	if i == 0 {
		return
	}
	// The member that is now the last has a comma after it only if the removed one had.
	if last := &object.Members[i-1].Value; removed.Value.AfterExtra == nil {
		object.AfterExtra, last.AfterExtra = slices.Concat(last.AfterExtra, object.AfterExtra), nil
	} else if last.AfterExtra == nil {
		last.AfterExtra = hujson.Extra{}
	}
}
