package install

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/config"
)

// This file turns a server's members into those that go through placard run, and back.

var (
	// signInMembers set up a client's own OAuth.
	signInMembers = []string{"oauth", "auth", "scopes", "oauth_resource"}
	remoteMembers = slices.Concat(signInMembers,
		[]string{"url", "headers", "http_headers", "env_http_headers", "bearer_token", "bearer_token_env_var"})
	// connectionMembers are all that the guard changes.
	connectionMembers = slices.Concat(remoteMembers, []string{"type", "command", "args", "env", "env_vars"})
)

// headerVariablePrefix starts the name of the variable that holds a header's value, in a setting's own env.
const headerVariablePrefix = "PLACARD_HEADER_"

// CheckWrappable returns the reason, if the setting alone shows one, for which the server cannot go through the guard.
func (s Server) CheckWrappable() error {
	kind, _ := s.members["type"].(string)
	words := s.words()
	switch {
	case !slices.Contains([]string{"", "stdio", "http", "streamable-http", "streamableHttp", "sse"}, kind):
		return fmt.Errorf("the guard does not speak its transport, %.40q", kind)
	case (s.URL() == "") == (words == nil):
		return errors.New(`it needs either a "url", or a "command" whose "args" are a list of strings; correct it`)
	case s.members["env"] != nil && s.table("env") == nil:
		return errors.New(`its "env" is not a set of names and values; correct it`)
	case words != nil && strings.Contains(words[0], " ") && !hasReference(words[0]) && !exists(words[0]):
		return errors.New(`its "command" has a space and names no file; move its arguments to "args"`)
	case words != nil:
		return nil
	case s.members["headersHelper"] != nil || s.members["http_headers_helper"] != nil:
		return errors.New("a command makes its headers, and the guard would not run that; give it fixed headers")
	case hasReference(s.URL()):
		return errors.New("the client fills in a part of its URL, which may be a secret and would become an argument; " +
			"write the URL out, with any key in a header")
	}
	return checkURLHasNoSecret(s.URL())
}

// checkURLHasNoSecret refuses an address that may hold a secret, since other programs can see an argument.
func checkURLHasNoSecret(address string) error {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" {
		return errors.New(`its "url" is not a URL; correct it`)
	}
	if config.URLMayHoldSecret(parsed) {
		return errors.New("its URL may hold a secret, which other programs could see in an argument; move the key to a header")
	}
	return nil
}

// Transport returns the transport that a remote server's setting insists on, or "".
func (s Server) Transport() string {
	if s.members["type"] == "sse" {
		return catalog.TransportSSE
	}
	return ""
}

// SetsUpSignIn reports whether the setting configures the client's own OAuth.
func (s Server) SetsUpSignIn() bool {
	return len(without(s.members, signInMembers...)) < len(s.members)
}

// headers returns the value of each header that the setting spells out, with its references.
func (s Server) headers() table {
	headers := without(s.table("headers"))
	maps.Copy(headers, s.table("http_headers"))
	if token, hasToken := s.members["bearer_token"].(string); hasToken {
		headers["Authorization"] = "Bearer " + token
	}
	return headers
}

// LiteralHeaders returns the headers whose values are in the file, and whether the client fills in a key besides.
// Placard does not fill those in: a project's file could name any of the user's secrets, before they have trusted it.
func (s Server) LiteralHeaders() (literal http.Header, lacksKey bool) {
	literal = http.Header{}
	lacksKey = s.members["bearer_token_env_var"] != nil
	for name, value := range s.headers() {
		if text := fmt.Sprint(value); hasReference(text) {
			lacksKey = lacksKey || config.MayBeSecretName(name+text)
		} else {
			literal.Set(name, text)
		}
	}
	for name, variable := range s.table("env_http_headers") {
		lacksKey = lacksKey || config.MayBeSecretName(fmt.Sprint(name, variable))
	}
	return literal, lacksKey
}

// movesUserFolder reports whether placard run would look for its files elsewhere in the server's environment.
func (s Server) movesUserFolder() bool {
	return len(without(s.table("env"), "HOME", "XDG_CONFIG_HOME", "APPDATA")) < len(s.table("env"))
}

// wrapped returns the members that have a program run the server behind the guard, under a name and with further flags.
func (s Server) wrapped(program, name string, flags []string) table {
	members, env := without(s.members), without(s.table("env"))
	args := slices.Concat([]string{"run", "--name", name}, flags, []string{"--"}, s.words())
	if s.URL() != "" {
		members = without(s.members, remoteMembers...)
		args = slices.Concat([]string{"run", s.URL(), "--name", name}, flags, s.moveHeaders(members, env))
		if members["type"] != nil {
			members["type"] = "stdio"
		}
	}
	ours := guardEnvironment()
	if s.movesUserFolder() {
		ours = userFolderVariable() // The user's pins and rules would otherwise be out of the guard's sight.
	}
	for variable, value := range ours {
		if env[variable] == nil {
			env[variable] = value
		}
	}
	if len(env) > 0 {
		members["env"] = env
	}
	members["command"], members["args"] = program, listOf(args)
	return members
}

