package store_test

import (
	"database/sql"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/placard/placard/internal/backend/store"
	. "github.com/placard/placard/internal/testing/servertest"
)

func open(t *testing.T, database string) *store.Store {
	db := Must(store.Open(t.Context(), database))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestReplicasSetUpAndCountTogether(t *testing.T) {
	OnEachDatabase(t, func(t *testing.T, database string) {
		var replicas sync.WaitGroup
		var seen sync.Map
		for range 4 {
			replicas.Go(func() {
				db := open(t, database)
				for range 20 {
					Must(0, db.Write(t.Context(), func(tx store.Tx) error {
						number := Must(tx.Increment(t.Context(), "test"))
						if _, isRepeated := seen.LoadOrStore(number, true); isRepeated {
							t.Error("two writers got one number")
						}
						return nil
					}))
				}
			})
		}
		replicas.Wait()
	})
}

func TestManyCanOpenANewSQLiteFileAtOnce(t *testing.T) {
	for range 10 {
		path := filepath.Join(t.TempDir(), store.File)
		var openers sync.WaitGroup
		for range 12 {
			openers.Go(func() {
				db, err := store.Open(t.Context(), path)
				if err != nil {
					t.Error(err)
					return
				}
				_ = db.Close()
			})
		}
		openers.Wait()
	}
}

func TestAWriteIsAtomicAndAViewIsASnapshot(t *testing.T) {
	OnEachDatabase(t, func(t *testing.T, database string) {
		db := open(t, database)
		ctx := t.Context()
		failure := errors.New("it failed")
		add := func(name string, result error) error {
			return db.Write(ctx, func(tx store.Tx) error {
				Must(tx.AddAccount(ctx, &store.Account{Name: name}))
				return result
			})
		}
		if err := add("lost", failure); !errors.Is(err, failure) || Must(db.Account(ctx, "lost")) != nil {
			t.Errorf("a failed write gave %v, or was kept", err)
		}
		Must(0, db.View(ctx, func(r store.Reader) error {
			Must(r.Site(ctx))
			Must(0, add("late", nil))
			if Must(r.Account(ctx, "late")) != nil || Must(db.Account(ctx, "late")) == nil {
				t.Error("a view saw a later write, or a read did not")
			}
			return nil
		}))
	})
}

func TestANewerFormatIsRefused(t *testing.T) {
	OnEachDatabase(t, func(t *testing.T, database string) {
		driver := "sqlite"
		if open(t, database).Path == "" {
			driver = "pgx"
		}
		raw := Must(sql.Open(driver, database))
		defer func() { _ = raw.Close() }()
		Must(raw.ExecContext(t.Context(), `INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, TRUE)`))
		if _, err := store.Open(t.Context(), database); err == nil || !strings.Contains(err.Error(), "format 999") {
			t.Errorf("got %v", err)
		}
	})
}

func TestAnErrorHoldsNoPassword(t *testing.T) {
	closed := Listen()
	_ = closed.Close()
	for _, address := range []string{
		"postgres://me:hunter2@" + closed.Addr().String() + "/db",
		"postgres://me:hunter2%zz@/db",
		"mysql://me:hunter2@db/x",
		"password=hunter2",
	} {
		if _, err := store.Open(t.Context(), address); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v", address, err)
		}
	}
}
