package importer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/format/binding"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/serverjson"
)

// A shape names the members of one kind of object in a server.json. A member that holds more objects has their shape.
type shape map[string]shape

func (s shape) with(more shape) shape {
	for name, inner := range s {
		more[name] = inner
	}
	return more
}

var (
	inputShape = shape{
		"description": nil, "value": nil, "isRequired": nil, "isSecret": nil,
		"format": nil, "default": nil, "placeholder": nil, "choices": nil,
	}
	namedInputShape = inputShape.with(shape{"name": nil, "variables": inputShape})
	argumentShape   = namedInputShape.with(shape{"type": nil, "valueHint": nil, "isRepeated": nil})
	transportShape  = shape{"type": nil, "url": nil, "headers": namedInputShape}
	serverShape     = shape{
		"name": nil, "version": nil, "title": nil, "description": nil, "websiteUrl": nil, "_meta": nil,
		"repository": {"url": nil, "source": nil, "subfolder": nil, "id": nil},
		"icons":      {"src": nil, "mimeType": nil, "sizes": nil, "theme": nil},
		"remotes":    transportShape.with(shape{"variables": inputShape}),
		"packages": {
			"registryType": nil, "registryBaseUrl": nil, "identifier": nil, "version": nil, "fileSha256": nil, "runtimeHint": nil,
			"transport": transportShape, "environmentVariables": namedInputShape,
			"runtimeArguments": argumentShape, "packageArguments": argumentShape,
		},
	}
)

// addServerJSON adds the resource that would publish a server.json again.
func (d *Importer) addServerJSON(card *catalog.Card) error {
	server, err := d.convertServerJSON(card)
	if err != nil {
		return err
	}
	// The title and the description go to the entry, from which the card takes them.
	resource := ijson.Object{}.WithText("name", d.uniqueName(card.Name, "mcp"))
	resource = append(resource, selectMembers(server, "title", "description")...)
	return d.addResource(resource.With("mcp", server.Without("title", "description").Value()))
}

// convertServerJSON returns the value of "mcp" for a server.json. A part that cannot be published is left out
// with a note. It is an error if that leaves none of the ways in which the server could be reached.
func (d *Importer) convertServerJSON(card *catalog.Card) (ijson.Object, error) {
	// A registry gives the status, and a build writes the schema.
	published := ijson.Value(card.JSON()).Object().Without("$schema", "status")
	members := d.tidyObject(published, serverShape, card.Name)
	server := selectMembers(members, "name", "version").With("serverJson", ijson.Value("true"))
	if err := d.validateMCP(server.Value()); err != nil {
		return nil, err
	}
	server = append(server, selectMembers(members, "title", "description")...)
	members = members.With("_meta", ownMeta(members.Get("_meta")))

	var lost []string
	for _, key := range []string{"websiteUrl", "repository", "icons", "remotes", "packages", "_meta"} {
		value, problems := d.keepValid(key, members.Get(key))
		if value != nil {
			server = server.With(key, value)
		}
		for _, problem := range problems {
			d.addNote("in %s, %s", card.Name, problem)
		}
		if key == "remotes" || key == "packages" {
			lost = append(lost, problems...)
		}
	}
	if server.Get("packages") != nil {
		return server.Without("serverJson"), nil // Packages imply it.
	}
	if server.Get("remotes") == nil && lost != nil {
		return nil, errors.New(strings.Join(lost, "\n"))
	}
	return server, nil
}

// ownMeta returns a "_meta" without the members that a registry or a build adds, or nil if it has no others.
func ownMeta(meta ijson.Value) ijson.Value {
	if own := meta.Object().Without(serverjson.OfficialMeta, binding.ServerJSON, binding.Definitions); len(own) > 0 {
		return own.Value()
	}
	return nil
}

// keepValid returns as much of a member's value as placard.yaml takes, or nil, and why any of it was left out.
func (d *Importer) keepValid(key string, value ijson.Value) (kept ijson.Value, problems []string) {
	validate := func(value ijson.Value) error {
		return d.validateMCP(ijson.Object{}.With("serverJson", ijson.Value("true")).With(key, value).Value())
	}
	if value == nil {
		return nil, nil
	}
	if !value.IsArray() {
		if err := validate(value); err != nil {
			return nil, []string{fmt.Sprintf("%q was left out: %v", key, err)}
		}
		return value, nil
	}
	var items []ijson.Value
	for i, item := range value.Items() {
		if address := item.Object().Text("url"); key == "remotes" {
			item = withOptionalVariables(item.Object()).WithText("url", d.deployedURL(address)).Value()
		}
		if err := validate(ijson.Array([]ijson.Value{item})); err != nil {
			problems = append(problems, fmt.Sprintf("item %d of %q was left out: %v", i+1, key, err))
			continue
		}
		items = append(items, item)
	}
	if items == nil {
		return nil, problems
	}
	return ijson.Array(items), problems
}

