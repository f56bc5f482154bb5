//go:build interop && shared

package interop

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/placard/placard/internal/testing/mcpregistrytest"
	"github.com/placard/placard/internal/testing/sitetest"
	"github.com/placard/placard/internal/testing/terminaltest"
)

// A step is a command from a page, and the lines that the page says it prints. A line of "..." stands for any number.
type step struct {
	command string
	output  []string
}

var (
	codeBlock = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")
	// fileName matches the comment that starts a block which is a file.
	fileName = regexp.MustCompile(`^(?:#|//) ([\w.-]+\.(?:yaml|go))\n`)
)

// stepsOf returns what a reader of a page does: run each command, and save each file.
func stepsOf(t *testing.T, page string) (steps []step) {
	for _, block := range codeBlock.FindAllStringSubmatch(page, -1) {
		language, text := block[1], strings.ReplaceAll(block[2], "\\\n", "")
		if name := fileName.FindStringSubmatch(text); name != nil {
			steps = append(steps, step{command: fmt.Sprintf("cat >%s <<'END'\n%sEND", name[1], block[2])})
			continue
		}
		for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
			command, hasPrompt := strings.CutPrefix(line, "$ ")
			switch {
			case language == "sh", language == "console" && hasPrompt:
				command, _, _ = strings.Cut(command, "  # ")
				steps = append(steps, step{command: strings.TrimSpace(command)})
			case language == "console":
				steps[len(steps)-1].output = append(steps[len(steps)-1].output, line)
			default:
				t.Fatalf("a block of %s is neither commands nor a file:\n%s", language, text)
			}
		}
	}
	return steps
}

// pattern returns the expression that matches what the step prints. Within a line, "..." stands for any text.
func (s step) pattern() *regexp.Regexp {
	var pattern strings.Builder
	for _, line := range s.output {
		if strings.TrimSpace(line) == "..." {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, `.*`) + `\n`)
		}
	}
	return regexp.MustCompile(`^` + pattern.String() + `$`)
}

// mappingWrapper stands before placard on the PATH, and sends every host to the stand-in.
const mappingWrapper = `#!/bin/bash
case "$1 $2" in
search*|install*|connect*|verify*|discover*|check*|init*|sync*|serve*|guard*|history*|"admin crawl")
  exec "$GOBIN/placard" "$@" --map "*=$STAND_IN" ;;
esac
exec "$GOBIN/placard" "$@"
`

// Each page is followed in a fresh clone with a new home, on a terminal. The official registry is a stand-in with real records.
// No package is started.
func TestEveryCommandOfTheReadmeAndTheGuidesWorks(t *testing.T) {
	web, registry := sitetest.NewWeb(t), mcpregistrytest.New(t)
	web.Handle("https://registry.modelcontextprotocol.io/*", registry.ServeHTTP)
	for _, record := range mcpCorpus(t, "registry-latest") {
		registry.AddRecord(record)
	}
	// The guides begin where the README's first command has installed the program.
	installed := filepath.Dir(buildPlacard(t))
	wrappers := t.TempDir()
	must(0, os.WriteFile(wrappers+"/placard", []byte(mappingWrapper), 0o700))
	goSettings, _ := run(t, "go", "env", "GOCACHE", "GOMODCACHE")
	caches := strings.Fields(goSettings)
	environment := []string{
		"PATH=" + wrappers + ":" + os.Getenv("PATH"), "STAND_IN=" + web.URL, "NO_COLOR=1", "TERM=dumb",
		"GOCACHE=" + caches[0], "GOMODCACHE=" + caches[1], "GOPROXY=file://" + caches[1] + "/cache/download", "GOSUMDB=off",
		"GOFLAGS=" + os.Getenv("GOFLAGS"), "CGO_ENABLED=0", "GOTELEMETRY=off", "PLACARD_MODEL=" + os.Getenv("PLACARD_TEST_MODEL"),
	}
	for _, page := range append(glob(t, "../docs/guides/*.md"), "../README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			programs := installed
			if page == "../README.md" {
				programs = t.TempDir()
			}
			follow(t, string(must(os.ReadFile(page))), append(slices.Clip(environment), "GOBIN="+programs))
		})
	}
}

func follow(t *testing.T, page string, environment []string) {
	// The ports that the pages name may be in use.
	server, example := freeAddress(t), freeAddress(t)
	page = strings.NewReplacer("127.0.0.1:8080", server, "127.0.0.1:3000", example).Replace(page)
	home := t.TempDir()
	clone := filepath.Join(home, "placard")
	const copyFiles = `mkdir "$0" && cd .. && git ls-files -zco --exclude-standard | xargs -0 cp --parents -t "$0"`
	if output, ok := run(t, "sh", "-c", copyFiles, clone); !ok {
		t.Fatal(output)
	}
	shell := terminaltest.StartShell(t, clone, append(environment, "HOME="+home, "PLACARD_LISTEN="+server))
	for _, s := range stepsOf(t, page) {
		command := s.command
		switch {
		case command == "go test ./...":
			continue // .ci/run runs it, and this test is no place to run it again.
		case strings.HasPrefix(command, "go run ./cmd/placard serve"):
			shell.Start(command+" >demo.log 2>&1", server)
			continue
		case strings.HasSuffix(command, " &") && strings.Contains(command, "placard serve"):
			shell.Start(strings.TrimSuffix(command, " &"), server)
			continue
		case strings.HasSuffix(command, " &"):
			shell.Start(strings.TrimSuffix(command, " &"), example)
			continue
		}
		output, status := shell.Run(command, s.output)
		output = regexp.MustCompile(`(?m)^Mapped: .*\n`).ReplaceAllString(output, "")
		// A page shows a command that fails together with the error, which starts with the program's name.
		shouldFail := slices.ContainsFunc(s.output, func(line string) bool { return strings.HasPrefix(line, "placard: ") })
		if (status != 0) != shouldFail || (s.output != nil && !s.pattern().MatchString(output)) {
			t.Errorf("%s: exit %d, and it printed:\n%s\nThe page says:\n%s",
				command, status, output, strings.Join(s.output, "\n"))
		}
	}
}

func freeAddress(t *testing.T) string {
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	defer func() { _ = listener.Close() }()
	return listener.Addr().String()
}
