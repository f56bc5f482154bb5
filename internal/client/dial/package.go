package dial

import (
	"maps"
	"slices"
	"sync"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/launch"
)

// PackageCommand fills in a package's inputs, and returns its command and secrets if allow returns nil.
// It asks for a secret only after that, so that nobody types one for a command that they have not seen.
// trustedFolders are those in which the package may start whatever they hold: see [launch.Plan.Folder].
func PackageCommand(
	recipe *launch.Recipe,
	credentials Credentials,
	trustedFolders []string,
	allow func(*launch.Plan) error,
) (launch.Command, []string, error) {
	recipe = recipe.Adjusted(credentials.Vars, credentials.SecretVars)
	given := map[string]string{}
	maps.Copy(given, credentials.Vars)
	if credentials.Token != "" {
		secret, err := recipe.KeyVariable(given)
		if err != nil {
			return launch.Command{}, nil, err
		}
		given[secret] = credentials.Token
	}
	values, err := Values(catalog.Remote{Variables: recipe.Variables}, given, credentials.Ask)
	if err != nil {
		return launch.Command{}, nil, err
	}
	plan, err := recipe.Fill(values)
	if err != nil {
		return launch.Command{}, nil, err
	}
	if err := allow(plan); err != nil {
		return launch.Command{}, nil, err
	}
	var secrets []string
	for _, variable := range recipe.Variables {
		if !slices.Contains(plan.Secrets(), variable.Name) {
			continue
		}
		if values[variable.Name] == "" && credentials.Ask == nil {
			return launch.Command{}, nil, &SecretError{Name: variable.Name}
		}
		if values[variable.Name] == "" {
			if values[variable.Name], err = credentials.Ask(variable); err != nil {
				return launch.Command{}, nil, err
			}
		}
		secrets = append(secrets, values[variable.Name])
	}
	command := plan.Command(values)
	var warnOnce sync.Once
	command.Folder = func() (string, error) {
		folder, notice, err := plan.Folder(trustedFolders)
		if notice != "" && credentials.Warn != nil {
			warnOnce.Do(func() { credentials.Warn(notice) })
		}
		return folder, err
	}
	// A package with nowhere to start is refused now, before the caller records anything.
	if _, err := command.Folder(); err != nil {
		return launch.Command{}, nil, err
	}
	return command, secrets, nil
}
