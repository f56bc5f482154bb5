package connect

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"golang.org/x/oauth2"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/client/guard"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/format/ijson"
)

// Credentials are what the user can offer an endpoint. They go only to its
// origin, and appear in no error.
type Credentials struct {
	// Vars fill the card's variables, by name. For a package's repeated argument, give one value to a line.
	Vars map[string]string
	// SecretVars names those of a package's Vars that are secret although its publisher does not say so.
	SecretVars []string
	// Token is an API key or an access token. It fills the card's first secret
	// variable, or else is sent as a bearer token.
	Token string
	// TokenHeader names the header for Token instead.
	TokenHeader string
	// Headers go to the endpoint's origin, in place of the card's of the same names. Those that belong to HTTP or MCP are left
	// out.
	Headers http.Header
	// Ask, if set, is called for a value that is needed and was not given.
	Ask func(catalog.Variable) (string, error)
	// SignIn, if set, sends the user to an OAuth sign-in page, and need not wait.
	SignIn func(ctx context.Context, url string) error
	// ClientID is for an authorization server that does not register clients.
	ClientID string
	// TokenDir is the folder that keeps OAuth tokens. Empty means that none is kept.
	TokenDir string
	// TokenSource, if set, gives the bearer token for each request, in place of Token, TokenDir and SignIn.
	// It is asked again when a token has expired.
	TokenSource oauth2.TokenSource

	// ClientID, and the fields from here to OmitResource, are kept in TokenDir with the token.
	// A later sign-in at the same issuer needs none of them again.

	// ClientSecret is that of ClientID. Set Issuer too, or it goes to whichever issuer the server names the first time.
	ClientSecret string
	// ClientMetadataURL is that of your client ID metadata document, for issuers that read those.
	ClientMetadataURL string
	// ClientCredentials signs in as the client itself, with ClientID and ClientSecret, and with no user.
	ClientCredentials bool
	// Issuer is the authorization server to use, in place of the one that the server or its card names.
	Issuer string
	// Scopes are asked for in place of those that the server suggests. Any that it later demands are added,
	// except with ClientCredentials, where no user could refuse them.
	Scopes []string
	// Audience is sent as the parameter of that name, by which Auth0 knows an API.
	Audience string
	// RedirectURI is the http:// address on loopback that the client is registered with. With no port, it takes a free one.
	RedirectURI string
	// AssumePKCE is your word that the issuer supports PKCE, though its metadata does not say so.
	AssumePKCE bool
	// OmitResource leaves out the resource parameter (RFC 8707). The scopes alone then say what a token is for.
	OmitResource bool
	// Warn, if set, is told of a problem that did not stop the request, such as a token that could not be renewed.
	// Any goroutine may call it. The text may quote a server, so escape it before display.
	Warn func(text string)
}

// newDialer returns a dialer for the first remote, which is the preferred one,
// or an error if the service is not of the given kind.
// The service keeps the dialer, so that [Service.Redact] can hide its credentials.
func (s *Service) newDialer(kind catalog.Kind, credentials Credentials) (*dial.Dialer, error) {
	if s.Kind != kind {
		return nil, fmt.Errorf("%.200q is of kind %s, not %s", s.Entry.Identifier, s.Kind, kind)
	}
	var dialer *dial.Dialer
	var err error
	if s.Package != nil {
		dialer, err = s.newCommandDialer(credentials)
	} else {
		dialer, err = dial.NewDialer(s.client(), s.Remotes[0], dial.Credentials(credentials), s.options.Find.Timeout)
	}
	if missing, ok := errors.AsType[*dial.VariableError](err); ok {
		return nil, (*VariableError)(missing)
	}
	if err != nil {
		return nil, err
	}
	dialer.NameService(s.target, s.Entry.Identifier)
	s.state.mu.Lock()
	defer s.state.mu.Unlock()
	s.state.dialers = append(s.state.dialers, dialer)
	return dialer, nil
}

// client returns the guarded client that the service was discovered with.
func (s *Service) client() *fetch.Client { return clientOf(s.Report) }

// Redact hides the credentials that were used in text, such as a result that echoes one.
func (s *Service) Redact(text string) string {
	if s.state == nil {
		return text
	}
	s.state.mu.Lock()
	defer s.state.mu.Unlock()
	for _, dialer := range s.state.dialers {
		text = dialer.Redact(text)
	}
	return text
}

