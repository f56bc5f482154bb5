package install

import (
	"os"
	"slices"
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

// guardEnvironment returns what placard run needs to find the user's configuration folder, with its pins
// and consents. Some clients give a server only a few variables, and this is not among them.
func guardEnvironment() map[string]string {
	const name = "XDG_CONFIG_HOME"
	if folder := os.Getenv(name); folder != "" {
		return map[string]string{name: folder}
	}
	return nil
}
