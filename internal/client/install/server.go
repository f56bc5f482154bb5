// Package install adds an MCP server to the settings of a client, such as Cursor or Codex, and keeps
// the rest of the file as it was. It writes no secret: a setting only names the environment variable that holds one.
package install

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/format/urn"
)

// ErrNotInstallable reports that a server cannot be installed in the chosen client, or not safely.
var ErrNotInstallable = errors.New("it cannot be installed")

// A Request says which remote server to install, and what the user has chosen for it.
type Request struct {
	// Identifier is that of the server's entry.
	Identifier string
	// Remotes are the ways to reach the server, best first. The first is installed.
	Remotes []catalog.Remote
	// Name is the server's name in the client. If it is empty, one is made from the host and the identifier.
	Name string
	// Vars has the values that the user gave for the card's variables that are not secret.
	Vars map[string]string
	// Environment names the environment variable for each secret for which the user has chosen one.
	Environment map[string]string
	// Ask, if set, asks the user for a value that Vars lacks.
	Ask func(catalog.Variable) (string, error)
	// TokenVariable is the environment variable that holds an API key, and TokenHeader is the header to send it in.
	TokenVariable, TokenHeader string
	// WantsKey adds an API key even if the card names none.
	WantsKey bool
}

// A remoteServer is a remote with all but its secrets filled in. Each secret still stands as {name}.
type remoteServer struct {
	catalog.Remote
	// name is the server's name in the client.
	name string
	// secretVariables gives the environment variable of each secret that the URL or a header uses.
	secretVariables map[string]string
}

// newRemoteServer fills in a request's first remote, checks it, and chooses the names that the client will use.
func newRemoteServer(request Request) (*remoteServer, error) {
	remote := request.Remotes[0]
	// tokenName is the name of the card's variable that carries the user's API key, if they have one.
	var tokenName string
	if request.WantsKey || request.TokenVariable != "" {
		remote, tokenName = dial.WithToken(remote, request.TokenHeader, nil)
	}
	values, err := dial.Values(remote, request.Vars, request.Ask)
	if err != nil {
		return nil, err
	}
	if err := dial.CheckSecrets(remote); err != nil {
		return nil, err
	}

	server := &remoteServer{Remote: fillPublicValues(remote, values, tokenName), secretVariables: map[string]string{}}
	if err := server.checkText(); err != nil {
		return nil, err
	}
	parsed, err := url.Parse(server.URL)
	if err != nil || parsed.Hostname() == "" {
		return nil, fmt.Errorf("%w: %.200q is not a URL", ErrNotInstallable, server.URL)
	}
	host := parsed.Hostname()
	server.name = cmp.Or(request.Name, defaultServerName(host, request.Identifier))
	for _, variable := range remote.Variables {
		if !variable.Secret || !server.uses(variable.Name) {
			continue
		}
		chosen := request.Environment[variable.Name]
		if variable.Name == tokenName && request.TokenVariable != "" {
			chosen = request.TokenVariable
		}
		server.secretVariables[variable.Name] = cmp.Or(chosen, defaultVariableName(host, variable.Name))
	}
	return server, nil
}

// Describe returns what a remote server is called in a client, its address, and the environment variable of each
// secret that it needs, apart from the user's API key. It asks for any value that the request lacks.
func Describe(request Request) (name, address string, secrets map[string]string, err error) {
	server, err := newRemoteServer(request)
	if err != nil {
		return "", "", nil, err
	}
	if request.WantsKey || request.TokenVariable != "" {
		_, tokenName := dial.WithToken(request.Remotes[0], request.TokenHeader, nil)
		delete(server.secretVariables, tokenName)
	}
	// The guard can send an optional secret too, since it reads the variable itself.
	maps.Copy(server.secretVariables, request.Environment)
	return server.name, server.URL, server.secretVariables, nil
}

