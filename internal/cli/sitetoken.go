package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/placard/placard/discover"
)

// siteTokenFlags name a credential for reading a private site's documents. They are apart from [credentialFlags],
// since a key for a server must not go to the site that lists it, nor the other way round.
type siteTokenFlags struct {
	variable, file, header, origin string
}

func (f *siteTokenFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.variable, "site-token-env", "",
		"read a private catalog or profile with the token in the environment variable `NAME`")
	flags.StringVar(&f.file, "site-token-file", "", "take the site's token from a `FILE`")
	flags.StringVar(&f.header, "site-token-header", "", "send the site's token in this `HEADER`, not as a bearer token")
	flags.StringVar(&f.origin, "site-token-origin", "", "send the site's token only to this `ORIGIN` (default the target's)")
	cmd.MarkFlagsMutuallyExclusive("site-token-env", "site-token-file")
}

// read returns the credential that the flags name, or nil. target is the one that the user typed, or "" if there is not just one.
func (f *siteTokenFlags) read(target string) (*discover.Credential, error) {
	token, err := readSecret("--site-token", f.variable, f.file)
	if err != nil {
		return nil, err
	}
	if token == "" {
		if f.header != "" || f.origin != "" {
			return nil, errors.New("--site-token-header and --site-token-origin need --site-token-env or --site-token-file")
		}
		return nil, nil
	}
	origin := f.origin
	if origin == "" {
		origin = discover.Origin(target)
	}
	if origin == "" {
		return nil, errors.New("name the one site that may be sent the token, as in --site-token-origin https://example.com")
	}
	return &discover.Credential{Origin: origin, Header: f.header, Token: token}, nil
}
