package serverjson

import (
	"net/url"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/placard/placard/internal/format/ijson"
)

// A shape is one definition of the schema of 2025-12-11. It returns the part of a value that is valid, or nil if none is.
type shape func(ijson.Value) ijson.Value

// shapes holds the shape of each member of an object.
type shapes map[string]shape

var (
	inputMembers = shapes{
		"description": anyText, "value": anyText, "default": anyText, "placeholder": anyText, "choices": listOf(anyText),
		"format": textMatching(`^(string|number|boolean|filepath)$`), "isRequired": boolean, "isSecret": boolean,
	}
	withVariables = shapes{"variables": mapOf(objectOf(nil, inputMembers))}
	namedInput    = objectOf([]string{"name"}, inputMembers, withVariables, shapes{"name": anyText})

	namedArgument      = shapes{"type": textMatching(`^named$`), "name": anyText, "isRepeated": boolean}
	positionalArgument = shapes{"type": textMatching(`^positional$`), "valueHint": anyText, "isRepeated": boolean}
	argument           = firstOf(
		objectOf([]string{"type", "name"}, inputMembers, withVariables, namedArgument),
		objectOf([]string{"type", "value"}, inputMembers, withVariables, positionalArgument),
		objectOf([]string{"type", "valueHint"}, inputMembers, withVariables, positionalArgument),
	)

	remoteShape = objectOf([]string{"type", "url"}, withVariables, shapes{
		"type": textMatching(
			`^(streamable-http|sse)$`,
		),
		"url":     textMatching(`^https?://[^\s\pZ\pC]+$`),
		"headers": listOf(namedInput),
	})
	packageShape = objectOf([]string{"registryType", "identifier", "transport"}, shapes{
		"registryType": anyText, "identifier": anyText, "registryBaseUrl": webAddress, "runtimeHint": anyText,
		"version":    textThat(func(version string) bool { return version != "" && version != Latest }),
		"fileSha256": textMatching(`^[a-f0-9]{64}$`),
		"transport":  firstOf(remoteShape, objectOf([]string{"type"}, shapes{"type": textMatching(`^stdio$`)})),

		"runtimeArguments": listOf(argument), "packageArguments": listOf(argument), "environmentVariables": listOf(namedInput),
	})
	// detailsShape has the optional members of a server.json, other than its title.
	detailsShape = objectOf(nil, shapes{
		"websiteUrl": webAddress,
		"repository": objectOf([]string{"url", "source"},
			shapes{"url": webAddress, "source": anyText, "id": anyText, "subfolder": anyText}),
		"icons": listOf(objectOf([]string{"src"}, shapes{
			"src": webAddress, "mimeType": textMatching(`^image/(png|jpeg|jpg|svg\+xml|webp)$`),
			"sizes": listOf(textMatching(`^(\d+x\d+|any)$`)), "theme": textMatching(`^(light|dark)$`),
		})),
		"remotes":  listOf(remoteShape),
		"packages": listOf(packageShape),
	})

	anyText       = textThat(func(string) bool { return true })
	uriCharacters = regexp.MustCompile(`^https?://([\w.~:/?#@!$&'()*+,;=-]|%[0-9a-fA-F]{2})+$`)
	webAddress    = textThat(func(address string) bool {
		_, err := url.Parse(address)
		return err == nil && uriCharacters.MatchString(address) && utf8.RuneCountInString(address) <= maxFieldRunes
	})
)

func boolean(v ijson.Value) ijson.Value {
	if string(v) != "true" && string(v) != "false" {
		return nil
	}
	return v
}

func textThat(isValid func(string) bool) shape {
	return func(v ijson.Value) ijson.Value {
		if !v.IsString() || !isValid(v.Text()) {
			return nil
		}
		return v
	}
}

func textMatching(pattern string) shape { return textThat(regexp.MustCompile(pattern).MatchString) }

func firstOf(choices ...shape) shape {
	return func(v ijson.Value) ijson.Value {
		for _, s := range choices {
			if valid := s(v); valid != nil {
				return valid
			}
		}
		return nil
	}
}

func listOf(item shape) shape {
	return func(v ijson.Value) ijson.Value {
		var items []ijson.Value
		for _, value := range v.Items() {
			if valid := item(value); valid != nil {
				items = append(items, valid)
			}
		}
		if items == nil {
			return nil
		}
		return ijson.Array(items)
	}
}

// mapOf is an object whose members may have any name.
func mapOf(item shape) shape {
	return func(v ijson.Value) ijson.Value {
		return keepMembers(v, nil, func(string) shape { return item })
	}
}

// objectOf is an object that has the required members, and any others from the sets.
func objectOf(required []string, sets ...shapes) shape {
	return func(v ijson.Value) ijson.Value {
		return keepMembers(v, required, func(name string) shape {
			for _, set := range sets {
				if s := set[name]; s != nil {
					return s
				}
			}
			return func(ijson.Value) ijson.Value { return nil }
		})
	}
}

func keepMembers(v ijson.Value, required []string, shapeOf func(name string) shape) ijson.Value {
	var kept ijson.Object
	for _, member := range v.Object() {
		if member.Value = shapeOf(member.Name)(member.Value); member.Value != nil {
			kept = append(kept, member)
		}
	}
	if !v.IsObject() || slices.ContainsFunc(required, func(name string) bool { return kept.Get(name) == nil }) {
		return nil
	}
	return kept.Value()
}
