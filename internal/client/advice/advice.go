// Package advice says which command-line flag remedies an error. The library's own errors name no flag.
package advice

import (
	"errors"
	"fmt"
	"strings"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/dial"
)

var remedies = []struct {
	cause  error
	remedy string
}{
	{connect.ErrMayBePrivate, "; check the address, or pass a token that may read it with --site-token-env NAME"},
	{dial.ErrTaskGoesOn, "; do not send the message again, but wait for it with --task"},
	{connect.ErrTimeout, "; try again, or allow more with --timeout"},
	{dial.ErrNeedsNamedKeys, "; pass each with --var-env NAME=VARIABLE"},
	{connect.ErrNeedsKey, "; pass it with --token-env NAME or --token-file FILE"},
	{connect.ErrKeyRefused, "; check it, and if it belongs in another header, name that with --token-header"},
	{connect.ErrNeedsSignIn, "; run placard login, or this once on a terminal, or pass an access token with --token-env"},
	{connect.ErrNeedsClientID, ", and pass --client-id"},
	{connect.ErrNeedsClientSecret, "; pass --client-id ID and --client-secret-env NAME"},
	{connect.ErrNeedsIssuer, "; name it with --issuer URL, or pass a key or an access token with --token-env NAME"},
	{connect.ErrNeedsScope, "; name them with --scope, after placard logout if an earlier sign-in has others"},
	{connect.ErrNoPKCE, "; if you know that it does, as Microsoft Entra ID and Amazon Cognito do, pass --assume-pkce"},
	{connect.ErrResourceRefused, "; if the scopes name this server, as they do at Microsoft Entra ID, pass --omit-resource"},
	{connect.ErrTokenRefused, "; it may want another --scope or, if the issuer is Auth0, its API's identifier as --audience"},
}

// Explain returns the text of an error, with the flag to try if there is one.
func Explain(err error) string {
	if _, ok := errors.AsType[*connect.AmbiguousError](err); ok {
		// The list of identifiers follows the first line.
		return strings.Replace(err.Error(), ":\n", "; choose one with --entry:\n", 1)
	}
	if name := missingVariable(err); name != "" {
		return fmt.Sprintf("%v; pass --var %s=VALUE", err, name)
	}
	if missing, ok := errors.AsType[*dial.SecretError](err); ok {
		return fmt.Sprintf("%v; pass --var-env %s=VARIABLE, with the name of the environment variable that holds it",
			err, missing.Name)
	}
	if errors.Is(err, connect.ErrTimeout) && errors.Is(err, dial.ErrMayHaveRun) {
		return err.Error() + "; allow more with --timeout"
	}
	for _, r := range remedies {
		if errors.Is(err, r.cause) {
			return err.Error() + r.remedy
		}
	}
	return err.Error()
}

// missingVariable returns the name of the variable that an error asks for, or "".
// Installing and importing get that error from package dial, without going through connect.
func missingVariable(err error) string {
	if missing, ok := errors.AsType[*connect.VariableError](err); ok {
		return missing.Name
	}
	if missing, ok := errors.AsType[*dial.VariableError](err); ok {
		return missing.Name
	}
	return ""
}
