// Package dial talks to one endpoint that has already been chosen: an MCP
// server or an A2A agent. It keeps credentials to that endpoint's origin, and
// bounds what the endpoint can cost.
package dial

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/ijson"
	"github.com/placard/placard/internal/limit"
)

// The kinds of failure that are not the caller's mistake.
var (
	ErrUnreachable  = errors.New("cannot connect")
	ErrUnauthorized = errors.New("not authorised")
)

// Credentials are what the user can offer an endpoint. connect.Credentials describes them.
type Credentials struct {
	Vars        map[string]string
	Token       string
	TokenHeader string
	Ask         func(catalog.Variable) (string, error)
	SignIn      func(ctx context.Context, url string) error
	ClientID    string
	TokenDir    string
}

// A Link is the way to one endpoint.
type Link struct {
	client  *fetch.Client
	remote  catalog.Remote
	timeout time.Duration
	given   Credentials

	mu     sync.Mutex
	url    *url.URL
	header http.Header
	tokens oauth2.TokenSource
	// secrets are kept out of every message.
	secrets []string
	// trouble is the first thing to go wrong below the SDK, whose own errors rarely name it.
	trouble   error
	challenge *http.Response
	status    int
}

// NewLink fills in a remote's variables. It sends nothing.
func NewLink(client *fetch.Client, remote catalog.Remote, given Credentials, timeout time.Duration) (*Link, error) {
	l := &Link{client: client, remote: remote, given: given, timeout: cmp.Or(timeout, limit.Fetch)}
	if err := l.fill(); err != nil {
		return nil, err
	}
	if l.header.Get("Authorization") == "" && !l.HasKey() {
		l.tokens = l.savedTokens()
	}
	return l, nil
}

// Redact hides the link's credentials in text, which a server may have echoed.
func (l *Link) Redact(text string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, secret := range l.secrets {
		text = strings.ReplaceAll(text, secret, "[secret]")
	}
	return text
}

// keepSecret needs l.mu, once the link is in use.
func (l *Link) keepSecret(secret string) {
	const shortest = 4 // anything shorter is in every text
	inJSON := func(quoted []byte) string { return string(quoted[1 : len(quoted)-1]) }
	forHTML, _ := json.Marshal(secret) // text always encodes
	for _, spelling := range []string{secret, url.PathEscape(secret), url.QueryEscape(secret), inJSON(forHTML), inJSON(ijson.String(secret))} {
		if len(spelling) >= shortest && !slices.Contains(l.secrets, spelling) {
			l.secrets = append(l.secrets, spelling)
		}
	}
}

// httpClient returns a client whose requests end with life.
func (l *Link) httpClient(life context.Context) *http.Client {
	return &http.Client{Transport: bound{l, life}, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > limit.Redirects || next.Method != via[0].Method {
			return l.note(fmt.Errorf("it redirects to %.200s, in a way that a request cannot follow; the publisher should list the final address", next.URL))
		}
		return nil
	}}
}

func (l *Link) note(trouble error) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trouble = cmp.Or(l.trouble, trouble)
	return trouble
}

type bound struct {
	*Link
	life context.Context
}

func (b bound) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	stop := context.AfterFunc(b.life, cancel)
	release := func() { stop(); cancel() }
	response, err := b.send(request.Clone(ctx))
	if err != nil {
		if release(); errors.Is(err, context.Canceled) || request.Context().Err() != nil {
			return nil, err
		}
		return nil, b.note(err)
	}
	b.observe(response)
	response.Body = &metered{ReadCloser: response.Body, link: b.Link, release: release, isStream: mediaType(response) == "text/event-stream"}
	return response, nil
}

func (l *Link) send(request *http.Request) (*http.Response, error) {
	l.mu.Lock()
	home, header, tokens := l.client.Canonical(l.url), l.header, l.tokens
	l.mu.Unlock()
	if to := l.client.Canonical(request.URL); to.Scheme != home.Scheme || to.Host != home.Host {
		return nil, fmt.Errorf("it sends the client to another origin, %s://%.200s, and nothing was sent there; the publisher should list the final address", to.Scheme, to.Host)
	}
	if l.client.Folder(request.URL) != "" {
		return nil, errors.New("a folder stands in for its host, and runs no server; name the running site, or send the host there with --map")
	}
	maps.Copy(request.Header, header)
	// A token that cannot be renewed is left out, and the server asks for a new one.
	if token, err := tokenFrom(tokens); err == nil {
		l.mu.Lock()
		l.keepSecret(token.AccessToken)
		l.mu.Unlock()
		token.SetAuthHeader(request)
	}
	return l.client.RoundTrip(request)
}

func tokenFrom(tokens oauth2.TokenSource) (*oauth2.Token, error) {
	if tokens == nil {
		return nil, ErrUnauthorized
	}
	return tokens.Token()
}

func (l *Link) observe(response *http.Response) {
	l.mu.Lock()
	defer l.mu.Unlock()
	wantsScope := response.StatusCode == http.StatusForbidden && strings.Contains(response.Header.Get("WWW-Authenticate"), "insufficient_scope")
	if response.StatusCode == http.StatusUnauthorized || wantsScope {
		l.challenge = &http.Response{StatusCode: response.StatusCode, Header: response.Header, Body: http.NoBody}
	}
	if response.Request.Method != http.MethodDelete {
		l.status = response.StatusCode
	}
	if mediaType(response) == "text/html" && response.StatusCode == http.StatusOK {
		l.trouble = cmp.Or(l.trouble, errors.New("it answers with an HTML page, so it is a web page and not the endpoint"))
	}
}

func mediaType(response *http.Response) string {
	base, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(base))
}

// metered bounds a body or, in an event stream, each event.
type metered struct {
	io.ReadCloser
	link     *Link
	release  func()
	isStream bool
	size     int
}

func (m *metered) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	if m.size += n; m.size > limit.Message {
		return 0, m.link.note(fmt.Errorf("it floods the client, with a message larger than the limit of %s", limit.MiB(limit.Message)))
	}
	if m.isStream && (bytes.Contains(p[:n], []byte("\n\n")) || bytes.Contains(p[:n], []byte("\n\r\n"))) {
		m.size = 0
	}
	return n, err
}

func (m *metered) Close() error {
	defer m.release()
	return m.ReadCloser.Close()
}
