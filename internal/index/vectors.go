package index

import (
	"context"
	"runtime"
	"slices"

	"github.com/placard/placard/internal/index/encoder"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/index/rank"
)

// With a sentence encoder, a text is indexed by its words at once, and is given its vector later through this file.

// A Pending is an entry or a tool that has no vector yet.
type Pending struct {
	rank.PendingText
	record *Record
	// tool is a position among the record's tools, or noTool for the entry itself.
	tool int
}

const noTool = -1

// A Cursor is a place among the entries, and one among the tools.
type Cursor struct{ entry, tool int }

// SetEncoder replaces the sentence encoder of an index that has not been used since it was made or read.
// Texts are indexed alike for all such encoders, so a snapshot can be read while its encoder is still loading.
func (x *Index) SetEncoder(model *encoder.Model) {
	x.Model = model
	x.ranker.SetEncoder(model)
	x.toolRanker.SetEncoder(model)
}

// PendingCount returns the number of entries and tools that have no vector yet.
func (x *Index) PendingCount() int {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.ranker.PendingCount() + x.toolRanker.PendingCount()
}

// NextPending returns up to count texts that have no vector yet, entries first, and moves the cursor past them.
func (x *Index) NextPending(cursor *Cursor, count int) (pending []Pending) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for _, text := range x.ranker.Pending(cursor.entry, count) {
		pending = append(pending, x.pendingEntry(text))
		cursor.entry = text.Slot + 1
	}
	for _, text := range x.toolRanker.Pending(cursor.tool, count-len(pending)) {
		pending = append(pending, x.pendingTool(text))
		cursor.tool = text.Slot + 1
	}
	return pending
}

func (x *Index) pendingEntry(text rank.PendingText) Pending {
	return Pending{PendingText: text, record: x.records[text.Slot], tool: noTool}
}

func (x *Index) pendingTool(text rank.PendingText) Pending {
	return Pending{PendingText: text, record: x.tools[text.Slot].server, tool: x.tools[text.Slot].position}
}

// EmbedNow prepares an index that is made for one query, and has no store: it embeds the query and the index's texts.
// If there are too many to wait for, it embeds only those that pass the filter and match the query's words best.
func (x *Index) EmbedNow(ctx context.Context, query *rank.Query, filter *Filter) error {
	const maxTexts = 600
	if x.Model == nil || x.Model.Sentences == nil || !query.CanMatch() {
		return nil
	}
	pending := x.NextPending(new(Cursor), maxTexts)
	if x.PendingCount() > maxTexts {
		pending = x.View(false).PendingMatches(query, filter, maxTexts/4)
	}
	if err := query.Embed(ctx, x.Model.Sentences); err != nil {
		return err
	}
	space, vectors, err := Embed(ctx, x.Model.Sentences, pending, runtime.GOMAXPROCS(0))
	if err != nil {
		return err
	}
	x.SetSpace(space, space.Name)
	x.SetVectors(space, pending, vectors)
	return nil
}

// PendingMatches returns those of a query's best count entries, and of its best count tools, that have no vector yet.
func (v *View) PendingMatches(query *rank.Query, filter *Filter, count int) (pending []Pending) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	collect := func(ranker *rank.Index, accept func(slot int) bool, asPending func(rank.PendingText) Pending) {
		scorer := ranker.NewScorer(query)
		defer scorer.Close()
		hits := scorer.Best(count, accept)
		for _, hit := range hits[:min(len(hits), count)] {
			if text, isPending := ranker.AsPending(hit.Slot); isPending {
				pending = append(pending, asPending(text))
			}
		}
	}
	passes := v.newAcceptor(filter, nil)
	collect(v.ranker, passes, v.pendingEntry)
	collect(v.toolRanker, func(slot int) bool { return passes(int(v.tools[slot].server.slot)) }, v.pendingTool)
	return pending
}

// Embed makes the vectors of pending texts, one for each hash. cores limits its parallelism.
func Embed(
	ctx context.Context, model encoder.SentenceEncoder, pending []Pending, cores int,
) (*encoder.Space, map[rank.TextHash]rank.Vector, error) {
	made := map[rank.TextHash]rank.Vector{}
	var distinct []Pending
	for _, p := range pending {
		if _, isRepeat := made[p.Hash]; !isRepeat {
			made[p.Hash] = rank.Vector{}
			distinct = append(distinct, p)
		}
	}
	space, vectors, err := rank.EmbedTexts(ctx, model, textsOf(distinct), cores)
	if err != nil {
		return nil, nil, err
	}
	for i, p := range distinct {
		made[p.Hash] = vectors[i]
	}
	return space, made, nil
}

// textsOf returns what the vector of each pending text is to be made from.
func textsOf(pending []Pending) []rank.Text {
	texts := make([]rank.Text, len(pending))
	var l *listing.Listing
	var tools []rank.Text
	for i, p := range pending {
		if i == 0 || p.record != pending[i-1].record {
			l = p.record.Listing()
			tools = l.ToolTexts(l.Members())
		}
		if p.tool == noTool {
			texts[i] = l.Text()
		} else {
			texts[i] = tools[p.tool]
		}
	}
	return texts
}

// SetSpace says which space the vectors are in from now on. id names it across restarts.
// If the vectors so far were in another, they are dropped, so two models' vectors are never mixed.
func (x *Index) SetSpace(space *encoder.Space, id string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.ranker.SetSpace(space, id == x.spaceID)
	x.toolRanker.SetSpace(space, id == x.spaceID)
	if id != x.spaceID {
		x.spaceID = id
		x.changes++
	}
}

// SetVectors gives pending texts the vectors that have their hashes, and returns the rest.
// It gives none if space is not the index's.
func (x *Index) SetVectors(space *encoder.Space, pending []Pending, vectors map[rank.TextHash]rank.Vector) (rest []Pending) {
	if len(vectors) == 0 {
		return pending
	}
	for batch := range slices.Chunk(pending, editsPerBatch) {
		x.mu.Lock()
		for _, p := range batch {
			ranker := x.toolRanker
			if p.tool == noTool {
				ranker = x.ranker
			}
			if vector, ok := vectors[p.Hash]; !ok || ranker.Space() != space || !ranker.SetVector(p.PendingText, vector) {
				rest = append(rest, p)
			}
		}
		x.changes++
		x.mu.Unlock()
	}
	return rest
}

// TextHashes returns the set of the hashes of all entries and tools.
func (x *Index) TextHashes() map[rank.TextHash]bool {
	x.mu.RLock()
	all := slices.Concat(x.ranker.Hashes(), x.toolRanker.Hashes())
	x.mu.RUnlock()
	hashes := make(map[rank.TextHash]bool, len(all))
	for _, hash := range all {
		hashes[hash] = true
	}
	return hashes
}
