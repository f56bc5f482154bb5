package guard

import (
	"context"
	"fmt"
	"slices"

	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/limit"
)

// The functions in this file keep a guard in step with the lock file. Their caller holds g.mu.

// refresh reads the lock file again if it may have changed. While it cannot be read, nothing may be used.
func (g *Guard) refresh(ctx context.Context) error {
	if !g.watch.MayHaveChanged() {
		return nil
	}
	file, err := lockfile.Read(ctx, g.config.Store)
	var stored *lockfile.Guard
	if err == nil {
		stored, err = g.find(file)
	}
	if err != nil {
		g.watch.Reset()
		return err
	}
	g.adopt(stored)
	return nil
}

// update changes the server's part of the lock file.
func (g *Guard) update(ctx context.Context, change func(*lockfile.Guard)) error {
	var stored *lockfile.Guard
	err := lockfile.Update(ctx, g.config.Store, func(file *lockfile.File) (err error) {
		if stored, err = g.find(file); err == nil {
			change(stored)
		}
		return err
	})
	if err == nil {
		g.adopt(stored)
	}
	return err
}

func (g *Guard) find(file *lockfile.File) (*lockfile.Guard, error) {
	if record := file.ByIdentifier(g.config.Identifier); record != nil && record.Guard != nil {
		return record.Guard, nil
	}
	return nil, fmt.Errorf("%s no longer has the pins of %.200q; restore it, or start the server again to pin it anew",
		lockfile.Describe(g.config.Store), g.config.Identifier)
}

// adopt takes in the lock file's content. A change that any session has seen
// blocks this one too, and one that a person has accepted or dismissed no longer does.
func (g *Guard) adopt(stored *lockfile.Guard) {
	isWaiting := map[definition.Key]bool{}
	for _, change := range stored.Waiting {
		isWaiting[change.Key()] = true
		g.blocked[change.Key()] = true
	}
	for key := range g.blocked {
		if !isWaiting[key] && !g.unrecorded[key] {
			g.isReviewed = true
			delete(g.blocked, key)
			delete(g.announced, key)
			delete(g.listed, key) // The server may still have the change, so it must list this one again.
		}
	}
	g.stored, g.pins = stored, indexPins(stored, g.isStateless)
}

func isAmong(changes []lockfile.Change, wanted lockfile.Change) bool {
	return slices.ContainsFunc(changes, func(c lockfile.Change) bool { return c.Kind == wanted.Kind && c.Hash == wanted.Hash })
}

// addWaiting records changes, as far as the limits allow, so that a server cannot fill the disk.
// Of one name's changes it keeps those that a person was shown, and the latest.
func addWaiting(stored *lockfile.Guard, changes []lockfile.Change) {
	isNew := map[definition.Key]bool{}
	isListed := map[identity]*bool{}
	for _, change := range changes {
		isNew[change.Key()] = true
		isListed[identity{change.Kind, change.Hash}] = change.Signed
	}
	size := 0
	var kept []lockfile.Change
	for _, old := range stored.Waiting {
		signed, isAgain := isListed[identity{old.Kind, old.Hash}]
		if isAgain {
			old.Signed = signed
			delete(isListed, identity{old.Kind, old.Hash})
		}
		if isAgain || old.IsShown || !isNew[old.Key()] {
			kept = append(kept, old)
			size += len(old.Definition)
		}
	}
	for _, change := range changes {
		_, isMissing := isListed[identity{change.Kind, change.Hash}]
		if isMissing && len(kept) < limit.WaitingChanges && size+len(change.Definition) <= limit.Message {
			delete(isListed, identity{change.Kind, change.Hash})
			kept = append(kept, change)
			size += len(change.Definition)
		}
	}
	stored.Waiting = kept
}
