package cli

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/install"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/format/shell"
	"github.com/placard/placard/trust"
)

// A checkedRemote is a client's remote server, as placard run would reach it.
type checkedRemote struct {
	server  install.Server
	options connect.Options
	service *connect.Service
	// flags are those of the user's that a command which they are told to run needs too.
	flags []string
}

// checkServers gives an error to each change whose server would not work behind the guard. It writes nothing.
func (a *app) checkServers(
	cmd *cobra.Command, f *guardFlags, lock *lockfile.File, changes []*install.Change,
) (map[*install.Change]*checkedRemote, error) {
	const atOnce = 8
	// The user already has the server, so it may be unsigned. One whose signature has failed still does not pass.
	flags := trustFlags{targetFlags: targetFlags{fetch: f.fetch}, lockFile: f.lockFile, require: "none"}
	remotes := map[*install.Change]*checkedRemote{}
	for _, change := range changes {
		if change.Err = change.Server.CheckWrappable(); change.Err != nil || change.Server.URL() == "" {
			continue
		}
		options, err := flags.connectOptions(change.Server.URL())
		if err != nil {
			return nil, err
		}
		options.Kind, options.Transport, options.ReadOnly = catalog.KindMCP, change.Server.Transport(), true
		remotes[change] = &checkedRemote{server: change.Server, options: options, flags: inheritedFlags(cmd)}
	}
	var group errgroup.Group
	group.SetLimit(atOnce)
	for change, remote := range remotes {
		group.Go(func() error {
			if change.Err = remote.check(cmd.Context()); change.Err != nil {
				return cmd.Context().Err()
			}
			change.Flags = remote.runFlags()
			record := lock.ByIdentifier(remote.service.Entry.Identifier)
			if record != nil && record.Guard != nil && serverNamePattern.MatchString(record.Guard.Name) {
				change.PinName = record.Guard.Name
			}
			return nil
		})
	}
	return remotes, group.Wait()
}

func (r *checkedRemote) check(ctx context.Context) error {
	if err := r.checkAddress(); err != nil {
		return err
	}
	if err := r.verify(ctx); err != nil {
		return err
	}
	// A card may list the user's address after another, and the user's headers are meant for theirs alone.
	if i := slices.IndexFunc(r.service.Remotes, r.isUsersEndpoint); i > 0 {
		r.options.Transport = r.service.Remotes[i].Transport
		if err := r.verify(ctx); err != nil {
			return err
		}
	}
	switch {
	case r.service.Package != nil || !r.isUsersEndpoint(r.service.Remotes[0]):
		return fmt.Errorf(
			"its card prefers another address; to use that one, run: %s --guard --client CLIENT",
			r.command("install"),
		)
	case r.service.Report.Preview != "" && !r.options.LockPreviews:
		return errors.New("it is a preview of another site, whose pins are kept only in a file that you name with --lock")
	}
	return r.checkSession(ctx)
}

// checkAddress refuses an address that placard run would not dial.
func (r *checkedRemote) checkAddress() error {
	parsed, _ := url.Parse(r.server.URL()) // The server is wrappable.
	address, _ := netip.ParseAddr(parsed.Hostname())
	isAllowed := slices.ContainsFunc(
		r.options.Find.AllowNets,
		func(allowed netip.Prefix) bool { return allowed.Contains(address) },
	)
	switch {
	case address.IsLoopback() || strings.EqualFold(parsed.Hostname(), "localhost"):
		return nil
	case parsed.Scheme != "https":
		return errors.New("the guard speaks plain HTTP only to this machine; change its URL to https://")
	case address.IsPrivate() && !isAllowed:
		return fmt.Errorf("its address is a private one; run this again with --allow-net %s", address)
	}
	return nil
}

func (r *checkedRemote) verify(ctx context.Context) (err error) {
	r.service, err = connect.Verify(ctx, r.server.URL(), r.options)
	if refusal, ok := errors.AsType[*connect.Refusal](err); ok && refusal.Changed {
		return fmt.Errorf("%w; to see why and what allows it, run: %s", err, r.command("connect"))
	}
	if _, isAmbiguous := errors.AsType[*connect.AmbiguousError](err); isAmbiguous {
		return fmt.Errorf(
			"its site has several entries for it; choose one with: %s --guard --client CLIENT",
			r.command("install"),
		)
	}
	if errors.Is(err, connect.ErrNotFound) {
		return fmt.Errorf("no MCP server could be reached there; if it is on a private network, run this again with "+
			"--allow-net CIDR, and otherwise see why with: %s", r.command("verify"))
	}
	return err
}

func (r *checkedRemote) isUsersEndpoint(remote catalog.Remote) bool {
	client := r.service.Report.Client().Transport.(*fetch.Client)
	users, _ := url.Parse(r.server.URL())
	listed, err := url.Parse(remote.URL)
	return err == nil && install.IsSameAddress(client.Canonical(listed).String(), client.Canonical(users).String())
}

// checkSession opens a session, which is the only way to learn that the client has been signing in by itself.
func (r *checkedRemote) checkSession(ctx context.Context) error {
	headers, lacksKey := r.server.LiteralHeaders()
	session, err := r.service.MCP(ctx, connect.Credentials{Headers: headers, TokenDir: tokenFolder()})
	if err == nil {
		_ = session.Close()
	}
	// A server may list its tools to anyone, and ask for a sign-in only when one is called.
	lacksSignIn := err == nil && r.server.SetsUpSignIn() && len(signInsTo(ctx, r.options, r.server.URL())) == 0
	switch {
	case errors.Is(err, connect.ErrUnauthorized) && lacksKey:
		return nil // The client will supply the key.
	case lacksSignIn || errors.Is(err, connect.ErrNeedsSignIn) || errors.Is(err, connect.ErrNeedsClientID):
		return fmt.Errorf(
			"the client signs in to it with OAuth, and Placard cannot use that sign-in; run %s, and then this again",
			r.command("login", r.runFlags()...),
		)
	case errors.Is(err, connect.ErrUnauthorized):
		return errors.New("it wants a key, and its setting has none that it accepts; correct its headers")
	}
	return err
}

// signInsTo returns the stored sign-ins for an address or an identifier. Any that cannot be read is of no use.
func signInsTo(ctx context.Context, options connect.Options, target string) []connect.SignIn {
	signIns, _ := storedSignIns(ctx, options)
	return slices.DeleteFunc(signIns, func(s connect.SignIn) bool { return !s.Matches(target) })
}

// runFlags returns the flags that placard run needs for this server. With none, a signed one is held to its signature.
func (r *checkedRemote) runFlags() (flags []string) {
	if !r.service.Entry.Status.AtLeast(trust.Identity) {
		flags = append(flags, "--require", "none")
	}
	if r.options.Transport != "" {
		flags = append(flags, "--transport", r.options.Transport)
	}
	return flags
}

// command returns a command of placard for this server.
func (r *checkedRemote) command(name string, flags ...string) string {
	return strings.TrimSpace(
		"placard " + name + " " + shell.Quote(r.server.URL()) + " " + shellLine(slices.Concat(flags, r.flags)),
	)
}

// remember records the server as guarded. It is verified again, since the check was not allowed to write.
func (r *checkedRemote) remember(ctx context.Context, name string) error {
	r.options.ReadOnly = false
	if r.service.Entry.Status.AtLeast(trust.Identity) {
		r.options.Require = trust.Identity
	}
	if err := r.verify(ctx); err != nil {
		return err
	}
	return r.service.Guarded(name).Remember()
}
