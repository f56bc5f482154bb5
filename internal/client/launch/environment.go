package launch

import (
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
	// Where a runner finds its engine
	"DOCKER_CERT_PATH", "DOCKER_CONFIG", "DOCKER_CONTEXT", "DOCKER_HOST", "DOCKER_TLS_VERIFY", "DOTNET_ROOT",
}

// basePrefixes start the names of the locale's variables, and of those that lead a runner to the user's mirror or cache.
var basePrefixes = []string{"LC_", "NPM_CONFIG_", "PIP_", "UV_"}

// credentialWords mark those of a runner's variables that hold a credential, such as UV_PUBLISH_TOKEN.
var credentialWords = []string{"AUTH", "CREDENTIAL", "KEY", "OTP", "PASSWORD", "SECRET", "TOKEN"}

// isBaseVariable reports whether a NAME=value pair of the user's environment goes to every package.
func isBaseVariable(pair string) bool {
	name, _, _ := strings.Cut(strings.ToUpper(pair), "=")
	if slices.Contains(baseVariables, name) {
		return true
	}
	isCredential := slices.ContainsFunc(credentialWords, func(word string) bool { return strings.Contains(name, word) })
	return hasAnyPrefix(name, basePrefixes) && !isCredential
}

// codeLoadingPrefixes start the names of further variables that make a runner or an interpreter load other code.
var codeLoadingPrefixes = []string{
	"BASH_ENV", "DOTNET_STARTUP", "DYLD_", "LD_", "NODE_OPTIONS", "NODE_PATH", "NUGET_",
	"PYTHONHOME", "PYTHONPATH", "PYTHONSTARTUP",
}

// steersRunner reports whether a variable that a package declares can change what is downloaded or run.
func steersRunner(name string) bool {
	name = strings.ToUpper(name)
	return slices.Contains(baseVariables, name) || hasAnyPrefix(name, basePrefixes) || hasAnyPrefix(name, codeLoadingPrefixes)
}

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
