package index

import (
	"maps"
	"sync"

	"github.com/placard/placard/internal/index/listing"
)

// ProbeTimes holds when each endpoint was last probed. The times are kept apart from
// the records, so that a pass which finds everything as it was changes none of them.
type ProbeTimes struct {
	mu sync.RWMutex
	// byID holds Unix seconds, by [listing.Probe.ID].
	byID map[int64]int64
}

// Add adds some times. With replace, it first forgets all the others.
func (p *ProbeTimes) Add(times map[int64]int64, replace bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if replace || p.byID == nil {
		p.byID = times
		return
	}
	maps.Copy(p.byID, times)
}

func (p *ProbeTimes) get(id int64) int64 {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.byID[id]
}

// liveByState holds what a filter needs of each state, so that a scan allocates nothing.
var liveByState = func() map[listing.LiveState]*listing.Live {
	byState := map[listing.LiveState]*listing.Live{}
	for _, state := range listing.LiveStates {
		byState[state] = &listing.Live{State: state}
	}
	return byState
}()

// applyLastProbe puts the time of the last probe in a listing that has just been decoded.
func (v *View) applyLastProbe(r *Record, l *listing.Listing) {
	if live := l.Verification.Live; live != nil && l.Probe != nil {
		live.CheckedAt = fromUnix(max(toUnix(live.CheckedAt), v.ProbeTimes.get(l.Probe.ID(r.feed.Name, r.Identifier))))
	}
}
