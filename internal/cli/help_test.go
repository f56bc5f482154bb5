package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// clearFlagDefaults empties the environment variables from which flags take their defaults.
func clearFlagDefaults(t *testing.T) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "PLACARD_") {
			t.Setenv(name, "")
		}
	}
}

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	clearFlagDefaults(t)
	saved := strings.ReplaceAll(textOf(filepath.Join(repository, "docs", "commands.md")), "\r\n", "\n")
	if saved != CommandReference() {
		t.Error("docs/commands.md is out of date; run go generate ./internal/cli")
	}
}

func TestHelpListsEveryCommandAndFitsTheScreen(t *testing.T) {
	const maxWidth = helpWidth + 10
	clearFlagDefaults(t)
	var check func(cmd *cobra.Command)
	check = func(cmd *cobra.Command) {
		help := mustRun(t, append(strings.Fields(cmd.CommandPath())[1:], "--help")...)
		for line := range strings.Lines(help) {
			if utf8.RuneCountInString(line) > maxWidth {
				t.Errorf("%s: this line is too long: %s", cmd.CommandPath(), line)
			}
		}
		for _, subcommand := range cmd.Commands() {
			if subcommand.IsAvailableCommand() && !strings.Contains(help, "\n  "+subcommand.Name()+" ") {
				t.Errorf("the help of %s does not list %s", cmd.CommandPath(), subcommand.Name())
			}
			check(subcommand)
		}
	}
	check(new(app).rootCommand())
}
