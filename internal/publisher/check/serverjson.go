package check

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/serverjson"
)

// isMeantAsServerJSON reports whether a document that was named directly is to be checked as a server.json. One
// that is where clients look for a Server Card is checked as a card, whatever it holds, since they will read it so.
func isMeantAsServerJSON(address string, content ijson.Value) bool {
	if hasCardFileName(address) || content.Object().Text("$schema") == catalog.ServerCardSchema {
		return false
	}
	card, err := catalog.ParseCard(content)
	return hasServerJSONFileName(address) || (err == nil && card.IsServerJSON())
}

func hasServerJSONFileName(address string) bool {
	return path.Base(strings.ReplaceAll(address, `\`, "/")) == "server.json"
}

// checkServerJSON checks a server.json against its schema and the official registry's further rules, and looks for secrets.
func (s scope) checkServerJSON(content ijson.Value) {
	if content == nil {
		return
	}
	s.checkSchema(MCP, serverJSONSchema, content)
	officialRegistryRules(content, jsontext.Pointer(s.pointer), func(code string, at jsontext.Pointer, message, hint string) {
		s.at(string(at)).report(catalog.Warning, code, message, hint)
	})
	s.checkEndpoints(content)
	for i, item := range content.Object().Get("packages").Items() {
		s.at(fmt.Sprintf("%s/packages/%d", s.pointer, i)).checkPackage(item.Object())
	}
}

// checkPackage checks that a package has one version, and that none of its inputs holds a secret.
func (s scope) checkPackage(p ijson.Object) {
	registryType, identifier := p.Text("registryType"), p.Text("identifier")
	if p.Text("fileSha256") == "" && identifier != "" && !serverjson.IsPinned(registryType, identifier, p.Text("version")) {
		s.report(catalog.Warning, "inexact-version",
			fmt.Sprintf("%.200q has no exact version, so what it runs can change, and Placard does not install it", identifier),
			"name one version, such as 1.2.0")
	}
	for _, list := range []string{"runtimeArguments", "packageArguments", "environmentVariables"} {
		for i, item := range p.Get(list).Items() {
			input := item.Object()
			name := cmp.Or(input.Text("name"), input.Text("valueHint"))
			s.at(fmt.Sprintf("%s/%s/%d", s.pointer, list, i)).checkInputHoldsNoSecret(name, input)
		}
	}
}

// checkInputHoldsNoSecret reports a value that is plainly a credential as an error, and any value of a secret as a warning.
func (s scope) checkInputHoldsNoSecret(name string, input ijson.Object) {
	isSecret := string(input.Get("isSecret")) == "true"
	for _, text := range []string{input.Text("value"), input.Text("default")} {
		if config.HoldsSecret(name, new(false), text) {
			s.report(catalog.Error, "secret-published", fmt.Sprintf("the input %.60q holds a credential", name), hintRevoke)
		} else if config.HoldsSecret(name, &isSecret, text) {
			message := fmt.Sprintf("the secret %.60q has a value, which anyone can read", name)
			s.report(catalog.Warning, "secret-published", message, hintRevoke)
		}
	}
	for _, variable := range input.Get("variables").Object() {
		s.checkInputHoldsNoSecret(variable.Name, variable.Value.Object())
	}
}
