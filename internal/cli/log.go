package cli

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/client/calllog"
	"github.com/placard/placard/internal/client/userdir"
)

type logFlags struct {
	count  int
	asJSON bool
}

func (a *app) logCommand() *cobra.Command {
	var f logFlags
	cmd := &cobra.Command{
		Use:   "log [NAME]",
		Short: "Show the latest calls and refusals",
		Long: "Show the calls that went through placard run, mcp and connect, and what was refused or withheld.\n" +
			"With NAME, show only the servers that have it in their name or identifier. No argument or result\n" +
			"is ever logged.",
		Example: "  placard log\n  placard log tides -n 200 --json",
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return a.runLog(&f, strings.Join(args, "")) },
	}
	cmd.Flags().IntVarP(&f.count, "lines", "n", 50, "show the latest `COUNT` events, or with 0 all")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print one JSON value")
	return cmd
}

func callLogPath() (string, error) { return userdir.Path(filepath.Join("log", "calls.jsonl")) }

// openCallLog returns the log for a command to write to. A user with no configuration folder has no log.
func openCallLog(command string, warn func(string)) *calllog.Log {
	path, err := callLogPath()
	if err != nil {
		path = ""
	}
	return &calllog.Log{Path: path, Via: command, Warn: warn}
}

func (a *app) runLog(f *logFlags, name string) error {
	if f.count < 0 {
		return errors.New("-n takes a number of events, or 0 for all")
	}
	path, err := callLogPath()
	if err != nil {
		return err
	}
	events, damaged, err := calllog.Read(path)
	if err != nil {
		return err
	}
	if damaged > 0 {
		a.warn(plural(damaged, "line", "lines") + " of " + path + " could not be read")
	}
	events = slices.DeleteFunc(events, func(event calllog.Event) bool {
		return !strings.Contains(strings.ToLower(event.Server+"\n"+event.Identifier), strings.ToLower(name))
	})
	if f.count > 0 {
		events = events[max(0, len(events)-f.count):]
	}
	if f.asJSON {
		return a.out.json(map[string]any{"events": events})
	}
	if len(events) == 0 {
		a.log.line("No such call is in the log, %s.", path)
	}
	for _, event := range events {
		used := event.Kind + " " + clip(event.Name, maxNameLength)
		if event.Kind == calllog.KindTool {
			used = cmp.Or(clip(event.Name, maxNameLength), "(a new tool)")
		}
		a.out.line("%s  %-11s  %-7s  %s  %s",
			event.Time.Local().Format(time.DateTime), event.Outcome, event.Via, clip(event.Server, maxAddressLength), used)
	}
	return nil
}
