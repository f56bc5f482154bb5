package index

import (
	"cmp"
	"slices"

	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/index/rank"
	"github.com/placard/placard/internal/index/spread"
)

const (
	// toolShare is how much of its best tool's score a server gets. It is below 1, since a server with many tools has many tries.
	toolShare = 0.9
	// toolsPerHit is how many tools are looked at for each server that is asked for.
	toolsPerHit = 10

	// A result names at most maxMatchedTools, each with at least matchedToolShare of the result's own score.
	maxMatchedTools  = 3
	matchedToolShare = 0.7
)

// A toolRecord is one tool of a record.
type toolRecord struct {
	server *Record
	// position is its place among the listing's tools.
	position int
	// nameHash is the same on every replica, and for every version of the server.
	nameHash uint64
}

// A ToolHit is a tool that matches a search, with a score from 0 to 1.
type ToolHit struct {
	Server *Record
	// Position is the tool's place among those of the server's listing.
	Position int
	Score    float32
	// Key is for the tool what [Record.ResultKey] is for a record.
	Key uint64
}

func (t toolRecord) resultKey(f *Filter) uint64 { return t.server.ResultKey(f) ^ t.nameHash }

// addTools indexes the tools of a record. The caller must hold the lock.
func (x *Index) addTools(r *Record, tools []listing.Tool, features []*rank.Features) {
	for position, toolFeatures := range features {
		slot := x.toolRanker.Add(toolFeatures)
		if slot == len(x.tools) {
			x.tools = append(x.tools, toolRecord{})
		}
		x.tools[slot] = toolRecord{server: r, position: position, nameHash: listing.Hash(tools[position].Name)}
		r.toolSlots = append(r.toolSlots, int32(slot)) //nolint:gosec // it is below rank.Capacity
	}
}

// removeTools reverses [Index.addTools].
func (x *Index) removeTools(r *Record, features []*rank.Features) {
	for position, slot := range r.toolSlots {
		x.toolRanker.Remove(int(slot), features[position])
		x.tools[slot] = toolRecord{}
	}
}

// SearchTools is [View.Search] for single tools. The filter applies to their servers, and Skip is given a [ToolHit.Key].
func (v *View) SearchTools(s Search) (hits []ToolHit, hasMore bool) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	scorer := v.toolRanker.NewScorer(s.Query)
	defer scorer.Close()
	results, hasMore := s.arrange(func(count int, excludedOwners []string) []spread.Result {
		acceptsServer := v.newAcceptor(s.Filter, excludedOwners)
		accept := func(slot int) bool {
			tool := v.tools[slot]
			return acceptsServer(int(tool.server.slot)) && (s.Skip == nil || !s.Skip(tool.resultKey(s.Filter)))
		}
		var results []spread.Result
		for _, hit := range scorer.Best(min(count, rank.All), accept) {
			tool := v.tools[hit.Slot]
			result := v.spreadResult(tool.server, hit)
			result.Key ^= tool.nameHash
			if result.WordingHash != 0 {
				result.WordingHash ^= tool.nameHash // Only the same tool of a copy of the server is a copy.
			}
			results = append(results, result)
		}
		return results
	})
	for _, result := range results {
		tool := v.tools[result.Slot]
		hits = append(hits, ToolHit{
			Server: tool.server, Position: tool.position, Score: result.Score, Key: tool.resultKey(s.Filter),
		})
	}
	return hits, hasMore
}

// scoresByTools returns what the best tools make their servers worth, by the servers' slots. It looks for count servers.
func (v *View) scoresByTools(tools *rank.Scorer, count int, acceptsServer func(slot int) bool) map[int]float32 {
	scores := map[int]float32{}
	for {
		accept := func(slot int) bool {
			server := int(v.tools[slot].server.slot)
			return scores[server] == 0 && acceptsServer(server)
		}
		limit := min(count*toolsPerHit, rank.All)
		hits := tools.Best(limit, accept)
		for _, hit := range hits {
			server := int(v.tools[hit.Slot].server.slot)
			scores[server] = max(scores[server], toolShare*hit.Score)
		}
		// A few servers with many like tools can fill the list, so the search is repeated without them.
		if len(hits) < limit || len(scores) >= count {
			return scores
		}
	}
}

// matchedTools returns the positions of those tools of a hit that serve the request about as well as it does, best first.
func matchedTools(tools *rank.Scorer, r *Record, score float32) (positions []int) {
	scores := make([]float32, len(r.toolSlots))
	for position, slot := range r.toolSlots {
		if scores[position] = tools.Score(int(slot)); scores[position] >= matchedToolShare*score {
			positions = append(positions, position)
		}
	}
	slices.SortStableFunc(positions, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	return positions[:min(len(positions), maxMatchedTools)]
}
