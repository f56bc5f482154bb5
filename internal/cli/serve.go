package cli

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"
	"os"

	"github.com/spf13/cobra"

	"github.com/placard/placard/internal/server"
)

func (a *app) serve() *cobra.Command {
	var s source
	var listen, data string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the signed site over HTTP",
		Long: "Serve the same documents that placard build writes, with their media types, CORS\n" +
			"and caching headers. Put it behind a proxy that terminates TLS for the domain.",
		Example: "  placard serve\n  placard serve --listen :8080",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			project, err := s.open()
			if err != nil {
				return err
			}
			listener, err := new(net.ListenConfig).Listen(cmd.Context(), "tcp", listen)
			if err != nil {
				return fmt.Errorf("%w; name a free address with --listen, such as 127.0.0.1:8081", err)
			}
			defer func() { _ = listener.Close() }()
			running, err := server.New(server.Config{
				Project: project, Listener: listener, Data: cmp.Or(data, s.beside(".placard/data")),
				Log: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)),
			})
			if err != nil {
				return err
			}
			a.warn(running.Site.Warnings...)
			a.log.line("Serving %s for %s at %s", plural(running.Site.Entries, "entry", "entries"), project.Domain(), running.URL)
			a.log.line("Try: placard verify %s", running.URL)
			return running.Serve(cmd.Context())
		},
	}
	s.addTo(cmd)
	cmd.Flags().StringVar(&listen, "listen", cmp.Or(os.Getenv("PLACARD_LISTEN"), "127.0.0.1:8080"), "the `ADDR` to listen on (PLACARD_LISTEN)")
	cmd.Flags().StringVar(&data, "data", os.Getenv("PLACARD_DATA"), "the `DIR` that the server keeps its own files in (PLACARD_DATA; default .placard/data beside the source)")
	return cmd
}
