package importer

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/client/launch"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/urn"
)

const firstStartTimeout = 2 * time.Minute

// A Command starts a local MCP server. The user has typed it, which is their consent to run it.
type Command struct {
	// Words are the program and its arguments.
	Words []string
	// Env has the environment variables that the server needs. Their values are never published.
	Env map[string]string
	// SecretNames are those of Env that are secrets.
	SecretNames []string
}

// AddCommand starts a server, and adds a resource made from what it says about itself and from the package that
// the command runs. If the same server has been added by its URL, that resource gains the package instead.
func (d *Importer) AddCommand(ctx context.Context, command Command) error {
	typed, err := parseCommand(command.Words)
	if err != nil {
		return err
	}
	server, secrets := d.serverFor(typed, command)
	if err := d.validateMCP(server.Value()); err != nil {
		return fmt.Errorf("the command's package cannot be published: %w", err)
	}
	dialer := d.newCommandDialer(command, typed.inheritedEnv(), secrets)
	live, err := readServer(ctx, dialer)
	if err != nil {
		if _, lookErr := exec.LookPath(command.Words[0]); lookErr != nil {
			return err
		}
		return fmt.Errorf("%w\nThe command gets few of your environment variables; give it more with --var or --var-env", err)
	}
	session := live.session

	ownName := serverInfo(session).Name
	if i, isKnown := d.serverIndexes[ownName]; isKnown && ownName != "" {
		resource := d.resources[i].Object()
		d.resources[i] = resource.With("mcp", slices.Concat(resource.Get("mcp").Object(), server).Value()).Value()
		d.noteIfDefinitionsDiffer(resource, live)
		return nil
	}
	name := d.uniqueName(urn.ShortName(dialer.Redact(ownName)), "mcp")
	resource := d.resourceFromSession(name, session, server)
	// A server could echo a secret that it was given, which would then be published.
	resource = redactStrings(resource.Value(), dialer.Redact).Object()
	// The package holds no secret, and a short one may be a part of its name.
	if packages := server.Get("packages"); packages != nil {
		resource = resource.With("mcp", resource.Get("mcp").Object().With("packages", packages).Value())
	}
	server = d.withDefinitions(resource.Get("mcp").Object(), name, live)
	if typed.registryType == "" {
		server = d.withSyncCommand(server, command.Words, dialer.Redact)
	}
	return d.addResource(resource.With("mcp", server.Value()))
}

// newCommandDialer returns the dialer for a command. inherited has more of its environment, each as NAME=value.
func (d *Importer) newCommandDialer(command Command, inherited, secrets []string) *dial.Dialer {
	launched := launch.Command{Program: command.Words[0], Args: command.Words[1:], Env: inherited}
	for _, name := range slices.Sorted(maps.Keys(command.Env)) {
		launched.Env = append(launched.Env, name+"="+command.Env[name])
	}
	// A runner may have to download the package first.
	return dial.NewCommandDialer(launched, command.Words[0], secrets, cmp.Or(d.Find.Timeout, firstStartTimeout))
}

// withSyncCommand returns the value of "mcp" with the command by which placard sync starts the server, unless that holds a
// secret.
func (d *Importer) withSyncCommand(server ijson.Object, words []string, redact func(string) string) ijson.Object {
	if slices.ContainsFunc(words, func(word string) bool { return redact(word) != word }) {
		d.addNote("the command seems to hold a secret, so placard.yaml does not keep it; type it again after placard sync --")
		return server
	}
	return server.With("syncFrom", withStringList(nil, "command", words).Value())
}

// secretsIn returns the values in a command's arguments that seem to be credentials.
func secretsIn(words []string) (secrets []string) {
	for i := 1; i < len(words); i++ {
		if config.ArgumentHoldsSecret(words[i-1], words[i]) {
			// A server would repeat the value alone, without its name or a word such as Bearer.
			value := strings.TrimRight(words[i], "=")
			secrets = append(secrets, words[i], value[strings.LastIndexAny(value, "= ")+1:])
		}
	}
	return secrets
}

// serverFor returns the value of "mcp" for a command, and the secrets that were kept out of it.
func (d *Importer) serverFor(typed typedPackage, command Command) (server ijson.Object, secrets []string) {
	w := &packageWriter{Importer: d}
	for _, name := range command.SecretNames {
		w.secrets = append(w.secrets, command.Env[name])
	}
	if typed.registryType == "" {
		d.addNote(`%.100q runs no published package, so placard.yaml names none; add "packages" or a "url" under "mcp"`,
			command.Words[0])
		return ijson.Object{}.With("serverJson", ijson.Value("true")), append(w.secrets, secretsIn(command.Words)...)
	}
	written := ijson.Object{}.
		WithText("registryType", typed.registryType).
		WithText("identifier", typed.identifier).
		WithText("version", typed.version)
	written = withList(written, "runtimeArguments", w.arguments(typed.runtimeArguments))
	written = withList(written, "packageArguments", w.arguments(typed.packageArguments))
	written = withList(written, "environmentVariables", w.environment(typed.environment, command))
	return ijson.Object{}.With("packages", ijson.Array([]ijson.Value{written.Value()})), w.secrets
}

// requiredInput returns an input that each user must give.
func requiredInput(isSecret bool) ijson.Object {
	input := ijson.Object{}.With("isRequired", ijson.Value("true"))
	if isSecret {
		return input.With("isSecret", ijson.Value("true"))
	}
	return input
}

// environment returns the declarations of the variables that docker's -e names, and of those that the user gave.
func (w *packageWriter) environment(assignments []assignment, command Command) []ijson.Value {
	var variables []ijson.Value
	names := slices.Collect(maps.Keys(command.Env))
	for _, a := range assignments {
		_, isGiven := command.Env[a.name]
		switch {
		case isGiven:
		case a.value == "":
			names = append(names, a.name)
		case config.ArgumentHoldsSecret("", a.name+"="+a.value):
			w.addNote("the value of %.100q seems to be a secret, so each user gives their own", a.name)
			w.secrets = append(w.secrets, a.value)
			variables = append(variables, slices.Concat(ijson.Object{}.WithText("name", a.name), requiredInput(true)).Value())
		default:
			variables = append(variables, ijson.Object{}.WithText("name", a.name).WithText("value", a.value).Value())
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		isSecret := slices.Contains(command.SecretNames, name) || config.IsSecretName(name)
		variables = append(variables, slices.Concat(ijson.Object{}.WithText("name", name), requiredInput(isSecret)).Value())
	}
	return variables
}
