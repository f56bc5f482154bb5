package publish

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/ijson"
	"github.com/placard/placard/internal/keyring"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/sign"
)

// Build returns the site. Given the State of an earlier one, an unchanged
// source gives the same bytes, on any machine and with no key.
func (p *Project) Build() (*Site, error) {
	base, err := p.base()
	if err != nil {
		return nil, err
	}
	now := p.now()
	state, secret, err := keyring.Load(p.State, p.Key, now)
	if err != nil {
		return nil, err
	}
	if state == nil {
		return nil, fmt.Errorf("%w; for a new site run placard init %s, else restore %s and set %s", ErrNoKey, p.Domain(), keyring.StateFile, keyring.Variable)
	}
	b := &builder{
		Project: p, site: &Site{BaseURL: base}, signer: sign.New(p.Domain(), state, secret, now),
		taken: map[string]bool{}, releases: map[[2]string]bool{},
	}
	err = b.build(state)
	if active := state.Key(keyring.Active); secret != nil && secret.Private(active) == nil {
		stale := fmt.Sprintf("the key given is not %s, which %s names as active; after a rotation, run placard key export again", active.Name, keyring.StateFile)
		if b.site.Warnings = append(b.site.Warnings, stale); errors.Is(err, ErrNoKey) {
			return nil, fmt.Errorf("%w: %s", err, stale)
		}
	}
	if err != nil {
		return nil, err
	}
	if b.site.Renew = b.signer.Renew; !b.site.Renew.IsZero() && !now.Before(b.site.Renew) {
		b.site.Warnings = append(b.site.Warnings, fmt.Sprintf("signatures have been due for renewal since %s; build where the key is, before they expire", b.site.Renew.Format(time.RFC3339)))
	}
	state.Signatures = b.signer.Used
	if b.site.State, err = state.JSON(); err != nil {
		return nil, err
	}
	return b.site, nil
}

// A builder makes one site.
type builder struct {
	*Project
	site   *Site
	signer *sign.Signer
	// taken holds paths in lowercase, since some disks and hosts ignore case.
	taken    map[string]bool
	releases map[[2]string]bool
	skills   []indexedSkill
	catalogs int
}

func (b *builder) build(state *keyring.State) error {
	b.add(pathJWKS, "application/jwk-set+json", format(marshal(state.JWKS(b.Domain()))))
	b.add(pathDID, "application/did+json", format(marshal(state.DID(b.Domain()))))
	items, err := b.items(b.source.Resources)
	if err != nil {
		return err
	}
	if b.site.Entries > limit.Entries || b.catalogs+2 > limit.Catalogs {
		return b.source.Errorf("resources", "readers stop at %d entries or %d catalogs from one site; spread them over subdomains", limit.Entries, limit.Catalogs)
	}
	b.addSkillIndex()
	if err := b.addCatalogs(items); err != nil {
		return err
	}
	for _, f := range b.site.Files {
		if keyring.Leaks(f.Body) {
			return b.source.Errorf("resources", "%s would publish a private key; remove the key from it", f.Path)
		}
	}
	return nil
}

// add publishes a file, unless its path is taken.
func (b *builder) add(path, mediaType string, body []byte) {
	if b.claim(path) {
		b.site.Files = append(b.site.Files, File{Path: path, Type: mediaType, Body: body})
	}
}

func (b *builder) claim(path string) bool {
	path = strings.ToLower(path)
	isFree := !b.taken[path]
	b.taken[path] = true
	return isFree
}

func (b *builder) warn(r *config.Resource, key, format string, args ...any) {
	const most = 20
	switch count := len(b.site.Warnings); {
	case count < most:
		b.site.Warnings = append(b.site.Warnings, r.Errorf(key, format, args...).Error())
	case count == most:
		b.site.Warnings = append(b.site.Warnings, "there are more warnings, which are left out")
	}
}

// resolve makes a path in the source a URL on the site.
func (b *builder) resolve(address string) string {
	if strings.HasPrefix(address, "/") {
		return b.site.BaseURL + address
	}
	return address
}

// marshal is for this package's own types, which always have a JSON form.
func marshal(value any) ijson.Value {
	data, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		panic(err)
	}
	return data
}

// format indents a document for people and diffs, unless it is too large for either.
func format(value ijson.Value) []byte {
	if len(value) < limit.Card/2 {
		if indented, err := jsontext.AppendFormat(nil, []byte(value), jsontext.WithIndent("  ")); err == nil {
			return append(indented, '\n')
		}
	}
	compact, _ := jsontext.AppendFormat(nil, []byte(value)) // value is valid JSON
	return append(compact, '\n')
}
