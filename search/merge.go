package search

import (
	"slices"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/index/listing"
)

// A candidate is a [Result] while the search is under way.
type candidate struct {
	entry  ijson.Object
	score  int
	source string
	// verification is nil until the entry has been checked here.
	verification *listing.Verification
	claimed      ClaimedStatus
	differs      []string
	matchedTools []string
	// tool is set in a search for tools. A registry's entry then has only an identifier.
	tool *listing.Tool
	// isClaimedForeign reports that a registry says that the tool's server is listed by a host that is not its publisher.
	isClaimedForeign bool
	// isDeprecated reports that a registry marks the server as deprecated, and statusMessage is what it says of that.
	isDeprecated  bool
	statusMessage string
	// mirrorOf is set if the result is from the local copy of a registry.
	mirrorOf *discover.MCPRegistry
}

// identifier returns the spelling that is compared.
func (c *candidate) identifier() string { return urn.Canonical(c.entry.Text("identifier")) }

// isFromPublisher reports whether the entry was read from its publisher's domain.
func (c *candidate) isFromPublisher() bool {
	return c.verification != nil && c.verification.ServedByPublisher
}

// merge takes the best result of each source, then the second best of each, and so on, up to a limit. Scores of
// different sources cannot be compared. A registry's result is left out if another source has its identifier:
// either a source that gave it earlier, or the publisher's own site, even if it is no result there.
func merge(sites *siteResults, answers []registryAnswer, limit int) []*candidate {
	const fromSites = -1
	sourceOf := map[string]int{}
	for identifier := range sites.published {
		sourceOf[identifier] = fromSites
	}
	var merged []*candidate
	for position := range limit {
		if position < len(sites.results) {
			merged = append(merged, sites.results[position])
		}
		for i, answer := range answers {
			if position >= len(answer.results) {
				continue
			}
			result := answer.results[position]
			if source, isTaken := sourceOf[result.identifier()]; !isTaken || source == i {
				sourceOf[result.identifier()] = i
				merged = append(merged, result)
			}
		}
	}
	return merged[:min(len(merged), limit)]
}

// withoutRepeats keeps only the first of the publisher's copies of each version.
// Two results become the same when verifying replaces both with the publisher's entry.
func withoutRepeats(found []*candidate) []*candidate {
	type release struct{ identifier, version, tool string }
	isShown := map[release]bool{}
	return slices.DeleteFunc(found, func(c *candidate) bool {
		if !c.isFromPublisher() {
			return false
		}
		key := release{identifier: c.identifier(), version: c.entry.Text("version")}
		if c.tool != nil {
			key.tool = c.tool.Name
		}
		isRepeat := isShown[key]
		isShown[key] = true
		return isRepeat
	})
}
