package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/advice"
	"github.com/placard/placard/internal/client/unattended"
)

// A recheckReport says whether one service still matches what the lock file records.
type recheckReport struct {
	Identifier string          `json:"identifier"`
	Holds      bool            `json:"holds"`
	Problems   []string        `json:"problems"`
	Entry      *discover.Entry `json:"entry,omitzero"`
	// Compared says that the live server's tools were compared too.
	Compared bool `json:"toolsCompared,omitzero"`

	// isRefused says that the service was reached and has changed, as opposed to being out of reach.
	isRefused bool
}

// runVerifyLock runs placard verify --lock, which verifies every service in a lock file again.
func (a *app) runVerifyLock(cmd *cobra.Command, f *verifyFlags) error {
	find, err := f.discoverOptions("")
	if err != nil {
		return err
	}
	settings, err := f.settings.read()
	if err != nil {
		return err
	}
	user := unattended.User{Settings: settings, Consents: consentFile(), TokenDir: tokenFolder()}
	options := user.Restrict(connect.Options{Find: find, Lock: f.lockFile, LockPreviews: true})
	// Unless --require is given, each service must meet what the lock file recorded for it.
	if cmd.Flags().Changed("require") {
		options.Require, err = parseRequire(f.require)
		if err != nil {
			return err
		}
	}
	results, err := connect.RecheckAll(cmd.Context(), options)
	if err != nil {
		return a.reportNotFound(f.asJSON, f.lockFile, withExitStatus(err))
	}
	var reports []recheckReport
	for _, result := range results {
		reports = append(reports, newRecheckReport(result))
	}
	if f.isLive {
		onlyListed, err := f.settings.onlyListed(options.Find, nil)
		if err != nil {
			return err
		}
		compareLive(cmd.Context(), user, onlyListed, results, reports)
	}

	isMapped := len(f.fetch.hostMappings) > 0
	if f.asJSON {
		if err := a.out.json(map[string]any{"lock": f.lockFile, "mapped": isMapped, "services": reports}); err != nil {
			return err
		}
	} else {
		a.printRecheckReports(reports)
		if !f.isLive {
			a.log.line("Tools were not compared; --live does that.")
		} else {
			a.printUncompared(cmd.Context(), f.lockFile)
		}
		if isMapped {
			printNotices(a.out, &discover.Report{Mapped: true}, options.Find)
		}
	}
	return checkAllHold(reports, f.lockFile)
}

func newRecheckReport(result connect.Recheck) recheckReport {
	if result.Err == nil {
		return recheckReport{Identifier: result.Identifier, Holds: true, Entry: &result.Service.Entry}
	}
	if refusal, ok := errors.AsType[*connect.Refusal](result.Err); ok {
		return recheckReport{Identifier: result.Identifier, Problems: refusal.Reasons, Entry: &refusal.Entry, isRefused: true}
	}
	return recheckReport{Identifier: result.Identifier, Problems: []string{advice.Explain(result.Err)}}
}

func (a *app) printRecheckReports(reports []recheckReport) {
	for _, report := range reports {
		identifier := clip(report.Identifier, maxAddressLength)
		if report.Holds {
			a.out.labelled(green, "holds  ", "  %s (%s)", identifier, report.Entry.Status)
		} else {
			a.out.labelled(red, "stopped", "  %s", identifier)
		}
		for _, problem := range report.Problems {
			a.out.line("  %s", clip(problem, maxRefusalLength))
		}
	}
}

// checkAllHold returns an error if any service no longer matches the lock file.
// Its status is exitFailed if one was refused, and exitNotFound if they were only out of reach.
func checkAllHold(reports []recheckReport, lockFile string) error {
	status := exitNotFound
	mismatches := 0
	for _, report := range reports {
		if !report.Holds {
			mismatches++
		}
		if report.isRefused {
			status = exitFailed
		}
	}
	if mismatches == 0 {
		return nil
	}
	return exitErrorf(status, "%s what %s records; after review, placard connect --accept takes a change, "+
		"as placard install --accept does for a skill and placard review --accept for a guarded tool; "+
		"placard remove forgets a service",
		plural(mismatches, "service no longer matches", "services no longer match"), lockFile)
}
