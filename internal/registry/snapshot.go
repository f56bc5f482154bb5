package registry

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"time"

	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/index/cachefile"
)

// A snapshot file holds an index, and how far it had followed the store. It is only a cache: a
// start that cannot use it reads the store from the beginning.

// ErrSnapshotOutdated reports a snapshot that is sound, and was made by another program, for other settings or of other data.
var ErrSnapshotOutdated = errors.New("it was made by another build, with other settings, or from another database")

// A snapshotHead comes first in the file.
type snapshotHead struct {
	// Origin is the result of [Follower.snapshotOrigin].
	Origin string
	Groups []savedGroup
}

// A savedGroup is a [groupState] without its records.
type savedGroup struct {
	Complete, Restores int64
	Feeds              []savedFeed
}

type savedFeed struct {
	Name      string
	Revision  int64
	CheckedAt time.Time
}

func (f *Follower) groups() []*groupState {
	if f.profiles == nil {
		return []*groupState{f.crawled}
	}
	return []*groupState{f.crawled, f.profiles}
}

// snapshotOrigin describes everything but the listings that an index depends on.
func (f *Follower) snapshotOrigin(ctx context.Context) (string, error) {
	program, programErr := cachefile.Program()
	database, err := f.store.DatabaseID(ctx)
	model := "none"
	if f.Index.Model != nil {
		model = "model " + f.Index.Model.VocabularyID
	}
	return fmt.Sprintln(program, database, f.Index.Domain, len(f.groups()), model), errors.Join(programErr, err)
}

// Save writes a snapshot of the index to a file, and returns the [index.Index.Changes] that it holds.
// It stops searches only for as long as copying the index's arrays takes.
func (f *Follower) Save(ctx context.Context, path string) (changes int64, err error) {
	var head snapshotHead
	if head.Origin, err = f.snapshotOrigin(ctx); err != nil {
		return 0, err
	}
	snapshot, err := f.takeSnapshot(&head)
	if err != nil {
		return 0, err
	}
	return snapshot.Changes, cachefile.Write(path, func(out *gob.Encoder) error {
		return errors.Join(out.Encode(head), snapshot.Write(out))
	})
}

func (f *Follower) takeSnapshot(head *snapshotHead) (*index.Snapshot, error) {
	for _, state := range f.groups() {
		state.mu.Lock()
		defer state.mu.Unlock()
		if state.lastApplied != state.complete.Load() {
			return nil, errors.New("the index has read only a part of the database's changes")
		}
		group := savedGroup{Complete: state.lastApplied, Restores: state.restores.Load()}
		for name, feed := range state.feeds {
			group.Feeds = append(group.Feeds, savedFeed{Name: name, Revision: feed.revision, CheckedAt: feed.CheckedAt()})
		}
		head.Groups = append(head.Groups, group)
	}
	return f.Index.Snapshot(), nil
}

// Restore gives a follower that has read nothing the index in a snapshot file. With an error, nothing has changed.
// Nothing else may use the follower or its index meanwhile.
func (f *Follower) Restore(ctx context.Context, path string) error {
	return cachefile.Read(path, func(in *gob.Decoder) error { return f.restore(ctx, in) })
}

func (f *Follower) restore(ctx context.Context, in *gob.Decoder) error {
	var head snapshotHead
	if in.Decode(&head) != nil {
		return ErrSnapshotOutdated
	}
	if err := f.checkSnapshot(ctx, head); err != nil {
		return err
	}

	restored := NewFollower(f.store, nil, f.profiles != nil)
	feeds := map[string]*indexedFeed{}
	for i, state := range restored.groups() {
		group := head.Groups[i]
		state.lastApplied = group.Complete
		state.complete.Store(group.Complete)
		state.restores.Store(group.Restores)
		for _, saved := range group.Feeds {
			feed := state.feedNamed(saved.Name)
			feed.revision = saved.Revision
			feed.SetCheckedAt(saved.CheckedAt)
			feeds[saved.Name] = feed
		}
	}
	x, records, err := index.Read(f.Index.Config, in, func(name string) *index.Feed { return feeds[name].Feed })
	if err != nil {
		return err
	}
	for _, record := range records {
		feed := feeds[record.Feed().Name]
		feed.records = append(feed.records, record)
	}
	f.Index, f.crawled, f.profiles = x, restored.crawled, restored.profiles
	return nil
}

// checkSnapshot returns nil if following the store from a snapshot gives what following it from the beginning would.
// That is not so if the database has been put back to an earlier state, which may since have gone another way.
func (f *Follower) checkSnapshot(ctx context.Context, head snapshotHead) error {
	origin, err := f.snapshotOrigin(ctx)
	if err != nil {
		return err
	}
	if head.Origin != origin {
		return ErrSnapshotOutdated
	}
	for i, state := range f.groups() {
		group := head.Groups[i]
		position, err := f.store.Position(ctx, state.group)
		if err != nil {
			return err
		}
		revisions, err := f.store.FeedRevisions(ctx, state.group)
		if err != nil {
			return err
		}
		isCurrent := position.Restores == group.Restores && position.Seq >= group.Complete
		for _, feed := range group.Feeds {
			revision := revisions[feed.Name]
			isCurrent = isCurrent && (revision == feed.Revision || revision > group.Complete)
		}
		if !isCurrent {
			return ErrSnapshotOutdated
		}
	}
	return nil
}
