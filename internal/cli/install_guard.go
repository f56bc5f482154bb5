package cli

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/install"
	"github.com/placard/placard/internal/format/serverjson"
)

// These are the flags of install that placard run needs too. The values of the second list are paths.
var (
	flagsForRun = []string{
		"require", "transport", "token-env", "token-header", "client-id", "allow-net", "dns-server",
		"site-token-env", "site-token-header", "site-token-origin",
	}
	pathFlagsForRun = []string{"lock", "settings", "ca-file", "token-file", "site-token-file"}
)

// isGuarded reports whether a service is installed behind the guard.
func (f *installFlags) isGuarded(service *connect.Service) bool {
	return f.guard || (service.Package != nil && !f.noGuard)
}

// guardedSetting returns the setting that has a client reach a service through placard run.
// vars has the values of its inputs, and varEnvs the environment variable of each secret.
func (f *installFlags) guardedSetting(
	cmd *cobra.Command, service *connect.Service, name string, vars, varEnvs map[string]string,
) (*install.Setting, error) {
	program, err := programForSetting(cmd, f.printOnly)
	if err != nil {
		return nil, err
	}
	args := slices.Concat(runTarget(service), []string{"--name", name}, inheritedFlags(cmd))
	for _, variable := range slices.Sorted(maps.Keys(vars)) {
		for value := range strings.SplitSeq(vars[variable], "\n") {
			args = append(args, "--var", variable+"="+value)
		}
	}
	passed := []string{f.credentials.tokenEnv, f.siteToken.variable}
	for _, variable := range slices.Sorted(maps.Keys(varEnvs)) {
		if service.Package == nil || varEnvs[variable] != f.credentials.tokenEnv {
			args = append(args, "--var-env", variable+"="+varEnvs[variable])
		}
		passed = append(passed, varEnvs[variable])
	}
	if service.Entry.Registry != "" {
		settings, err := f.settings.read()
		if err != nil {
			return nil, err
		}
		passed = append(passed, settings.TokenEnvOfRegistry(service.Entry.Registry))
	}
	strict, err := f.settings.strictSettings()
	if err != nil {
		return nil, err
	}
	for _, s := range strict {
		for _, registry := range s.Registries {
			passed = append(passed, registry.TokenEnv)
		}
	}
	if settings, err := f.settings.read(); err == nil {
		// The service may be a private resource of the registry on that origin.
		passed = append(passed, settings.TokenEnvOfRegistry(discover.Origin(service.Report.Target)))
	}
	return install.Guarded(f.client, name, program, args, passed)
}

// programForSetting returns the command by which a client starts this program. A setting that is only shown needs no path.
func programForSetting(cmd *cobra.Command, printOnly bool) (string, error) {
	program, err := stableProgramPath()
	if err != nil && printOnly {
		return cmd.Root().Name(), nil
	}
	return program, err
}

// runTarget returns the arguments that lead placard run to exactly this service, from any folder.
func runTarget(service *connect.Service) []string {
	entry := service.Entry
	args := []string{absoluteIfLocal(strings.TrimSpace(service.Report.Target)), "--entry", entry.Identifier}
	if entry.Registry != "" {
		_, name, _ := serverjson.SplitIdentifier(entry.Identifier)
		args[0] = serverjson.TargetPrefix + name + "@" + entry.Entry.Version
		args = append(args, "--registry", entry.Registry)
	}
	if service.Package != nil {
		args = append(args, "--package", service.Package.RegistryType+":"+service.Package.Identifier)
	}
	return args
}

// inheritedFlags returns those of the user's flags that placard run needs too, with whole paths.
func inheritedFlags(cmd *cobra.Command) (args []string) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		for _, value := range valuesOf(flag) {
			switch host, target, _ := strings.Cut(value, "="); {
			case slices.Contains(flagsForRun, flag.Name):
			case slices.Contains(pathFlagsForRun, flag.Name):
				value, _ = filepath.Abs(value) // With no current folder, nothing else has worked either.
			case flag.Name == "map" && strings.Contains(target, "://"):
			case flag.Name == "map":
				target, _ = filepath.Abs(target)
				value = host + "=" + target
			default:
				continue
			}
			args = append(args, "--"+flag.Name, value)
		}
	})
	return args
}

// absoluteIfLocal returns the whole path of a target that is a file or a folder, and any other as it is.
func absoluteIfLocal(target string) string {
	info, err := os.Stat(target)
	// A folder with a domain's name is ambiguous, and discovery says so.
	if err != nil || (info.IsDir() && !strings.ContainsAny(target, `/\`) && strings.Contains(strings.Trim(target, "."), ".")) {
		return target
	}
	if absolute, err := filepath.Abs(target); err == nil {
		return absolute
	}
	return target
}
