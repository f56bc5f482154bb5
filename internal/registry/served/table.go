// Package served holds the records that the MCP Registry API shows, and knows when each last changed.
//
// The index decides what is shown. The store only remembers what has been shown, so that another mirror
// can learn of every change, even one that no source reported: a record was hidden, or its source was removed.
package served

import (
	"cmp"
	"slices"
	"time"

	"github.com/placard/placard/internal/index"
)

// A Key identifies a version of a server.
type Key struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

// Compare orders keys by name, and then by version as text, as the official registry does.
func (k Key) Compare(other Key) int {
	if order := cmp.Compare(k.Name, other.Name); order != 0 {
		return order
	}
	return cmp.Compare(k.Version, other.Version)
}

// A Row is one record of the API. Its Record is nil if it was once shown and is now gone.
type Row struct {
	Key
	index.ServerVersion
	// changedAt is in Unix microseconds.
	changedAt int64
}

// ChangedAt returns when this registry last saw the row change.
func (r *Row) ChangedAt() time.Time { return time.UnixMicro(r.changedAt).UTC() }

// hash stands for all that is shown of a row. It is never 0, which marks a row that is gone.
func (r *Row) hash() int64 {
	hash := r.Record.Server().Hash<<3 | 1
	if r.IsLatest {
		hash |= 2
	}
	if r.IsDeleted {
		hash |= 4
	}
	return int64(hash) //nolint:gosec // It is only compared.
}

// A Table holds rows in the order of their keys. It never changes.
type Table []*Row

// newTable returns the rows that a view shows, without their times.
func newTable(view *index.View) (table Table, nextExpiry time.Time) {
	byName, nextExpiry := view.Servers()
	for name, versions := range byName {
		for _, version := range versions {
			table = append(table, &Row{Key: Key{Name: name, Version: version.Record.Server().Version}, ServerVersion: version})
		}
	}
	table.sort()
	return table, nextExpiry
}

func (t Table) sort() { slices.SortFunc(t, func(a, b *Row) int { return a.Compare(b.Key) }) }

func (t Table) find(key Key) (position int, isFound bool) {
	return slices.BinarySearchFunc(t, key, func(row *Row, key Key) int { return row.Compare(key) })
}

// After returns the rows whose keys follow one.
func (t Table) After(key Key) Table {
	position, isFound := t.find(key)
	if isFound {
		position++
	}
	return t[position:]
}

// Named returns the versions of one server.
func (t Table) Named(name string) Table {
	start, _ := t.find(Key{Name: name})
	end, _ := t.find(Key{Name: name + "\x00"})
	return t[start:end]
}
