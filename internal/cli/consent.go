package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/consent"
	"github.com/placard/placard/internal/client/userdir"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/hostname"
)

// consentFile returns the file of the commands that the user has agreed to. It is empty if they have no configuration folder.
func consentFile() consent.File {
	path, err := userdir.Path("commands.json")
	if err != nil {
		return ""
	}
	return consent.File(path)
}

// A commandError reports a package's command that the user has not agreed to.
type commandError struct{ command connect.Command }

func (e *commandError) Error() string {
	return "nothing was started or installed, since you have not agreed to this command; " +
		"read it, and agree on a terminal or with --allow-command"
}

func (e *commandError) Unwrap() error { return connect.ErrCommandNotAllowed }

// requireConsent shows a package's command, and returns nil if the user has agreed to it, before or now.
// varEnvs names the environment variable of each secret.
func (a *app) requireConsent(ctx context.Context, f *trustFlags, command connect.Command, varEnvs map[string]string) error {
	file := consentFile()
	earlier, err := file.Find(command.Identifier, command.Line)
	if err != nil {
		return err
	}
	isAgreed := earlier != nil && (len(varEnvs) == 0 || maps.Equal(varEnvs, earlier.VarEnvs))
	if !isAgreed || !f.isQuiet {
		a.printCommand(command, varEnvs)
	}
	if isAgreed {
		return nil
	}
	if earlier == nil && !f.allowsCommand {
		a.log.line("A package is a stranger's code. It runs as you, with all of your files in reach.")
		if !a.confirm("Allow this command?") {
			return &commandError{command: command}
		}
	}
	return file.Add(ctx, consent.Consent{
		Identifier: command.Identifier, Command: command.Line, Vars: command.Vars, VarEnvs: varEnvs,
	})
}

// printCommand prints a package's command, and never shortens it: a person agrees to all of it.
func (a *app) printCommand(command connect.Command, varEnvs map[string]string) {
	a.log.labelled(dim, evidenceLabel("command"), "%s", command.Line)
	for _, secret := range slices.Sorted(maps.Keys(varEnvs)) {
		printEvidenceRow(a.log, "secret",
			fmt.Sprintf("<%s> is the value of your environment variable %s", secret, varEnvs[secret]))
	}
	for _, name := range slices.Sorted(maps.Keys(command.Vars)) {
		if config.HoldsSecret(name, nil, command.Vars[name]) {
			a.warn(fmt.Sprintf("%s looks like a secret, and will be stored; --var-env %[1]s=VARIABLE keeps it out", name))
		}
	}
	for _, caution := range command.Cautions {
		a.log.labelled(yellow, evidenceLabel("caution"), "%s", caution)
	}
}

// confirmUnsigned shows who vouches for an entry that its publisher did not sign, and asks whether to use it.
func (a *app) confirmUnsigned(entry discover.Entry) bool {
	a.askedAbout = entry.Identifier
	a.logEntry(entry)
	a.log.line("  %s", describeVoucher(entry))
	return a.confirm("Trust it all the same?")
}

// describeVoucher says on whose word an unsigned entry rests.
func describeVoucher(entry discover.Entry) string {
	host := hostname.FromRawURL(entry.Document)
	switch {
	case entry.Owner != "" || entry.URL == entry.Document:
		return clip(strings.ToUpper(entry.Reason[:1])+entry.Reason[1:], maxMessageLength) + "."
	case host == "":
		return "Nobody signed it, so it rests on the file " + clip(entry.Document, maxAddressLength) + " alone."
	}
	return "Nobody signed it, so only " + clip(host, maxAddressLength) + ", where it is listed, vouches for it."
}

// reportUnusable gives an error its exit status. With --json, it prints a command
// that lacks consent, or a failure to find the target, so that there is still one value.
func (a *app) reportUnusable(asJSON bool, target string, err error) error {
	if refused, ok := errors.AsType[*commandError](err); ok && asJSON {
		report := map[string]any{
			"target": target, "error": err.Error(), "command": refused.command.Line, "cautions": refused.command.Cautions,
		}
		if printErr := a.out.json(report); printErr != nil {
			return printErr
		}
	}
	return a.reportNotFound(asJSON, target, withExitStatus(err))
}
