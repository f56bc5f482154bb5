package registry

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/index/approval"
)

// A decisionState records how many of the operator's decisions are in the index.
type decisionState struct {
	// mu is held while decisions are applied. position is nil until some have been, and can be read without the lock.
	mu       sync.Mutex
	position atomic.Pointer[store.Position]
}

// FollowDecisions applies the approvals and blocks that this replica or another has committed.
func (f *Follower) FollowDecisions(ctx context.Context) error {
	state := &f.decisions
	latest, err := f.store.DecisionsPosition(ctx)
	if applied := state.position.Load(); err != nil || (applied != nil && *applied == *latest) {
		return err
	}
	state.mu.Lock()
	defer state.mu.Unlock()
	return f.store.View(ctx, func(r store.Reader) error {
		latest, err := r.DecisionsPosition(ctx)
		if err != nil {
			return err
		}
		var after int64
		if applied := state.position.Load(); applied != nil && applied.Restores == latest.Restores && applied.Seq <= latest.Seq {
			after = applied.Seq
		}
		rows, err := r.Decisions(ctx, after)
		if err != nil {
			return err
		}
		decisions := make(map[approval.Subject]*approval.Decision, len(rows))
		for _, row := range rows {
			decisions[approval.Subject{Identifier: string(row.Identifier), Owner: string(row.Owner)}] = DecodeDecision(row)
		}
		isWhole := after == 0
		f.Index.Decide(decisions, isWhole)
		state.position.Store(latest)
		return nil
	})
}

// DecodeDecision returns the decision in a row, or nil if the row is nil or the decision has been undone.
// A damaged block still blocks, and a damaged approval covers nothing.
func DecodeDecision(row *store.DecisionRow) *approval.Decision {
	if row == nil || len(row.Body) == 0 {
		return nil
	}
	decision := new(approval.Decision)
	if json.Unmarshal(row.Body, decision) != nil {
		return &approval.Decision{Reason: "this decision is damaged in the database; make it again"}
	}
	return decision
}

// followDecisionsFirst has a registry that requires approval obey a decision from the very next request.
// If the store does not answer in time, the decisions that were last read hold.
func (f *Follower) followDecisionsFirst(ctx context.Context) {
	if f.Index.RequiresApproval {
		ctx, cancel := context.WithTimeout(ctx, profileSyncTimeout)
		defer cancel()
		_ = f.FollowDecisions(ctx)
	}
}
