package install

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/placard/placard/internal/client/launch"
	"github.com/placard/placard/internal/format/urn"
)

// A PackageRequest says which package to install, and what the user has chosen for it.
type PackageRequest struct {
	// Name is the server's name in the client.
	Name string
	Plan *launch.Plan
	// Environment names the environment variable of each secret in the plan. [SecretVariables] completes it.
	Environment map[string]string
}

// PackageName returns the usual name in a client for a package, or a server from a registry, from the name in its server.json.
// It has the namespace's last label, since many publishers call their server "mcp".
func PackageName(serverName string) string {
	namespace, own, _ := strings.Cut(strings.ToLower(serverName), "/")
	publisher := namespace[strings.LastIndex(namespace, ".")+1:]
	name := fmt.Sprintf("%.30s-%.40s", publisher, urn.ShortName(own))
	return strings.Trim(nonAlphanumeric.ReplaceAllString(name, "-"), "-")
}

var portableVariableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// SecretVariables returns the environment variable for each of a plan's secrets. That is the one that the user
// has chosen, or else the one that the package itself reads it from, or else one that is named after the server.
func SecretVariables(plan *launch.Plan, serverName string, chosen map[string]string) map[string]string {
	variables := map[string]string{}
	for _, secret := range plan.Secrets() {
		variables[secret] = strings.ToUpper(nonAlphanumeric.ReplaceAllString("MCP_"+serverName+"_"+secret, "_"))
		for _, variable := range plan.Env {
			if wholeSecret(variable.Value) == secret && portableVariableName.MatchString(variable.Name) {
				variables[secret] = variable.Name
			}
		}
		if chosen[secret] != "" {
			variables[secret] = chosen[secret]
		}
	}
	return variables
}

// wholeSecret returns the name of the secret that is all of a text, or "".
func wholeSecret(text launch.Text) string {
	if secrets := text.Secrets(); len(secrets) == 1 && text.Public() == "" {
		return secrets[0]
	}
	return ""
}

// ForPackage returns the setting that has a client, which must be one of [Clients], start a package's command itself.
func ForPackage(client string, request PackageRequest) (*Setting, error) {
	format := referenceFormats[client]
	render := func(text launch.Text) (string, error) {
		if format == "" && text.Secrets() != nil {
			return "", fmt.Errorf("%w: %s cannot put the secret %s where this package wants it; install it behind the guard",
				ErrNotInstallable, client, text.Secrets()[0])
		}
		return text.With(func(secret string) string { return fmt.Sprintf(format, request.Environment[secret]) }), nil
	}
	server := localServer{Command: request.Plan.Program, Env: map[string]string{}}
	var written []string
	for _, argument := range request.Plan.Args {
		word, err := render(argument)
		if err != nil {
			return nil, err
		}
		server.Args = append(server.Args, word)
		written = append(written, argument.Public())
	}
	for _, variable := range request.Plan.Env {
		if request.Environment[wholeSecret(variable.Value)] == variable.Name {
			server.PassedVariables = append(server.PassedVariables, variable.Name)
			continue
		}
		value, err := render(variable.Value)
		if err != nil {
			return nil, err
		}
		server.Env[variable.Name] = value
		written = append(written, variable.Value.Public())
	}
	if err := checkNoReference(written); err != nil {
		return nil, err
	}
	setting, err := server.setting(client, request.Name)
	if err == nil {
		setting.Variables = slices.Compact(slices.Sorted(maps.Values(request.Environment)))
	}
	return setting, err
}
