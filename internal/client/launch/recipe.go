package launch

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/limit"
)

// ErrUnsupported reports a package that cannot become a command at an exact version.
var ErrUnsupported = errors.New("is not supported")

// A Recipe is a package whose inputs have yet to be filled in.
type Recipe struct {
	Package catalog.Package
	// Variables are what the user may supply.
	Variables []catalog.Variable

	// emptied names the variables whose default the user has taken away.
	emptied []string
	runner  runner
	// pinned is the package at its exact version, as the runner takes it.
	pinned string
	// source is the URL of the package's registry, or "" for the runner's usual one.
	source                                   string
	runtimeArguments, arguments, environment []input
}

// An input is one argument or environment variable of a package.
type input struct {
	// name is that of a variable or of a named argument. It is empty for a positional argument.
	name  string
	value Text
	// isSwitch marks a named argument that takes no value. Its value says whether it is passed.
	isSwitch, isRepeated bool
}

// NewRecipe reads a package. listedBy is the base URL of the MCP registry that lists it, if one does.
func NewRecipe(pkg catalog.Package, listedBy string) (*Recipe, error) {
	r := &Recipe{Package: pkg}
	// The official registry lists a package only if it is on its runner's usual registry.
	// The runner is then not sent there, so that the user's own mirror still applies.
	isOnUsualRegistry := listedBy == mcpregistry.Official
	if err := r.read(isOnUsualRegistry); err != nil {
		return nil, fmt.Errorf("the %.20s package %.200q %w: %w", pkg.RegistryType, pkg.Identifier, ErrUnsupported, err)
	}
	return r, nil
}

func (r *Recipe) read(isOnUsualRegistry bool) (err error) {
	var isKnown bool
	if r.runner, isKnown = runners[r.Package.RegistryType]; !isKnown {
		return errors.New("only npm, pypi, oci and nuget packages can be run")
	}
	if r.Package.Transport != catalog.TransportStdio {
		return fmt.Errorf("it listens on a port (%.30s), and Placard starts only servers that use stdio", r.Package.Transport)
	}
	if len(r.Package.JSON()) > limit.Package {
		return fmt.Errorf("its description is larger than the limit of %d KiB", limit.Package>>10)
	}
	members := ijson.Value(r.Package.JSON()).Object()
	if member(members, "fileSha256").IsSet() {
		return fmt.Errorf("it gives the hash of its file, which must be checked, and %s cannot do that", r.runner.program)
	}
	r.source = strings.TrimRight(member(members, "registryBaseUrl").Text(), "/")
	if r.source != "" && !sourcePattern.MatchString(r.source) {
		return fmt.Errorf("its registry, %.200q, is not an https:// URL", r.source)
	}
	if !serverjson.IsPinned(r.Package.RegistryType, r.Package.Identifier, r.Package.Version) {
		return errors.New("it names no exact version, so what runs could change at any time")
	}
	if r.pinned, err = r.runner.pin(r.Package, r.source); err != nil {
		return err
	}
	if isOnUsualRegistry {
		r.source = ""
	}
	if err := r.readEnvironment(member(members, "environmentVariables")); err != nil {
		return err
	}
	r.runtimeArguments = r.readArguments(member(members, "runtimeArguments"))
	r.arguments = r.readArguments(member(members, "packageArguments"))
	return nil
}

// Adjusted returns the recipe as the user's values change it. Publishers often leave a key unmarked,
// so secrets names more variables that are secret. A value that is given as empty takes a default away.
func (r *Recipe) Adjusted(given map[string]string, secrets []string) *Recipe {
	adjusted := *r
	adjusted.Variables = slices.Clone(r.Variables)
	adjusted.emptied = nil
	for i, variable := range adjusted.Variables {
		if slices.Contains(secrets, variable.Name) {
			adjusted.Variables[i].Secret, adjusted.Variables[i].Choices = true, nil
		}
		if value, isGiven := given[variable.Name]; isGiven && value == "" && variable.Default != "" {
			adjusted.Variables[i].Default = ""
			adjusted.emptied = append(adjusted.emptied, variable.Name)
		}
	}
	return &adjusted
}

// KeyVariable returns the name of the variable that the user's API key goes in: the first secret that is not among the filled.
func (r *Recipe) KeyVariable(filled map[string]string) (string, error) {
	for _, variable := range r.Variables {
		if variable.Secret && filled[variable.Name] == "" {
			return variable.Name, nil
		}
	}
	return "", errors.New("the package declares no secret for a key to go in")
}

var (
	sourcePattern = regexp.MustCompile(`^https://[\w.:-]+(/[\w.~%@/-]*)?$`)
	// environmentName matches what can stand before "=" in any system's environment, and in a line shown for consent.
	environmentName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
	capital         = regexp.MustCompile(`[A-Z]`)
	// placeholder matches {name}, and the ${name} that publishers also write.
	placeholder = regexp.MustCompile(`\$?\{([^{}]+)\}`)
)

// member returns a member by its name, or by the name in snake case that it had before September 2025.
func member(object ijson.Object, name string) ijson.Value {
	if value := object.Get(name); value.IsSet() {
		return value
	}
	return object.Get(strings.ToLower(capital.ReplaceAllString(name, "_$0")))
}

func isTrue(object ijson.Object, name string) bool { return string(member(object, name)) == "true" }

