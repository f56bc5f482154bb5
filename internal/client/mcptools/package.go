package mcptools

import (
	"fmt"
	"maps"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/config"
)

// allowCommand allows only a command that a person has agreed to. An agent has no way to agree.
func (c Config) allowCommand(command connect.Command) error {
	isAllowed, err := c.Consents.Allows(command.Identifier, command.Line)
	if err == nil && !isAllowed {
		return needsConsentError(command.Identifier)
	}
	return err
}

func needsConsentError(identifier string) error {
	return fmt.Errorf("%w: it is a package that would run on this machine. "+
		"Only the user can allow that, in a terminal, with: placard connect %s", connect.ErrCommandNotAllowed, identifier)
}

// packageInputs returns the inputs with which the user last agreed to a package's command.
func (c Config) packageInputs(service *connect.Service) (connect.Credentials, error) {
	consents, err := c.Consents.Of(service.Entry.Identifier)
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
