package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/install"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/trust"
)

func (a *app) listCommand() *cobra.Command {
	var lockFile string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the recorded services, and the clients that have them",
		Long: "List each service that you have installed or connected to, as the lock file last recorded it.\n" +
			"This sends no request; placard verify --lock checks the services again.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.runList(cmd.Context(), lockFile, asJSON) },
	}
	addLockFlag(cmd, &lockFile)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the report as JSON")
	return cmd
}

// An inventory is the lock file beside the clients' settings.
type inventory struct {
	lockPath string
	lock     *lockfile.File
	journal  install.Journal
	servers  []install.Server
	// problems has the error of each settings file that could not be read.
	problems []error
}

// readInventory reads a lock file, the clients' usual files, those that guard or install has changed, and any others.
func readInventory(ctx context.Context, lockFile string, others ...install.Place) (v *inventory, err error) {
	v = new(inventory)
	if v.lockPath, err = lockPath(lockFile); err != nil {
		return nil, err
	}
	if v.lock, err = lockfile.Read(ctx, lockfile.Path(v.lockPath)); err != nil {
		return nil, err
	}
	if v.journal, err = guardJournal(); err != nil {
		return nil, err
	}
	places, err := v.journal.Places(others...)
	for _, place := range places {
		servers, err := place.Servers()
		if err != nil {
			v.problems = append(v.problems, err)
		}
		v.servers = append(v.servers, servers...)
	}
	return v, err
}

// usersOf returns the clients' servers that are a record's service.
func (v *inventory) usersOf(record *lockfile.Record) []install.Server {
	return slices.DeleteFunc(slices.Clone(v.servers), func(s install.Server) bool { return !s.Uses(record, v.lockPath) })
}

// nameOf returns what the user calls a service: its name behind the guard or in a client, or else its identifier.
func (v *inventory) nameOf(record *lockfile.Record) string {
	if record.Guard != nil {
		return record.Guard.Name
	}
	if users := v.usersOf(record); len(users) > 0 {
		return users[0].Name
	}
	return record.Identifier
}

// A listedService is one service, as placard list prints it.
type listedService struct {
	Name       string         `json:"name"`
	Identifier string         `json:"identifier"`
	Kind       catalog.Kind   `json:"kind"`
	Status     trust.Status   `json:"status"`
	Endpoint   string         `json:"endpoint,omitzero"`
	Package    string         `json:"package,omitzero"`
	Version    string         `json:"version,omitzero"`
	IsGuarded  bool           `json:"guarded"`
	Waiting    int            `json:"waiting"`
	Installed  []installation `json:"installed"`
	Folders    []string       `json:"folders,omitzero"`
}

// An installation is a service's setting in one client.
type installation struct {
	install.Server
	IsGuarded bool `json:"guarded"`
}

func (a *app) runList(ctx context.Context, lockFile string, asJSON bool) error {
	v, err := readInventory(ctx, lockFile)
	if err != nil {
		return err
	}
	for _, problem := range v.problems {
		a.warn(problem.Error())
	}
	services := []listedService{}
	for _, record := range v.lock.Services {
		services = append(services, v.describe(record))
	}
	slices.SortStableFunc(services, func(a, b listedService) int { return strings.Compare(a.Name, b.Name) })
	if asJSON {
		return a.out.json(map[string]any{"lock": v.lockPath, "services": services})
	}
	if len(services) == 0 {
		a.log.line("%s records no service; placard install and placard guard add some.", v.lockPath)
	}
	for _, service := range services {
		a.printListedService(service)
	}
	return nil
}

func (v *inventory) describe(record *lockfile.Record) listedService {
	service := listedService{
		Name: v.nameOf(record), Identifier: record.Identifier, Kind: record.Kind, Status: record.Status, Version: record.Version,
		IsGuarded: record.Guard != nil, Installed: []installation{}, Folders: v.skillFolders(record),
	}
	if record.Package != nil {
		service.Package, service.Version = record.Package.Name, cmp.Or(record.Package.Version, record.Version)
	} else if !record.IsCommand() {
		service.Endpoint = record.URLs()[0]
	}
	if record.Guard != nil {
		service.Waiting = len(record.Guard.Waiting)
	}
	for _, server := range v.usersOf(record) {
		_, isGuarded := server.Run()
		service.Installed = append(service.Installed, installation{Server: server, IsGuarded: isGuarded})
	}
	return service
}

// skillFolders returns the folders in which a skill was installed, and which are still there.
func (v *inventory) skillFolders(record *lockfile.Record) (folders []string) {
	if record.Skill == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(record.Skill.Folders)) {
		folder := filepath.FromSlash(name)
		if !filepath.IsAbs(folder) {
			folder = filepath.Join(filepath.Dir(v.lockPath), folder)
		}
		if _, err := os.Lstat(folder); err == nil {
			folders = append(folders, folder)
		}
	}
	return folders
}

func (a *app) printListedService(service listedService) {
	where := cmp.Or(service.Endpoint, service.Package, "a command of your own")
	a.out.labelled(statusColours[service.Status], string(service.Status), "  %s  %s",
		service.Name, strings.TrimSpace(clip(where, maxAddressLength)+" "+service.Version))
	state := "  guarded"
	if len(service.Installed) > 0 && !slices.ContainsFunc(service.Installed, func(i installation) bool { return i.IsGuarded }) {
		state = "  pinned, but not guarded in any client"
	} else if len(service.Installed) == 0 && strings.HasPrefix(service.Identifier, lockfile.CommandPrefix) {
		state = "  pinned, but not guarded in any client that Placard knows of"
	}
	switch {
	case service.Waiting > 0:
		a.out.labelled(yellow, state, "; %s for placard review", plural(service.Waiting, "change waits", "changes wait"))
	case service.IsGuarded:
		a.out.line("%s", state)
	case service.Kind == catalog.KindMCP:
		a.out.line("  not guarded")
	}
	for _, installed := range service.Installed {
		text := describeSetting(installed.Server)
		if installed.Name != service.Name {
			text += ", as " + installed.Name
		}
		if service.IsGuarded && !installed.IsGuarded {
			text += ", which does not go through the guard"
		}
		a.out.line("  in %s", text)
	}
	for _, folder := range service.Folders {
		a.out.line("  in %s", folder)
	}
}

// describeSetting says where a server's setting is.
func describeSetting(server install.Server) string {
	text := server.File
	if server.Client != "" {
		text = fmt.Sprintf("%s (%s)", server.Client, server.File)
	}
	if server.Project != "" {
		text += ", for " + server.Project
	}
	return text
}
