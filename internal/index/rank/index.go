// Package rank ranks texts against a query, in memory. It knows nothing of entries or trust.
//
// A score has two parts. The lexical part is BM25F, which an inverted index holds as precomputed impacts.
// The semantic part is the cosine between the embeddings of the query and the text.
package rank

import (
	"slices"

	"github.com/placard/placard/internal/index/encoder"
)

// Capacity is the maximum number of texts in an index. It is what the slot bits of a posting can count.
const Capacity = 1 << (32 - impactBits)

const (
	impactBits = 8
	maxImpact  = 1<<impactBits - 1
)

// A posting records that a text contains a term. Its high bits are the text's slot, so that postings sort by slot.
// Its low bits are the term's impact in that text.
type posting uint32

func newPosting(slot int, impact uint8) posting {
	return posting(slot)<<impactBits | posting(impact) //nolint:gosec // a slot is below Capacity
}

func (p posting) slot() uint32   { return uint32(p >> impactBits) }
func (p posting) impact() uint32 { return uint32(p & maxImpact) }

// An Index keeps each text in a numbered slot. Searches may run concurrently with one another,
// but not with a change.
type Index struct {
	// model is empty if the index ranks by words alone.
	model encoder.Model
	// postings is the inverted index. It holds the sorted posting list of each term.
	postings  map[termID]*[]posting
	wordCache wordCache
	vectors   vectorTable

	isUsed    []bool
	freeSlots []int
}

// New returns an empty index. With no model, it ranks by words alone.
func New(model *encoder.Model) *Index {
	x := &Index{postings: map[termID]*[]posting{}}
	if model != nil {
		x.model = *model
	}
	return x
}

// SetEncoder replaces the sentence encoder of an index that has not been used since it was made or read.
func (x *Index) SetEncoder(model *encoder.Model) { x.model = *model }

func (x *Index) hasModel() bool { return x.model.Static != nil || x.model.Sentences != nil }

// Len returns the number of texts in the index.
func (x *Index) Len() int { return len(x.isUsed) - len(x.freeSlots) }

// Slots returns the number of slots, including the free ones.
func (x *Index) Slots() int { return len(x.isUsed) }

// Add indexes a text and returns its slot, which may be one that [Index.Remove] freed.
func (x *Index) Add(features *Features) (slot int) {
	slot = x.allocateSlot()
	for _, t := range features.terms {
		x.addPosting(t.term, newPosting(slot, t.impact))
	}
	if x.hasModel() {
		x.vectors.put(slot, features)
	}
	return slot
}

// Remove frees a slot. The caller supplies the features that were added, so that the index need not keep them.
func (x *Index) Remove(slot int, features *Features) {
	for _, t := range features.terms {
		x.removePosting(t.term, newPosting(slot, t.impact))
	}
	if x.hasModel() {
		x.vectors.markPending(slot, false)
	}
	x.isUsed[slot] = false
	x.freeSlots = append(x.freeSlots, slot)
}

func (x *Index) allocateSlot() int {
	if len(x.freeSlots) == 0 {
		x.isUsed = append(x.isUsed, true)
		return len(x.isUsed) - 1
	}
	last := len(x.freeSlots) - 1
	slot := x.freeSlots[last]
	x.freeSlots = x.freeSlots[:last]
	x.isUsed[slot] = true
	return slot
}

func (x *Index) addPosting(term termID, p posting) {
	list := x.postings[term]
	if list == nil {
		list = new([]posting)
		x.postings[term] = list
	}
	// A posting belongs at the end unless its slot is being reused.
	position := len(*list)
	if position > 0 && (*list)[position-1] > p {
		position, _ = slices.BinarySearch(*list, p)
	}
	*list = slices.Insert(*list, position, p)
}

func (x *Index) removePosting(term termID, p posting) {
	list := x.postings[term]
	position, _ := slices.BinarySearch(*list, p)
	*list = slices.Delete(*list, position, position+1)
	if len(*list) == 0 {
		delete(x.postings, term)
	}
}

// documentFrequency returns the number of texts that contain a term.
func (x *Index) documentFrequency(term termID) int {
	if list := x.postings[term]; list != nil {
		return len(*list)
	}
	return 0
}
