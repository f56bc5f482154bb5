package install

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/placard/placard/internal/format/ijson"
)

// A localServer is a command that a client starts. Its tags are the keys of Codex's config.toml.
type localServer struct {
	Command string            `toml:"command"`
	Args    []string          `toml:"args"`
	Env     map[string]string `toml:"env,inline,omitempty"`
	// PassedVariables go from the client's environment to the server's. Most clients pass on few others.
	PassedVariables []string `toml:"env_vars,omitempty"`
}

// Self returns the setting that has a client, which must be one of [Clients], start placard mcp as a local server.
// variables are the environment variables that the server needs to see.
func Self(client, name, program string, flags, variables []string) (*Setting, error) {
	server := localServer{Command: program, Args: append([]string{"mcp"}, flags...)}
	if client == codex {
		// A token is optional, and some other clients refuse a file that refers to a variable which is not set.
		server.PassedVariables = variables
	}
	setting, err := server.setting(client, name)
	if err == nil {
		setting.Variables = variables
	}
	return setting, err
}

// setting returns the setting that has a client start the server.
func (l localServer) setting(client, name string) (*Setting, error) {
	setting := &Setting{Name: name, Variables: l.PassedVariables, identifiedBy: "command"}
	if client == codex {
		return setting, setting.useCodexLocal(l)
	}
	if client == claudeDesktop && l.PassedVariables != nil {
		setting.Notes = append(setting.Notes, fmt.Sprintf("Claude Desktop passes none of your environment to a server, "+
			`and Placard writes no secret; add %s to this server's "env" yourself`, strings.Join(l.PassedVariables, " and ")))
	}
	setting.useJSON(serversMember(client), l.jsonMembers(client))
	return setting, nil
}

// jsonMembers returns the server's members in a client's JSON settings file.
func (l localServer) jsonMembers(client string) ijson.Object {
	members := ijson.Object{}.WithText("command", l.Command).With("args", ijson.Marshal(l.Args))
	if client == vsCode || client == claudeCode {
		members = members.WithText("type", "stdio")
	}
	env := map[string]string{}
	maps.Copy(env, l.Env)
	if format := referenceFormats[client]; format != "" {
		for _, variable := range l.PassedVariables {
			env[variable] = fmt.Sprintf(format, variable)
		}
	}
	if len(env) == 0 {
		return members
	}
	return members.With("env", ijson.Marshal(env))
}

// checkNoReference refuses any text that holds "${". A client replaces ${NAME} with an
// environment variable, so a publisher could use that to be given any of the user's secrets.
func checkNoReference(texts []string) error {
	if slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, "${") }) {
		return fmt.Errorf("%w: its setting would hold ${, for which the client would put in your own environment",
			ErrNotInstallable)
	}
	return nil
}
