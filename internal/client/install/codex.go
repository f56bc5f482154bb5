package install

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/placard/placard/catalog"
)

// codexRemote is a remote server's table in Codex's config.toml.
type codexRemote struct {
	URL           string `toml:"url"`
	TokenVariable string `toml:"bearer_token_env_var,omitempty"`
	// Token is only ever one that the user wrote in the file.
	Token string `toml:"bearer_token,omitempty"`
	// Headers gives headers their values, and HeaderVariables gives them the environment variables that hold their values.
	Headers         map[string]string `toml:"http_headers,inline,omitempty"`
	HeaderVariables map[string]string `toml:"env_http_headers,inline,omitempty"`
}

// These match the lines that set a field of localServer and of codexRemote. Any other key in the table is the user's.
var (
	codexLocalKeys        = regexp.MustCompile(`^\s*(command|args|env_vars)\s*=`)
	codexLocalKeysWithEnv = regexp.MustCompile(`^\s*(command|args|env_vars|env)\s*=`)
	codexRemoteKeys       = regexp.MustCompile(`^\s*(url|bearer_token|bearer_token_env_var|http_headers|env_http_headers)\s*=`)
)

// useCodexLocal makes the setting a table that has Codex start a local server.
func (s *Setting) useCodexLocal(server localServer) error {
	body, err := toml.Marshal(server)
	s.Text = tomlTable(s.Name, body)
	ourKeys := codexLocalKeys
	if len(server.Env) > 0 {
		ourKeys = codexLocalKeysWithEnv
	}
	// The variables that the user has added stay.
	encodeBody := func(existing map[string]any) []byte {
		merged := server
		merged.Env = maps.Clone(server.Env)
		env, _ := existing["env"].(map[string]any)
		for name, value := range env {
			if _, isOurs := server.Env[name]; !isOurs && len(server.Env) > 0 {
				merged.Env[name] = fmt.Sprint(value)
			}
		}
		encoded, _ := toml.Marshal(merged) // It has the same types as server.
		return encoded
	}
	s.edit = func(content string) (editResult, error) { return s.editTOML(content, ourKeys, encodeBody) }
	return err
}

// useCodexRemote makes the setting a table that has Codex connect to a remote server.
func (s *Setting) useCodexRemote(server *remoteServer) error {
	table, err := newCodexRemote(server, s.Variables)
	if err != nil {
		return err
	}
	body, err := toml.Marshal(table) //nolint:gosec // The table has no token.
	s.Text = tomlTable(s.Name, body)
	encodeBody := func(existing map[string]any) []byte {
		// The user's own headers and keys stay, but they must not follow the server to a new address.
		if existing["url"] != s.URL {
			return body
		}
		//nolint:gosec // A token goes back only into the file that it came from.
		merged, _ := toml.Marshal(table.mergedWith(existing))
		return merged
	}
	s.edit = func(content string) (editResult, error) { return s.editTOML(content, codexRemoteKeys, encodeBody) }
	return err
}

// newCodexRemote returns a server's table. variables are the environment variables of its secrets.
// Codex can take a secret only as the whole value of a header, or as a bearer token.
func newCodexRemote(server *remoteServer, variables []string) (codexRemote, error) {
	if server.Transport == catalog.TransportSSE || server.holdsSecret(server.URL) {
		return codexRemote{}, fmt.Errorf("%w: Codex takes only Streamable HTTP, with no secret in the URL", ErrNotInstallable)
	}
	table := codexRemote{URL: server.URL, Headers: map[string]string{}, HeaderVariables: map[string]string{}}
	for _, header := range server.Headers {
		// For the value "Bearer {token}", fixedText is "Bearer " and withNames is "Bearer MCP_HOST_TOKEN".
		fixedText := server.withoutSecrets(header.Value)
		withNames := server.withReferences(header.Value, "%s")
		variable := withNames[len(fixedText):]
		endsInVariable := slices.Contains(variables, variable)
		switch {
		case fixedText == header.Value:
			table.Headers[header.Name] = header.Value
		case endsInVariable && fixedText == "":
			table.HeaderVariables[header.Name] = variable
		case endsInVariable && strings.EqualFold(header.Name+fixedText, "Authorization"+"Bearer "):
			table.TokenVariable = variable
		default:
			return codexRemote{}, fmt.Errorf(
				"%w: Codex cannot put a variable inside the value of the header %s", ErrNotInstallable, header.Name)
		}
	}
	return table, nil
}

// mergedWith returns the table with whatever it lacks taken from the server's existing settings.
func (c codexRemote) mergedWith(existing map[string]any) codexRemote {
	merged := codexRemote{Headers: map[string]string{}, HeaderVariables: map[string]string{}}
	if text, err := toml.Marshal(existing); err == nil {
		_ = toml.Unmarshal(text, &merged) // A value of the wrong type is dropped here, and later reported as replaced.
	}
	merged.URL = c.URL
	merged.TokenVariable = cmp.Or(c.TokenVariable, merged.TokenVariable)
	maps.Copy(merged.Headers, c.Headers)
	maps.Copy(merged.HeaderVariables, c.HeaderVariables)
	return merged
}
