// Package settings reads and changes a user's settings.yaml.
package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/client/policy"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/config/yamlfile"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/shell"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/search"
)

// Settings are a user's choices for placard search, mcp and run. docs/settings.md describes each key.
type Settings struct {
	yamlfile.Place `json:"-"`
	// File is the path of the settings file, which need not exist.
	File         string           `json:"-"`
	Registries   []*config.Target `json:"registries" like:"registry,upstreams"`
	Require      string           `json:"require" like:"policy,trust"`
	Lock         string           `json:"lock" like:"lockFile"`
	AllowCalls   bool             `json:"allowCalls" like:"call,calls,calling"`
	Tokens       []Token          `json:"tokens" like:"credentials,keys,secrets"`
	Guard        bool             `json:"guard" like:"pin,guarded" blank:"true or false"`
	Confirm      bool             `json:"confirm" like:"ask,confirmDestructive" blank:"true or false"`
	Allow        []policy.Rule    `json:"allow" like:"allowed,allowlist"`
	Deny         []policy.Rule    `json:"deny" like:"denied,denylist,block"`
	OnlyListed   bool             `json:"onlyListed" like:"listedOnly,registryOnly,onlyApproved,enforce" blank:"true or false"`
	AcceptSigned []string         `json:"acceptSigned" like:"accept,acceptSignedFrom"`
	// TrustedFolders has whole paths.
	TrustedFolders []string `json:"trustedFolders" like:"folders,trustedProjects"`

	// IsNamed reports that the user named the file, so that a command which changes it must name it too.
	IsNamed bool `json:"-"`
}

// A Token names the environment variable that holds the credential for an origin.
type Token struct {
	yamlfile.Place `json:"-"`
	Origin         string `json:"origin" key:"" like:"url,host,domain"`
	Env            string `json:"env" short:"" like:"tokenEnv,variable,token"`
	Header         string `json:"header"`
}

// Read reads and validates a settings file. A missing file counts as an empty one.
func Read(file string) (*Settings, error) {
	data, err := os.ReadFile(file) //nolint:gosec // the file is the user's own
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return parse(yamlfile.InFile(file), file, data)
}

func parse(locator yamlfile.Locator, file string, data []byte) (*Settings, error) {
	s := &Settings{File: file}
	if err := yamlfile.Decode(locator, data, s); err != nil {
		return nil, err
	}
	errs := new(yamlfile.ErrorList)
	s.Registries = config.NormalizeTargets(errs, s.Registries, config.RegistryURL)
	errs.CheckOneOf(s.Place, "require", s.Require, "verified", "identity", "none")
	s.resolvePaths(errs)
	for i := range s.Tokens {
		s.Tokens[i].normalizeOrigin(errs)
		s.Tokens[i].checkEnv(errs)
	}
	for _, rules := range [][]policy.Rule{s.Allow, s.Deny} {
		for i := range rules {
			rules[i].Normalize(errs)
		}
	}
	for i, publisher := range s.AcceptSigned {
		var err error
		if s.AcceptSigned[i], err = hostname.Domain(publisher); err != nil {
			errs.Fail(s.Place, "acceptSigned", "%w", err)
		}
	}
	return s, errs.Err()
}

// Policy returns the user's rules. find and lock are where it may look up a denied server.
func (s *Settings) Policy(find discover.Options, lock lockfile.Store) policy.Policy {
	find.MCPRegistries = s.MCPRegistries()
	return policy.Policy{Allow: s.Allow, Deny: s.Deny, Find: find, Lock: lock}
}

// Command returns the placard settings command that has some arguments, and changes these settings.
func (s *Settings) Command(arguments string) string {
	if !s.IsNamed {
		return "placard settings " + arguments
	}
	absolute, _ := filepath.Abs(s.File) // A client starts Placard in a folder of its own choosing.
	return "placard settings " + arguments + " --settings " + shell.Quote(absolute)
}

// resolvePaths expands "~/" in each path, and resolves the lock file's against the settings file's folder.
func (s *Settings) resolvePaths(errs *yamlfile.ErrorList) {
	if s.Lock = s.expandHome(errs, "lock", s.Lock); s.Lock != "" && !filepath.IsAbs(s.Lock) {
		s.Lock = filepath.Join(filepath.Dir(s.File), s.Lock)
	}
	for i, folder := range s.TrustedFolders {
		s.TrustedFolders[i] = filepath.Clean(s.expandHome(errs, "trustedFolders", folder))
		if !filepath.IsAbs(s.TrustedFolders[i]) {
			errs.Fail(s.Place, "trustedFolders", "trustedFolders takes whole paths, such as ~/work/shop, not %.200q", folder)
		}
	}
}