var snakeCasePattern = regexp.MustCompile(`_[a-z]`)

// currentMemberName returns a member's name as it has been spelt since September 2025.
func currentMemberName(name string) string {
	if strings.HasPrefix(name, "_") {
		return name
	}
	return snakeCasePattern.ReplaceAllStringFunc(name, func(match string) string { return strings.ToUpper(match[1:]) })
}

// tidyObject returns an object in current spelling, without its empty members and those that its shape lacks.
// path is what a note calls the object.
func (d *Importer) tidyObject(object ijson.Object, known shape, path string) ijson.Object {
	var tidied ijson.Object
	for _, member := range object {
		name := currentMemberName(member.Name)
		inner, isKnown := known[name]
		if !isKnown {
			d.addNote("%.100q in %s is no member of server.json, and was left out", member.Name, path)
			continue
		}
		value := d.tidyMember(name, member.Value, inner, path+"/"+name)
		if value.IsSet() && !slices.Contains([]string{`""`, "[]", "{}"}, string(value)) {
			tidied = tidied.With(name, value)
		}
	}
	return tidied
}

// tidyMember tidies the objects in a member's value: itself, its items, or the declarations of its variables.
func (d *Importer) tidyMember(name string, value ijson.Value, known shape, path string) ijson.Value {
	tidy := func(inputName string, item ijson.Value) ijson.Value {
		if !item.IsObject() {
			return item // Validation says what is wrong with it.
		}
		tidied := d.tidyObject(item.Object(), known, path)
		if _, isInput := known["isSecret"]; isInput {
			tidied = d.settleSecret(cmp.Or(inputName, tidied.Text("name"), tidied.Text("valueHint")), tidied)
		}
		return tidied.Value()
	}
	switch {
	case known == nil:
		return value
	case name == "variables":
		var variables ijson.Object
		for _, variable := range value.Object() {
			variables = variables.With(variable.Name, tidy(variable.Name, variable.Value))
		}
		return variables.Value()
	case value.IsArray():
		var items []ijson.Value
		for _, item := range value.Items() {
			items = append(items, tidy("", item))
		}
		if name == "headers" || name == "environmentVariables" {
			items = d.withOneOfEachName(items, path)
		}
		return ijson.Array(items)
	}
	return tidy("", value)
}

// withOneOfEachName returns the first header or environment variable of each name.
func (d *Importer) withOneOfEachName(inputs []ijson.Value, path string) []ijson.Value {
	seen := map[string]bool{"": true}
	return slices.DeleteFunc(inputs, func(input ijson.Value) bool {
		name := input.Object().Text("name")
		wasSeen := seen[name]
		if wasSeen {
			d.addNote("an item with no name, or with an earlier one's, was left out of %s", path)
		}
		seen[name] = true
		return wasSeen
	})
}

// withOptionalVariables declares each variable that a header uses and nothing declares, unless the
// header is required. In placard.yaml such a variable is required, which would make the header so.
func withOptionalVariables(remote ijson.Object) ijson.Object {
	var headers []ijson.Value
	for _, item := range remote.Get("headers").Items() {
		header := item.Object()
		for _, name := range config.VariablesIn(header.Text("value")) {
			declared := header.Get("variables").Object()
			isDeclared := declared.Get(name) != nil || remote.Get("variables").Object().Get(name) != nil
			if !isDeclared && string(header.Get("isRequired")) != "true" {
				header = header.With("variables", declared.With(name, ijson.Value(`{"isRequired":false}`)).Value())
			}
		}
		headers = append(headers, header.Value())
	}
	return withList(remote, "headers", headers)
}

// settleSecret returns an input that holds no secret. A value that is marked as one, or plainly is one, is left
// out. One that only has a suspicious name, such as MAX_TOKENS, is no secret in a server.json, and is marked so.
func (d *Importer) settleSecret(name string, input ijson.Object) ijson.Object {
	isMarked := string(input.Get("isSecret")) == "true"
	isSuspicious := false
	for _, key := range []string{"value", "default", "choices"} {
		texts := append(input.Get(key).Texts(), input.Text(key))
		if slices.ContainsFunc(texts, func(text string) bool { return config.HoldsSecret(name, &isMarked, text) }) {
			d.addNote("the %s of %.100q seems to be a secret, so it was left out and each user gives their own", key, name)
			input = input.Without(key).With("isSecret", ijson.Value("true"))
			isMarked = true
		} else if slices.ContainsFunc(texts, func(text string) bool { return config.HoldsSecret(name, nil, text) }) {
			isSuspicious = true
		}
	}
	if isSuspicious && input.Get("isSecret") == nil {
		d.addNote("%.100q has a value that will be published; if that is a secret, remove it", name)
		return input.With("isSecret", ijson.Value("false"))
	}
	return input
}
