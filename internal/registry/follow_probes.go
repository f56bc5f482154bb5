package registry

import (
	"context"
	"sync"

	"github.com/placard/placard/internal/backend/store"
)

// A probeState records how many of the times of probes are in the index.
type probeState struct {
	mu       sync.Mutex
	position store.Position
	// added counts the times that were read since all of them last were.
	added int
}

// followProbes reads when each endpoint was last probed.
func (f *Follower) followProbes(ctx context.Context) error {
	state := &f.probes
	state.mu.Lock()
	defer state.mu.Unlock()
	latest, err := f.store.ProbePosition(ctx)
	if err != nil || *latest == state.position {
		return err
	}
	// Reading all of them now and then forgets the endpoints that are gone.
	after := state.position.Seq
	if latest.Restores != state.position.Restores || state.added > 2*f.Index.Len() {
		after, state.added = 0, 0
	}
	probes, err := f.store.ProbesCheckedAfter(ctx, after)
	if err != nil {
		return err
	}
	times := make(map[int64]int64, len(probes))
	for _, probe := range probes {
		times[probe.ID] = probe.CheckedAt.Unix()
	}
	f.Index.ProbeTimes.Add(times, after == 0)
	state.position = *latest
	state.added += len(probes)
	return nil
}
