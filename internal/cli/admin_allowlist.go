package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/client/install"
	"github.com/placard/placard/internal/client/launch"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/index/approval"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/registry/review"
	"github.com/placard/placard/internal/server/restapi"
	"github.com/placard/placard/trust"
)

// An allowlist is the part of managed-settings.json that VS Code and Copilot both read.
// It has no "serverName", since a user can give any server any name.
type allowlist struct {
	Allowed []serverMatcher `json:"allowedMcpServers"`

	// programs holds the paths at which users have placard.
	programs []string
	// registries holds the URLs by which users know this registry.
	registries []string
	hasAdded   map[string]bool
	warnings   []string
}

// A serverMatcher has exactly one member. In a URL, * is a wildcard. A command must match word for word.
type serverMatcher struct {
	URL     string   `json:"serverUrl,omitzero"`
	Command []string `json:"serverCommand,omitzero"`
}

func (ad *admin) allowlistCommand() *cobra.Command {
	var programs, registries []string
	cmd := &cobra.Command{
		Use:     "allowlist",
		Short:   "Print the approved MCP servers as the managed settings of VS Code and Copilot",
		Example: "  placard admin allowlist --program /usr/local/bin/placard > managed-settings.json",
		Args:    cobra.NoArgs,
		RunE: ad.withStore(mustExist, func(ctx context.Context, db *store.Store, _ []string) error {
			servers, err := review.Open(db).ApprovedServers(ctx, account.CommandLine)
			if err != nil {
				return err
			}
			// An empty list allows nothing, whereas null would allow everything.
			list := &allowlist{Allowed: []serverMatcher{}, programs: programs, hasAdded: map[string]bool{}}
			if programs == nil {
				program, _ := stableProgramPath()
				list.programs = []string{cmp.Or(program, "placard")}
			}
			if list.registries, err = ad.ownRegistryURLs(registries); err != nil {
				return err
			}
			for _, server := range servers {
				list.addServer(server)
			}
			ad.warn(slices.Compact(list.warnings)...)
			return ad.out.json(list)
		}),
	}
	cmd.Flags().StringArrayVar(&programs, "program", nil,
		"the `PATH` of placard on users' machines, for servers behind placard run (default this program's)")
	cmd.Flags().StringArrayVar(&registries, "registry", nil,
		"this registry's `URL` in users' settings (default https:// and the domain in placard.yaml)")
	return cmd
}

// ownRegistryURLs returns the addresses that were typed, or else the one that placard.yaml implies.
func (ad *admin) ownRegistryURLs(typed []string) (addresses []string, err error) {
	for _, text := range typed {
		address, err := config.RegistryURL(text)
		if err != nil {
			return nil, fmt.Errorf("--registry: %w", err)
		}
		addresses = append(addresses, mcpregistry.BaseOf(strings.TrimSuffix(address, restapi.Prefix)))
	}
	if addresses != nil {
		return addresses, nil
	}
	path := ad.database.config.path
	data, err := os.ReadFile(path) //nolint:gosec // The user named the file.
	if errors.Is(err, fs.ErrNotExist) {
		ad.warn("the commands that placard install mcp:NAME writes are left out; give this registry's URL with --registry")
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	site, err := config.Parse(path, data)
	if err != nil {
		return nil, err
	}
	return []string{"https://" + site.Domain}, nil
}

func (a *allowlist) add(matcher serverMatcher) {
	if key := fmt.Sprintf("%q", matcher); !a.hasAdded[key] {
		a.hasAdded[key] = true
		a.Allowed = append(a.Allowed, matcher)
	}
}

// addServer allows a server as a client would reach it by itself, and as placard install puts it behind the guard.
func (a *allowlist) addServer(l *listing.Listing) {
	members := l.Members()
	identifier := members.Text("identifier")
	card := l.ServerCard()
	if card == nil {
		return // It has neither an endpoint nor a package.
	}
	service := &connect.Service{
		Report: &discover.Report{Target: identifier},
		Entry:  discover.Entry{Identifier: identifier, Entry: &catalog.Entry{Version: members.Text("version")}},
	}
	service.Entry.Status = l.Verification.Status
	if l.Verification.IsMirrored() {
		service.Entry.Registry = l.Verification.ListedBy
	}
	services := []*connect.Service{service}
	for _, registry := range a.registries {
		// placard install mcp:NAME takes the record from this registry, which gives it an identifier of its own and no signature.
		entry := discover.Entry{
			Identifier: serverjson.Identifier(hostname.FromRawURL(registry), card.Name),
			Entry:      &catalog.Entry{Version: l.Server(members).Object().Text("version")},
			Registry:   registry,
		}
		entry.Status = trust.Unsigned
		services = append(services, &connect.Service{Report: service.Report, Entry: entry})
	}
	leaveOut := func(what, why string) {
		a.warnings = append(a.warnings, fmt.Sprintf("%.200q: %.200q is left out, since %s", identifier, what, why))
	}

	for _, endpoint := range approval.TermsOf(l).Offer().Endpoints {
		if address, isExact := exactURL(endpoint.Name); isExact {
			a.add(serverMatcher{URL: address})
		} else {
			leaveOut(endpoint.Name, "it is not one fixed URL; add the ones that you use")
		}
	}
	if remotes := card.Remotes(); len(remotes) > 0 {
		for _, s := range services {
			s.Entry.Card = card
			request := install.Request{Identifier: s.Entry.Identifier, Remotes: remotes, Name: nameInRegistry(s)}
			if name, _, _, err := install.Describe(request); err == nil {
				a.addGuarded(s, name)
			}
		}
	}
	for _, pkg := range card.Packages {
		service.Package = &pkg
		plan, err := planPackage(service, install.Request{Vars: map[string]string{}, Environment: map[string]string{}})
		if err != nil {
			leaveOut(pkg.Identifier, "it needs a value from its user, or cannot be run; add the command that you use")
			continue
		}
		for _, s := range services {
			s.Package = &pkg
			a.addGuarded(s, cmp.Or(install.PackageName(card.Name), "server"))
		}
		if slices.ContainsFunc(plan.Args, func(argument launch.Text) bool { return argument.Secrets() != nil }) {
			continue // Only the guard keeps the secret out of the command.
		}
		command := append([]string{plan.Program}, plan.Command(nil).Args...)
		a.add(serverMatcher{Command: command})
		if plan.Program == "npx" && command[1] == "-y" {
			a.add(serverMatcher{Command: slices.Concat(command[:1], command[2:])}) // VS Code's own gallery writes no -y.
		}
	}
}

// addGuarded allows what placard install IDENTIFIER writes for a service behind the guard.
func (a *allowlist) addGuarded(service *connect.Service, name string) {
	for _, program := range a.programs {
		command := slices.Concat([]string{program, "run"}, runTarget(service), []string{"--name", name})
		a.add(serverMatcher{Command: command})
		if !service.Entry.Status.AtLeast(trust.Identity) {
			a.add(serverMatcher{Command: slices.Concat(command, []string{"--require", "none"})})
		}
	}
}

// exactURL returns an endpoint as the clients spell it before they compare. A publisher's * would allow other servers too.
func exactURL(endpoint string) (address string, isExact bool) {
	u, err := url.Parse(endpoint)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.ContainsAny(endpoint, `*{}$\`) {
		return "", false
	}
	if u.Scheme == "https" {
		u.Host = strings.TrimSuffix(u.Host, ":443")
	}
	u.Path, u.Fragment = cmp.Or(u.Path, "/"), ""
	return u.String(), true
}