func (s *Settings) expandHome(errs *yamlfile.ErrorList, key, path string) string {
	expanded, err := ExpandHome(path)
	if err != nil {
		errs.Fail(s.Place, key, "%w", err)
	}
	return expanded
}

// ExpandHome returns a path with the home folder in place of a leading "~/".
func ExpandHome(path string) (string, error) {
	rest, ok := strings.CutPrefix(path, "~/")
	if !ok {
		return path, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("%w; write the whole path", err)
	}
	return filepath.Join(home, rest), nil
}

// normalizeOrigin rewrites the token's origin as "scheme://host", and refuses one that has a path.
func (t *Token) normalizeOrigin(errs *yamlfile.ErrorList) {
	u, err := config.ParseTypedURL(t.Origin, "https://example.com")
	if err != nil {
		errs.Fail(t.Place, "origin", "%w", err)
		return
	}
	t.Origin = u.Scheme + "://" + u.Host
	if strings.Trim(u.Path, "/") != "" {
		errs.Fail(t.Place, "origin", "a token is for a whole origin; write %s", t.Origin)
	}
}

func (t *Token) checkEnv(errs *yamlfile.ErrorList) {
	errs.Require(t.Place, "env", t.Env, "EXAMPLE_KEY")
	if err := config.CheckEnvName(t.Env); err != nil {
		errs.Fail(t.Place, "env", "a token %w", err)
	}
}

// TokenEnvNames returns the names of the environment variables that hold tokens, sorted and without repeats.
func (s *Settings) TokenEnvNames() []string {
	var names []string
	for _, token := range s.Tokens {
		names = append(names, token.Env)
	}
	for _, registry := range s.Registries {
		if registry.TokenEnv != "" {
			names = append(names, registry.TokenEnv)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// TokenFor returns the token whose origin is exactly that of address, or nil.
func (s *Settings) TokenFor(address string) *Token {
	for _, token := range s.Tokens {
		// The slashes keep a token for https://example.com from being sent to https://example.com.evil.test.
		if strings.HasPrefix(address+"/", token.Origin+"/") {
			return &token
		}
	}
	return nil
}

// Choose returns the registries that a user typed, each with any token that the settings
// name for it. If none were typed, it returns those in the settings.
func (s *Settings) Choose(typed []string) ([]*config.Target, error) {
	if typed == nil {
		return s.Registries, nil
	}
	var registries []*config.Target
	for _, text := range typed {
		address, err := config.RegistryURL(text)
		if err != nil {
			return nil, err
		}
		registry := &config.Target{URL: address}
		if i := slices.IndexFunc(s.Registries, func(known *config.Target) bool { return known.URL == address }); i >= 0 {
			registry = s.Registries[i]
		}
		registries = append(registries, registry)
	}
	return registries, nil
}

// SearchRegistries returns the registries as a search takes them. With none set, that is the official MCP Registry.
func (s *Settings) SearchRegistries() []search.Registry {
	if len(s.Registries) == 0 {
		return []search.Registry{{URL: search.OfficialRegistry}}
	}
	registries := make([]search.Registry, len(s.Registries))
	for i, target := range s.Registries {
		registries[i] = search.Registry{URL: target.URL, TokenEnv: target.TokenEnv}
	}
	return registries
}

// MCPRegistries returns the registries as a target of the form mcp:NAME is looked up in them.
// One whose variable is not set is asked with no token, and then says that it wants one.
func (s *Settings) MCPRegistries() []discover.MCPRegistry {
	var registries []discover.MCPRegistry
	for _, target := range s.Registries {
		token, _ := config.TokenFromEnv(target.TokenEnv)
		registries = append(registries, discover.MCPRegistry{URL: mcpBaseOf(target), Token: token})
	}
	return registries
}

// mcpBaseOf returns where a registry has the MCP Registry's API. A Placard registry may be named by its search API.
func mcpBaseOf(registry *config.Target) string {
	return mcpregistry.BaseOf(strings.TrimSuffix(registry.URL, "/api/v1"))
}

// TokenEnvOfRegistry returns the environment variable that holds the token of the MCP registry at a base URL, or "".
func (s *Settings) TokenEnvOfRegistry(base string) string {
	for _, registry := range s.Registries {
		if mcpBaseOf(registry) == base {
			return registry.TokenEnv
		}
	}
	return ""
}

// MayHaveOnlyListed reports whether a file that [Read] has refused could be meant to have onlyListed.
func MayHaveOnlyListed(file string) bool {
	data, err := os.ReadFile(file) //nolint:gosec // the file is the user's own
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	return strings.Contains(strings.ToLower(string(ijson.ToUTF8(data))), "listed")
}
