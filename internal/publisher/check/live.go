package check

import (
	"context"
	"errors"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/connect"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/advice"
	"github.com/placard/placard/trust"
)

// checkLiveServers compares each MCP entry with its running server, if the options ask for that. It
// returns an error only if the user's credentials cannot be had.
func (c *checker) checkLiveServers(ctx context.Context) error {
	if c.options.Live == nil {
		return nil
	}
	var servers []discover.Entry
	for _, entry := range c.discovered.Entries {
		if catalog.KindOf(entry.Entry.Type) == catalog.KindMCP && entry.Status != trust.Failed {
			servers = append(servers, entry)
		}
	}
	// One server's key must not be shown to all the others that the site lists.
	sendCredentials := len(servers) == 1
	for _, entry := range servers {
		if err := c.checkLiveServer(ctx, entry, sendCredentials); err != nil {
			return err
		}
	}
	return nil
}

// checkLiveServer connects to an entry's server, and reports how it differs from what the entry claims.
func (c *checker) checkLiveServer(ctx context.Context, entry discover.Entry, sendCredentials bool) error {
	s := c.scopeOf(entry.Document, MCP).at(entry.Entry.Pointer)
	options := connect.Options{Find: c.options.Find, Require: trust.Unsigned, Lock: c.options.Lock, ReadOnly: true}
	options.Find.Entry = entry.Identifier
	service, err := connect.Verify(ctx, c.target, options)
	if err != nil {
		s.reportConnectionFailure(err, sendCredentials)
		return nil
	}
	var credentials connect.Credentials
	if sendCredentials {
		credentials, err = c.options.Live(service.Remotes[:1])
		if err != nil {
			return err
		}
	}
	session, err := service.MCP(ctx, credentials)
	if err != nil {
		s.reportConnectionFailure(err, sendCredentials)
		return nil
	}
	for _, difference := range session.Differences {
		s.report(
			catalog.Warning,
			"claims-differ",
			service.Redact(difference),
			"run placard sync or correct placard.yaml, and build again",
		)
	}
	_ = session.Close()
	return nil
}

// reportConnectionFailure reports why a server could not be compared with its entry. If the server is
// there, that is an error only when the user gave credentials for it.
func (s scope) reportConnectionFailure(err error, sendCredentials bool) {
	switch {
	case errors.Is(err, connect.ErrUnreachable), errors.Is(err, connect.ErrRejected), errors.Is(err, connect.ErrNotFound):
		s.report(catalog.Error, "no-server", advice.Explain(err), "start the server, or correct its address")
	case s.options.Lock != "" && sendCredentials:
		s.report(catalog.Error, "not-compared", advice.Explain(err),
			"check the credentials; a change from the lock file needs placard connect --accept")
	default:
		s.report(catalog.Warning, "not-compared", advice.Explain(err),
			"give what it needs, and name the server with --entry if the site has several")
	}
}
