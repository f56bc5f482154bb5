package store

import (
	"context"
	"time"
)

// A Source is a site or a catalog that a registry crawls, or an MCP registry that it mirrors.
type Source struct {
	// Name is a domain, or the URL of a catalog or an MCP registry.
	Name string `json:"source"`
	Host string `json:"-"`
	// IsMirror reports that the source is an MCP registry.
	IsMirror bool `json:"mirror,omitzero"`
	// TokenEnv names the environment variable that holds a token for this source.
	TokenEnv string `json:"tokenEnv,omitzero"`
	// Configured reports that placard.yaml names the source.
	Configured bool `json:"configured"`
	Entries    int  `json:"entries"`
	// CrawledAt is the time of the last crawl, whether or not it worked.
	CrawledAt time.Time `json:"crawledAt,omitzero"`
	// CheckedAt is the time of the last crawl that read anything.
	CheckedAt time.Time `json:"checkedAt,omitzero"`
	DueAt     time.Time `json:"dueAt"`
	// NotBefore is the time that the site asked for with Retry-After.
	NotBefore time.Time `json:"notBefore,omitzero"`
	// Failures counts the crawls that have failed in a row.
	Failures int    `json:"failures"`
	Problem  string `json:"problem,omitzero"`
	// Lease identifies the claim of the crawler that is working on the source.
	Lease string `json:"-"`

	// dueWhenLeased is the due_at that [Tx.Lease] left in the row.
	dueWhenLeased int64
}

const selectSource = `SELECT s.name, host, token_env, configured, COALESCE(entries, 0),
	crawled_at, checked_at, due_at, not_before, failures, problem, EXISTS (SELECT 1 FROM mirrors m WHERE m.source = s.name)
	FROM sources s LEFT JOIN feeds f ON f.name = s.name `

func sourceColumns(s *Source) []any {
	return []any{
		&s.Name, &s.Host, &s.TokenEnv, &s.Configured, &s.Entries,
		scanTime(&s.CrawledAt), scanTime(&s.CheckedAt), scanTime(&s.DueAt), scanTime(&s.NotBefore), &s.Failures, &s.Problem,
		&s.IsMirror,
	}
}

// Source returns the source with a name, or nil.
func (r Reader) Source(ctx context.Context, name string) (*Source, error) {
	return queryRow(ctx, r, sourceColumns, selectSource+`WHERE s.name = $1`, name)
}

// Sources returns up to maxRows sources whose names sort after the given one, in order.
func (r Reader) Sources(ctx context.Context, after string, maxRows int, onlyWithProblem bool) ([]*Source, error) {
	const query = selectSource + `WHERE s.name > $1 AND (problem <> '' OR NOT $3) ORDER BY s.name LIMIT $2`
	return queryRows(ctx, r, sourceColumns, query, after, maxRows, onlyWithProblem)
}

// ConfiguredSources returns the sources that came from placard.yaml.
func (r Reader) ConfiguredSources(ctx context.Context) ([]*Source, error) {
	return queryRows(ctx, r, sourceColumns, selectSource+`WHERE configured = TRUE`)
}

// LockSources takes the lock that lets one transaction at a time add, remove or lease sources.
func (t Tx) LockSources(ctx context.Context) error {
	_, err := t.Increment(ctx, "sources")
	return err
}

// PutSource adds a source, or replaces its settings. Either way, it becomes due at s.DueAt.
// A site that is to become a mirror, or the reverse, must be deleted first.
func (t Tx) PutSource(ctx context.Context, s *Source) error {
	const query = `INSERT INTO sources VALUES ($1, $2, $3, $4, $5, 0, NULL, 0, 0, 0, '')
		ON CONFLICT (name) DO UPDATE SET token_env = $3, configured = $4, due_at = $5`
	if err := t.exec(ctx, query, s.Name, s.Host, s.TokenEnv, s.Configured, s.DueAt.Unix()); err != nil || !s.IsMirror {
		return err
	}
	return t.exec(ctx, `INSERT INTO mirrors VALUES ($1) ON CONFLICT DO NOTHING`, s.Name)
}

// DeleteSource removes a source, but not its listings.
func (t Tx) DeleteSource(ctx context.Context, name string) error {
	return t.exec(ctx, `DELETE FROM sources WHERE name = $1`, name)
}

// LastCrawl returns the requests that package crawl saved from a source's last complete crawl, or nil.
// For a mirror it is how far the registry has been read.
func (r Reader) LastCrawl(ctx context.Context, source string) ([]byte, error) {
	return queryValue[[]byte](ctx, r, `SELECT body FROM visits WHERE source = $1`, source)
}

// PutLastCrawl replaces the requests that are saved from a source's last complete crawl.
func (t Tx) PutLastCrawl(ctx context.Context, source string, body []byte) error {
	const query = `INSERT INTO visits VALUES ($1, $2) ON CONFLICT (source) DO UPDATE SET body = $2`
	return t.exec(ctx, query, source, notNull(body))
}

// ForceFullCrawl makes a source due, and drops the requests saved from its last crawl, so that
// the next one reads everything. It does nothing if there is no source with that name.
func (t Tx) ForceFullCrawl(ctx context.Context, source string, now time.Time) error {
	if err := t.exec(ctx, `UPDATE sources SET due_at = $2 WHERE name = $1`, source, now.Unix()); err != nil {
		return err
	}
	return t.exec(ctx, `DELETE FROM visits WHERE source = $1`, source)
}
