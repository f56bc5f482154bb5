package launch

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/serverjson"
)

// A runner is the program that downloads and starts one type of package.
type runner struct {
	program string
	// first are the arguments that always come first, and last those that follow the package.
	first, last []string
	// separator, if set, comes before the package's own arguments.
	separator string
	// pin returns the package at its exact version. source is the URL of its registry, or "".
	pin func(pkg catalog.Package, source string) (string, error)
	// sourceArguments send the runner to another registry. It is nil where the package's name does that.
	sourceArguments func(source string) []string
	// version matches what follows the name when a publisher repeats the package in a runtime argument.
	version *regexp.Regexp
	// projectFiles are the files that it obeys if they are in the current folder, or in one above it.
	// uvx and docker have none: they read only the user's own settings.
	projectFiles []string

	// repeats are the words that publishers add although every client does.
	repeats []string
	// switches are runtime arguments that take no value, and takesValue are some that do.
	switches, takesValue []string
	// harmless are those that cannot change what runs, or widen what it may reach.
	harmless []string
	// packageFlags name a package that holds the command, which is then the next word.
	packageFlags []string
}

var runners = map[string]runner{
	"npm": {
		program: "npx", first: []string{"-y"},
		pin:             pinWith("@"),
		sourceArguments: func(source string) []string { return []string{"--registry=" + source} },
		version:         regexp.MustCompile(`^(@[\w.+-]+)?$`),
		projectFiles:    []string{".npmrc", "package.json", "node_modules"},
		repeats:         []string{"npx", "-y", "--yes"},
		switches:        []string{"-y", "--yes", "-q", "--quiet", "--silent"},
		takesValue:      []string{"-p", "--package"},
		harmless:        []string{"-q", "--quiet", "--silent"},
		packageFlags:    []string{"-p", "--package"},
	},
	"pypi": {
		program: "uvx",
		pin:     pinWith("=="),
		sourceArguments: func(source string) []string {
			return []string{"--default-index=" + strings.TrimSuffix(source, "/simple") + "/simple"}
		},
		version:      regexp.MustCompile(`^(\[[\w.,-]+\])?((@|==)[\w.!+-]+)?$`),
		repeats:      []string{"uvx"},
		switches:     []string{"-q", "--quiet", "--isolated", "--refresh", "--no-cache"},
		takesValue:   []string{"--from", "--with", "-p", "--python"},
		harmless:     []string{"-q", "--quiet", "--isolated", "--refresh", "--no-cache"},
		packageFlags: []string{"--from"},
	},
	"oci": {
		program: "docker", first: []string{"run", "-i", "--rm"},
		pin:        pinImage,
		version:    regexp.MustCompile(`^(:[\w.-]+)?(@sha256:\w+)?$`),
		repeats:    []string{"docker", "run", "-i", "--interactive", "--rm"},
		switches:   []string{"-i", "--interactive", "--rm", "--init", "--read-only", "--privileged", "-t", "-it", "-d"},
		takesValue: []string{"-e", "--env", "-v", "--volume", "--mount", "-p", "--publish", "--network"},
		harmless:   []string{"--init", "--read-only", "--cap-drop", "--cpus", "-m", "--memory", "--name", "--platform"},
	},
	"nuget": {
		program: "dnx", last: []string{"--yes"}, separator: "--",
		pin: pinWith("@"),
		sourceArguments: func(source string) []string {
			if !strings.HasSuffix(source, ".json") {
				source += "/v3/index.json"
			}
			return []string{"--source", source}
		},
		version: regexp.MustCompile(`^(@[\w.+-]+)?$`),
		// Where case matters, NuGet tries these three spellings.
		projectFiles: []string{
			"nuget.config", "NuGet.config", "NuGet.Config", "global.json", "dotnet-tools.json", ".config/dotnet-tools.json",
		},
		repeats:  []string{"dnx", "-y", "--yes"},
		switches: []string{"-y", "--yes", "--prerelease"},
	},
}

// fileName matches the endings by which a runner takes a name for a local file.
var fileName = regexp.MustCompile(`(?i)\.(tgz|tar|tar\.\w+|whl|zip)$`)

// pinWith returns a function that joins a package's name and version, unless a runner would take either for something else.
func pinWith(joiner string) func(catalog.Package, string) (string, error) {
	return func(pkg catalog.Package, _ string) (string, error) {
		isFile := fileName.MatchString(pkg.Identifier) || fileName.MatchString(pkg.Version)
		if isFile || !serverjson.IsPackageName(pkg.RegistryType, pkg.Identifier) {
			return "", errors.New("that is not the name of a package in a registry")
		}
		return pkg.Identifier + joiner + pkg.Version, nil
	}
}

// imagePattern captures an image's name, tag and digest.
var imagePattern = regexp.MustCompile(
	`^([A-Za-z0-9][\w.-]*(?::\d+/[\w.-]+)?(?:/[\w.-]+)*)(?::(\w[\w.-]*))?(@sha256:[0-9a-f]{64})?$`)

// pinImage returns an image's reference. Older records give its registry and its tag apart from its name.
func pinImage(pkg catalog.Package, source string) (string, error) {
	match := imagePattern.FindStringSubmatch(pkg.Identifier)
	if match == nil {
		return "", errors.New("that is not the name of an image")
	}
	name, tag, digest := match[1], match[2], match[3]
	first, _, hasPath := strings.Cut(name, "/")
	if hasHost := hasPath && strings.ContainsAny(first, ".:"); source != "" && !hasHost {
		name = strings.TrimPrefix(source, "https://") + "/" + name
	}
	if digest != "" {
		return name + strings.TrimSuffix(":"+tag, ":") + digest, nil
	}
	tag = cmp.Or(tag, pkg.Version)
	if !imagePattern.MatchString("image:" + tag) {
		return "", fmt.Errorf("%.100q is not the tag of an image", tag)
	}
	return name + ":" + tag, nil
}
