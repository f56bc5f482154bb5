// Package dial talks to one endpoint that has already been chosen: an MCP
// server or an A2A agent. It keeps credentials to that endpoint's origin, and
// bounds what the endpoint can cost.
package dial

import (
	"cmp"
	"errors"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"sync"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/dial/mcpwire"
	"github.com/placard/placard/internal/client/launch"
	"github.com/placard/placard/internal/client/lenient"
	"github.com/placard/placard/internal/client/oauth"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/limit"
)

// A Dialer connects to one endpoint. It holds the address, and the credentials for it. It is safe for concurrent use.
type Dialer struct {
	client *fetch.Client
	// remote is the endpoint as the card describes it.
	remote  catalog.Remote
	timeout time.Duration
	// command is set for a local server, and stderr then has the end of its standard error.
	command *launch.Command
	stderr  tail
	// screen may be nil. isSurveying is set during [Dialer.Definitions].
	screen      mcpwire.Screen
	isSurveying bool
	// cookies keeps those that the endpoint sets, by which a load balancer sends a session to one machine.
	cookies http.CookieJar
	notes   lenient.Notes
	// callerTokens is set if the caller gave a token source.
	callerTokens *callerTokens

	// authenticating is a lock that can be given up on. The one exchange that is getting credentials holds it.
	authenticating chan struct{}
	// credentials is guarded by authenticating.
	credentials Credentials

	mu sync.Mutex
	// remoteWithKey is remote with a variable for the key that the user gave.
	remoteWithKey catalog.Remote
	hasKey        bool
	// url, header and query have their variables filled in.
	url    *url.URL
	header http.Header
	query  url.Values
	// oauth is nil if a key or the caller's token source takes the place of a sign-in.
	oauth *oauth.Client
	// signIns and failedSignIns count the attempts to get credentials, and signInError is
	// the last failure. To change them, hold authenticating too.
	signIns, failedSignIns int
	signInError            error
	// secrets are kept out of every message.
	secrets []string
}

// NewDialer fills in a remote's variables, and loads any stored sign-in. It sends nothing.
func NewDialer(client *fetch.Client, remote catalog.Remote, credentials Credentials, timeout time.Duration) (*Dialer, error) {
	if credentials.TokenSource != nil && (credentials.Token != "" || credentials.TokenHeader != "") {
		return nil, errors.New("a TokenSource gives a bearer token, so it cannot be used with Token or TokenHeader")
	}
	d := &Dialer{
		client: client, remote: remote, remoteWithKey: remote, credentials: credentials,
		timeout: cmp.Or(timeout, limit.Fetch), authenticating: make(chan struct{}, 1),
	}
	d.cookies, _ = cookiejar.New(nil) // It never fails.
	if err := d.applyCredentials(); err != nil {
		return nil, err
	}
	if credentials.TokenSource != nil {
		d.callerTokens = &callerTokens{source: credentials.TokenSource}
		return d, nil
	}
	if err := d.startOAuth(); err != nil {
		return nil, err
	}
	return d, nil
}

// HasKey reports whether the dialer sends a secret that the user gave.
func (d *Dialer) HasKey() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.hasKey
}

// Timeout returns the limit on one exchange with the endpoint.
func (d *Dialer) Timeout() time.Duration { return d.timeout }

// Workarounds lists the endpoint's departures from its protocol that were worked around so far.
func (d *Dialer) Workarounds() []string {
	notes := d.notes.List()
	for i, note := range notes {
		notes[i] = d.Redact(note)
	}
	return notes
}

// endpoint returns the URL with its variables filled in.
func (d *Dialer) endpoint() *url.URL {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.url
}
