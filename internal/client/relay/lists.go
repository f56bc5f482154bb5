package relay

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/internal/client/lenient"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

// A list is what the relay knows of the server's tools, or of its prompts.
type list struct {
	// doubts counts the reasons there have been to list again, and settled is the count when the last whole listing began.
	doubts, settled atomic.Int64
	// listing is held during one.
	listing sync.Mutex
	// isInUse is set once a list has been checked, and isAnnounced while the server's news of a change is not followed up.
	isInUse, isAnnounced atomic.Bool
}

func newList() *list {
	l := new(list)
	l.markStale() // A client may call from a list that it kept from an earlier session.
	return l
}

func (l *list) isFresh() bool { return l.settled.Load() >= l.doubts.Load() }

// markStale makes each later call wait for a new listing.
func (l *list) markStale() { l.doubts.Add(1) }

// noteChange is markStale, and also has the listing made soon, whether or not a call comes.
func (l *list) noteChange() {
	l.markStale()
	l.isAnnounced.Store(true)
}

// noteChanges notes that any list may have changed.
func (r *relay) noteChanges() {
	for _, l := range r.lists {
		l.noteChange()
	}
}

func listChanged(kind definition.Kind) string {
	return "notifications/" + kind.Plural() + "/list_changed"
}

// watchLists lists again after the server's news, after a person's review, and on the timer.
// It looks a few times a second, so a server that floods it with news causes no more listings than that.
func (r *relay) watchLists() {
	const pause = 250 * time.Millisecond
	ticker := time.NewTicker(min(pause, r.Relist))
	defer ticker.Stop()
	for lastListed := time.Now(); ; {
		select {
		case <-r.ctx.Done():
			return
		case <-ticker.C:
		}
		isDue := r.Guard.IsReviewed(r.ctx) || time.Since(lastListed) >= r.Relist
		for kind, l := range r.lists {
			switch isAnnounced := l.isAnnounced.Swap(false); {
			case !l.isInUse.Load():
			case isDue:
				r.relist(kind)
			case isAnnounced:
				_ = r.freshen(kind) // Until a listing succeeds, each call tries again, and gets the error.
			}
		}
		if isDue {
			lastListed = time.Now()
		}
	}
}

// relist lists a kind again, and tells the client if what it may use has changed.
func (r *relay) relist(kind definition.Kind) {
	l := r.lists[kind]
	// What may be used is looked at between listings, and not in the middle of one.
	l.listing.Lock()
	before := r.Guard.Usable(kind)
	l.markStale()
	l.listing.Unlock()
	if r.freshen(kind) != nil {
		return
	}
	if slices.Equal(before, r.Guard.Usable(kind)) {
		return
	}
	notification := envelope().WithText("method", listChanged(kind))
	r.mu.Lock()
	hasHandshake := r.initialize != nil
	r.mu.Unlock()
	if hasHandshake {
		r.write(notification)
	}
	// From MCP 2026-07-28 on, such news goes only to a subscription that asked for it.
	for _, req := range r.allPending() {
		wanted := req.message.Get("params").Object().Get("notifications").Object().Get(kind.Plural() + "ListChanged")
		if req.method == methodListen && string(wanted) == "true" {
			meta := ijson.Object{}.With(mcp.MetaKeySubscriptionID, req.id)
			r.write(notification.With("params", ijson.Object{}.With("_meta", meta.Value()).Value()))
		}
	}
}

// freshen returns once the guard has seen a whole list that was asked for after the latest reason to doubt it.
func (r *relay) freshen(kind definition.Kind) error {
	l := r.lists[kind]
	wanted := l.doubts.Load()
	if err := r.pinFirst(kind); err != nil {
		return err
	}
	l.listing.Lock()
	defer l.listing.Unlock()
	if l.settled.Load() >= wanted {
		return nil
	}
	began := l.doubts.Load()
	names := map[string]bool{}
	err := r.eachPage(kind, func(page ijson.Value) error {
		passed, err := r.Guard.Filter(r.ctx, kind.Plural()+"/list", page)
		for _, item := range passed.Object().Get(kind.Plural()).Items() {
			names[item.Object().Text("name")] = true
		}
		return err
	})
	if err != nil {
		return err
	}
	r.Guard.Keep(kind, names)
	l.settled.Store(began)
	l.isInUse.Store(true)
	return nil
}

// pinFirst pins all of the server's tools and prompts, if this is its first use. wanted is the kind that the client needs.
// Both are pinned at once, since the other kind could otherwise be changed at leisure, and still be taken on trust.
func (r *relay) pinFirst(wanted definition.Kind) error {
	r.pinning.Lock()
	defer r.pinning.Unlock()
	if r.Guard.HasPins() {
		return nil
	}
	capabilities := r.serverCapabilities()
	// If the server gave instructions, they are pinned already.
	all := []definition.Definition{definition.OfInstructions("")}
	for _, kind := range []definition.Kind{definition.Tool, definition.Prompt} {
		if kind != wanted && !capabilities.Get(kind.Plural()).IsSet() {
			continue
		}
		err := r.eachPage(kind, func(page ijson.Value) error {
			for _, item := range page.Object().Get(kind.Plural()).Items() {
				all = append(all, definition.New(kind, item))
			}
			return nil
		})
		refused, isRefused := errors.AsType[serverError](err)
		hasNone := isRefused && (kind != wanted || refused.Code == lenient.CodeNoSuchMethod)
		if err != nil && !hasNone {
			return err
		}
	}
	return r.Guard.PinFirst(r.ctx, all)
}

// serverCapabilities returns what the server declares. From MCP 2026-07-28 on a client need not ask, so the relay may have to.
func (r *relay) serverCapabilities() ijson.Object {
	r.mu.Lock()
	mustAsk := r.capabilities == nil && r.meta != nil
	r.mu.Unlock()
	if mustAsk {
		// If this fails, the server is taken to declare nothing, and whatever it offers later is new.
		if greeting, err := r.ask(methodDiscover, nil); err == nil {
			_, _ = r.screen(methodDiscover, greeting)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.capabilities.Object()
}

// eachPage asks for every page of a list, within the limits on its length and size.
func (r *relay) eachPage(kind definition.Kind, take func(page ijson.Value) error) error {
	deadline := time.Now().Add(2 * r.Dialer.StartTimeout())
	isFollowed := map[string]bool{}
	size, count := 0, 0
	for cursor := ""; !isFollowed[cursor]; {
		isFollowed[cursor] = true
		page, err := r.ask(kind.Plural()+"/list", ijson.Object{}.WithText("cursor", cursor))
		if err != nil {
			return err
		}
		size += len(page)
		for range page.Object().Get(kind.Plural()).Items() {
			count++
		}
		if size > limit.Message || max(count, len(isFollowed)) > limit.Tools || time.Now().After(deadline) {
			return fmt.Errorf("the server's list of %s does not end within the limit of %d, %s or %v",
				kind.Plural(), limit.Tools, limit.MiB(limit.Message), 2*r.Dialer.StartTimeout())
		}
		if err := take(page); err != nil {
			return err
		}
		cursor = page.Object().Text("nextCursor")
	}
	return nil
}