// fillPublicValues returns the remote with values in place of its variables, apart from the secret ones.
// It drops a header that has an empty value in it, or an optional secret other than the user's API key.
func fillPublicValues(remote catalog.Remote, values map[string]string, tokenName string) catalog.Remote {
	valueOf := func(variable catalog.Variable) (text string, isLiteral bool) {
		if variable.Secret {
			return "{" + variable.Name + "}", false
		}
		return values[variable.Name], true
	}
	filled := remote
	filled.URL = dial.FillURL(remote, valueOf)
	filled.Headers = nil
	for _, header := range dial.Fit(remote.Headers) {
		isNeeded := true
		header.Value = remote.Expand(header.Value, func(variable catalog.Variable) string {
			text, _ := valueOf(variable)
			isUnwantedSecret := variable.Secret && !variable.Required && variable.Name != tokenName
			if text == "" || isUnwantedSecret {
				isNeeded = false
			}
			return text
		})
		if strings.EqualFold(header.Name, "Authorization") && strings.HasPrefix(header.Value, "{") {
			header.Value = "Bearer " + header.Value
		}
		if isNeeded {
			filled.Headers = append(filled.Headers, header)
		}
	}
	return filled
}

// checkText refuses a header of several lines, and any text that a client would take for a reference to a variable.
func (s *remoteServer) checkText() error {
	texts := []string{s.URL}
	for _, header := range s.Headers {
		if !httpguts.ValidHeaderFieldValue(header.Value) {
			return fmt.Errorf("the value for the header %s is not one line of text", header.Name)
		}
		texts = append(texts, header.Name, header.Value)
	}
	return checkNoReference(texts)
}

var nonAlphanumeric = regexp.MustCompile(`[^a-zA-Z0-9]+`)

// defaultServerName joins a host and an entry's own name, as in "example-com-tides".
func defaultServerName(host, identifier string) string {
	identifier, _, _ = strings.Cut(identifier, "?") // That of a live server is its URL, whose query may hold a key.
	ownName := strings.Join(urn.OwnName(identifier), "-")
	name := strings.ToLower(fmt.Sprintf("%.60s-%.40s", host, ownName))
	return strings.Trim(nonAlphanumeric.ReplaceAllString(name, "-"), "-")
}

// defaultVariableName returns the environment variable for one of a host's secrets, as in MCP_EXAMPLE_COM_TOKEN.
//
// No two hosts may get the same name, or a card could ask for another service's secret. So a dot in the host
// becomes one underscore and a hyphen two, and the secret's own name keeps no underscore.
func defaultVariableName(host, secret string) string {
	host = nonAlphanumeric.ReplaceAllStringFunc(host, func(punctuation string) string {
		dots := strings.Count(punctuation, ".")
		others := len(punctuation) - dots
		return strings.Repeat("_", dots+2*others)
	})
	return strings.ToUpper("MCP_" + host + "_" + nonAlphanumeric.ReplaceAllString(secret, ""))
}

// uses reports whether the URL or a header holds one of the card's variables.
func (s *remoteServer) uses(variable string) bool {
	placeholder := "{" + variable + "}"
	inHeader := func(header catalog.Header) bool { return strings.Contains(header.Value, placeholder) }
	return strings.Contains(s.URL, placeholder) || slices.ContainsFunc(s.Headers, inHeader)
}

// replaceSecrets replaces each secret in a text with what replacement returns for its environment variable.
func (s *remoteServer) replaceSecrets(text string, replacement func(environmentVariable string) string) string {
	return s.Expand(text, func(variable catalog.Variable) string {
		if name, ok := s.secretVariables[variable.Name]; ok {
			return replacement(name)
		}
		return "{" + variable.Name + "}"
	})
}

// withReferences replaces each secret in a text with a reference to its environment variable. format has %s for the name.
func (s *remoteServer) withReferences(text, format string) string {
	return s.replaceSecrets(text, func(name string) string { return fmt.Sprintf(format, name) })
}

// withoutSecrets returns a text with its secrets left out.
func (s *remoteServer) withoutSecrets(text string) string {
	return s.replaceSecrets(text, func(string) string { return "" })
}

// holdsSecret reports whether a text has a secret in it.
func (s *remoteServer) holdsSecret(text string) bool { return s.withoutSecrets(text) != text }