// Workarounds lists the ways in which the live server has so far departed from
// its protocol, and been understood all the same. Escape them before display.
func (s *Service) Workarounds() []string {
	if s.state == nil {
		return nil
	}
	s.state.mu.Lock()
	defer s.state.mu.Unlock()
	var workarounds []string
	for _, dialer := range s.state.dialers {
		for _, workaround := range dialer.Workarounds() {
			if !slices.Contains(workarounds, workaround) {
				workarounds = append(workarounds, workaround)
			}
		}
	}
	return workarounds
}

// A Session is an open connection to an MCP server. It is safe for concurrent calls.
type Session struct {
	// Transport names the MCP transport over which the server answered.
	Transport string
	// Tools are those that the server listed when the session began, apart from any that a guard withholds.
	// In their schemas, a number that a float64 would change is a [json.Number].
	Tools []*mcp.Tool
	// ToolsJSON is the same list, and ServerJSON what the server says of itself.
	// They keep the server's own numbers, and the members that the SDK does not know.
	ToolsJSON, ServerJSON json.RawMessage
	// Differences say where the entry's or the card's claims, or the tools that the publisher signed, differ from the live
	// server.
	Differences []string
	// NotAsSigned has those of them that are about the definitions which the publisher signed.
	NotAsSigned []string
	// ToolChanges say how Tools differ from those in the lock file. A guarded server has [Session.Withheld] instead.
	ToolChanges []ToolChange

	service *Service
	session *dial.Session
	// guard is nil for a server that has none.
	guard *guard.Guard
}

// MCP connects to the first of the remotes, lists its tools, and records the service in the lock file.
// It starts a package only if [Options.AllowCommand] allows it, and closing the session then ends it.
func (s *Service) MCP(ctx context.Context, credentials Credentials) (*Session, error) {
	dialer, err := s.newDialer(catalog.KindMCP, credentials)
	if err != nil {
		return nil, err
	}
	// Record the service before connecting, so that what the user has accepted
	// is kept even if the server then asks for a key.
	if err := s.writeLockRecord(ctx, nil); err != nil {
		return nil, err
	}
	var g *guard.Guard
	if s.isGuarded() {
		if g, err = s.screenSessions(ctx, dialer, credentials.Warn); err != nil {
			return nil, err
		}
	}
	var recording *dial.Recording
	if g == nil && s.signsDefinitions() {
		recording = dialer.Record()
	}
	open := dialer.MCP
	if s.options.Transport != "" {
		open = dialer.MCPWithoutFallback
	}
	live, err := open(ctx)
	if err != nil {
		return nil, err
	}
	session := &Session{
		Transport:   live.Transport,
		Tools:       live.Tools,
		ToolsJSON:   json.RawMessage(ijson.Array(live.ToolsJSON)),
		ServerJSON:  json.RawMessage(live.ServerJSON),
		Differences: live.Differences(s.Entry.Entry, s.Entry.Card),
		service:     s,
		session:     live,
	}
	if g != nil {
		// The pins say what has changed, and a tool that is withheld would be reported as missing.
		session.guard = g
		if g.Withheld() > 0 {
			session.Differences = nil
		}
		return session, nil
	}
	if recording != nil {
		session.NotAsSigned = s.signedDifferences(ctx, live, recording)
		session.Differences = append(session.Differences, session.NotAsSigned...)
	}
	tools := digestTools(live.Tools, s.Redact)
	if s.recorded != nil {
		session.ToolChanges = compareTools(s.recorded.Tools, tools)
	}
	if err := s.writeLockRecord(ctx, tools); err != nil {
		closeErr := live.Close()
		return nil, errors.Join(err, closeErr)
	}
	return session, nil
}

// Call calls a tool, within the time limit. A guarded server's tools are listed and checked again first.
// A tool's own error is in the result.
// The call is sent a second time only if the server refused it for lack of
// credentials or answered "input_required", and never if it may have run.
// In the structured content, a number that a float64 would change is a [json.Number].
func (s *Session) Call(ctx context.Context, tool string, arguments any) (*mcp.CallToolResult, error) {
	result, _, err := s.session.Call(ctx, tool, arguments)
	return result, err
}

// CallJSON is like [Session.Call], but the result keeps the server's own numbers, and what the SDK does not know.
func (s *Session) CallJSON(ctx context.Context, tool string, arguments any) (json.RawMessage, error) {
	_, result, err := s.session.Call(ctx, tool, arguments)
	return json.RawMessage(result), err
}

// SDK returns the official SDK's session, for all else that MCP offers. A
// sign-in during [Session.Call] replaces it.
func (s *Session) SDK() *mcp.ClientSession { return s.session.SDK() }

// Close ends the session.
func (s *Session) Close() error { return s.session.Close() }
