package settings

import (
	"fmt"
	"strings"

	"github.com/placard/placard/internal/client/policy"
	"github.com/placard/placard/internal/config/yamlfile"
)

// A Key is one of the settings, as placard settings knows it.
type Key struct {
	Name, Help string
	// Value returns the value in some settings, in the form that JSON shows.
	Value func(*Settings) any
	// Items is set for a list.
	Items func(*Settings) []Item
}

// An Item is one member of a list, as it would be typed after placard settings add KEY.
type Item struct {
	// Subject tells it from the others, and Details has the flags that follow.
	Subject, Details string
}

// Keys has every key, in the order in which they are shown.
var Keys = []Key{
	{
		Name: "registries", Help: "the registries to search, in place of the official one",
		Value: func(s *Settings) any { return s.Registries }, Items: registryItems,
	},
	{Name: "require", Help: "the least status: verified, identity or none", Value: func(s *Settings) any { return s.Require }},
	{
		Name:  "onlyListed",
		Help:  "refuse whatever your registries do not list",
		Value: func(s *Settings) any { return s.OnlyListed },
	},
	{Name: "lock", Help: "the lock file of placard mcp", Value: func(s *Settings) any { return s.Lock }},
	{
		Name:  "allowCalls",
		Help:  "let placard mcp call tools and send messages",
		Value: func(s *Settings) any { return s.AllowCalls },
	},
	{Name: "guard", Help: "have placard mcp guard every server", Value: func(s *Settings) any { return s.Guard }},
	{Name: "confirm", Help: "have placard mcp ask before a destructive tool", Value: func(s *Settings) any { return s.Confirm }},
	{
		Name: "allow", Help: "rules for what may be used; with any, all else is refused",
		Value: func(s *Settings) any { return s.Allow }, Items: func(s *Settings) []Item { return ruleItems(s.Allow) },
	},
	{
		Name: "deny", Help: "rules for what may not be used",
		Value: func(s *Settings) any { return s.Deny }, Items: func(s *Settings) []Item { return ruleItems(s.Deny) },
	},
	{
		Name: "acceptSigned", Help: "the publishers whose signed changes need no review",
		Value: func(s *Settings) any { return s.AcceptSigned },
		Items: func(s *Settings) []Item { return textItems(s.AcceptSigned) },
	},
	{
		Name: "trustedFolders", Help: "the folders whose project files, such as .npmrc, a package may run with",
		Value: func(s *Settings) any { return s.TrustedFolders },
		Items: func(s *Settings) []Item { return textItems(s.TrustedFolders) },
	},
	{
		Name: "tokens", Help: "the variable that holds the key for each origin",
		Value: func(s *Settings) any { return s.Tokens }, Items: tokenItems,
	},
}

// KeyNamed returns a key, or an error that suggests one.
func KeyNamed(name string) (Key, error) {
	var names []string
	for _, key := range Keys {
		if key.Name == name {
			return key, nil
		}
		names = append(names, key.Name)
	}
	if nearest := yamlfile.Nearest(name, names); nearest != "" {
		return Key{}, fmt.Errorf("there is no setting %.50q; did you mean %s?", name, nearest)
	}
	return Key{}, fmt.Errorf("there is no setting %.50q; there are %s", name, strings.Join(names, ", "))
}

func registryItems(s *Settings) (items []Item) {
	for _, registry := range s.Registries {
		items = append(items, Item{Subject: registry.URL, Details: flagText("token-env", registry.TokenEnv)})
	}
	return items
}

func tokenItems(s *Settings) (items []Item) {
	for _, token := range s.Tokens {
		details := flagText("token-env", token.Env) + flagText("token-header", token.Header)
		items = append(items, Item{Subject: token.Origin, Details: details})
	}
	return items
}

func textItems(texts []string) (items []Item) {
	for _, text := range texts {
		items = append(items, Item{Subject: text})
	}
	return items
}

func ruleItems(rules []policy.Rule) (items []Item) {
	for _, rule := range rules {
		items = append(items, Item{Subject: rule.String()})
	}
	return items
}

func flagText(name, value string) string {
	if value == "" {
		return ""
	}
	return " --" + name + " " + value
}
