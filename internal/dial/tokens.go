package dial

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"golang.org/x/oauth2"

	"github.com/placard/placard/internal/atomicfile"
)

// A savedToken is a token, and what is needed to renew it.
type savedToken struct {
	ClientID     string           `json:"clientId"`
	ClientSecret string           `json:"clientSecret,omitempty"`
	TokenURL     string           `json:"tokenUrl"`
	AuthStyle    oauth2.AuthStyle `json:"authStyle"`
	Token        *oauth2.Token    `json:"token"`
}

// tokenFile is named for the endpoint and for any detour to it. Otherwise a
// preview could claim a domain, and be sent that domain's token.
func (l *Link) tokenFile() string {
	sum := sha256.Sum256([]byte(l.resource().String() + " " + l.client.Detour(l.url)))
	return filepath.Join(l.given.TokenDir, fmt.Sprintf("%.16x.json", sum))
}

func (l *Link) save(saved *savedToken) error {
	if l.given.TokenDir == "" {
		return nil
	}
	data, err := json.Marshal(saved) //nolint:gosec // this file is where the secret is kept
	if err == nil {
		err = os.MkdirAll(l.given.TokenDir, 0o700)
	}
	if err != nil {
		return err
	}
	return atomicfile.Write(l.tokenFile(), data, 0o600)
}

// savedTokens returns nil if there is no usable file, and the server then asks for a sign-in.
func (l *Link) savedTokens() oauth2.TokenSource {
	if l.given.TokenDir == "" {
		return nil
	}
	saved := new(savedToken)
	if data, err := os.ReadFile(l.tokenFile()); err != nil || json.Unmarshal(data, saved) != nil || saved.Token == nil {
		return nil
	}
	return l.renewing(saved)
}

func (l *Link) renewing(saved *savedToken) oauth2.TokenSource {
	config := oauth2.Config{ClientID: saved.ClientID, ClientSecret: saved.ClientSecret, Endpoint: oauth2.Endpoint{TokenURL: saved.TokenURL, AuthStyle: saved.AuthStyle}}
	ctx := context.WithValue(context.Background(), oauth2.HTTPClient, l.oauthClient())
	return &renewing{link: l, saved: saved, source: config.TokenSource(ctx, saved.Token)}
}

// renewing saves each new token, since a refresh token may work only once.
type renewing struct {
	link   *Link
	source oauth2.TokenSource

	mu    sync.Mutex
	saved *savedToken
}

func (r *renewing) Token() (*oauth2.Token, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	token, err := r.source.Token()
	if err == nil && token.AccessToken != r.saved.Token.AccessToken {
		r.saved.Token = token
		_ = r.link.save(r.saved) // it still serves this run; the next one signs in again
	}
	return token, err
}
