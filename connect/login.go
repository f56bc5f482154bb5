package connect

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/client/oauth"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/fetch/reach"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/limit"
)

// A SignIn describes an OAuth sign-in that is kept in [Credentials.TokenDir]. It holds no secret.
// Its text may come from a server, so escape it before display.
type SignIn struct {
	// Target is what the user asked for, and Identifier and Endpoint are the service's.
	// They are empty for a sign-in that the first release stored, unless the lock file has them.
	Target     string `json:"target,omitzero"`
	Identifier string `json:"identifier,omitzero"`
	Endpoint   string `json:"endpoint,omitzero"`
	// Issuer is empty if the file is damaged.
	Issuer   string `json:"issuer,omitzero"`
	ClientID string `json:"clientId,omitzero"`
	// Scopes are those that were asked for. The issuer may have granted fewer.
	Scopes []string `json:"scopes,omitzero"`
	// ExpiresAt is when the access token expires, if the issuer said.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	// Renewable reports that a new token can be asked for without the user.
	Renewable bool `json:"renewable"`
	// File is the path of the file that holds it.
	File string `json:"file,omitzero"`
}

// Login records the service in the lock file, signs in to it with OAuth, and keeps the token in the credentials' TokenDir.
// It replaces any earlier sign-in, and keeps that one's scopes. It calls no tool, and sends no message.
func (s *Service) Login(ctx context.Context, credentials Credentials) (SignIn, error) {
	if s.Package != nil {
		return SignIn{}, errors.New("it is a package that runs on this machine, so there is nowhere to sign in")
	}
	if credentials.TokenDir == "" {
		return SignIn{}, errors.New("there is no folder to keep the sign-in in")
	}
	dialer, err := s.newDialer(s.Kind, credentials)
	if err != nil {
		return SignIn{}, err
	}
	if err := s.writeLockRecord(ctx, nil); err != nil {
		return SignIn{}, err
	}
	signIn, err := dialer.Login(ctx, s.Kind)
	return SignIn(signIn), err
}

// SignIns lists the sign-ins in a folder, in the order of their endpoints. It sends nothing.
// Of the options it uses the lock file and the host map, to name those that the first release stored.
func SignIns(ctx context.Context, tokenDir string, options Options) ([]SignIn, error) {
	stored, err := oauth.List(tokenDir)
	if err != nil {
		return nil, err
	}
	signIns := make([]SignIn, len(stored))
	for i, signIn := range stored {
		signIns[i] = SignIn(signIn)
	}
	if slices.ContainsFunc(signIns, func(s SignIn) bool { return s.Endpoint == "" }) {
		client, err := fetch.New(reach.Config(options.Find))
		if err != nil {
			return nil, err
		}
		// A lock file that cannot be read must not stand in the way of logging out.
		if lock, err := lockfile.Read(ctx, options.lockStore()); err == nil {
			nameFromLock(signIns, lock, func(endpoint *url.URL) string { return oauth.FileOf(tokenDir, client, endpoint) })
		}
	}
	slices.SortStableFunc(signIns, func(a, b SignIn) int { return cmp.Compare(a.Endpoint, b.Endpoint) })
	return signIns, nil
}

// nameFromLock fills in the service of each sign-in that has none, and whose file is that of a recorded endpoint.
func nameFromLock(signIns []SignIn, lock *lockfile.File, fileOf func(endpoint *url.URL) string) {
	for _, record := range lock.Services {
		for _, described := range record.Endpoints {
			address, _, _ := strings.Cut(described, " ") // Its fixed headers follow.
			endpoint, err := url.Parse(address)
			if err != nil {
				continue
			}
			file := fileOf(endpoint)
			if i := slices.IndexFunc(signIns, func(s SignIn) bool { return s.File == file && s.Endpoint == "" }); i >= 0 {
				signIns[i].Target, signIns[i].Identifier, signIns[i].Endpoint = record.Target, record.Identifier, address
			}
		}
	}
}

// Matches reports whether a target names the sign-in: as it was typed then, or by the service's identifier or
// endpoint, or by the domain of any of those. It sends nothing, so it works while the site is down.
func (s SignIn) Matches(target string) bool {
	bare := func(address string) string {
		return strings.TrimRight(strings.TrimPrefix(strings.TrimPrefix(address, "https://"), "http://"), "/")
	}
	target = strings.TrimSpace(target)
	if bare(target) == "" {
		return false
	}
	if urn.Equal(target, s.Identifier) || bare(target) == bare(s.Target) || bare(target) == bare(s.Endpoint) {
		return true
	}
	domain, err := hostname.Domain(bare(target))
	typedHost := hostname.FromRawURL("//" + bare(s.Target))
	hosts := []string{typedHost, catalog.Publisher(s.Identifier), hostname.FromRawURL(s.Endpoint)}
	return err == nil && slices.Contains(hosts, domain)
}

// Logout deletes a sign-in that [SignIns] listed or [Service.Login] made, and then asks the issuer to revoke its tokens.
// err reports that it was not deleted. notRevoked says why a copy of its tokens may still work, or is "" if the
// issuer has revoked them. Of the options it uses only those that say how to reach a host.
func Logout(ctx context.Context, signIn SignIn, options Options) (notRevoked string, err error) {
	client, err := fetch.New(reach.Config(options.Find))
	if err != nil {
		return "", err
	}
	defer client.Close()
	return oauth.Remove(ctx, signIn.File, client, cmp.Or(options.Find.Timeout, limit.Fetch))
}