// scalar returns a member's text. Publishers also write a number or a boolean where the schema has a string.
func scalar(object ijson.Object, name string) string {
	value := object.Get(name)
	if value.IsString() || !value.IsSet() || value.IsObject() || value.IsArray() {
		return value.Text()
	}
	return string(value)
}

func (r *Recipe) readEnvironment(array ijson.Value) error {
	for _, item := range array.Items() {
		members := item.Object()
		name := members.Text("name")
		if name == "" {
			continue // Some publishers' tools write an empty item.
		}
		if !environmentName.MatchString(name) {
			return fmt.Errorf("%.100q cannot be the name of an environment variable", name)
		}
		r.environment = append(r.environment, input{name: name, value: r.readValue(members, name)})
	}
	return nil
}

func (r *Recipe) readArguments(array ijson.Value) []input {
	var items []ijson.Object
	for _, item := range array.Items() {
		items = append(items, item.Object())
	}
	var arguments []input
	for i, members := range items {
		if !isNamed(members) {
			label := cmp.Or(member(members, "valueHint").Text(), members.Text("name"), fmt.Sprintf("argument%d", i+1))
			arguments = append(arguments, input{value: r.readValue(members, label), isRepeated: isTrue(members, "isRepeated")})
			continue
		}
		argument := input{name: members.Text("name"), isRepeated: isTrue(members, "isRepeated")}
		isValueNext := i+1 < len(items) && !isNamed(items[i+1]) && slices.Contains(r.runner.takesValue, argument.name)
		if r.isBareFlag(members) || (isValueNext && !hasValue(members)) {
			argument.isSwitch, argument.value = true, literal("true")
		} else {
			argument.isSwitch = members.Text("format") == "boolean"
			argument.value = r.readValue(members, strings.TrimLeft(argument.name, "-"))
		}
		arguments = append(arguments, argument)
	}
	return arguments
}

// isNamed reports whether an argument has a name that is passed before its value.
func isNamed(argument ijson.Object) bool {
	name := argument.Text("name")
	return name != "" && (argument.Text("type") == "named" || (argument.Text("type") == "" && name[0] == '-'))
}

func hasValue(argument ijson.Object) bool {
	return scalar(argument, "value") != "" || scalar(argument, "default") != ""
}

// isBareFlag reports whether a named argument is always passed, with no value. The schema has no way to say so.
// As VS Code does, we take one that says nothing more of itself for such a flag.
func (r *Recipe) isBareFlag(argument ijson.Object) bool {
	if hasValue(argument) {
		return false
	}
	isDescribed := argument.Text("description") != "" || member(argument, "valueHint").IsSet() ||
		argument.Get("format").IsSet() || isTrue(argument, "isSecret")
	return !isDescribed || slices.Contains(r.runner.switches, argument.Text("name"))
}

// readValue returns an input's value. If the publisher fixed none, it is a variable with the given name.
func (r *Recipe) readValue(members ijson.Object, name string) Text {
	template := scalar(members, "value")
	if template == "" {
		return r.addVariable(name, members, nil)
	}
	declared := members.Get("variables").Object()
	var text Text
	end := 0
	for _, match := range placeholder.FindAllStringSubmatchIndex(template, -1) {
		name := template[match[2]:match[3]]
		definition := declared.Get(name)
		// As the schema says, braces that name no variable stay. But ${NAME} can only be meant for the user to fill.
		if !definition.IsObject() && (template[match[0]] != '$' || !environmentName.MatchString(name)) {
			continue
		}
		text = append(text, literal(template[end:match[0]])...)
		if fixed := scalar(definition.Object(), "value"); fixed != "" && len(fixed) < limit.Description {
			text = append(text, literal(fixed)...)
		} else {
			text = append(text, r.addVariable(name, definition.Object(), members)...)
		}
		end = match[1]
	}
	return append(text, literal(template[end:])...)
}

// invalidInVariableName matches what --var could not be given, or could mislead in a line shown for consent.
var invalidInVariableName = regexp.MustCompile(`[^\w.-]+`)

// addVariable adds the variable that definition describes, and returns a reference to it.
// parent is the input whose value uses it, if any. Inputs that have one name share one variable.
func (r *Recipe) addVariable(name string, definition, parent ijson.Object) Text {
	name = cmp.Or(strings.Trim(invalidInVariableName.ReplaceAllString(name, "_"), "_-"), "value")
	i := slices.IndexFunc(r.Variables, func(v catalog.Variable) bool { return v.Name == name })
	if i < 0 {
		i = len(r.Variables)
		r.Variables = append(r.Variables, catalog.Variable{
			Name:        name,
			Description: cmp.Or(definition.Text("description"), parent.Text("description")),
			Default:     scalar(definition, "default"),
			Choices:     definition.Get("choices").Texts(),
		})
	}
	variable := &r.Variables[i]
	variable.Required = variable.Required || isTrue(definition, "isRequired") || isTrue(parent, "isRequired")
	inheritsSecret := isTrue(parent, "isSecret") && !member(definition, "isSecret").IsSet()
	if variable.Secret || inheritsSecret || isTrue(definition, "isSecret") {
		// A secret that everyone can read is only an example, such as "your-key-here".
		variable.Secret, variable.Default, variable.Choices = true, "", nil
	}
	return Text{{variable: name}}
}
