package cli

import (
	"github.com/spf13/cobra"

	"github.com/placard/placard/connect"
)

// oauthFlags are on the commands that can sign in. They are kept with the token, so they are needed only once.
type oauthFlags struct {
	secretEnv         string
	clientMetadataURL string
	clientCredentials bool
	issuer            string
	scopes            []string
	audience          string
	redirectURI       string
	assumePKCE        bool
	omitResource      bool
}

func (f *oauthFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.secretEnv, "client-secret-env", "",
		"take the OAuth client's secret from the environment variable `NAME`")
	flags.StringVar(&f.clientMetadataURL, "client-metadata-url", "", "the `URL` of your OAuth client ID metadata document")
	flags.BoolVar(&f.clientCredentials, "client-credentials", false, "sign in as the OAuth client itself, with no browser")
	flags.StringVar(&f.issuer, "issuer", "", "sign in at the issuer with this `URL`, whichever the server names")
	flags.StringArrayVar(&f.scopes, "scope", nil, "ask for this OAuth `SCOPE`, in place of those that the server suggests")
	flags.StringVar(&f.audience, "audience", "", "ask for a token for the API with this `ID`, as Auth0 needs")
	flags.StringVar(&f.redirectURI, "redirect-uri", "",
		"the loopback `URI` that the OAuth client is registered with (default http://127.0.0.1/callback, on a free port)")
	flags.BoolVar(&f.assumePKCE, "assume-pkce", false, "sign in though the issuer does not say that it supports PKCE")
	flags.BoolVar(&f.omitResource, "omit-resource", false, "leave out OAuth's resource parameter, for an issuer that refuses it")
}

// fill puts what the flags say into credentials.
func (f *oauthFlags) fill(credentials *connect.Credentials) (err error) {
	credentials.ClientMetadataURL = f.clientMetadataURL
	credentials.ClientCredentials = f.clientCredentials
	credentials.Issuer = f.issuer
	credentials.Scopes = f.scopes
	credentials.Audience = f.audience
	credentials.RedirectURI = f.redirectURI
	credentials.AssumePKCE = f.assumePKCE
	credentials.OmitResource = f.omitResource
	if f.secretEnv != "" {
		credentials.ClientSecret, err = secretFromEnvironment("--client-secret-env", f.secretEnv)
	}
	return err
}
