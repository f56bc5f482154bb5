package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/placard/placard/internal/format/serverjson"
)

// A typedPackage is what a command says about the package that it runs. It is zero if the command runs none.
type typedPackage struct {
	registryType, identifier, version  string
	runtimeArguments, packageArguments []string
	// environment has the variables that docker's -e names.
	environment []assignment
}

// An assignment's value is empty if the variable is to come from the environment.
type assignment struct{ name, value string }

// A runnerSyntax says how to read the command line of a program that runs packages.
type runnerSyntax struct {
	registryType, example string
	// dropped are the flags that every client adds, or that concern only this run. They take no value.
	dropped []string
	// switches are the other flags that take no value. Any flag that is in neither list takes one.
	switches []string
	// packageFlags name the package, and the first other word is then one of its commands.
	packageFlags []string
}

var runnerSyntaxes = map[string]runnerSyntax{
	"npx": {
		registryType: "npm", example: "npx -y @example/server@1.2.0",
		dropped:      strings.Fields("-y --yes --no -q --quiet -s --silent --offline --prefer-offline --prefer-online"),
		switches:     []string{"--ignore-scripts"},
		packageFlags: []string{"-p", "--package"},
	},
	"uvx": {
		registryType: "pypi", example: "uvx example-server==1.2.0",
		dropped: strings.Fields(
			"-q --quiet -v --verbose --offline --refresh --no-progress -n --no-cache --native-tls --system-certs"),
		switches:     strings.Fields("--isolated --no-config --no-build --no-index --managed-python --no-managed-python"),
		packageFlags: []string{"--from"},
	},
	"docker": {
		registryType: "oci", example: "docker run -i --rm images.example/example/server:1.2.0",
		dropped:  strings.Fields("-i --interactive --rm -t --tty -it -ti -q --quiet"),
		switches: strings.Fields("--init --read-only --privileged -P --publish-all --no-healthcheck"),
	},
	"dnx": {
		registryType: "nuget", example: "dnx Example.Server@1.2.0 --yes",
		dropped:  []string{"-y", "--yes"},
		switches: strings.Fields("--prerelease --allow-roll-forward --interactive"),
	},
}

// parseCommand returns the package that a command runs. It is an error if that has no exact version.
func parseCommand(words []string) (typedPackage, error) {
	program := strings.ToLower(filepath.Base(words[0]))
	program = strings.TrimSuffix(strings.TrimSuffix(program, ".exe"), ".cmd")
	syntax, isRunner := runnerSyntaxes[program]
	words = words[1:]
	if program == "docker" {
		isRunner = len(words) > 0 && words[0] == "run"
		words = words[min(1, len(words)):]
	}
	if !isRunner {
		return typedPackage{}, nil
	}
	typed := syntax.parse(words)
	if !serverjson.IsPinned(typed.registryType, typed.identifier, typed.version) {
		return typedPackage{}, fmt.Errorf(
			"the command names no package at an exact version, so nothing was run; write it as in %q, "+
				"or start a server that is not published yet without %s",
			syntax.example,
			program,
		)
	}
	return typed, nil
}

// parse reads the words after a runner's name.
func (s runnerSyntax) parse(words []string) typedPackage {
	typed := typedPackage{registryType: s.registryType}
	words, packageFlag := s.readFlags(words, &typed)
	if len(words) == 0 {
		return typed
	}
	first, rest := words[0], words[1:]
	if packageFlag == nil {
		typed.setPackage(first)
	} else {
		typed.setPackage(packageFlag[1])
		if first != typed.identifier {
			typed.runtimeArguments = slices.Concat(typed.runtimeArguments, packageFlag, []string{first})
		}
	}
	if s.registryType == "nuget" {
		// dnx takes its own flags after the package too, as far as "--".
		end := slices.Index(rest, "--")
		if end < 0 {
			end = len(rest)
		}
		isDropped := func(word string) bool { return slices.Contains(s.dropped, word) }
		rest = slices.Concat(slices.DeleteFunc(slices.Clone(rest[:end]), isDropped), rest[min(end+1, len(rest)):])
	}
	typed.packageArguments = rest
	return typed
}

// readFlags adds the flags at the start of words to typed. It returns the other words, and the first flag
// that names a package, with its value.
func (s runnerSyntax) readFlags(words []string, typed *typedPackage) (rest, packageFlag []string) {
	for len(words) > 0 && strings.HasPrefix(words[0], "-") {
		if words[0] == "--" {
			return words[1:], packageFlag
		}
		flag, value, hasValue := strings.Cut(words[0], "=")
		isSwitch := slices.Contains(s.dropped, flag) || slices.Contains(s.switches, flag)
		length := 1
		if !hasValue && !isSwitch && len(words) > 1 {
			value, length = words[1], 2
		}
		switch {
		case slices.Contains(s.dropped, flag):
		case slices.Contains(s.packageFlags, flag) && packageFlag == nil:
			packageFlag = []string{flag, value}
		case s.registryType == "oci" && (flag == "-e" || flag == "--env"):
			name, assigned, _ := strings.Cut(value, "=")
			typed.environment = append(typed.environment, assignment{name: name, value: assigned})
		default:
			typed.runtimeArguments = append(typed.runtimeArguments, words[:length]...)
		}
		words = words[length:]
	}
	return words, packageFlag
}

// setPackage splits a word such as @example/server@1.2.0 or example-server==1.2.0. An image's reference stays whole.
func (p *typedPackage) setPackage(word string) {
	p.identifier = word
	if name, version, hasVersion := strings.Cut(word, "=="); hasVersion && p.registryType == "pypi" {
		p.identifier, p.version = name, version
	} else if at := strings.LastIndexByte(word, '@'); at > 0 && p.registryType != "oci" {
		p.identifier, p.version = word[:at], word[at+1:]
	}
}

// inheritedEnv returns, as NAME=value, the variables of this process that the command asks for by name.
func (p typedPackage) inheritedEnv() []string {
	var pairs []string
	for _, a := range p.environment {
		if value, isSet := os.LookupEnv(a.name); isSet && a.value == "" {
			pairs = append(pairs, a.name+"="+value)
		}
	}
	return pairs
}
