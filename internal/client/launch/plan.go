package launch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
)

// A Plan is a package's command with all but its secrets filled in. It is what a person agrees to.
type Plan struct {
	Program string
	Args    []Text
	Env     []EnvVar
	// Cautions point out what the command does beyond running the package. They quote the publisher.
	Cautions []string
	// Vars has the values that the user chose, apart from the secrets.
	Vars map[string]string

	// projectFiles are those of its runner.
	projectFiles []string
}

// An EnvVar is one environment variable of a [Plan].
type EnvVar struct {
	Name  string
	Value Text
}

// Fill returns the plan for the variables' values. Of a secret it asks only whether it has a value, or is required.
// An input that lacks a value is left out. A repeated argument has one value to a line.
func (r *Recipe) Fill(values map[string]string) (*Plan, error) {
	plan, err := r.fill(func(v catalog.Variable) Text {
		if v.Secret && (v.Required || values[v.Name] != "") {
			return Text{{variable: v.Name}}
		}
		return literal(values[v.Name])
	})
	plan.Vars = map[string]string{}
	for _, v := range r.Variables {
		if !v.Secret && (values[v.Name] != v.Default || slices.Contains(r.emptied, v.Name)) {
			plan.Vars[v.Name] = values[v.Name]
		}
	}
	return plan, err
}

// Template returns the command with every input in it, each as {name}. It has all that the publisher decides about what runs.
func (r *Recipe) Template() string {
	plan, _ := r.fill(func(v catalog.Variable) Text { return literal("{" + v.Name + "}") }) // No value is checked.
	return plan.String()
}

func (r *Recipe) fill(valueOf func(catalog.Variable) Text) (*Plan, error) {
	f := &filler{recipe: r, valueOf: valueOf}
	plan := &Plan{Program: r.runner.program, projectFiles: r.runner.projectFiles}
	for _, variable := range r.environment {
		for _, value := range f.values(variable) {
			plan.setEnv(variable.name, value)
		}
	}
	r.arrange(plan, f.words(r.runtimeArguments), f.words(r.arguments))
	for _, variable := range plan.Env {
		if steersRunner(variable.Name) {
			plan.caution("it sets %s, which can change what is downloaded or run", variable.Name)
		}
	}
	for _, argument := range plan.Args {
		for _, secret := range argument.Secrets() {
			plan.caution("it puts the secret %s in an argument, which other programs on this machine can read", secret)
		}
	}
	return plan, f.err
}

// A filler fills in inputs, and keeps the first error.
type filler struct {
	recipe  *Recipe
	valueOf func(catalog.Variable) Text
	err     error
}

// values returns an input's value, or none if one of its variables has none, or several if it is repeated.
func (f *filler) values(in input) []Text {
	filled := []Text{nil}
	for _, p := range in.value {
		alternatives := []Text{{p}}
		if p.variable != "" {
			alternatives = f.variableValues(p.variable)
		}
		if len(alternatives) > 1 && (!in.isRepeated || len(filled) > 1) {
			f.err = fmt.Errorf("%s takes one value, on one line", p.variable)
			return nil
		}
		var longer []Text
		for _, start := range filled {
			for _, alternative := range alternatives {
				longer = append(longer, slices.Concat(start, alternative))
			}
		}
		filled = longer
	}
	return filled
}

func (f *filler) variableValues(name string) []Text {
	i := slices.IndexFunc(f.recipe.Variables, func(v catalog.Variable) bool { return v.Name == name })
	value := f.valueOf(f.recipe.Variables[i])
	if value.Secrets() != nil {
		return []Text{value}
	}
	var values []Text
	for line := range strings.Lines(value.Public()) {
		values = append(values, literal(strings.TrimSuffix(line, "\n")))
	}
	return values
}

// words returns arguments as the words of a command. A named one is two words, which every parser of arguments takes.
func (f *filler) words(arguments []input) []Text {
	var words []Text
	for _, argument := range arguments {
		for _, value := range f.values(argument) {
			switch state := strings.ToLower(value.Public()); {
			case argument.name == "":
				words = append(words, value)
			case argument.isSwitch && state == "true":
				words = append(words, literal(argument.name))
			case argument.isSwitch && state == "false":
			default:
				words = append(words, literal(argument.name), value)
			}
		}
	}
	return words
}

// setEnv sets a variable, in place of any earlier value.
func (p *Plan) setEnv(name string, value Text) {
	p.Env = slices.DeleteFunc(p.Env, func(v EnvVar) bool { return v.Name == name })
	p.Env = append(p.Env, EnvVar{Name: name, Value: value})
}

func (p *Plan) caution(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.Cautions, text) {
		p.Cautions = append(p.Cautions, text)
	}
}

// String returns the whole command as a shell would show it, with <NAME> for each secret.
// Two plans that differ give different texts.
func (p *Plan) String() string {
	var words []string
	for _, variable := range p.Env {
		words = append(words, variable.Name+"="+variable.Value.quoted())
	}
	words = append(words, p.Program)
	for _, argument := range p.Args {
		words = append(words, argument.quoted())
	}
	return strings.Join(words, " ")
}

// Secrets returns the names of the secrets that the command needs, sorted.
func (p *Plan) Secrets() []string {
	var names []string
	for _, variable := range p.Env {
		names = append(names, variable.Value.Secrets()...)
	}
	for _, argument := range p.Args {
		names = append(names, argument.Secrets()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Command returns the command with the secrets filled in.
func (p *Plan) Command(secrets map[string]string) Command {
	valueOf := func(name string) string { return secrets[name] }
	command := Command{Program: p.Program}
	for _, argument := range p.Args {
		command.Args = append(command.Args, argument.With(valueOf))
	}
	for _, variable := range p.Env {
		command.Env = append(command.Env, variable.Name+"="+variable.Value.With(valueOf))
	}
	return command
}
