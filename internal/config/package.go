package config

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/config/yamlfile"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/limit"
)

// A Package is a program that runs an MCP server on the user's machine. It is marshalled into server.json as it is.
type Package struct {
	yamlfile.Place       `json:"-"`
	RegistryType         string           `json:"registryType" like:"type,registry"`
	RegistryBaseURL      string           `json:"registryBaseUrl,omitzero"`
	Identifier           string           `json:"identifier" like:"name,package,image"`
	Version              string           `json:"version,omitzero"`
	FileSHA256           string           `json:"fileSha256,omitzero" like:"sha256,digest"`
	RuntimeHint          string           `json:"runtimeHint,omitzero" like:"runtime,command"`
	Transport            PackageTransport `json:"transport"`
	RuntimeArguments     []Argument       `json:"runtimeArguments,omitempty"`
	PackageArguments     []Argument       `json:"packageArguments,omitempty" like:"args,arguments"`
	EnvironmentVariables []Header         `json:"environmentVariables,omitempty" like:"env,environment"`
}

// A PackageTransport says how to speak to a package once it runs. Its URL is usually on the user's machine.
type PackageTransport struct {
	yamlfile.Place `json:"-"`
	Type           string   `json:"type" short:""`
	URL            string   `json:"url,omitzero"`
	Headers        []Header `json:"headers,omitempty"`
}

// An Argument is one argument of a package, or of the program that runs it.
type Argument struct {
	Type      string `json:"type"`
	Name      string `json:"name,omitzero" like:"flag"`
	ValueHint string `json:"valueHint,omitzero" like:"hint"`
	Input
	IsRepeated *bool            `json:"isRepeated,omitzero" like:"repeated"`
	Variables  map[string]Input `json:"variables,omitempty"`
}

// The types of argument.
const (
	argumentNamed      = "named"
	argumentPositional = "positional"
)

// packageTypes are the types that the MCP Registry takes. Its schema allows any other.
var packageTypes = []string{"npm", "pypi", "oci", "nuget", "mcpb", "cargo"}

// exampleNames has a package's name for each type that can be run.
var exampleNames = map[string]string{
	"npm": "@example/server", "pypi": "example-server", "nuget": "Example.Server", "oci": "images.example/example/server:1.2.0",
}

var (
	fileSHA256Pattern      = regexp.MustCompile(`^[0-9a-f]{64}$`)
	httpURLPattern         = regexp.MustCompile(`^https?://\S+$`)
	environmentNamePattern = regexp.MustCompile(`^[^\s=\x00]+$`)
)

func (v *validator) checkPackages(server *MCP) {
	if len(server.Packages) > limit.Packages {
		v.Fail(server.Place, "packages", "readers stop at %d packages of one server; remove some", limit.Packages)
	}
	for i := range server.Packages {
		p := &server.Packages[i]
		v.checkPackageName(p)
		v.checkPackageVersion(p)
		v.checkPackageTransport(p)
		v.checkArguments(p.RuntimeArguments)
		v.checkArguments(p.PackageArguments)
		v.checkEnvironment(p)
	}
}

// checkPackageName checks which package is meant, and where it comes from.
func (v *validator) checkPackageName(p *Package) {
	v.Require(p.Place, "registryType", p.RegistryType, "npm")
	if nearest := yamlfile.Nearest(p.RegistryType, packageTypes); nearest != "" && nearest != p.RegistryType {
		v.Fail(p.Place, "registryType", "%.60q is no type of package; did you mean %q?", p.RegistryType, nearest)
	} else if strings.EqualFold(p.RegistryType, "docker") {
		v.Fail(p.Place, "registryType", `the type of a container image is "oci"`)
	}
	v.checkURL(p.Place, "registryBaseUrl", &p.RegistryBaseURL)

	example := exampleNames[p.RegistryType]
	switch {
	case p.Identifier == "":
		v.Require(p.Place, "identifier", p.Identifier, `"`+cmp.Or(example, "example-server")+`"`)
	case !serverjson.IsPackageName(p.RegistryType, p.Identifier):
		v.Fail(
			p.Place,
			"identifier",
			`this is not the name of a package of type %s; write one such as %q, with any version in "version"`,
			p.RegistryType,
			example,
		)
	case p.RegistryType == "mcpb":
		v.checkURL(p.Place, "identifier", &p.Identifier)
	case p.RegistryType == "oci":
		v.completeImageReference(p)
	}
}

// completeImageReference moves an image's registry and version into its identifier, where the MCP Registry wants them.
func (v *validator) completeImageReference(p *Package) {
	if base, err := url.Parse(p.RegistryBaseURL); err == nil && base.Host != "" {
		first, _, hasPath := strings.Cut(p.Identifier, "/")
		if !hasPath || !strings.ContainsAny(first, ".:") {
			p.Identifier = base.Host + "/" + p.Identifier
		} else if first != base.Host {
			v.Fail(p.Place, "registryBaseUrl", `the image is on %s, not %s; remove "registryBaseUrl"`, first, base.Host)
		}
		p.RegistryBaseURL = ""
	}
	name, digest, hasDigest := strings.Cut(p.Identifier, "@")
	_, tag, hasTag := strings.Cut(name[strings.LastIndexByte(name, '/')+1:], ":")
	switch {
	case p.Version == "" || p.Version == tag:
	case hasTag:
		v.Fail(p.Place, "version", `the image's tag is %.60q and its version is %.60q; remove "version"`, tag, p.Version)
	case !imageTagPattern.MatchString(p.Version):
		v.Fail(p.Place, "version", "an image's version is its tag, such as 1.2.0, and cannot be %.60q", p.Version)
	case hasDigest:
		p.Identifier = name + ":" + p.Version + "@" + digest
	default:
		p.Identifier = name + ":" + p.Version
	}
	p.Version = ""
}

