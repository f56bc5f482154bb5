package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
)

// recheck is verify --lock.
func (a *app) recheck(cmd *cobra.Command, r *reading, lock, require string) (err error) {
	options := connect.Options{Lock: lock, LockPreviews: true}
	if options.Find, err = r.options(); err != nil {
		return err
	}
	if cmd.Flags().Changed("require") {
		if options.Require, err = requirement(require); err != nil {
			return err
		}
	}
	results, err := connect.RecheckAll(cmd.Context(), options)
	if err != nil {
		return a.reportFailure(r.asJSON, lock, withStatus(err))
	}
	type service struct {
		Identifier string          `json:"identifier"`
		Holds      bool            `json:"holds"`
		Problems   []string        `json:"problems"`
		Entry      *discover.Entry `json:"entry,omitzero"`
	}
	var services []service
	status, count := 0, 0
	for _, result := range results {
		s := service{Identifier: result.Identifier, Holds: result.Err == nil}
		switch refusal, isRefused := errors.AsType[*connect.Refusal](result.Err); {
		case s.Holds:
			s.Entry = &result.Service.Entry
		case isRefused:
			s.Entry, s.Problems, status, count = &refusal.Entry, refusal.Reasons, exitShort, count+1
		default:
			if s.Problems, count = []string{result.Err.Error()}, count+1; status == 0 {
				status = exitNothing
			}
		}
		if services = append(services, s); r.asJSON {
			continue
		}
		if s.Holds {
			a.out.labelled(green, "holds  ", "  %s (%s)", clip(s.Identifier, 200), s.Entry.Status)
		} else {
			a.out.labelled(red, "stopped", "  %s", clip(s.Identifier, 200))
		}
		for _, problem := range s.Problems {
			a.out.line("  %s", clip(problem, 800))
		}
	}
	if r.asJSON {
		err = a.out.json(map[string]any{"lock": lock, "mapped": len(r.maps) > 0, "services": services})
	} else if len(r.maps) > 0 {
		printNotices(a.out, &discover.Report{Mapped: true}, options.Find)
	}
	if status != 0 && err == nil {
		return exitf(status, "%s what %s records; after review, placard connect --accept takes a change, and deleting a service from the file forgets it", plural(count, "service no longer matches", "services no longer match"), lock)
	}
	return err
}
