package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/rest"
	"github.com/placard/placard/internal/server"
	"github.com/placard/placard/internal/site"
)

type serveFlags struct {
	databaseFlags
	fetch   fetchFlags
	model   modelFlag
	listen  string
	proxies []string
}

func (a *app) serve() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the signed site, host agent profiles, and run a registry",
		Long: "Serve the same documents that placard build writes, with their media types, CORS\n" +
			"and caching headers. With profiles: in the source, host agent profiles too,\n" +
			"and with registry:, crawl and answer searches. Put it behind a proxy that\nterminates TLS for the domain.",
		Example: "  placard serve\n  placard serve --listen :8080 --database postgres://placard@db/placard",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.runServer(cmd, &f) },
	}
	f.addTo(cmd)
	f.fetch.addTo(cmd)
	f.model.addTo(cmd)
	cmd.Flags().StringVar(&f.listen, "listen", cmp.Or(os.Getenv("PLACARD_LISTEN"), "127.0.0.1:8080"), "the `ADDR` to listen on (PLACARD_LISTEN)")
	cmd.Flags().StringSliceVar(&f.proxies, "trusted-proxy", strings.Fields(strings.ReplaceAll(os.Getenv("PLACARD_TRUSTED_PROXY"), ",", " ")),
		"believe the X-Forwarded-For of a proxy in this `CIDR` (PLACARD_TRUSTED_PROXY)")
	return cmd
}

func (a *app) runServer(cmd *cobra.Command, f *serveFlags) error {
	ctx := cmd.Context()
	config := server.Config{Data: f.dataFolder(), Log: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))}
	var err error
	if config.Find, err = f.fetch.options(); err != nil {
		return err
	}
	if config.Proxies, err = ranges("--trusted-proxy", f.proxies); err != nil {
		return err
	}
	if err := f.check(); err != nil {
		return err
	}
	if config.Project, err = site.Open(string(f.source)); err != nil {
		return err
	}
	if config.Listener, err = new(net.ListenConfig).Listen(ctx, "tcp", f.listen); err != nil {
		return fmt.Errorf("%w; name a free address with --listen, such as 127.0.0.1:8081", err)
	}
	defer func() { _ = config.Listener.Close() }()
	if config.Store, err = a.openStore(ctx, &f.databaseFlags, true); err != nil {
		return err
	}
	defer func() { _ = config.Store.Close() }()
	if config.Project.Source.Registry != nil {
		if config.Model, err = a.loadModel(ctx, f.model, config.Find); err != nil {
			return err
		}
		go fitCollector(ctx)
	}
	running, err := server.New(ctx, config)
	if err != nil {
		return err
	}
	a.warn(running.Warnings...)
	what := plural(running.Site.Draft().Entries, "entry", "entries")
	if running.Profiles != nil {
		what = strings.TrimPrefix(what+" and profiles", "0 entries and ")
	}
	a.log.line("Serving %s for %s at %s", what, config.Project.Source.Domain, running.URL)
	if running.Profiles != nil {
		a.log.line("Get a key with placard admin account add NAME. The API: %s%s/openapi.json", running.URL, rest.Prefix)
	}
	if r := running.Registry; r != nil {
		a.log.line("The registry has %s. Try: placard search 'what you need' --registry %s", plural(r.Index.Len(), "entry", "entries"), running.URL)
	}
	a.log.line("Try: placard verify %s", running.URL)
	return running.Serve(ctx)
}
