package store

import (
	"context"
	"fmt"
	"slices"
)

// servedCounter numbers the changes to the table served_versions.
const servedCounter = "served"

// A ServedVersion is one version of a server that the MCP Registry API has shown.
type ServedVersion struct {
	Server  string
	Version []byte
	// Hash is that of what is shown. It is 0 once the version is gone.
	Hash int64
	// ChangedAt is in Unix microseconds.
	ChangedAt int64
}

// ServedPosition returns the position of the last change to the served versions.
func (r Reader) ServedPosition(ctx context.Context) (*Position, error) {
	return r.position(ctx, servedCounter)
}

// ServedVersions returns the versions that were written after a change.
func (r Reader) ServedVersions(ctx context.Context, afterSeq int64) ([]*ServedVersion, error) {
	columns := func(v *ServedVersion) []any { return []any{&v.Server, &v.Version, &v.Hash, &v.ChangedAt} }
	return queryRows(ctx, r, columns, `SELECT server, version, hash, changed_at FROM served_versions WHERE seq > $1`, afterSeq)
}

// PutServedVersions adds or replaces versions, and returns the number of this change.
// It forgets those that have been gone since before forgetBefore, which is in Unix microseconds.
func (t Tx) PutServedVersions(ctx context.Context, versions []*ServedVersion, forgetBefore int64) (seq int64, err error) {
	if seq, err = t.Increment(ctx, servedCounter); err != nil {
		return 0, err
	}
	for batch := range slices.Chunk(versions, batchSize) {
		args := []any{seq}
		for _, v := range batch {
			args = append(args, v.Server, v.Version, v.Hash, v.ChangedAt)
		}
		// Every row shares $1. Each has four values of its own, which start at $2.
		rows := commaList(len(batch), func(i int) string {
			return "(" + commaList(4, func(column int) string { return fmt.Sprint("$", 4*i+column+2) }) + ", $1)"
		})
		query := `INSERT INTO served_versions VALUES ` + rows +
			` ON CONFLICT (server, version) DO UPDATE SET hash = excluded.hash, changed_at = excluded.changed_at, seq = $1`
		if err := t.exec(ctx, query, args...); err != nil {
			return 0, err
		}
	}
	return seq, t.exec(ctx, `DELETE FROM served_versions WHERE hash = 0 AND changed_at < $1`, forgetBefore)
}
