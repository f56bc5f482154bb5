package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/placard/placard/internal/config/yamlfile"
)

// An Input describes the value of a header or a {variable}. The value is fixed, or the user supplies it.
type Input struct {
	yamlfile.Place `json:"-"`
	Description    string   `json:"description,omitzero"`
	Value          string   `json:"value,omitzero" short:""`
	IsRequired     *bool    `json:"isRequired,omitzero" like:"required"`
	IsSecret       *bool    `json:"isSecret,omitzero" like:"secret"`
	Format         string   `json:"format,omitzero" like:"type"`
	Default        string   `json:"default,omitzero"`
	Placeholder    string   `json:"placeholder,omitzero"`
	Choices        []string `json:"choices,omitempty" like:"enum,options"`
}

// Placeholder stands for each variable while a URL is checked.
const Placeholder = "placard.variable"

// variablePattern matches a {variable}, and captures its name.
var variablePattern = regexp.MustCompile(`\{([a-zA-Z_][a-zA-Z0-9_]*)\}`)

// serverJSONVariablePattern is variablePattern for a server.json, in which a variable's name may have hyphens.
var serverJSONVariablePattern = regexp.MustCompile(`\{([a-zA-Z_][a-zA-Z0-9_-]*)\}`)

// VariablesIn returns the names of the variables that a value in a server.json uses.
func VariablesIn(text string) []string {
	var names []string
	for _, match := range serverJSONVariablePattern.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

// sampleURL replaces the variables in a URL template, so that the result can be checked like any other URL.
func (v *validator) sampleURL(template string) string {
	// A placeholder is not a valid port, so a variable port becomes part of the host.
	sample := strings.ReplaceAll(template, ":{", ".{")
	sample = v.variablePattern.ReplaceAllString(sample, Placeholder)
	// A variable may stand for the whole origin.
	if strings.HasPrefix(template, "{") {
		sample = "https://example.com/" + sample
	}
	// A variable may stand for the whole host.
	return strings.Replace(sample, "://"+Placeholder, "://example."+Placeholder, 1)
}

// declareVariables returns a checked declaration for each variable that text uses, or nil if it uses
// none. If textIsSecret is set, the variables are secret unless their declarations say otherwise.
func (v *validator) declareVariables(text string, textIsSecret bool, scopes ...map[string]Input) map[string]Input {
	matches := v.variablePattern.FindAllStringSubmatch(text, -1)
	if len(matches) == 0 {
		return nil
	}
	declared := map[string]Input{}
	for _, match := range matches {
		name := match[1]
		input := lookUpVariable(name, scopes)
		if input.IsSecret == nil && (textIsSecret || secretNamePattern.MatchString(name)) {
			input.IsSecret = new(true)
		}
		declared[name] = input
	}
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		v.checkInput(name, declared[name])
	}
	return declared
}

// lookUpVariable returns a variable's declaration from the first scope that has one. A variable
// that no scope declares is required.
func lookUpVariable(name string, scopes []map[string]Input) Input {
	for _, scope := range scopes {
		if input, ok := scope[name]; ok {
			return input
		}
	}
	return Input{IsRequired: new(true)}
}

// checkInput checks the declaration of a header or a variable, above all that it publishes no secret.
func (v *validator) checkInput(name string, input Input) {
	v.CheckOneOf(input.Place, "format", input.Format, "string", "number", "boolean", "filepath")
	checkText := func(key, text string) {
		if strings.Contains(text, "${") {
			v.Fail(input.Place, key, "%s %s", name, messageNoExpansion)
		} else if HoldsSecret(name, input.IsSecret, text) {
			v.Fail(input.Place, key, "%s seems to hold a secret, which would be published; write a variable in its place, "+
				`such as "Bearer {token}", or if it is public add "isSecret: false"`, name)
		}
	}
	checkText("value", input.Value)
	checkText("default", input.Default)
	for _, choice := range input.Choices {
		checkText("choices", choice)
	}
}
