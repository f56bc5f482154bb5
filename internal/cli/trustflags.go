package cli

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/policy"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/trust"
)

// trustFlags are the flags of connect and install, which act on a service only if its verdict is good enough.
type trustFlags struct {
	targetFlags
	credentials   credentialFlags
	require       string
	lockFile      string
	transport     string
	accept        bool
	packageName   string
	allowsCommand bool
	// fallbackKind is no flag: placard install sets it, since it takes a skill too.
	fallbackKind catalog.Kind
	// onRefusal is no flag: placard connect sets it, to log a call that is refused.
	onRefusal func(*connect.Refusal)
	// isQuiet is no flag: placard run sets it, to print only what needs attention.
	isQuiet bool
}

func (f *trustFlags) addTo(cmd *cobra.Command) {
	f.targetFlags.addTo(cmd)
	f.addVerboseFlag(cmd)
	f.credentials.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.require, "require", "",
		"the lowest `STATUS` that passes: verified, identity or none (default identity, or what the lock file allows)")
	addLockFlag(cmd, &f.lockFile)
	flags.BoolVar(
		&f.accept,
		"accept",
		false,
		"trust what differs from the lock file: a new endpoint, key or skill version, or a lower status",
	)
	flags.StringVar(&f.transport, "transport", "", "use only this `TRANSPORT`: streamable-http, sse, or stdio for a package")
	flags.StringVar(&f.packageName, "package", "", "run the package of this `TYPE`, such as npm, or with this identifier")
	flags.BoolVar(&f.allowsCommand, "allow-command", false, "agree to a package's command with no question, and remember that")
}

// connectOptions checks the flags, and returns the options that they describe.
func (f *trustFlags) connectOptions(target string) (connect.Options, error) {
	find, err := f.discoverOptions(target)
	if err != nil {
		return connect.Options{}, err
	}
	required, err := parseRequire(f.require)
	if err != nil {
		return connect.Options{}, err
	}
	lockFile, err := lockPath(f.lockFile)
	if err != nil {
		return connect.Options{}, err
	}
	if !slices.Contains([]string{"", catalog.TransportHTTP, catalog.TransportSSE, catalog.TransportStdio}, f.transport) {
		return connect.Options{}, fmt.Errorf("--transport is streamable-http, sse or stdio, not %q", f.transport)
	}
	return connect.Options{
		Find:         find,
		Require:      required,
		FallbackKind: f.fallbackKind,
		Transport:    f.transport,
		Package:      f.packageName,
		Lock:         lockFile,
		LockPreviews: f.lockFile != "",
		Accept:       f.accept,
	}, nil
}

// serviceOptions returns the options for verifying a target, with the questions that the user may be asked. kind may be empty.
func (a *app) serviceOptions(cmd *cobra.Command, f *trustFlags, target string, kind catalog.Kind) (connect.Options, error) {
	options, err := f.connectOptions(target)
	if err != nil {
		return options, err
	}
	options.Kind = kind
	onlyListed, err := f.settings.onlyListed(options.Find, func(text string) { a.warn(text) })
	if err != nil {
		return options, err
	}
	options.Checks = onlyListed.Checks()
	// Any other mistake in the settings stops nothing here, since without them less is accepted.
	if settings, err := f.settings.read(); err == nil {
		options.AcceptSignedFrom = settings.AcceptSigned
		options.TrustedFolders = settings.TrustedFolders
	} else {
		a.warn("your settings were not used: " + err.Error())
	}
	if f.require == "" && a.isInteractive() {
		options.AllowUnsigned = a.confirmUnsigned
	}
	options.AllowCommand = func(command connect.Command) error {
		varEnvs, err := f.credentials.secretVariables()
		if err != nil {
			return err
		}
		return a.requireConsent(cmd.Context(), f, command, varEnvs)
	}
	return options, nil
}

// verifyService verifies the service at a target, and prints what was proved or why it is refused. kind may be empty.
func (a *app) verifyService(cmd *cobra.Command, f *trustFlags, target string, kind catalog.Kind) (*connect.Service, error) {
	options, err := a.serviceOptions(cmd, f, target, kind)
	if err != nil {
		return nil, err
	}
	service, err := connect.Verify(cmd.Context(), wholePathOfServerJSON(target), options)
	if refusal, ok := errors.AsType[*connect.Refusal](err); ok {
		if f.onRefusal != nil {
			f.onRefusal(refusal)
		}
		return nil, a.reportRefusal(cmd, f.asJSON, target, refusal)
	}
	if errors.Is(err, policy.ErrRefused) && f.asJSON {
		if printErr := a.out.json(map[string]any{"target": target, "refused": []string{err.Error()}}); printErr != nil {
			return nil, printErr
		}
	}
	if err != nil {
		return nil, withTargetHint(target, withExitStatus(err))
	}
	a.printVerified(f, service, options)
	a.warnOfReplacedKeys(cmd.Context(), &f.targetFlags, service, options.Find)
	return service, nil
}

// printVerified prints what was proved about a service that has passed.
func (a *app) printVerified(f *trustFlags, service *connect.Service, options connect.Options) {
	printNotices(a.log, service.Report, options.Find)
	if f.isVerbose || (!f.isQuiet && a.askedAbout != service.Entry.Identifier) {
		a.logEntry(service.Entry)
		printEvidence(a.log, service.Entry, f.detail(beforeUse))
		if service.Entry.Status.AtLeast(trust.Identity) {
			printEvidenceRow(a.log, "not proved", "that it is safe; a signature says only who published it")
		}
	}
	for _, note := range service.Notes {
		printEvidenceRow(a.log, "note", note)
	}
	if target, err := url.Parse(strings.TrimSpace(service.Report.Target)); err == nil && config.URLHoldsSecret(target) {
		a.warn("the URL seems to hold a key, which will also be in the lock file, in any setting and in a process's arguments; " +
			"and use --token-env instead if the server takes the key in a header")
	}
	for _, change := range service.Accepted {
		a.log.labelled(yellow, "accepted", ": %s", change)
	}
}

// logEntry prints an entry's status, identifier and summary to standard error.
func (a *app) logEntry(entry discover.Entry) {
	identifier := clip(entry.Identifier, maxAddressLength)
	a.log.labelled(statusColours[entry.Status], string(entry.Status), "  %s  %s", identifier, summarize(entry))
}

// wholePathOfServerJSON returns the whole path of a target that is a server.json, and any other target as it is.
// That path is the server's identifier, and most such files have the same name.
func wholePathOfServerJSON(target string) string {
	if info, err := os.Stat(target); err != nil || !info.Mode().IsRegular() || info.Size() > limit.Card {
		return target
	}
	data, _ := os.ReadFile(target) //nolint:gosec // The user named it. If it cannot be read, discovery says so.
	if card, err := catalog.ParseCard(data); err == nil && card.IsServerJSON() {
		return absoluteIfLocal(target)
	}
	return target
}
