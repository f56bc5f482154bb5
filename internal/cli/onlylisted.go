package cli

import (
	"fmt"
	"slices"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/listed"
	"github.com/placard/placard/internal/client/policy"
	"github.com/placard/placard/internal/client/settings"
	"github.com/placard/placard/internal/client/userdir"
)

// strictSettings returns those of the user's settings files that have onlyListed.
// The usual file counts even if the flag names another, or that flag would be a way round it.
func (f *settingsFlag) strictSettings() (strict []*settings.Settings, err error) {
	usual, _ := userdir.Path("settings.yaml")
	for _, file := range slices.Compact([]string{usual, f.file}) {
		if file == "" {
			continue
		}
		s, err := settings.Read(file)
		if err != nil && settings.MayHaveOnlyListed(file) {
			return nil, fmt.Errorf("%w\nNothing is used until that is put right, since the file may have onlyListed", err)
		}
		if err == nil && s.OnlyListed {
			strict = append(strict, s)
		}
	}
	return strict, nil
}

// onlyListed returns the rule that keeps the user to their registries' lists. find says how to reach those.
func (f *settingsFlag) onlyListed(find discover.Options, warn func(string)) (policy.OnlyListed, error) {
	rule := policy.OnlyListed{Warn: warn}
	folder, err := userdir.Path("listed")
	if err != nil {
		folder = ""
	}
	strict, err := f.strictSettings()
	for _, s := range strict {
		rule.Lists = append(rule.Lists, listed.Registries{All: s.MCPRegistries(), Find: find, Folder: folder})
	}
	return rule, err
}
