package guard

import (
	"slices"

	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/format/definition"
)

// A server may write one tool in two ways: the official TypeScript SDK wraps some output schemas only for the revisions
// that have a handshake. So a name can have a pin for those revisions, and one for the later, stateless ones.
// With one pin, a user who has a client of each kind would be asked to accept each spelling in turn, for ever.

// A pinned is what a session may be given under one name.
type pinned struct {
	// Pin is the one for the session's kind of revision, or else the only one.
	lockfile.Pin
	// laterHash is that of the other kind's pin, if a person accepted it more recently.
	laterHash string
}

// indexPins returns the pins for a session, by key. The lock file has them in the order in which they were made.
func indexPins(stored *lockfile.Guard, isStateless bool) map[definition.Key]pinned {
	pins := make(map[definition.Key]pinned, len(stored.Pins))
	for _, pin := range stored.Pins {
		earlier, hasEarlier := pins[pin.Key()]
		if hasEarlier && pin.IsStateless != isStateless {
			pins[pin.Key()] = pinned{Pin: earlier.Pin, laterHash: pin.Hash}
		} else {
			pins[pin.Key()] = pinned{Pin: pin}
		}
	}
	return pins
}

func (g *Guard) matches(d definition.Definition) bool {
	pin := g.pins[d.Key]
	return d.Hash == pin.Hash || d.Hash == pin.laterHash
}

// setRevisionKind notes whether the session is stateless.
func (g *Guard) setRevisionKind(isStateless bool) {
	g.isGreeted = true
	if g.isStateless != isStateless {
		g.isStateless, g.pins = isStateless, indexPins(g.stored, isStateless)
	}
}

func (g *Guard) pinOf(d definition.Definition) lockfile.Pin {
	text := string(d.JSON)
	if g.config.Redact != nil {
		text = g.config.Redact(text)
	}
	return lockfile.Pin{Kind: d.Kind, Name: d.Name, Hash: d.Hash, IsStateless: g.isStateless, Definition: text}
}

// setPin pins a definition in place of the one that its kind of revision had, and ends its wait.
func setPin(stored *lockfile.Guard, pin lockfile.Pin) {
	stored.Waiting = slices.DeleteFunc(stored.Waiting, func(change lockfile.Change) bool {
		return change.Key() == pin.Key() && change.Hash == pin.Hash
	})
	stored.Pins = append(slices.DeleteFunc(stored.Pins, func(old lockfile.Pin) bool {
		return old.Key() == pin.Key() && old.IsStateless == pin.IsStateless
	}), pin)
}

// aliasCheck returns a function that reports whether an alias has another definition pinned under a name, or a change waiting.
func (g *Guard) aliasCheck() func(definition.Definition) bool {
	hashes, isWaiting := map[definition.Key][]string{}, map[definition.Key]bool{}
	for _, alias := range g.config.Aliases {
		for _, pin := range alias.Guard.Pins {
			hashes[pin.Key()] = append(hashes[pin.Key()], pin.Hash)
		}
		for _, change := range alias.Guard.Waiting {
			isWaiting[change.Key()] = true
		}
	}
	return func(d definition.Definition) bool {
		return isWaiting[d.Key] || (hashes[d.Key] != nil && !slices.Contains(hashes[d.Key], d.Hash))
	}
}