var imageTagPattern = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

// checkPackageVersion checks that a package cannot come to mean other code after it is signed.
func (v *validator) checkPackageVersion(p *Package) {
	if p.FileSHA256 != "" && !fileSHA256Pattern.MatchString(p.FileSHA256) {
		v.Fail(p.Place, "fileSha256", `"fileSha256" must be 64 lowercase hex digits`)
	}
	isBundle := p.RegistryType == "mcpb"
	if isBundle {
		v.Require(p.Place, "fileSha256", p.FileSHA256, "what sha256sum prints for the file")
	}
	switch {
	case p.Identifier == "" || serverjson.IsPinned(p.RegistryType, p.Identifier, p.Version):
	case p.RegistryType == "oci":
		v.Fail(p.Place, "identifier", "an image needs an exact version; end it with a tag such as :1.2.0, or with @sha256:…")
	case p.Version != "":
		v.Fail(p.Place, "version", "a package needs an exact version, such as 1.2.0, not %.60q", p.Version)
	case !isBundle:
		v.Require(p.Place, "version", p.Version, "1.2.0")
	}
}

func (v *validator) checkPackageTransport(p *Package) {
	transport := &p.Transport
	transport.Type = cmp.Or(transport.Type, catalog.TransportStdio)
	v.CheckOneOf(p.Place, "transport", transport.Type, catalog.TransportStdio, catalog.TransportHTTP, catalog.TransportSSE)
	switch {
	case transport.Type == catalog.TransportStdio && (transport.URL != "" || transport.Headers != nil):
		v.Fail(p.Place, "transport", `stdio has no url or headers; remove them, or add "type: streamable-http"`)
	case transport.Type != catalog.TransportHTTP && transport.Type != catalog.TransportSSE:
	case !httpURLPattern.MatchString(transport.URL):
		v.Fail(p.Place, "transport", `a package that listens needs its address, as in `+
			`"transport: {type: %s, url: 'http://localhost:8080/mcp'}"`, transport.Type)
	case isURLWithSecret(transport.URL):
		v.Fail(transport.Place, "url", `"url" %s`, messageSecretInURL)
	}
	for i := range transport.Headers {
		v.checkHeader(&transport.Headers[i], transport.Headers[:i])
		v.checkVariables(transport.Headers[i].Variables)
	}
}

// checkArguments checks a list of arguments, and gives each its type if it has none.
func (v *validator) checkArguments(arguments []Argument) {
	previous := ""
	for i := range arguments {
		a := &arguments[i]
		if a.Type == "" && a.Name != "" {
			a.Type = argumentNamed
		}
		a.Type = cmp.Or(a.Type, argumentPositional)
		v.CheckOneOf(a.Place, "type", a.Type, argumentPositional, argumentNamed)
		if a.Type == argumentNamed {
			v.Require(a.Place, "name", a.Name, "--port")
		} else if a.Value == "" && a.ValueHint == "" {
			v.Fail(
				a.Place,
				"",
				`an argument needs a "name" such as --port, a "value", or a "valueHint" that says what the user gives`,
			)
		}
		v.checkPackageInput(cmp.Or(a.Name, a.ValueHint, "the argument"), a.Input, a.Variables)
		if a.IsSecret == nil && ArgumentHoldsSecret(previous, a.Value) {
			v.Fail(a.Place, "value", `the argument seems to hold a secret, which would be published; write a "valueHint" `+
				`in place of the value, or if it is public add "isSecret: false"`)
		}
		previous = ""
		if a.Type == argumentPositional {
			previous = a.Value
		}
	}
}

func (v *validator) checkEnvironment(p *Package) {
	for i, variable := range p.EnvironmentVariables {
		isSame := func(earlier Header) bool { return earlier.Name == variable.Name }
		if !environmentNamePattern.MatchString(variable.Name) {
			v.Fail(variable.Place, "name", `an environment variable needs a name with no spaces or "="; `+
				`write "- {name: API_KEY, isRequired: true, isSecret: true}"`)
			continue
		}
		if slices.ContainsFunc(p.EnvironmentVariables[:i], isSame) {
			v.Fail(variable.Place, "name", "the environment variable %s is given twice; remove one", variable.Name)
		}
		v.checkPackageInput(variable.Name, variable.Input, variable.Variables)
	}
}

// checkPackageInput checks an argument or an environment variable. Unlike a header's, its value may hold
// braces that stand for no variable, so only the variables that are declared count.
func (v *validator) checkPackageInput(name string, input Input, variables map[string]Input) {
	v.checkInput(name, input)
	isDeclaredPublic := input.IsSecret != nil && !*input.IsSecret
	if !isDeclaredPublic && (isURLWithSecret(input.Value) || isURLWithSecret(input.Default)) {
		v.Fail(input.Place, "value", `%s seems to hold a password or a key, which would be published; `+
			`remove the value, or if it is public add "isSecret: false"`, name)
	}
	v.checkVariables(variables)
}

func (v *validator) checkVariables(variables map[string]Input) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		v.checkInput(name, variables[name])
	}
}
