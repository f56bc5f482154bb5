package dial

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"golang.org/x/oauth2"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
)

// Credentials are what the user can offer an endpoint. connect.Credentials describes them.
type Credentials struct {
	Vars        map[string]string
	SecretVars  []string
	Token       string
	TokenHeader string
	Headers     http.Header
	Ask         func(catalog.Variable) (string, error)
	SignIn      func(ctx context.Context, url string) error
	ClientID    string
	TokenDir    string
	TokenSource oauth2.TokenSource

	ClientSecret      string
	ClientMetadataURL string
	ClientCredentials bool
	Issuer            string
	Scopes            []string
	Audience          string
	RedirectURI       string
	AssumePKCE        bool
	OmitResource      bool
	Warn              func(text string)
}

// applyCredentials fills in the dialer's URL and headers. Once the dialer is in use, the caller must hold d.mu.
func (d *Dialer) applyCredentials() error {
	remote := d.remoteWithKey
	given := map[string]string{}
	maps.Copy(given, d.credentials.Vars)
	if d.credentials.Token != "" {
		var variable string
		remote, variable = WithToken(remote, d.credentials.TokenHeader, given)
		given[variable] = d.credentials.Token
	}
	values, err := Values(remote, given, d.credentials.Ask)
	if err != nil {
		return err
	}
	if err := CheckSecrets(remote); err != nil {
		return err
	}
	if err := d.collectSecrets(remote, values); err != nil {
		return err
	}

	// From here on the token is one of the values, so a later call starts from those.
	d.remoteWithKey = remote
	d.credentials.Vars = values
	d.credentials.Token = ""
	d.hasKey = slices.ContainsFunc(remote.Variables, func(v catalog.Variable) bool { return v.Secret && values[v.Name] != "" })
	d.url, err = url.Parse(FillURL(remote, func(v catalog.Variable) (string, bool) { return values[v.Name], true }))
	if err != nil {
		return fmt.Errorf("%w: %.200q is not a URL", ErrUnreachable, remote.URL)
	}
	d.query = fillQuery(remote, values)
	if d.header, err = d.fillHeaders(remote, values); err != nil {
		return err
	}
	return d.addUsersHeaders()
}

// addUsersHeaders sets the headers that the user gave. Only Authorization is known to take the place of a sign-in.
func (d *Dialer) addUsersHeaders() error {
	const minKeyLength = 12 // A shorter value is more likely a word, such as "true", which must not be hidden in every text.
	for name, values := range d.credentials.Headers {
		value := strings.Join(values, ", ")
		if len(Fit([]catalog.Header{{Name: name}})) == 0 {
			continue
		}
		if !httpguts.ValidHeaderFieldValue(value) {
			return fmt.Errorf("the value for the header %s is not one line of text", name)
		}
		d.header.Set(name, value)
		isAuthorization := strings.EqualFold(name, "Authorization")
		d.hasKey = d.hasKey || isAuthorization
		if key := value[strings.LastIndexByte(value, ' ')+1:]; isAuthorization || len(key) >= minKeyLength {
			d.addSecret(key)
		}
	}
	return nil
}

// collectSecrets asks for each secret that the URL needs and values lacks. It marks all secrets for redaction.
func (d *Dialer) collectSecrets(remote catalog.Remote, values map[string]string) error {
	for _, v := range remote.Variables {
		if !v.Secret {
			continue
		}
		if values[v.Name] == "" && usesVariable(remote.URL, v.Name) {
			if d.credentials.Ask == nil {
				return fmt.Errorf("%w: the card needs the secret %s, so %w", ErrUnauthorized, v.Name, ErrNeedsKey)
			}
			secret, err := d.credentials.Ask(v)
			if err != nil {
				return err
			}
			values[v.Name] = secret
		}
		d.addSecret(values[v.Name])
	}
	return nil
}

// fillHeaders returns the card's headers. It leaves out one that lacks a value, since
// a server that gets no key says what it wants, which may be a sign-in.
func (d *Dialer) fillHeaders(remote catalog.Remote, values map[string]string) (http.Header, error) {
	header := http.Header{}
	for _, h := range Fit(remote.Headers) {
		isComplete := true
		value := remote.Expand(h.Value, func(v catalog.Variable) string {
			if values[v.Name] == "" {
				isComplete = false
			}
			return values[v.Name]
		})
		isBareToken := value != h.Value && !strings.Contains(value, " ")
		if isBareToken && strings.EqualFold(h.Name, "Authorization") {
			value = "Bearer " + value
		}
		// Base64 has no colon, so this is a name and a password that have yet to be encoded (RFC 7617).
		if pair, isBasic := strings.CutPrefix(value, "Basic "); isBasic && value != h.Value && strings.Contains(pair, ":") {
			encoded := base64.StdEncoding.EncodeToString([]byte(pair))
			_, password, _ := strings.Cut(pair, ":")
			d.addSecret(encoded)
			d.addSecret(password)
			value = "Basic " + encoded
		}
		if !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("the value for the header %s is not one line of text", h.Name)
		}
		if isComplete && strings.EqualFold(h.Name, "Cookie") {
			header.Add(h.Name, value)
		} else if isComplete {
			header.Set(h.Name, value)
		}
	}
	return header, nil
}

// fillQuery returns those of the card's query parameters that have a value.
func fillQuery(remote catalog.Remote, values map[string]string) url.Values {
	query := url.Values{}
	for _, parameter := range remote.Query {
		if value := remote.Expand(parameter.Value, func(v catalog.Variable) string { return values[v.Name] }); value != "" {
			query.Set(parameter.Name, value)
		}
	}
	return query
}

// Redact hides the dialer's credentials in text, which a server may have echoed.
func (d *Dialer) Redact(text string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, secret := range d.secrets {
		text = strings.ReplaceAll(text, secret, "[secret]")
	}
	return text
}

// addSecret has [Dialer.Redact] hide a secret, in each spelling that a URL or JSON could give it.
// Once the dialer is in use, the caller must hold d.mu.
func (d *Dialer) addSecret(secret string) {
	const minLength = 4 // anything shorter is in every text
	withoutQuotes := func(quoted []byte) string { return string(quoted[1 : len(quoted)-1]) }
	htmlSafeJSON, _ := json.Marshal(secret) // text always encodes
	spellings := []string{
		secret, url.PathEscape(secret), url.QueryEscape(secret), withoutQuotes(htmlSafeJSON), withoutQuotes(ijson.String(secret)),
	}
	for _, spelling := range spellings {
		if len(spelling) >= minLength && !slices.Contains(d.secrets, spelling) {
			d.secrets = append(d.secrets, spelling)
		}
	}
}
