package index

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/placard/placard/internal/listing"
	"github.com/placard/placard/internal/parallel"
	"github.com/placard/placard/internal/search"
	"github.com/placard/placard/internal/store"
)

// A lane is how far the index has followed one of the store's.
type lane struct {
	name store.Lane
	// known is a number up to which every change has been applied.
	known, restores atomic.Int64

	mu    sync.Mutex
	feeds map[string]*feed
	// read is the last feed that was applied. It is ahead of known while there is a backlog.
	read int64
}

func newLane(name store.Lane) *lane { return &lane{name: name, feeds: map[string]*feed{}} }

// Follow takes up what has been committed, here or by another replica, on so many cores.
func (x *Index) Follow(ctx context.Context, cores int) error {
	return cmp.Or(x.followProfiles(ctx), x.follow(ctx, x.crawled, cores))
}

func (x *Index) followProfiles(ctx context.Context) error {
	if x.Source.Profiles == nil {
		return nil
	}
	return x.follow(ctx, x.profiles, runtime.GOMAXPROCS(0))
}

func (x *Index) follow(ctx context.Context, l *lane, cores int) error {
	last, err := x.Store.Position(ctx, l.name)
	if err != nil || last.Restores == l.restores.Load() && last.Seq <= l.known.Load() {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if last.Restores != l.restores.Load() {
		x.forget(l)
		l.restores.Store(last.Restores)
	}
	// The next batch is read while the last one is applied.
	var applying sync.WaitGroup
	var failure error
	defer applying.Wait()
	for after := l.read; last.Seq > l.known.Load(); {
		b, err := x.read(ctx, l, after)
		if applying.Wait(); cmp.Or(err, failure) != nil {
			return cmp.Or(err, failure)
		}
		if after = b.last; b.isLast {
			return x.take(l, b, cores)
		}
		applying.Go(func() { failure = x.take(l, b, cores) })
	}
	return nil
}

func (x *Index) forget(l *lane) {
	l.known.Store(0)
	for _, f := range l.feeds {
		for _, r := range f.records {
			e := edit{removed: r}
			e.prepare(x, nil, nil, nil)
			x.apply([]edit{e})
		}
	}
	l.feeds, l.read = map[string]*feed{}, 0
}

// A batch is some feeds, with the listings of those that have been revised.
type batch struct {
	feeds    []*store.Feed
	listings []*store.Listing
	last     int64
	isLast   bool
}

func (x *Index) read(ctx context.Context, l *lane, after int64) (b batch, err error) {
	const mostFeeds, mostEntries = 500, 2000
	known := l.known.Load()
	err = x.Store.View(ctx, func(r store.Reader) error {
		if b.feeds, err = r.Feeds(ctx, l.name, after, mostFeeds); err != nil {
			return err
		}
		b.last, b.isLast = after, len(b.feeds) < mostFeeds
		entries := 0
		for i, f := range b.feeds {
			if entries >= mostEntries {
				b.feeds, b.isLast = b.feeds[:i], false
				break
			}
			if b.last = f.Seq; f.Revision > known {
				entries += f.Entries
			}
		}
		b.listings, err = r.ChangedListings(ctx, l.name, after+1, b.last, known)
		return err
	})
	return b, err
}

var errFull = errors.New("the index is full; remove some sources")

func (x *Index) take(l *lane, b batch, cores int) error {
	type place struct{ feed, name string }
	old, revised := map[place]*Record{}, map[string][]*Record{}
	for _, row := range b.feeds {
		f := l.feeds[row.Name]
		if f == nil {
			f = &feed{name: row.Name, isProfile: l.name == store.Profiles}
			l.feeds[row.Name] = f
		}
		if f.checkedAt.Store(unix(row.CheckedAt)); row.Revision > l.known.Load() {
			revised[f.name] = nil
			for _, r := range f.records {
				old[place{f.name, listing.Name(r.Identifier, r.version)}] = r
			}
		}
	}
	var edits []edit
	var rows []*store.Listing
	for _, row := range b.listings {
		r := old[place{row.Feed, row.Name}]
		if delete(old, place{row.Feed, row.Name}); row.Body != nil {
			edits, rows = append(edits, edit{removed: r}), append(rows, row)
		} else if r != nil {
			revised[row.Feed] = append(revised[row.Feed], r)
		}
	}
	for _, r := range old {
		edits = append(edits, edit{removed: r})
	}
	if x.Len()+len(rows) >= search.Capacity/2 {
		return errFull
	}
	listings := make([]*listing.Listing, len(rows))
	errs := make([]error, len(rows))
	parallel.Each(len(rows), cores, func(i int) { listings[i], errs[i] = listing.Decode(rows[i].Body) })
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	const atOnce = 256 // bounds the features that are held
	parallel.Each((len(edits)+atOnce-1)/atOnce, cores, func(part int) {
		some := edits[part*atOnce : min(len(edits), (part+1)*atOnce)]
		for i := range some {
			if at := part*atOnce + i; at < len(rows) {
				some[i].prepare(x, l.feeds[rows[at].Feed], listings[at], rows[at].Body)
			} else {
				some[i].prepare(x, nil, nil, nil)
			}
		}
		x.apply(slices.DeleteFunc(slices.Clone(some), func(e edit) bool { return e.added == nil && e.removed == nil }))
		for i := range some {
			some[i] = edit{added: some[i].added}
		}
	})
	for _, e := range edits {
		if e.added != nil {
			revised[e.added.feed.name] = append(revised[e.added.feed.name], e.added)
		}
	}
	for name, records := range revised {
		if l.feeds[name].records = slices.Clone(records); records == nil {
			delete(l.feeds, name)
		}
	}
	if l.read = b.last; b.isLast {
		l.known.Store(b.last)
	}
	return nil
}

// prepare does the work that needs no lock. With no listing, the edit only removes.
func (e *edit) prepare(x *Index, f *feed, l *listing.Listing, body []byte) {
	if e.removed != nil {
		e.removedFeatures = x.text.Analyse(e.removed.Listing().Text())
	}
	if l == nil {
		return
	}
	if entry := l.Members(); f.isProfile || !x.IsProfiles(entry.Text("identifier")) {
		e.added, e.addedFeatures = newRecord(f, l, entry, body), x.text.Analyse(l.TextOf(entry))
	}
}
