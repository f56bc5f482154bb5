package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/install"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/format/shell"
)

type removeFlags struct {
	placeFlags
	lockFile string
}

func (a *app) removeCommand() *cobra.Command {
	var f removeFlags
	cmd := &cobra.Command{
		Use:   "remove NAME",
		Short: "Take a service out of the clients, and forget it",
		Long: "Take a service out of your clients' settings, forget what was recorded about it, and withdraw\n" +
			"your consent to its command. NAME is a name that placard list shows.\n\n" +
			"With --client or --file, it is taken out of that client alone, and is forgotten only if no other\n" +
			"client has it.",
		Example: "  placard remove example-com-tides\n" +
			"  placard remove files --client cursor --project",
		Args: oneArgument("example-com-tides"),
		RunE: func(cmd *cobra.Command, args []string) error { return a.runRemove(cmd.Context(), &f, args[0]) },
	}
	f.addTo(cmd)
	addLockFlag(cmd, &f.lockFile)
	return cmd
}

func (a *app) runRemove(ctx context.Context, f *removeFlags, name string) error {
	var chosen []install.Place
	if f.isGiven() {
		place, err := f.place()
		if err != nil {
			return err
		}
		chosen = append(chosen, place)
	}
	v, err := readInventory(ctx, f.lockFile, chosen...)
	if err != nil {
		return err
	}
	// A file that cannot be read may have the server, which would then be pinned anew with no review.
	if v.problems != nil {
		return fmt.Errorf("nothing was removed: %w", errors.Join(v.problems...))
	}
	isChosen := func(s install.Server) bool { return chosen == nil || s.File == chosen[0].File }
	record, err := v.findRecord(name, chosen != nil, isChosen)
	if err != nil {
		return err
	}
	users := v.usersOf(record)
	if chosen != nil && !slices.ContainsFunc(users, isChosen) {
		return exitErrorf(exitNotFound, "%s is not in %s; placard list shows where it is", name, chosen[0].File)
	}
	var others []install.Server
	for _, server := range users {
		if !isChosen(server) || !isMeant(server, users, record, name) {
			others = append(others, server)
			continue
		}
		if err := server.Remove(ctx); err != nil {
			return err
		}
		a.out.line("Removed %s from %s.", server.Name, describeSetting(server))
		if err := v.journal.Forget(ctx, []install.Server{server}, ""); err != nil {
			return err
		}
	}
	for _, server := range v.servers {
		// A command is not recorded, so it can be recognised only while it is behind the guard.
		if _, isGuarded := server.Run(); record.IsCommand() && !isGuarded && server.Name == name && isChosen(server) {
			a.warn(fmt.Sprintf("the server named %s in %s was left, since nothing shows that it is the same one",
				name, describeSetting(server)))
		}
	}
	if len(others) > 0 {
		a.out.line("Its record is kept, since it is still in %s, as %s.", describeSetting(others[0]), others[0].Name)
		return nil
	}
	return a.forget(ctx, v, record)
}

// isMeant reports whether a setting is surely one that the user means by a name. A file may have several for one
// server, each with its own key, and the user's own for another version of a package. Those go only by their own names.
func isMeant(server install.Server, users []install.Server, record *lockfile.Record, name string) bool {
	hasNeighbour := slices.ContainsFunc(users, func(other install.Server) bool {
		return other.File == server.File && other.Project == server.Project && other.Name != server.Name
	})
	return server.Name == name || (!hasNeighbour && !server.RunsOtherVersion(record))
}

// findRecord returns the one record that a name means. The name that placard list shows comes
// first, unless the user has chosen a client, which may call another server by it.
func (v *inventory) findRecord(name string, hasChosen bool, isChosen func(install.Server) bool) (*lockfile.Record, error) {
	if strings.TrimSpace(name) == "" {
		return nil, errors.New("the name is empty; placard list shows the names")
	}
	var listed, inClient []*lockfile.Record
	for _, record := range v.lock.Services {
		if v.nameOf(record) == name || record.Identifier == name {
			listed = append(listed, record)
		}
		if slices.ContainsFunc(v.usersOf(record), func(s install.Server) bool { return s.Name == name && isChosen(s) }) {
			inClient = append(inClient, record)
		}
	}
	records := listed
	if records == nil || (hasChosen && inClient != nil) {
		records = inClient
	}
	if records == nil {
		records = v.lock.Named(name)
	}
	switch len(records) {
	case 0:
		return nil, exitErrorf(exitNotFound, "%s records no service named %q; placard list shows the names", v.lockPath, name)
	case 1:
		return records[0], nil
	}
	var choices strings.Builder
	for _, record := range records {
		fmt.Fprintf(&choices, "\n  %.200q", record.Identifier)
	}
	return nil, fmt.Errorf("%q could mean several services, so nothing was removed; name one of these:%s", name, &choices)
}

// forget drops all that allows a service, and says how to delete what is left of it.
func (a *app) forget(ctx context.Context, v *inventory, record *lockfile.Record) error {
	consents, err := consentFile().Of(record.Identifier)
	if err != nil {
		return err
	}
	if len(consents) > 0 {
		if err := consentFile().Withdraw(ctx, record.Identifier); err != nil {
			return err
		}
		a.out.line("Withdrew your consent to its command.")
	}
	// The lock file may be all that says what an old sign-in is for.
	signIns := signInsTo(ctx, connect.Options{Lock: v.lockPath}, record.Identifier)
	err = lockfile.Update(ctx, lockfile.Path(v.lockPath), func(lock *lockfile.File) error {
		lock.Remove(record.Identifier)
		return nil
	})
	if err != nil {
		return err
	}
	a.out.line("Removed the record of %s, with any pins, from %s.", v.nameOf(record), v.lockPath)
	if record.Guard != nil && len(record.Guard.Waiting) > 0 {
		a.warn("changes to it were waiting for review; if you install it again, nothing will remember that it changed")
	}
	if len(signIns) > 0 {
		a.out.line(
			"You are still signed in to it. To delete and revoke that, run: placard logout %s",
			shell.Quote(record.Identifier),
		)
	}
	// A lock file can arrive with a repository and name any folder, so none is deleted on its word.
	for _, folder := range v.skillFolders(record) {
		a.out.line("Its files are still there, and your agent still reads them; delete the folder %s", folder)
	}
	if record.Guard == nil {
		return nil
	}
	return v.journal.Forget(ctx, nil, record.Guard.Name)
}
