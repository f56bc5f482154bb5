package served

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/limit"
)

const (
	// maxAge bounds how long a table outlasts a change that time alone makes, such as a source's going stale.
	maxAge = time.Minute
	// retryAfter is how long requests that can do without the store leave it alone after it has failed.
	retryAfter = 30 * time.Second
)

// A Keeper makes the table when it is asked for, so a registry whose API nobody calls does none of this work.
// A row is recorded before it is shown. Its time is therefore later than any answer that showed it otherwise.
type Keeper struct {
	Store *store.Store
	Index *index.Index
	// CatchUp brings the index up to date with the store.
	CatchUp func(context.Context) error

	mu    sync.Mutex
	table Table
	// withPrivate is table with the private servers. It is nil until it is asked for.
	withPrivate Table
	// The table holds for as long as the index's count of changes is the same, and until validUntil.
	indexChanges int64
	validUntil   time.Time
	// failedAt is zero if the table is recorded in the store.
	failedAt time.Time
	// recorded is a copy of what the store held at position.
	recorded map[Key]mark
	position store.Position
}

// A mark is what the store holds of a row.
type mark struct{ hash, changedAt int64 }

// Table returns the current table. With needsHistory, it has every change that any replica has recorded, or the call fails.
// Without, it does not depend on the store.
func (k *Keeper) Table(ctx context.Context, needsHistory bool) (Table, error) {
	// Other requests wait for this work, so it goes on if this one's caller leaves.
	ctx = context.WithoutCancel(ctx)
	k.mu.Lock()
	defer k.mu.Unlock()
	now := k.Index.Now()
	isCurrent := k.Index.ServerChanges() == k.indexChanges && now.Before(k.validUntil)
	if isCurrent && !needsHistory {
		return k.table, nil
	}
	var err error
	mayUseStore := needsHistory || now.Sub(k.failedAt) > retryAfter
	if mayUseStore {
		var hasNews bool
		hasNews, err = k.readRecorded(ctx)
		if err == nil && isCurrent && !hasNews && k.failedAt.IsZero() {
			return k.table, nil
		}
	}

	changed := k.rebuild()
	if mayUseStore && err == nil {
		err = k.record(ctx, changed)
		k.failedAt = time.Time{}
	}
	if err != nil {
		k.failedAt = now
	}
	if err != nil && needsHistory {
		return nil, err
	}
	return k.table, nil
}

// WithPrivate returns the last table as one who may see the private servers is shown it.
// Those are never recorded, since the record of one's removal would tell everybody its name.
func (k *Keeper) WithPrivate() Table {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.withPrivate != nil {
		return k.withPrivate
	}
	const showProfiles = false
	view := k.Index.View(showProfiles)
	view.ShowsPrivate = true
	rows, _ := newTable(view)
	for _, row := range rows {
		row.changedAt = time.Unix(row.Record.Server().ChangedAt+1, 0).UnixMicro()
		if position, isPublic := k.table.find(row.Key); isPublic {
			row.changedAt = max(row.changedAt, k.table[position].changedAt)
		}
	}
	k.withPrivate = rows
	for _, row := range k.table {
		if _, isShown := rows.find(row.Key); !isShown && row.Record == nil {
			k.withPrivate = append(k.withPrivate, row)
		}
	}
	k.withPrivate.sort()
	return k.withPrivate
}

// readRecorded reads what other replicas, or earlier runs, have recorded. It reports whether there was any.
func (k *Keeper) readRecorded(ctx context.Context) (hasNews bool, err error) {
	err = k.Store.View(ctx, func(r store.Reader) error {
		position, err := r.ServedPosition(ctx)
		if err != nil {
			return err
		}
		if k.recorded == nil || position.Restores != k.position.Restores || position.Seq < k.position.Seq {
			k.recorded, k.position = map[Key]mark{}, store.Position{}
		}
		if *position == k.position {
			return nil
		}
		versions, err := r.ServedVersions(ctx, k.position.Seq)
		if err != nil {
			return err
		}
		k.remember(versions)
		k.position, hasNews = *position, true
		return nil
	})
	if err == nil && hasNews {
		// The other replica's index may be ahead of this one, which must not then undo what it recorded.
		err = k.CatchUp(ctx)
	}
	return hasNews, err
}

func (k *Keeper) remember(versions []*store.ServedVersion) {
	for _, v := range versions {
		k.recorded[Key{Name: v.Server, Version: string(v.Version)}] = mark{hash: v.Hash, changedAt: v.ChangedAt}
	}
}

// rebuild makes the table again, and returns the rows that differ from what is recorded.
func (k *Keeper) rebuild() (changed []*store.ServedVersion) {
	now := k.Index.Now()
	k.indexChanges = k.Index.ServerChanges()
	const showProfiles = false
	table, nextExpiry := newTable(k.Index.View(showProfiles))
	k.validUntil = now.Add(maxAge)
	if !nextExpiry.IsZero() && nextExpiry.Before(k.validUntil) {
		k.validUntil = nextExpiry
	}

	date := func(row *Row, hash int64) {
		old, isRecorded := k.recorded[row.Key]
		row.changedAt = old.changedAt
		if isRecorded && old.hash == hash {
			return
		}
		row.changedAt = max(now.UnixMicro(), old.changedAt+1)
		if k.recorded != nil && k.position.Seq == 0 && row.Record != nil {
			// Nothing has been shown yet, so a row can have the time at which it was stored, which is kept to the second.
			row.changedAt = min(row.changedAt, time.Unix(row.Record.Server().ChangedAt+1, 0).UnixMicro())
		}
		changed = append(changed,
			&store.ServedVersion{Server: row.Name, Version: []byte(row.Version), Hash: hash, ChangedAt: row.changedAt})
	}
	for _, row := range table {
		date(row, row.hash())
	}
	forgetBefore := k.forgetBefore()
	maps.DeleteFunc(k.recorded, func(_ Key, m mark) bool { return m.hash == 0 && m.changedAt < forgetBefore })
	k.table, k.withPrivate = table, nil
	for key := range k.recorded {
		if _, isShown := table.find(key); !isShown {
			gone := &Row{Key: key, ServerVersion: index.ServerVersion{IsDeleted: true}}
			date(gone, 0)
			k.table = append(k.table, gone)
		}
	}
	k.table.sort()
	return changed
}

func (k *Keeper) forgetBefore() int64 { return k.Index.Now().Add(-limit.KeepDeleted).UnixMicro() }

func (k *Keeper) record(ctx context.Context, changed []*store.ServedVersion) error {
	if len(changed) == 0 {
		return nil
	}
	var seq int64
	err := k.Store.Write(ctx, func(tx store.Tx) (err error) {
		seq, err = tx.PutServedVersions(ctx, changed, k.forgetBefore())
		return err
	})
	if err != nil {
		return err
	}
	k.remember(changed)
	// If another replica wrote in between, the position stays, and both changes are read next time.
	if seq == k.position.Seq+1 {
		k.position.Seq = seq
	}
	return nil
}
