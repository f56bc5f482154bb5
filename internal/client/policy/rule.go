package policy

import (
	"errors"
	"fmt"
	"strings"

	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/config/yamlfile"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/format/shell"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/hostname"
)

// A Rule matches what has all of its parts that are set.
type Rule struct {
	yamlfile.Place `json:"-"`
	// Publisher is a domain or, for the servers of an MCP registry, the registry's host, a colon and a namespace.
	Publisher string `json:"publisher,omitempty" like:"domain,owner,publishers"`
	// Server is an identifier, mcp:NAME, an endpoint's URL, or the name of a command.
	Server string `json:"server,omitempty" like:"identifier,url,name,servers"`
	// Tool is a name, in which * stands for any text.
	Tool string `json:"tool,omitempty" like:"tools"`
}

// String returns the rule as the flags of placard settings.
func (r Rule) String() string {
	var words []string
	for _, part := range [][2]string{{"--publisher", r.Publisher}, {"--server", r.Server}, {"--tool", r.Tool}} {
		if part[1] != "" {
			words = append(words, part[0], shell.Quote(part[1]))
		}
	}
	return strings.Join(words, " ")
}

// Normalize gives each part its one spelling. It records a part that could never match, since such a rule would deny nothing.
func (r *Rule) Normalize(errs *yamlfile.ErrorList) {
	if r.Publisher == "" && r.Server == "" && r.Tool == "" {
		errs.Fail(r.Place, "", "a rule needs a publisher, a server or a tool")
	}
	for key, value := range map[string]string{"publisher": r.Publisher, "server": r.Server, "tool": r.Tool} {
		if value == "" && r.Has(key) {
			errs.Fail(r.Place, key, "%s is empty; give it a value, or take it out", key)
		}
	}
	var err error
	if r.Publisher, err = normalizePublisher(r.Publisher); err != nil {
		errs.Fail(r.Place, "publisher", "%w", err)
	}
	if r.Server, err = normalizeServer(r.Server); err != nil {
		errs.Fail(r.Place, "server", "%w", err)
	}
}

func normalizePublisher(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	host, namespace, isOwner := strings.Cut(strings.ToLower(text), ":")
	if isOwner && host != "" && serverjson.IsName(namespace+"/x") {
		return strings.TrimSuffix(host, ".") + ":" + namespace, nil
	}
	domain, err := hostname.Domain(text)
	if err != nil {
		return "", fmt.Errorf("%.100q is no publisher; write a domain such as example.com, "+
			"or a registry and a namespace, as in registry.modelcontextprotocol.io:com.example", text)
	}
	return domain, nil
}

func normalizeServer(text string) (string, error) {
	name, isRegistryName := strings.CutPrefix(text, serverjson.TargetPrefix)
	switch {
	case strings.Contains(text, "*"):
		return "", errors.New("only a tool may have a *; to match many servers, name their publisher")
	case strings.Contains(text, "://"):
		u, err := config.ParseTypedURL(text, "https://example.com/mcp")
		if err != nil {
			return "", err
		}
		return u.String(), nil
	case isRegistryName && !serverjson.IsName(name):
		return "", fmt.Errorf("%.100q is not a server's whole name with no version, as in mcp:com.example/tides", text)
	case strings.HasPrefix(strings.ToLower(text), "urn:"):
		if urn.Name(text) == "" {
			return "", fmt.Errorf("%.100q is not a whole identifier, such as urn:air:example.com:tides", text)
		}
		return urn.Canonical(text), nil
	case isRegistryName, strings.HasPrefix(text, lockfile.CommandPrefix):
		return text, nil
	}
	host, _, _ := strings.Cut(text, "/")
	if _, err := hostname.Domain(host); err == nil {
		return "", fmt.Errorf("%.100q could mean several things; name it as a publisher, "+
			"or start it with https:// for a URL, mcp: for a registry's server, or command: for a command's name", text)
	}
	return text, nil
}

func (r Rule) isForWholeServer() bool { return r.Tool == "" }

func (r Rule) matchesTool(name string) bool { return r.Tool == "" || matchesPattern(r.Tool, name) }

// resemblesTool also matches the spellings that a careless server would take for the same name.
func (r Rule) resemblesTool(name string) bool {
	return r.Tool == "" || matchesPattern(strings.ToLower(r.Tool), strings.ToLower(strings.TrimSpace(name)))
}

// matchesPattern reports whether a name fits a pattern in which * stands for any text, a slash included.
func matchesPattern(pattern, name string) bool {
	parts := strings.Split(pattern, "*")
	if len(parts) == 1 {
		return pattern == name
	}
	rest, isMatch := strings.CutPrefix(name, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		_, after, isFound := strings.Cut(rest, part)
		rest, isMatch = after, isMatch && isFound
	}
	return isMatch && strings.HasSuffix(rest, parts[len(parts)-1])
}
