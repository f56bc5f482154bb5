package install

import (
	"os"
	"slices"

	"github.com/placard/placard/internal/client/userdir"
)

// Guarded returns the setting that has a client, which must be one of [Clients], start placard run with some arguments.
// variables are the environment variables that it must see. An empty one is ignored.
func Guarded(client, name, program string, args, variables []string) (*Setting, error) {
	if err := checkNoReference(args); err != nil {
		return nil, err
	}
	server := localServer{Command: program, Args: append([]string{"run"}, args...), Env: guardEnvironment()}
	for _, variable := range slices.Compact(slices.Sorted(slices.Values(variables))) {
		if variable != "" {
			server.PassedVariables = append(server.PassedVariables, variable)
		}
	}
	return server.setting(client, name)
}

// guardEnvironment returns what placard run needs to find the user's own folder, with its pins, rules and
// consents. Some clients give a server only a few variables, and the ones that move that folder are not among them.
func guardEnvironment() map[string]string {
	if os.Getenv("XDG_CONFIG_HOME") == "" && os.Getenv(userdir.Variable) == "" {
		return nil
	}
	return userFolderVariable()
}

// userFolderVariable returns the variable that names the user's own folder, whatever else the environment has.
func userFolderVariable() map[string]string {
	folder, err := userdir.Path("")
	if err != nil {
		return nil
	}
	return map[string]string{userdir.Variable: folder}
}
