package cli

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/format/ijson"
)

// credentialFlags are on every command that talks to a live server.
//
// Other programs can see a command's arguments, so no flag takes a secret: it names a variable or a file that holds one.
// No error repeats that name, in case the user gave the secret itself.
type credentialFlags struct {
	vars        []string
	varEnvs     []string
	tokenEnv    string
	tokenFile   string
	tokenHeader string
	clientID    string
	oauth       oauthFlags
}

func (f *credentialFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.vars, "var", nil, "fill one of the card's or the package's variables, as `NAME=VALUE`")
	flags.StringArrayVar(&f.varEnvs, "var-env", nil, "fill a secret variable from the environment, as `NAME=VARIABLE`")
	flags.StringVar(&f.tokenEnv, "token-env", "", "take an API key or access token from the environment variable `NAME`")
	flags.StringVar(&f.tokenFile, "token-file", "", "take the key or token from a `FILE`")
	flags.StringVar(
		&f.tokenHeader,
		"token-header",
		"",
		"send the key in this `HEADER`, not where the card says or as a bearer token",
	)
	flags.StringVar(&f.clientID, "client-id", "", "the OAuth client `ID`, where the server does not register clients")
	cmd.MarkFlagsMutuallyExclusive("token-env", "token-file")
}

// namesSecret reports whether any flag leads to a secret that would be sent to the server.
func (f *credentialFlags) namesSecret() bool {
	return f.tokenEnv != "" || f.tokenFile != "" || f.varEnvs != nil
}

// readCredentials gathers what the flags name. On a terminal, the result can also ask for values and open a browser.
// With an error it still returns what it could gather, since placard install carries on with that.
func (a *app) readCredentials(f *credentialFlags, remotes []catalog.Remote) (connect.Credentials, error) {
	credentials := connect.Credentials{TokenHeader: f.tokenHeader, ClientID: f.clientID}
	var err error
	credentials.Vars, err = f.publicVars(remotes)
	if err != nil {
		return credentials, err
	}
	for _, pair := range f.varEnvs {
		name, variable, _ := strings.Cut(pair, "=")
		credentials.Vars[name], err = secretFromEnvironment("--var-env", variable)
		if err != nil {
			return credentials, err
		}
		credentials.SecretVars = append(credentials.SecretVars, name)
	}
	if err := f.oauth.fill(&credentials); err != nil {
		return credentials, err
	}
	credentials.TokenDir = tokenFolder()
	credentials.Warn = func(text string) { a.warn(text) }
	if a.isInteractive() {
		credentials.Ask = a.askForVariable
		credentials.SignIn = a.openBrowser
	}
	token, err := f.readToken()
	credentials.Token = strings.TrimPrefix(token, "Bearer ")
	return credentials, err
}

// publicVars returns the values of --var. It refuses one for a variable that any of the remotes marks as secret.
func (f *credentialFlags) publicVars(remotes []catalog.Remote) (map[string]string, error) {
	vars := map[string]string{}
	for _, pair := range f.vars {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, errors.New("--var takes NAME=VALUE")
		}
		// A package may repeat an argument. Otherwise the last value counts.
		if vars[name] != "" && len(remotes) > 0 && remotes[0].Transport == catalog.TransportStdio {
			value = vars[name] + "\n" + value
		}
		vars[name] = value
	}
	for _, remote := range remotes {
		for _, variable := range remote.Variables {
			if _, isGiven := vars[variable.Name]; isGiven && variable.Secret {
				return nil, fmt.Errorf("%s is a secret, and an argument is visible to other programs; "+
					"use --token-env NAME, or --var-env %[1]s=NAME", variable.Name)
			}
		}
	}
	return vars, nil
}

// secretVariables returns the environment variable that --var-env names for each secret. It does not read them.
func (f *credentialFlags) secretVariables() (map[string]string, error) {
	variables := map[string]string{}
	for _, pair := range f.varEnvs {
		name, variable, _ := strings.Cut(pair, "=")
		if !variableNamePattern.MatchString(variable) {
			return nil, errors.New("--var-env takes NAME=VARIABLE, with no $, never the secret itself")
		}
		variables[name] = variable
	}
	return variables, nil
}

// readToken returns the token that --token-env or --token-file leads to, or "" if neither is given.
func (f *credentialFlags) readToken() (string, error) {
	return readSecret("--token", f.tokenEnv, f.tokenFile)
}

// readSecret returns what is in an environment variable or a file, or "" if neither is named.
// Their flags are prefix followed by -env and -file.
func readSecret(prefix, variable, file string) (string, error) {
	if variable != "" {
		return secretFromEnvironment(prefix+"-env", variable)
	}
	if file == "" {
		return "", nil
	}
	data, err := os.ReadFile(file) //nolint:gosec // The user named the file.
	token := strings.TrimSpace(string(ijson.ToUTF8(data)))
	if err != nil || token == "" {
		return "", fmt.Errorf(
			"the file that %s-file names is missing, unreadable or empty; it takes a path, never the secret itself", prefix)
	}
	return token, nil
}

// plainVariableName matches words in capitals, such as API_KEY or S3_TOKEN, which no key looks like.
var plainVariableName = regexp.MustCompile(`^[A-Z]{1,14}\d{0,3}(_+[A-Z]{1,14}\d{0,3})*$`)

// secretFromEnvironment returns the value of the environment variable that a flag names.
// Its error repeats the name only if that is plainly one, in case it is the secret itself.
func secretFromEnvironment(flag, name string) (string, error) {
	value := strings.TrimSpace(os.Getenv(name))
	if value == "" && plainVariableName.MatchString(name) {
		return "", fmt.Errorf("%s, which %s names, is not set; set it where Placard or its client starts", name, flag)
	}
	if value == "" {
		return "", fmt.Errorf(
			"the variable that %s names is not set; it takes a name such as API_KEY, with no $, never the secret itself", flag)
	}
	return value, nil
}

var headerEnvPattern = regexp.MustCompile(`^[^=\s]+=[A-Za-z_]\w*$`)

// readHeaders returns the headers that --header-env names. As in the clients, one whose variable is not set is left out.
func (a *app) readHeaders(pairs []string) http.Header {
	headers := http.Header{}
	for _, pair := range pairs {
		name, variable, _ := strings.Cut(pair, "=")
		if value := strings.TrimSpace(os.Getenv(variable)); value != "" {
			headers.Set(name, value)
		} else {
			a.warn("the header " + name + " is not sent, since the variable that --header-env names for it is not set")
		}
	}
	return headers
}
