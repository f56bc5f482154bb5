package approval

import (
	"fmt"
	"maps"
	"slices"

	"github.com/placard/placard/internal/format/offer"
	"github.com/placard/placard/trust"
)

// ChangesSince describes each way in which approved terms do not cover these. It returns nil if they do.
// What could not be fetched is no change, and neither is an endpoint or a package that has gone.
func (t *Terms) ChangesSince(approved *Terms) []string {
	var changes []string
	if t.Kind != approved.Kind {
		changes = append(changes, "its type has changed")
	}
	return slices.Concat(changes,
		t.artifactChanges(approved), t.toolChanges(approved), t.probeChanges(approved), t.trustChanges(approved))
}

// probeChanges keeps a publisher from shedding what probes found, by moving them to another endpoint or away and back.
func (t *Terms) probeChanges(approved *Terms) []string {
	isOffered := hasName(t.Offer().Endpoints, approved.ProbeURL)
	hadTools := approved.LiveDigest != ""
	switch {
	case t.isProbedElsewhereThan(approved) && (hadTools || isOffered):
		return []string{fmt.Sprintf("its first endpoint, which probes use, has changed from %.300q (%s) to %.300q (%s)",
			approved.ProbeURL, approved.ProbeTransport, t.ProbeURL, t.ProbeTransport)}
	case hadTools && t.LiveDigest == "" && (t.ProbeURL != "" || isOffered):
		return []string{fmt.Sprintf("no probe has seen the tools at %.300q since its endpoints changed", approved.ProbeURL)}
	}
	return nil
}

func (t *Terms) isProbedElsewhereThan(other *Terms) bool {
	return t.ProbeURL != "" && other.ProbeURL != "" && (t.ProbeURL != other.ProbeURL || t.ProbeTransport != other.ProbeTransport)
}

func (t *Terms) artifactChanges(approved *Terms) (changes []string) {
	if t.Card != nil {
		old := approved.Offer()
		return slices.Concat(
			itemChanges("endpoint", "headers", old.Endpoints, t.Card.Endpoints),
			itemChanges("package", "arguments or settings", old.Packages, t.Card.Packages))
	}
	if t.URL != approved.URL {
		changes = append(changes, fmt.Sprintf("its url has changed from %.300q to %.300q", approved.URL, t.URL))
	}
	if t.Digest != approved.Digest {
		changes = append(changes, "its content has changed")
	}
	return changes
}

func itemChanges(noun, settings string, approved, current []offer.Item) (changes []string) {
	for _, item := range current {
		switch {
		case slices.Contains(approved, item):
		case hasName(approved, item.Name):
			changes = append(changes, fmt.Sprintf("the %s %.300q has other %s", noun, item.Name, settings))
		default:
			changes = append(changes, fmt.Sprintf("the %s %.300q is new", noun, item.Name))
		}
	}
	return changes
}

func (t *Terms) toolChanges(approved *Terms) (changes []string) {
	if t.Card != nil && !t.hasDefinitionsOf(approved) {
		changes = describeTools("tool", approved.Tools, t.Tools, "its tools, prompts or instructions have changed")
	}
	// The first probe may come after the approval. It shows nothing new if it finds the tools that were signed.
	if t.LiveDigest != "" && t.LiveDigest != approved.LiveDigest && !t.isLiveAsSigned {
		const otherwise = "the tools that the server lists have changed"
		if t.LiveTools == nil {
			return append(changes, otherwise)
		}
		changes = append(changes, describeTools("live tool", approved.LiveTools, t.LiveTools, otherwise)...)
	}
	return changes
}

// hasDefinitionsOf reports whether the card has the same definitions as the approved one. t must have a card.
func (t *Terms) hasDefinitionsOf(approved *Terms) bool {
	if approved.Card == nil {
		return t.Card.Definitions == "" && t.Card.DefinitionsFile == ""
	}
	isSameFile := t.Card.DefinitionsFile == approved.Card.DefinitionsFile
	if t.Card.Definitions == "" || approved.Card.Definitions == "" {
		// A file that is out of reach is known by its digest.
		return isSameFile && (t.Card.DefinitionsFile != "" || t.Card.Definitions == approved.Card.Definitions)
	}
	return t.Card.Definitions == approved.Card.Definitions || (isSameFile && t.Card.DefinitionsFile != "")
}

// describeTools names the tools that differ. If the registry keeps none that does, it gives the sentence otherwise.
func describeTools(noun string, approved, current map[string]string, otherwise string) (changes []string) {
	for _, name := range slices.Sorted(maps.Keys(current)) {
		switch hash, existed := approved[name]; {
		case !existed:
			changes = append(changes, fmt.Sprintf("the %s %q is new", noun, name))
		case hash != current[name]:
			changes = append(changes, fmt.Sprintf("the %s %q has changed", noun, name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(approved)) {
		if _, exists := current[name]; !exists {
			changes = append(changes, fmt.Sprintf("the %s %q is gone", noun, name))
		}
	}
	if changes == nil {
		return []string{otherwise}
	}
	return changes
}

func (t *Terms) trustChanges(approved *Terms) (changes []string) {
	if t.Status == trust.Failed || (!t.Status.AtLeast(approved.Status) && !t.isLoweredByOutage) {
		changes = append(changes, fmt.Sprintf("its status has fallen from %s to %s", approved.Status, t.Status))
	}
	isNewKey := func(key string) bool { return !slices.Contains(approved.Keys, key) }
	isSameOwner := t.KeyOwner != "" && t.KeyOwner == approved.KeyOwner
	if approved.Keys != nil && !isSameOwner && slices.ContainsFunc(t.Keys, isNewKey) {
		changes = append(changes, "its keys were replaced: it is signed by a key that was not listed ahead")
	}
	return changes
}
