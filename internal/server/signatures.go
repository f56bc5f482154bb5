package server

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/keyring"
	"github.com/placard/placard/publish"
)

// buildRemembering builds the site, and leaves its state in the project. What
// the committed state has no signature for is kept in the data folder, so that
// a restart serves the same bytes. Keys come only from the committed state.
func buildRemembering(project *publish.Project, data string) (*publish.Site, error) {
	path := filepath.Join(data, "signatures.json")
	known := map[string]keyring.Signature{}
	if saved, err := os.ReadFile(path); err == nil { //nolint:gosec // the operator names the folder
		if state, err := keyring.ParseState(saved); err == nil {
			maps.Copy(known, state.Signatures)
		}
	}
	state, _, err := keyring.Load(project.State, project.Key, time.Now())
	if err != nil {
		return nil, err
	}
	if state != nil {
		for id, signature := range state.Signatures {
			if !signature.IssuedAt.Before(known[id].IssuedAt) {
				known[id] = signature
			}
		}
		state.Signatures = known
		if project.State, err = state.JSON(); err != nil {
			return nil, err
		}
	}
	site, err := project.Build()
	if err != nil {
		return nil, err
	}
	project.State = site.State
	if state, err = keyring.ParseState(site.State); err != nil {
		return nil, err
	}
	maps.DeleteFunc(state.Signatures, func(id string, s keyring.Signature) bool { return known[id].JWS == s.JWS })
	if len(state.Signatures) == 0 {
		return site, nil
	}
	if err = os.MkdirAll(data, 0o700); err == nil {
		err = atomicfile.Write(path, site.State, 0o600)
	}
	if err != nil {
		site.Warnings = append(site.Warnings, fmt.Sprintf("new signatures were not kept, so a restart will sign again: %v", err))
	}
	return site, nil
}
