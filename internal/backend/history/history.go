// Package history keeps the record of how a registry's entries have changed. Package feeds
// calls it for every change to a feed, in the same transaction, so no path can leave one out.
package history

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/index/listing"
)

// A Record is a change as it is stored, with what decides who may see it once its entry is gone.
type Record struct {
	ard.Change `json:",inline"`
	IsProfile  bool `json:"profile,omitzero"`
	IsPrivate  bool `json:"private,omitzero"`

	owner string
	// signer is set for a change of keys, whose Kind is not known until the signer's earlier keys have been read.
	signer string
}

// Decode reads a stored record.
func Decode(row *store.ChangeRow) (*Record, error) {
	record := new(Record)
	if err := json.Unmarshal(row.Body, record); err != nil {
		return nil, fmt.Errorf("record %d of the history is damaged: %w", row.Seq, err)
	}
	return record, nil
}

// EntryKey returns the key under which the changes to an identifier are stored, however it is spelt.
func EntryKey(identifier string) int64 { return listing.Key(urn.Canonical(identifier)) }

// A Draft collects the records for one change to a feed. Its zero value is ready for use.
type Draft struct {
	records []*Record
	// listedKeys holds the thumbprints that each signer lists now.
	listedKeys map[string][]string
}

// IsEmpty reports whether [Draft.Write] has nothing to do.
func (d *Draft) IsEmpty() bool { return len(d.records)+len(d.listedKeys) == 0 }

// Write appends the records to the history. The caller must have called [store.Tx.LockHistory].
func (d *Draft) Write(ctx context.Context, tx store.Tx, feed store.Feed, now time.Time) error {
	records, err := d.judgeKeys(ctx, tx, feed.Name)
	if err != nil {
		return err
	}
	rows := make([]*store.ChangeRow, len(records))
	for i, record := range records {
		// The ID is random, since the numbers are used again after a restore, and a receiver would take those for repeats.
		record.ID = "chg_" + rand.Text()
		record.At = now.UTC().Truncate(time.Second)
		record.IsProfile = feed.Group == store.ProfileFeeds
		body, err := json.Marshal(record, jsontext.AllowInvalidUTF8(true))
		if err != nil {
			return err
		}
		rows[i] = &store.ChangeRow{
			At:   record.At,
			Feed: feed.Name,
			Kind: string(record.Kind),
			Body: body,
			EntryKey: EntryKey(
				record.Identifier,
			),
			PublisherKey: listing.Key(record.Publisher),
			OwnerKey:     listing.Key(record.owner),
		}
	}
	return tx.AppendChanges(ctx, rows)
}
