package guard

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/format/shell"
)

// ReviewCommand returns the command with which a person reviews the changes of the server that has a name.
func ReviewCommand(store lockfile.Store, name string) string {
	command := "placard review " + shell.Quote(name)
	path, isFile := store.(lockfile.Path)
	if usual, _ := lockfile.DefaultPath(); isFile && string(path) != usual {
		absolute, _ := filepath.Abs(string(path)) // A client starts the guard in a folder of its own choosing.
		command += " --lock " + shell.Quote(absolute)
	}
	return command
}

// A Review is one server's waiting changes, as a person is shown them.
type Review struct {
	Name, Identifier string
	Changes          []ReviewedChange
}

// A ReviewedChange is a waiting change, with what it would replace.
type ReviewedChange struct {
	lockfile.Change
	// Before is the pinned definition, or "" if this one is new.
	Before string
	// IsDue reports that a decision applies to it. Once a person has been shown any of the
	// changes, a decision is about those, and not about one that has come since.
	IsDue bool
}

// Reviews returns the waiting changes of some records.
func Reviews(records []*lockfile.Record) []Review {
	wasAnyShown := slices.ContainsFunc(records, func(record *lockfile.Record) bool {
		return record.Guard != nil && slices.ContainsFunc(record.Guard.Waiting, func(c lockfile.Change) bool { return c.IsShown })
	})
	var reviews []Review
	for _, record := range records {
		if record.Guard == nil || len(record.Guard.Waiting) == 0 {
			continue
		}
		review := Review{Name: record.Guard.Name, Identifier: record.Identifier}
		withHandshake, stateless := indexPins(record.Guard, false), indexPins(record.Guard, true)
		for _, change := range record.Guard.Waiting {
			pins := withHandshake
			if change.IsStateless {
				pins = stateless
			}
			review.Changes = append(review.Changes,
				ReviewedChange{Change: change, Before: pins[change.Key()].Definition, IsDue: change.IsShown || !wasAnyShown})
		}
		reviews = append(reviews, review)
	}
	return reviews
}

// A Decision is what a person makes of the changes that they were shown.
type Decision int

// The decisions.
const (
	// Undecided leaves them waiting.
	Undecided Decision = iota
	// Accept pins them.
	Accept
	// Dismiss forgets them, and keeps the pins. A server that lists one again is stopped again.
	Dismiss
)

// Decide applies a decision to the reviews' changes that are due, and marks the others as shown.
// It goes by hash, so a change that has come since the reviews were read is left alone.
func Decide(ctx context.Context, store lockfile.Store, reviews []Review, decision Decision) error {
	return lockfile.Update(ctx, store, func(file *lockfile.File) error {
		for _, review := range reviews {
			record := file.ByIdentifier(review.Identifier)
			if record == nil || record.Guard == nil {
				continue
			}
			for _, change := range review.Changes {
				decide(record.Guard, change, decision)
			}
		}
		return nil
	})
}

func decide(stored *lockfile.Guard, change ReviewedChange, decision Decision) {
	i := slices.IndexFunc(stored.Waiting, func(waiting lockfile.Change) bool { return waiting.Pin == change.Pin })
	switch {
	case decision == Accept && change.IsDue:
		setPin(stored, change.Pin)
	case i < 0:
	case decision == Dismiss && change.IsDue:
		stored.Waiting = slices.Delete(stored.Waiting, i, i+1)
	default:
		stored.Waiting[i].IsShown = true
	}
}