// moveHeaders puts the headers in the environment of placard run, and returns the flags that send them.
func (s Server) moveHeaders(members, env table) (flags []string) {
	headers := s.headers()
	for _, name := range orderedKeys(headers) {
		variable := headerVariablePrefix + strings.ToUpper(nonAlphanumeric.ReplaceAllString(name, "_"))
		for env[variable] != nil {
			variable += "_"
		}
		env[variable] = fmt.Sprint(headers[name])
		flags = append(flags, "--header-env", name+"="+variable)
	}
	var passed []any
	for _, name := range orderedKeys(s.table("env_http_headers")) {
		variable := s.table("env_http_headers")[name]
		passed = append(passed, variable)
		flags = append(flags, "--header-env", fmt.Sprintf("%s=%s", name, variable))
	}
	if variable, hasToken := s.members["bearer_token_env_var"].(string); hasToken {
		passed = append(passed, variable)
		flags = append(flags, "--token-env", variable, "--token-header", "Authorization")
	}
	if passed != nil {
		members["env_vars"] = passed
	}
	return flags
}

func listOf(words []string) []any {
	list := make([]any, len(words))
	for i, word := range words {
		list[i] = word
	}
	return list
}

// IsWrapped reports whether the server is behind the guard in a form that has the whole of its setting without it.
// One that placard install wrote is not: its command or its address comes from the publisher.
func (s Server) IsWrapped() bool {
	run, isGuarded := s.Run()
	if !isGuarded || len(run.Command) > 0 {
		return isGuarded
	}
	needsPlacard := slices.ContainsFunc([]string{"entry", "package", "var", "var-env", "token-file"},
		func(flag string) bool { return run.flags[flag] != nil })
	return strings.Contains(run.Target, "://") && !needsPlacard
}

// unwrapped returns the members of a server that [Server.IsWrapped], without the guard.
func (s Server) unwrapped(isTOML bool) table {
	run, _ := s.Run()
	members, env := without(s.members, "command", "args", "env"), without(s.table("env"))
	for variable, value := range guardEnvironment() {
		if env[variable] == value {
			delete(env, variable)
		}
	}
	if run.Command == nil {
		members["url"] = run.Target
		restoreHeaders(run, members, env, isTOML)
		if members["type"] != nil {
			members["type"] = "http"
			if run.Flag("transport") == catalog.TransportSSE {
				members["type"] = "sse"
			}
		}
	} else {
		members["command"] = run.Command[0]
	}
	if len(run.Command) > 1 {
		members["args"] = listOf(run.Command[1:])
	}
	// Codex refuses a remote server that has an environment.
	if len(env) > 0 && (run.Command != nil || !isTOML) {
		members["env"] = env
	}
	return members
}

// restoreHeaders is the reverse of moveHeaders.
func restoreHeaders(run Run, members, env table, isTOML bool) {
	put := func(member, name string, value any) {
		headers, _ := members[member].(table)
		headers = without(headers)
		headers[name] = value
		members[member] = headers
	}
	for _, pair := range run.flags["header-env"] {
		name, variable, _ := strings.Cut(pair, "=")
		value, isOwn := env[variable]
		switch {
		case isOwn && isTOML:
			put("http_headers", name, value)
		case isOwn:
			put("headers", name, value)
		case isTOML:
			put("env_http_headers", name, variable)
		}
		delete(env, variable)
	}
	if variable := run.Flag("token-env"); variable != "" && isTOML {
		members["bearer_token_env_var"] = variable
	}
	delete(members, "env_vars")
}

// mergeEdits returns original with the changes that lead from base to edited.
func mergeEdits(original, base, edited table) table {
	merged := without(original)
	for _, key := range changedKeys(base, edited) {
		originalTable, wasTable := original[key].(table)
		baseTable, _ := base[key].(table)
		editedTable, isTable := edited[key].(table)
		switch {
		case wasTable && isTable:
			merged[key] = mergeEdits(originalTable, baseTable, editedTable)
		case edited[key] == nil:
			delete(merged, key)
		default:
			merged[key] = edited[key]
		}
	}
	return merged
}

// connectionOf returns those of a server's members that the guard may change.
func connectionOf(members table) table {
	connection := without(members)
	maps.DeleteFunc(connection, func(key string, _ any) bool { return !slices.Contains(connectionMembers, key) })
	return connection
}
