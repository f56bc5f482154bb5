package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/fetch"
)

// A SignIn describes a stored sign-in, without its secrets. connect.SignIn describes the members.
type SignIn struct {
	Target     string
	Identifier string
	Endpoint   string
	Issuer     string
	ClientID   string
	Scopes     []string
	ExpiresAt  time.Time
	Renewable  bool
	File       string
}

func (r *record) describe(file string) SignIn {
	return SignIn{
		Target: r.Service.Target, Identifier: r.Service.Identifier, Endpoint: r.Endpoint,
		Issuer: cmp.Or(r.Issuer, originOf(r.TokenURL)), ClientID: r.ClientID, Scopes: r.Scopes,
		ExpiresAt: r.Token.Expiry, Renewable: r.Token.RefreshToken != "" || r.Settings.ClientCredentials, File: file,
	}
}

// fileName matches the names that [FileOf] gives, so that nothing else in the folder is ever deleted.
var fileName = regexp.MustCompile(`^[0-9a-f]{32}\.json$`)

// List describes the sign-ins in a folder. One that is damaged has only its file, so that it can still be removed.
func List(dir string) ([]SignIn, error) {
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot list the stored sign-ins: %w", err)
	}
	var signIns []SignIn
	for _, file := range files {
		if !fileName.MatchString(file.Name()) {
			continue
		}
		path := filepath.Join(dir, file.Name())
		data, err := atomicfile.ReadIfExists(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read a stored sign-in: %w", err)
		}
		if r, err := decode(path, data); err == nil {
			signIns = append(signIns, r.describe(path))
		} else if data != nil {
			signIns = append(signIns, SignIn{File: path})
		}
	}
	return signIns, nil
}

// Remove deletes a stored sign-in, and then asks its issuer to revoke it (RFC 7009). err reports that it
// could not be deleted. notRevoked says why its token may still work, and is "" if the issuer has revoked it.
func Remove(ctx context.Context, file string, client *fetch.Client, timeout time.Duration) (notRevoked string, err error) {
	if !fileName.MatchString(filepath.Base(file)) {
		return "", fmt.Errorf("%q is not the file of a stored sign-in", file)
	}
	data, err := take(ctx, file)
	if err != nil {
		return "", fmt.Errorf("cannot delete the stored sign-in: %w", err)
	}
	if err := (web{client: client, timeout: timeout}).revoke(ctx, file, data); err != nil {
		return err.Error(), nil //nolint:nilerr // The sign-in is gone from this machine, which is all that can be promised.
	}
	return "", nil
}

// take deletes a file, and returns what it held. It takes the lock, so that a renewal under way cannot bring it back.
func take(ctx context.Context, file string) ([]byte, error) {
	lock, err := atomicfile.Acquire(ctx, file)
	if err != nil {
		return nil, err
	}
	defer lock.Release()
	data, err := atomicfile.ReadIfExists(file)
	if data == nil || err != nil {
		return nil, err
	}
	return data, os.Remove(file)
}

func (w web) revoke(ctx context.Context, file string, data []byte) error {
	r, err := decode(file, data)
	switch {
	case err != nil:
		return errors.New("its file was damaged")
	case !r.isDescribed():
		return errors.New("an earlier version of Placard stored it, without the revocation endpoint")
	case r.RevocationURL == "":
		return errors.New("the issuer names no revocation endpoint")
	case !r.isReachedAsBefore(w):
		return errors.New("the issuer's host is not mapped as it was at the sign-in")
	}
	revoke := func(kind, token string) error {
		_, err := w.postAsClient(ctx, r, r.RevocationURL, formOf("token", token, "token_type_hint", kind))
		if refusal, ok := errors.AsType[*issuerError](err); ok {
			refusal.description = "" // It may repeat the token.
		}
		return err
	}
	if r.Token.RefreshToken == "" {
		return revoke("access_token", r.Token.AccessToken)
	}
	if err := revoke("refresh_token", r.Token.RefreshToken); err != nil {
		return err
	}
	// Many issuers revoke only refresh tokens, and let the access token run out.
	_ = revoke("access_token", r.Token.AccessToken)
	return nil
}
