package registry

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/index"
)

// profileSyncTimeout is how long a request waits for the latest changes to profiles.
const profileSyncTimeout = time.Second

// A Follower keeps an index in step with the store.
//
// The store numbers the changes within each group of feeds. Crawled sources are one group, and profiles
// are another. The follower remembers how far it has got in each, and applies the feeds that have changed since.
type Follower struct {
	Index *index.Index
	// OnDamage, if set, is called for each stored listing that cannot be decoded. Such a listing is left out of the index.
	OnDamage func(ctx context.Context, feed string, err error)

	store   *store.Store
	crawled *groupState
	// profiles is nil if the site hosts none.
	profiles  *groupState
	probes    probeState
	decisions decisionState
}

// A groupState records how many of the changes to one group of feeds are in the index.
type groupState struct {
	group store.FeedGroup
	// complete is a number up to which every change has been applied. It can be read without the lock.
	complete atomic.Int64
	// restores is how many times the store had been restored from a backup. Each restore starts the numbers again.
	restores atomic.Int64

	// mu is held while changes are applied, and guards the remaining fields.
	mu    sync.Mutex
	feeds map[string]*indexedFeed
	// lastApplied is the number of the last feed that was applied. It is ahead of complete while there is a backlog.
	lastApplied int64
}

// An indexedFeed is a feed, together with its records in the index.
type indexedFeed struct {
	*index.Feed
	records []*index.Record
	// revision is the store's number for the feed's latest change.
	revision int64
}

func newGroupState(group store.FeedGroup) *groupState {
	return &groupState{group: group, feeds: map[string]*indexedFeed{}}
}

// NewFollower returns a follower that has read nothing yet.
func NewFollower(db *store.Store, x *index.Index, hasProfiles bool) *Follower {
	f := &Follower{Index: x, store: db, crawled: newGroupState(store.CrawledFeeds)}
	if hasProfiles {
		f.profiles = newGroupState(store.ProfileFeeds)
	}
	return f
}

// View returns a view of the index for one request. It first applies any changes to profiles, so that a profile that has
// been made private is never shown. If the store does not answer in time, the view shows no profiles.
func (f *Follower) View(ctx context.Context) *index.View {
	ctx, cancel := context.WithTimeout(ctx, profileSyncTimeout)
	defer cancel()
	err := f.followProfiles(ctx)
	f.followDecisionsFirst(ctx)
	return f.Index.View(err == nil)
}

// Follow applies all the changes that this replica or another has committed. cores limits its parallelism.
func (f *Follower) Follow(ctx context.Context, cores int) error {
	// A failure in one group does not hold up the other.
	decisionsErr := f.FollowDecisions(ctx)
	profilesErr := f.followProfiles(ctx)
	crawledErr := f.catchUp(ctx, f.crawled, cores)
	probesErr := f.followProbes(ctx)
	return cmp.Or(decisionsErr, profilesErr, crawledErr, probesErr)
}

func (f *Follower) followProfiles(ctx context.Context) error {
	if f.profiles == nil {
		return nil
	}
	return f.catchUp(ctx, f.profiles, runtime.GOMAXPROCS(0))
}

// catchUp applies the changes in one group. It takes no lock if there are none.
func (f *Follower) catchUp(ctx context.Context, state *groupState, cores int) error {
	latest, err := f.store.Position(ctx, state.group)
	if err != nil {
		return err
	}
	if latest.Restores == state.restores.Load() && latest.Seq <= state.complete.Load() {
		return nil
	}
	state.mu.Lock()
	defer state.mu.Unlock()
	if latest.Restores != state.restores.Load() {
		f.reset(state)
		state.restores.Store(latest.Restores)
	}
	return f.applyUpTo(ctx, state, latest.Seq, cores)
}

// reset removes all of a group's records from the index, so that it is read again from the start.
func (f *Follower) reset(state *groupState) {
	state.complete.Store(0)
	var records []*index.Record
	for _, feed := range state.feeds {
		records = append(records, feed.records...)
	}
	_, _ = f.Index.Apply(nil, records, 1) // Only additions can fail.
	state.feeds = map[string]*indexedFeed{}
	state.lastApplied = 0
}

// applyUpTo applies batches until the group is complete up to target. It reads each batch while the previous one is applied.
func (f *Follower) applyUpTo(ctx context.Context, state *groupState, target int64, cores int) error {
	var applying sync.WaitGroup
	var applyErr error
	defer applying.Wait()
	after := state.lastApplied
	for state.complete.Load() < target {
		b, err := f.readBatch(ctx, state, after)
		applying.Wait()
		if err != nil {
			return err
		}
		if applyErr != nil {
			return applyErr
		}
		if b.isFinal {
			return f.applyBatch(ctx, state, b, cores)
		}
		after = b.lastSeq
		applying.Go(func() { applyErr = f.applyBatch(ctx, state, b, cores) })
	}
	return nil
}
