package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/format/shell"
	"github.com/placard/placard/trust"
)

// reportRefusal prints why a service is refused, and the command that would allow it. It returns the error to exit with.
func (a *app) reportRefusal(cmd *cobra.Command, asJSON bool, target string, refusal *connect.Refusal) error {
	command := commandToAllow(cmd, target, refusal)
	if asJSON {
		report := map[string]any{"target": target, "entry": refusal.Entry, "refused": refusal.Reasons, "allowWith": command}
		if err := a.out.json(report); err != nil {
			return err
		}
	}
	// Someone who has just declined the entry has read the reason already.
	if a.askedAbout != refusal.Entry.Identifier || refusal.Require != trust.Unsigned {
		a.printRefusal(refusal)
	}
	if command == "" {
		return exitErrorf(exitFailed, "refused, and no flag allows it; its publisher must put it right")
	}
	// placard install --print writes nothing, not even the lock file.
	if cmd.Flags().Changed("print") {
		a.log.line("If you trust it all the same, this allows that one entry:")
	} else {
		a.log.line("If you trust it all the same, this allows that one entry, and the lock file remembers it:")
	}
	a.log.line("  %s", command)
	return exitErrorf(exitFailed, "refused")
}

// printRefusal prints a refused entry and the reasons. A good status does not lead its line, since that would read as a pass.
func (a *app) printRefusal(refusal *connect.Refusal) {
	if entry := refusal.Entry; entry.Status.AtLeast(trust.Identity) {
		a.log.labelled(red, "refused", "  %s  %s", clip(entry.Identifier, maxAddressLength), summarize(entry))
	} else {
		a.logEntry(entry)
	}
	for _, reason := range refusal.Reasons {
		a.log.line("  %s", clip(reason, maxRefusalLength))
	}
}

// commandToAllow returns the user's own command with the flags that let the refused entry through, or "" if no flag does.
func commandToAllow(cmd *cobra.Command, target string, refusal *connect.Refusal) string {
	needsLowerStatus := refusal.Require != ""
	if !needsLowerStatus && !refusal.Changed {
		return ""
	}
	replaced := ""
	if needsLowerStatus {
		replaced = "require"
	}
	words := []string{repeatCommand(cmd, cmd.CommandPath(), target, refusal.Entry.Identifier, replaced)}
	if refusal.Require == trust.Identity {
		words = append(words, "--require", "identity")
	} else if needsLowerStatus {
		words = append(words, "--require", "none")
	}
	if refusal.Changed {
		words = append(words, "--accept")
	}
	return strings.Join(words, " ")
}

// repeatCommand returns a command for one entry of a target, with the flags that the user gave, apart from some.
func repeatCommand(cmd *cobra.Command, path, target, entry string, omitted ...string) string {
	words := []string{path, shell.Quote(target), "--entry", shell.Quote(entry)}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "entry" && !slices.Contains(omitted, flag.Name) {
			words = append(words, repeatFlag(flag)...)
		}
	})
	return strings.Join(words, " ")
}

// repeatFlag returns the shell words that give a flag the value that it has. A placeholder stands for what may be a secret.
func repeatFlag(flag *pflag.Flag) []string {
	var words []string
	for _, value := range valuesOf(flag) {
		switch {
		case mayBeSecret(flag.Name, value):
			words = append(words, "--"+flag.Name, "NAME")
		case flag.Value.Type() != "bool":
			words = append(words, "--"+flag.Name, shell.Quote(value))
		case value == "true":
			words = append(words, "--"+flag.Name)
		default:
			words = append(words, "--"+flag.Name+"="+value)
		}
	}
	return words
}

// valuesOf returns each value that a flag was given.
func valuesOf(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return list.GetSlice()
	}
	return []string{flag.Value.String()}
}

// mayBeSecret reports whether a flag that should name a variable or a file names none that exists.
// The user may then have given it the secret itself.
func mayBeSecret(flag, value string) bool {
	switch flag {
	case "token-file", "site-token-file":
		_, err := os.Stat(value)
		return err != nil
	case "token-env", "site-token-env", "var-env":
		variable := value
		if _, afterName, ok := strings.Cut(value, "="); ok {
			variable = afterName
		}
		return os.Getenv(variable) == ""
	}
	return false
}
