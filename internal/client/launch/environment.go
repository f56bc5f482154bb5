package launch

import (
	"path/filepath"
	"slices"
	"strings"
)

// baseVariables are what a program needs to find its home, its tools and the network. Names are in upper case.
var baseVariables = []string{
	"HOME", "LANG", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER",
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR",
	// Windows
	"APPDATA", "COMSPEC", "HOMEDRIVE", "HOMEPATH", "LOCALAPPDATA", "PATHEXT", "PROCESSOR_ARCHITECTURE", "PROGRAMDATA",
	"PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERNAME", "USERPROFILE", "WINDIR",
	// Proxies and certificates
	"ALL_PROXY", "HTTPS_PROXY", "HTTP_PROXY", "NO_PROXY", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "SSL_CERT_DIR",
	"SSL_CERT_FILE",
}

// runnerPrefixes start the names of the variables that lead each runner to the user's mirror, cache or engine.
var runnerPrefixes = map[string]string{
	"npx": "NPM_CONFIG_", "npm": "NPM_CONFIG_", "uvx": "UV_", "uv": "UV_",
	"docker": "DOCKER_", "dnx": "DOTNET_", "dotnet": "DOTNET_",
}

// credentialWords mark those of a runner's variables that hold a credential, such as UV_PUBLISH_TOKEN.
var credentialWords = []string{"AUTH", "CREDENTIAL", "KEY", "OTP", "PASSWORD", "SECRET", "TOKEN"}

// isBaseVariable reports whether a NAME=value pair of the user's environment goes to a program that runs a package.
func isBaseVariable(program, pair string) bool {
	name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
	if slices.Contains(baseVariables, name) || strings.HasPrefix(name, "LC_") {
		return true
	}
	prefix := runnerPrefixes[strings.TrimSuffix(filepath.Base(program), filepath.Ext(program))]
	isCredential := slices.ContainsFunc(credentialWords, func(word string) bool { return strings.Contains(name, word) })
	return prefix != "" && strings.HasPrefix(name, prefix) && !isCredential
}

// codeLoadingPrefixes start the names of further variables that make a runner or an interpreter load other code.
var codeLoadingPrefixes = []string{
	"BASH_ENV", "DOCKER_", "DOTNET_", "DYLD_", "LD_", "NODE_OPTIONS", "NODE_PATH", "NPM_CONFIG_", "NUGET_", "PIP_",
	"PYTHONHOME", "PYTHONPATH", "PYTHONSTARTUP", "UV_",
}

// steersRunner reports whether a variable that a package declares can change what is downloaded or run.
func steersRunner(name string) bool {
	name = strings.ToUpper(name)
	return slices.Contains(baseVariables, name) || hasAnyPrefix(name, codeLoadingPrefixes)
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
