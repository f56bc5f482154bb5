// Package unattended opens sessions that no person watches, as placard mcp and placard verify --lock --live do.
// It asks nothing, and uses only what the user has set down before.
package unattended

import (
	"fmt"
	"maps"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/consent"
	"github.com/placard/placard/internal/client/settings"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/format/shell"
)

// A User is what the user has set down.
type User struct {
	Settings *settings.Settings
	// Consents has the commands that they have agreed to.
	Consents consent.File
	// TokenDir holds their OAuth sign-ins.
	TokenDir string
}

// Restrict returns options under which no warning is used up, no new command starts,
// and nothing is accepted but the signed changes that the settings name.
func (u User) Restrict(options connect.Options) connect.Options {
	options.Accept = false
	options.KeepToolChanges = true
	options.AcceptSignedFrom = u.Settings.AcceptSigned
	options.TrustedFolders = u.Settings.TrustedFolders
	options.AllowUnsigned = nil
	options.AllowCommand = func(command connect.Command) error {
		isAllowed, err := u.Consents.Allows(command.Identifier, command.Line)
		if err == nil && !isAllowed {
			return needsConsentError(command.Identifier)
		}
		return err
	}
	return options
}

func needsConsentError(identifier string) error {
	return fmt.Errorf("%w: it is a package that would run on this machine. "+
		"Only the user can allow that, in a terminal, with: placard connect %s",
		connect.ErrCommandNotAllowed, shell.Quote(identifier))
}

// Credentials returns those for a service. A token goes only to the origin that the user named it for.
func (u User) Credentials(service *connect.Service) (credentials connect.Credentials, err error) {
	if service.Package != nil {
		return u.packageInputs(service)
	}
	credentials.TokenDir = u.TokenDir
	if token := u.Settings.TokenFor(service.Remotes[0].URL); token != nil {
		credentials.Token, err = config.TokenFromEnv(token.Env)
		credentials.TokenHeader = token.Header
	}
	return credentials, err
}

// packageInputs returns the inputs with which the user last agreed to a package's command.
func (u User) packageInputs(service *connect.Service) (connect.Credentials, error) {
	consents, err := u.Consents.Of(service.Entry.Identifier)
	if err != nil {
		return connect.Credentials{}, err
	}
	if len(consents) == 0 {
		return connect.Credentials{}, needsConsentError(service.Entry.Identifier)
	}
	latest := consents[len(consents)-1]
	inputs := connect.Credentials{Vars: map[string]string{}}
	maps.Copy(inputs.Vars, latest.Vars)
	for name, variable := range latest.VarEnvs {
		if inputs.Vars[name], err = config.TokenFromEnv(variable); err != nil {
			return connect.Credentials{}, err
		}
		inputs.SecretVars = append(inputs.SecretVars, name)
	}
	return inputs, nil
}
