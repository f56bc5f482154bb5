package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// copiedTables lists what a backup holds. Each table refers only to those before it. Sessions are not worth keeping.
// The table "visits" holds the requests of each source's last crawl; see [Reader.LastCrawl].
var copiedTables = []string{
	"site", "site_signatures", "counters", "accounts", "profiles", "signed", "documents", "pages", "api_keys", "audit",
	"sources", "visits", "feeds", "listings", "requests", "models", "vectors",
	"mirrors", "mirrored_versions", "served_versions", "decisions",
	"changes", "signer_keys", "probes", "webhooks", "webhook_retries",
}

// restoresCounter names the counter of restores. A running replica that sees it change forgets what it has read.
const restoresCounter = "restores"

// ErrNotEmpty refuses a copy that would destroy data.
var ErrNotEmpty = errors.New("the database already has accounts or sources")

// CopyFrom replaces all that the database holds with a snapshot of another, in one transaction, and returns the number
// of rows copied. Each may be SQLite or PostgreSQL. Unless mayReplace is set,
// it returns [ErrNotEmpty] if there is data to lose.
func (s *Store) CopyFrom(ctx context.Context, other *Store, mayReplace bool) (int, error) {
	from, endReading, err := other.begin(ctx, other.pools.Load().readers, snapshotOptions)
	if err != nil {
		return 0, err
	}
	defer endReading()
	writers, err := s.writerPool(ctx)
	if err != nil {
		return 0, err
	}
	to, endWriting, err := s.begin(ctx, writers, nil)
	if err != nil {
		return 0, err
	}
	defer endWriting()
	if !s.isSQLite() {
		if _, err := to.ExecContext(ctx, `LOCK TABLE `+strings.Join(copiedTables, ", ")+` IN EXCLUSIVE MODE`); err != nil {
			return 0, err
		}
	}

	before, err := readStateBeforeCopy(ctx, to)
	if err != nil {
		return 0, err
	}
	if before.userRows > 0 && !mayReplace {
		return 0, ErrNotEmpty
	}
	count, err := replaceTables(ctx, from, to)
	if err != nil {
		return 0, err
	}
	if err := before.restoreKeysAndRaiseVersions(ctx, to); err != nil {
		return 0, err
	}
	return count, to.Commit()
}

// stateBeforeCopy is what must be read from a database before a copy overwrites it.
type stateBeforeCopy struct {
	site     SiteRow
	restores int64
	// userRows counts the accounts, the decisions, and the sources that placard.yaml would not bring back.
	userRows int64
}

func readStateBeforeCopy(ctx context.Context, tx *sql.Tx) (*stateBeforeCopy, error) {
	state := new(stateBeforeCopy)
	if err := tx.QueryRowContext(ctx, selectSite).Scan(siteColumns(&state.site)...); err != nil {
		return nil, err
	}
	const query = `SELECT (SELECT COUNT(*) FROM accounts) + (SELECT COUNT(*) FROM sources WHERE configured = FALSE)
		+ (SELECT COUNT(*) FROM decisions),
		COALESCE((SELECT value FROM counters WHERE name = $1), 0)`
	if err := tx.QueryRowContext(ctx, query, restoresCounter).Scan(&state.userRows, &state.restores); err != nil {
		return nil, err
	}
	return state, nil
}

// restoreKeysAndRaiseVersions writes back the site's keys from before the copy. It also raises the site's version and
// the count of restores to values that no running replica has seen, so that each one reloads.
func (before *stateBeforeCopy) restoreKeysAndRaiseVersions(ctx context.Context, tx *sql.Tx) error {
	site := before.site
	if _, err := tx.ExecContext(ctx, `UPDATE site SET version = version + $1 + 1`, site.Version); err != nil {
		return err
	}
	if site.Fingerprint != "" {
		// An old backup must not bring back a retired key. Raising the generation (the column "edition")
		// causes every profile and page in the backup to be signed again with the current key.
		const query = `UPDATE site SET keys = $1, fingerprint = $2, edition = edition + $3 + 1`
		if _, err := tx.ExecContext(ctx, query, site.Keys, site.Fingerprint, site.Generation); err != nil {
			return err
		}
	}
	const query = `INSERT INTO counters VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2`
	_, err := tx.ExecContext(ctx, query, restoresCounter, before.restores+1)
	return err
}

// replaceTables empties each of copiedTables and fills it again, and returns the number of rows copied.
func replaceTables(ctx context.Context, from, to *sql.Tx) (int, error) {
	for _, table := range slices.Backward(copiedTables) {
		if _, err := to.ExecContext(ctx, `DELETE FROM `+table); err != nil { //nolint:gosec // the names are ours
			return 0, err
		}
	}
	total := 0
	for _, table := range copiedTables {
		count, err := copyTable(ctx, from, to, table)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", table, err)
		}
		total += count
	}
	return total, nil
}

// CheckIntegrity reads a whole SQLite file, and returns an error if it is damaged.
func (s *Store) CheckIntegrity(ctx context.Context) error {
	result, err := queryValue[string](ctx, s.Reader, `PRAGMA integrity_check`)
	if err != nil {
		return err
	}
	if result != "ok" {
		return fmt.Errorf("it is damaged: %s", result)
	}
	return nil
}

// RequireData returns an error for a database that Placard has never used, such as another program's.
func (s *Store) RequireData(ctx context.Context) error {
	const query = `SELECT (SELECT COUNT(*) FROM counters) + (SELECT COUNT(*) FROM accounts) + (SELECT version FROM site)`
	count, err := queryValue[int](ctx, s.Reader, query)
	if err != nil {
		return err
	}
	if count == 0 {
		return errors.New("it holds nothing of Placard's")
	}
	return nil
}

// CloseAsSingleFile closes a SQLite database after moving its write-ahead log into the main file, so that this one
// file holds everything. [Store.Close] would not report that a full disk had prevented the move.
func (s *Store) CloseAsSingleFile(ctx context.Context) error {
	p := s.pools.Load()
	err := p.leaveWALMode(ctx)
	return errors.Join(err, p.close())
}

// leaveWALMode closes the readers, which would block the change, and turns the write-ahead log off.
func (p *pools) leaveWALMode(ctx context.Context) error {
	if p.readOnlyCause != nil {
		return p.readOnlyCause
	}
	if err := p.readers.Close(); err != nil {
		return err
	}
	_, err := p.writers.ExecContext(ctx, `PRAGMA journal_mode = delete`)
	return err
}
