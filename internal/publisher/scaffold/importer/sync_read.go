package importer

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/client/launch"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/shell"
)

// Access is how the user lets [Sync.Refresh] reach a server.
type Access struct {
	// Credentials returns those for an endpoint.
	Credentials func([]catalog.Remote) (dial.Credentials, error)
	// AllowCommand returns nil if the user agrees to a command. placard.yaml may be a stranger's, so each one needs that.
	AllowCommand func(line string, cautions []string) error
	// TrustedFolders hold the projects in which a package may start.
	TrustedFolders []string
}

// Refresh reads a server again: where its "syncFrom" says, or else at its first endpoint, or else by starting its package.
func (s *Sync) Refresh(ctx context.Context, server Server, access Access) error {
	if server.MCP.Link == config.LinkEndpoint {
		return errLinksToEndpoint(server)
	}
	dialer, err := s.dialerFor(server, access)
	if err != nil {
		return fmt.Errorf("%s: %w", server.Name, err)
	}
	live, err := readServer(ctx, dialer)
	if err != nil && server.MCP.SyncFrom != nil {
		return fmt.Errorf("%s: %w\nIt is read where \"syncFrom\" says, at %s; if it has moved, change or remove that",
			server.Name, err, server.MCP.At("syncFrom"))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", server.Name, err)
	}
	_, err = s.update(server, live)
	return err
}

func (s *Sync) dialerFor(server Server, access Access) (*dial.Dialer, error) {
	from := server.MCP.SyncFrom
	if from != nil && from.URL == "" {
		return s.commandDialer(from.Command, access)
	}
	// The endpoints and packages are read as a client will read them.
	card, err := catalog.ParseCard(ijson.Marshal(map[string]any{
		"$schema": catalog.ServerJSONSchema, "name": "sync/sync", "version": server.Version,
		"remotes": server.MCP.Remotes, "packages": server.MCP.Packages,
	}))
	if err != nil {
		return nil, err
	}
	remotes := card.Remotes()
	if from == nil && len(server.MCP.Remotes) == 0 {
		return s.packageDialer(card.Packages, access)
	}
	var remote catalog.Remote
	if len(remotes) > 0 {
		remote = remotes[0]
	}
	// With --map for the domain, the user has said where its servers are.
	if from != nil && (len(remotes) == 0 || s.draft.Find.Map[s.site.Domain] == "") {
		// It takes the same headers as the server that is deployed.
		remote.URL = from.URL
	} else if address := server.MCP.Remotes[0].URL; strings.HasPrefix(address, "/") {
		remote.URL = "https://" + s.site.Domain + address
	}
	return s.remoteDialer(remote, access)
}

func (s *Sync) remoteDialer(remote catalog.Remote, access Access) (*dial.Dialer, error) {
	credentials, err := access.Credentials([]catalog.Remote{remote})
	if err != nil {
		return nil, err
	}
	address, err := url.Parse(remote.URL)
	if err != nil {
		address = new(url.URL) // Its host has a variable, so it is not on this machine.
	}
	client, err := s.draft.newClientFor(address)
	if err != nil {
		return nil, err
	}
	return dial.NewDialer(client, remote, credentials, s.draft.Find.Timeout)
}

func (s *Sync) commandDialer(words []string, access Access) (*dial.Dialer, error) {
	credentials, err := access.Credentials(nil)
	if err != nil {
		return nil, err
	}
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, shell.Quote(word))
	}
	if err := access.AllowCommand(strings.Join(quoted, " "), nil); err != nil {
		return nil, err
	}
	secrets := secretsIn(words)
	for _, name := range credentials.SecretVars {
		secrets = append(secrets, credentials.Vars[name])
	}
	return s.draft.newCommandDialer(Command{Words: words, Env: credentials.Vars}, nil, secrets), nil
}

// packageDialer returns the dialer for the first package that can be started.
func (s *Sync) packageDialer(packages []catalog.Package, access Access) (*dial.Dialer, error) {
	err := errors.New("it has no endpoint and no package")
	for _, pkg := range packages {
		var recipe *launch.Recipe
		if recipe, err = launch.NewRecipe(pkg, ""); err != nil {
			continue
		}
		remote := catalog.Remote{Transport: catalog.TransportStdio, Variables: slices.Clone(recipe.Variables)}
		credentials, err := access.Credentials([]catalog.Remote{remote})
		if err != nil {
			return nil, err
		}
		command, secrets, err := dial.PackageCommand(recipe, credentials, access.TrustedFolders, func(plan *launch.Plan) error {
			return access.AllowCommand(plan.String(), plan.Cautions)
		})
		if err != nil {
			return nil, err
		}
		return dial.NewCommandDialer(command, pkg.Identifier, secrets, s.draft.Find.Timeout), nil
	}
	return nil, fmt.Errorf("%w; say where it runs, with --mcp URL or a command after --", err)
}
