// Package guard keeps a changed tool, prompt or instructions from the model. It compares what
// a server says with the pins in the lock file, and records each difference for a person to review.
//
// It sends nothing itself. Packages relay and dial show it each message that matters.
package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/format/ijson"
)

// The reasons for which a call is refused.
var (
	ErrWithheld  = errors.New("Placard has withheld it")     //nolint:staticcheck // It starts with a name.
	ErrNotListed = errors.New("the server does not list it") // It has not been checked.
)

// Config says which server a guard is for.
type Config struct {
	// Store holds the server's record, which must exist and have a [lockfile.Guard].
	Store      lockfile.Store
	Identifier string
	// Signed has the definitions that the publisher signed, or is nil if it signs none.
	Signed *catalog.Definitions
	// AcceptsSigned lets a change through if it is among those.
	AcceptsSigned bool
	// HasChanged, if set, reports a definition that is known to have changed before it could be pinned.
	HasChanged func(definition.Definition) bool
	// Aliases are other guarded records of the same server. The first use pins nothing that one of them would withhold.
	Aliases []*lockfile.Record
	// Redact, if set, hides the user's credentials in what is stored.
	Redact func(string) string
	// Notify, if set, is told once about each definition that is withheld. The text has a name that the server chose.
	Notify func(text string)
}

// A Guard checks one session. It is safe for concurrent use.
type Guard struct {
	config Config
	// signed has each signed definition, or is nil.
	signed map[identity]bool

	mu    sync.Mutex
	watch lockfile.Watch
	// stored is the server's part of the lock file as it was last read, and pins has its pins by key.
	stored *lockfile.Guard
	pins   map[definition.Key]pinned
	// isStateless says which kind of revision the session has, and isGreeted that this is known.
	isStateless, isGreeted bool
	// listed has the definitions that the server has listed and that matched their pins.
	listed map[definition.Key]definition.Definition
	// blocked has those that a list has shown changed, in any session, and that no person has dealt with.
	// A server cannot lift that by listing the pinned one again. announced has those that the user has been told of.
	blocked, announced map[definition.Key]bool
	// unrecorded has those that are blocked, but could not be put in the lock file.
	unrecorded map[definition.Key]bool
	// isReviewed is set when a block is lifted.
	isReviewed bool
}

// An identity tells one exact definition from all others. The hash alone would let a prompt pass for a tool.
type identity struct {
	kind definition.Kind
	hash string
}

// New returns the guard for a new session. If nothing is pinned yet and the publisher has signed its definitions, it pins those.
func New(ctx context.Context, config Config) (*Guard, error) {
	g := &Guard{
		config: config, watch: lockfile.Watch{Store: config.Store},
		listed:  map[definition.Key]definition.Definition{},
		blocked: map[definition.Key]bool{}, announced: map[definition.Key]bool{},
		unrecorded: map[definition.Key]bool{},
	}
	if err := g.refresh(ctx); err != nil {
		return nil, err
	}
	if config.Signed == nil {
		return g, nil
	}
	g.signed = map[identity]bool{}
	for _, signed := range definition.All(config.Signed) {
		g.signed[identity{signed.Kind, signed.Hash}] = true
	}
	return g, g.PinFirst(ctx, definition.All(config.Signed))
}

// HasPins reports whether the first use is over, so that the tools and prompts are pinned.
func (g *Guard) HasPins() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.stored.HasLists
}

// PinFirst pins all that a server offers on its first use. After that, it does nothing.
// A name that has two definitions gets no pin, since nobody can tell which of them a call would run.
func (g *Guard) PinFirst(ctx context.Context, all []definition.Definition) error {
	if g.HasPins() {
		return nil
	}
	hashes := map[definition.Key]string{}
	isAmbiguous := map[definition.Key]bool{}
	for _, d := range all {
		isAmbiguous[d.Key] = isAmbiguous[d.Key] || (hashes[d.Key] != "" && hashes[d.Key] != d.Hash)
		hashes[d.Key] = d.Hash
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	isWithheldByAlias := g.aliasCheck()
	return g.update(ctx, func(stored *lockfile.Guard) {
		if stored.HasLists {
			return // Another session came first.
		}
		stored.HasLists = true
		pins := indexPins(stored, g.isStateless)
		for _, d := range all {
			_, isPinned := pins[d.Key]
			hasChanged := g.config.HasChanged != nil && !g.signed[identity{d.Kind, d.Hash}] && g.config.HasChanged(d)
			if !isPinned && !isAmbiguous[d.Key] && !hasChanged && !isWithheldByAlias(d) && isNamed(d) {
				pins[d.Key] = pinned{Pin: g.pinOf(d)}
				stored.Pins = append(stored.Pins, pins[d.Key].Pin)
			}
		}
	})
}

func isNamed(d definition.Definition) bool { return d.Name != "" || d.Kind == definition.Instructions }

// Check returns the definition of a tool or a prompt if it may be used. The error may be [ErrWithheld] or [ErrNotListed].
func (g *Guard) Check(ctx context.Context, key definition.Key) (ijson.Value, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.refresh(ctx); err != nil {
		return nil, err
	}
	listed, isListed := g.listed[key]
	switch {
	case g.blocked[key]:
		return nil, fmt.Errorf("the %s %.128q cannot be used: %w, since it is new or has changed; a person must run: %s",
			key.Kind, key.Name, ErrWithheld, g.reviewCommand())
	case !isListed || !g.matches(listed):
		return nil, fmt.Errorf("the %s %.128q cannot be used: %w, so Placard has not checked it; "+
			"if it should be there, a person must run: %s", key.Kind, key.Name, ErrNotListed, g.reviewCommand())
	}
	return listed.JSON, nil
}

// Keep forgets each listed definition of a kind that a whole new list lacks.
func (g *Guard) Keep(kind definition.Kind, names map[string]bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for key := range g.listed {
		if key.Kind == kind && !names[key.Name] {
			delete(g.listed, key)
		}
	}
}

// Usable returns the hashes of the definitions of a kind that may be used, sorted.
func (g *Guard) Usable(kind definition.Kind) []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	var hashes []string
	for key, listed := range g.listed {
		if key.Kind == kind && !g.blocked[key] {
			hashes = append(hashes, listed.Hash)
		}
	}
	slices.Sort(hashes)
	return hashes
}

// Withheld returns how many definitions this session withholds.
func (g *Guard) Withheld() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.blocked)
}

// IsReviewed reports whether a person has dealt with something that this session withholds, since it was last asked.
func (g *Guard) IsReviewed(ctx context.Context) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.blocked) > 0 {
		_ = g.refresh(ctx) // The next use reports a file that cannot be read.
	}
	isReviewed := g.isReviewed
	g.isReviewed = false
	return isReviewed
}

// ReviewCommand returns the command with which a person reviews the server's changes.
func (g *Guard) ReviewCommand() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.reviewCommand()
}

func (g *Guard) reviewCommand() string { return ReviewCommand(g.config.Store, g.stored.Name) }
