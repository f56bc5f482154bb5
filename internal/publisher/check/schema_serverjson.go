package check

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/serverjson"
)

// Rules for the parts of a server.json.
var (
	variablesRule      = mapOf(object(inputMembers))
	inputWithVariables = inputMembers.with(members{"variables": variablesRule})
	namedInputs        = arrayOf(object(inputWithVariables.with(members{"name!": anyString})))
	httpTransport      = members{"url!": stringMatching("an HTTP(S) URL", `^https?://\S+$`), "headers": namedInputs}

	argumentsRule = arrayOf(allOf(
		taggedUnion("type", map[string]members{
			"positional": inputWithVariables.with(members{"valueHint": anyString, "isRepeated": boolean}),
			"named":      inputWithVariables.with(members{"name!": anyString, "isRepeated": boolean}),
		}),
		positionalHasValueOrHint,
	))

	packageRule = object(members{
		"registryType!":   anyString,
		"identifier!":     anyString,
		"registryBaseUrl": absoluteURI,
		"version": stringThat("an exact version", func(text string) bool {
			return text != "" && text != serverjson.Latest
		}),
		"fileSha256":           stringMatching("64 lowercase hex digits", `^[a-f0-9]{64}$`),
		"runtimeHint":          anyString,
		"runtimeArguments":     argumentsRule,
		"packageArguments":     argumentsRule,
		"environmentVariables": namedInputs,
		"transport!": taggedUnion("type", map[string]members{
			catalog.TransportStdio: {}, catalog.TransportHTTP: httpTransport, catalog.TransportSSE: httpTransport,
		}),
	})
)

// serverJSONSchema is the MCP Registry's server.json of 2025-12-11.
var serverJSONSchema = object(serverMembers.with(members{
	"$schema":  absoluteURI,
	"_meta":    object(members{serverjson.PublisherMeta: anyObject}),
	"packages": arrayOf(packageRule),
	"icons": arrayOf(object(members{
		"src!":     allOf(absoluteURI, stringOfLength(0, serverjson.MaxIconURL)),
		"mimeType": oneOf(serverjson.IconTypes...),
		"sizes":    arrayOf(stringMatching("a size such as 48x48, or any", serverjson.IconSizePattern)),
		"theme":    oneOf("light", "dark"),
	})),
	"remotes": arrayOf(object(httpTransport.with(members{
		"type!":     oneOf(catalog.TransportHTTP, catalog.TransportSSE),
		"variables": variablesRule,
	}))),
}))

func positionalHasValueOrHint(value ijson.Value, at jsontext.Pointer, report reportFunc) {
	argument := value.Object()
	if argument.Text("type") == "positional" && argument.Get("value") == nil && argument.Get("valueHint") == nil {
		report("missing-member", at, `a positional argument lacks both "value" and "valueHint"`, "add one")
	}
}
