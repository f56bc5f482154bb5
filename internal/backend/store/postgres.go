package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	postgresReaders        = 10
	postgresWriters        = 6
	postgresConnectTimeout = 5 * time.Second
)

// openPostgres connects and migrates. Even when it fails, it returns a name for the database that is safe to print.
func openPostgres(ctx context.Context, address string) (_ *pools, name string, err error) {
	config, err := postgresConfig(address)
	if err != nil {
		return nil, "in PostgreSQL", err
	}
	name = fmt.Sprintf("%s at %s:%d", config.Database, config.Host, config.Port)

	isModeChosen := strings.Contains(address, "default_query_exec_mode=")
	// Writers have their own pool, so that those that wait for a lock cannot take all the readers' connections.
	p := &pools{
		readers: openPostgresPool(config, isModeChosen, postgresReaders),
		writers: openPostgresPool(config, isModeChosen, postgresWriters),
	}
	err = p.writers.PingContext(ctx)
	if err == nil {
		err = migrate(ctx, p.writers, "")
	}
	if err != nil {
		_ = p.close()
		return nil, name, withNextStep(err, config)
	}
	return p, name, nil
}

// postgresConfig reads a URL. It adds no start-up parameter, since a pooler refuses those that it does not know.
func postgresConfig(address string) (*pgx.ConnConfig, error) {
	config, err := pgx.ParseConfig(address)
	if err != nil {
		return nil, explainBadURL(err)
	}
	if hasSplitPassword(address, config) {
		return nil, errUnreadableURL
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = postgresConnectTimeout
	}
	isAnotherServer := func(f *pgconn.FallbackConfig) bool { return f.Host != config.Host || f.Port != config.Port }
	if config.ValidateConnect == nil && slices.ContainsFunc(config.Fallbacks, isAnotherServer) {
		// The driver would take the first server that answers, which after a failover is a standby.
		config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsPrimary
	}
	return config, nil
}
