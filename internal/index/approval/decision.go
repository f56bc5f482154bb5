// Package approval says what an operator's approval of an entry covers, and how a listing differs from that.
//
// An approval is never withdrawn by a change. It holds the terms that were seen, and each listing is compared with them
// afresh. So no race can approve what nobody saw, and an outage leaves nothing to undo.
package approval

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// A State is where an entry stands with the operator.
type State string

// The states. Only the first two are decisions.
const (
	Approved State = "approved"
	Blocked  State = "blocked"
	Waiting  State = "waiting"
)

// A Subject is what a decision is about. An approval is of one owner's copies of an identifier, and has both fields.
// A block is of an identifier, whoever lists it, or of an owner, and has just one. The identifier is canonical.
type Subject struct {
	Identifier string `json:"identifier,omitzero"`
	Owner      string `json:"owner,omitzero"`
}

// A Decision is an approval or a block. Its JSON is stored.
type Decision struct {
	Reason string `json:"reason,omitzero"`
	// By is the operator's account, or is empty for the command line.
	By string    `json:"by,omitzero"`
	At time.Time `json:"at"`
	// Seen holds the terms of each version that an approval covers, the latest first.
	Seen []Terms `json:"seen,omitempty"`
	// Settings holds the remotes and packages of the latest of those, only to show an operator how they have changed since.
	Settings jsontext.Value `json:"settings,omitzero"`
	// Kept is the name of the approval's listing in [listing.KeptFeed], if it has one.
	Kept string `json:"kept,omitzero"`
}

// Covering returns the approved terms that cover a listing's, or nil. The decision may be nil.
func (d *Decision) Covering(current *Terms) *Terms {
	if d == nil || len(d.Seen) == 0 {
		return nil
	}
	if nearest := d.Nearest(current); current.ChangesSince(nearest) == nil {
		return nearest
	}
	for i := range d.Seen {
		// An older version that was probed elsewhere says nothing of the tools that were found since.
		if !current.isProbedElsewhereThan(&d.Seen[i]) && current.ChangesSince(&d.Seen[i]) == nil {
			return &d.Seen[i]
		}
	}
	return nil
}

// Nearest returns the approved terms of the same version or, failing that, of the latest. The decision must be an approval.
func (d *Decision) Nearest(current *Terms) *Terms {
	for i := range d.Seen {
		if d.Seen[i].Version == current.Version {
			return &d.Seen[i]
		}
	}
	return &d.Seen[0]
}
