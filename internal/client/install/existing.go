package install

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/client/userdir"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/hostname"
)

// This file tells what a server in a settings file is.

// URL returns the address of a remote server, or "".
func (s Server) URL() string {
	address, _ := s.members["url"].(string)
	return address
}

// words returns a local server's command and arguments, or nil if it has none or they are not all text.
func (s Server) words() []string {
	command, _ := s.members["command"].(string)
	args, isList := s.members["args"].([]any)
	if command == "" || (!isList && s.members["args"] != nil) {
		return nil
	}
	words := []string{command}
	for _, arg := range args {
		word, isText := arg.(string)
		if !isText {
			return nil
		}
		words = append(words, word)
	}
	return words
}

func (s Server) table(name string) table {
	t, _ := s.members[name].(table)
	return t
}

// programName returns a command's name without its folder or extension, as any system may have written it.
func programName(command string) string {
	name := strings.ToLower(command[strings.LastIndexAny(command, `/\`)+1:])
	return strings.TrimSuffix(strings.TrimSuffix(name, ".exe"), ".cmd")
}

// IsPlacard reports whether the server is placard mcp or placard run.
func (s Server) IsPlacard() bool {
	words := s.words()
	if len(words) < 2 || (words[1] != "run" && words[1] != "mcp") {
		return false
	}
	self, _ := os.Executable() // It may have been renamed.
	return slices.Contains([]string{"placard", programName(self)}, programName(words[0]))
}

// A Run is the arguments of placard run. It has a Target or a Command.
type Run struct {
	Target  string
	Command []string
	flags   map[string][]string
}

// Flag returns the value of a flag, or "".
func (r Run) Flag(name string) string {
	if values := r.flags[name]; values != nil {
		return values[len(values)-1]
	}
	return ""
}

// FlagsWithout returns the flags as arguments, apart from some.
func (r Run) FlagsWithout(omitted ...string) (args []string) {
	for _, name := range slices.Sorted(maps.Keys(r.flags)) {
		for _, value := range r.flags[name] {
			if value != "" && !slices.Contains(omitted, name) {
				args = append(args, "--"+name, value)
			}
		}
	}
	return args
}

// Run returns the arguments of a server that goes through the guard.
func (s Server) Run() (run Run, isGuarded bool) {
	words := s.words()
	if !s.IsPlacard() || words[1] != "run" {
		return Run{}, false
	}
	run.flags = map[string][]string{}
	for i := 2; i < len(words); i++ {
		flag, isFlag := strings.CutPrefix(words[i], "--")
		name, value, hasValue := strings.Cut(flag, "=")
		switch {
		case !isFlag:
			run.Target = words[i]
		case flag == "":
			run.Command = words[i+1:]
			return run, true
		default:
			if takesValue := name != "accept" && name != "allow-command"; takesValue && !hasValue && i+1 < len(words) {
				i++
				value = words[i]
			}
			run.flags[name] = append(run.flags[name], value)
		}
	}
	return run, true
}

// IsSameAddress reports whether two URLs differ by no more than a final slash. An empty one is like no other.
func IsSameAddress(a, b string) bool {
	return a != "" && strings.TrimSuffix(a, "/") == strings.TrimSuffix(b, "/")
}

// Uses reports whether the server is the service of a record in a lock file.
func (s Server) Uses(record *lockfile.Record, lockFile string) bool {
	run, isGuarded := s.Run()
	if !isGuarded {
		return s.isEndpointOf(record, s.URL()) || runsPackage(s.words(), record.Package)
	}
	itsLock := run.Flag("lock")
	if itsLock == "" {
		itsLock, _ = lockfile.DefaultPath()
	}
	switch entry := run.Flag("entry"); {
	case NewPlace("", itsLock) != NewPlace("", lockFile):
		return false
	case run.Command != nil:
		return record.Identifier == lockfile.CommandPrefix+run.Flag("name")
	case entry != "":
		return urn.Equal(entry, record.Identifier) || (run.Target == record.Target && entry == record.Entry)
	}
	return run.Target == record.Target || s.isEndpointOf(record, run.Target)
}

// endpointVariable matches {name} or {name=default} in a recorded endpoint.
var endpointVariable = regexp.MustCompile(`\{[^{}=]*=?([^{}]*)\}`)

// isEndpointOf reports whether an address of the server's is a recorded endpoint. One with variables, such as
// https://{host}/mcp, fits strangers too, so other values than the defaults count only under the name that install gives.
func (s Server) isEndpointOf(record *lockfile.Record, address string) bool {
	if address == "" || record.Kind != catalog.KindMCP || record.Package != nil {
		return false
	}
	hasUsualName := s.Name == defaultServerName(hostname.FromRawURL(address), record.Identifier)
	return slices.ContainsFunc(record.URLs(), func(endpoint string) bool {
		fixedParts := endpointVariable.Split(strings.TrimSuffix(endpoint, "/"), -1)
		for i, part := range fixedParts {
			fixedParts[i] = regexp.QuoteMeta(part)
		}
		fits, _ := regexp.MatchString("^"+strings.Join(fixedParts, ".*")+"/?$", address)
		return (fits && hasUsualName) || IsSameAddress(address, endpointVariable.ReplaceAllString(endpoint, "$1"))
	})
}

// runners are the programs that fetch a package and run it.
var runners = []string{"npx", "bunx", "pnpx", "uvx", "pipx", "dnx", "docker", "podman"}

func runsPackage(words []string, p *lockfile.Package) bool {
	if p == nil || words == nil || !slices.Contains(runners, programName(words[0])) {
		return false
	}
	_, identifier, _ := strings.Cut(p.Name, ":")
	return slices.ContainsFunc(words[1:], func(word string) bool {
		version, isNamed := strings.CutPrefix(word, identifier)
		return isNamed && (version == "" || strings.ContainsAny(version[:1], "@=:"))
	})
}

// RunsOtherVersion reports whether the server starts a record's package by itself, and not at the recorded version.
func (s Server) RunsOtherVersion(record *lockfile.Record) bool {
	return runsPackage(s.words(), record.Package) &&
		!slices.ContainsFunc(s.words(), func(word string) bool { return strings.HasSuffix(word, record.Package.Version) })
}

// fingerprint is the same for two servers that are surely one, whichever client has them.
func (s Server) fingerprint() string {
	parts := []any{strings.TrimSuffix(s.URL(), "/")}
	if s.URL() == "" {
		// A key says who the user is, and each client spells a reference in its own way. Other variables may choose the tools.
		env := without(s.table("env"), userdir.Variable)
		maps.DeleteFunc(env, func(name string, value any) bool {
			return config.MayBeSecretName(name) || hasReference(fmt.Sprint(value))
		})
		parts = []any{s.Name, s.words(), s.members["cwd"], env, s.folderThatMatters()}
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

// folderThatMatters returns the server's project, unless its command would be the same program in any other.
func (s Server) folderThatMatters() string {
	folder := s.Project
	isUsersFile := slices.ContainsFunc(UsualPlaces(false), func(p Place) bool { return p.File == s.File })
	if folder == "" && !isUsersFile {
		folder = filepath.Dir(s.File)
		if slices.Contains([]string{".cursor", ".vscode", ".codex"}, filepath.Base(folder)) {
			folder = filepath.Dir(folder)
		}
	}
	words := s.words()
	namesProgram := words != nil &&
		(slices.Contains(runners, programName(words[0])) || slices.ContainsFunc(words[:min(2, len(words))], filepath.IsAbs))
	isInProject := func(word string) bool {
		return strings.Contains(word, "${workspace") || strings.Contains(word, "PROJECT_DIR") ||
			(word != "" && !filepath.IsAbs(word) && exists(filepath.Join(folder, word)))
	}
	if cwd, _ := s.members["cwd"].(string); namesProgram && !slices.ContainsFunc(append(words, cwd), isInProject) {
		return ""
	}
	return folder
}

// hasReference reports whether a client would put a variable or an input in a text.
func hasReference(text string) bool { return strings.Contains(text, "${") }

// without returns a copy of a table, which is never nil, less some keys.
func without(t table, keys ...string) table {
	result := table{}
	for key, value := range t {
		if !slices.Contains(keys, key) {
			result[key] = value
		}
	}
	return result
}
