package search

import (
	"cmp"
	"slices"
	"sync"
)

// A Hit is a text that serves a request. Its score is from 0 to 1, and does not depend on any filter.
type Hit struct {
	Slot  int
	Score float32
}

// All asks for every hit, by an exact scan.
const All = Capacity

const (
	// wordShare is how much words count beside meaning, and sentenceShare the best sentence beside the whole request.
	wordShare, sentenceShare = 0.33, 0.42
	// A text that shares no word with the request must score leastByMeaning, and any other
	// least, unless its words alone score enoughByWords: a name has no meaning to speak of.
	leastByMeaning, least, enoughByWords = 0.16, 0.12, 0.2
	// shortlist is how many texts are scored exactly, at the least.
	shortlist = 1000
)

// A ranking is one search.
type ranking struct {
	*Index
	clauses []*clause
	// words has each clause's BM25F score for each slot.
	words [][]float32
}

var scratch = sync.Pool{New: func() any { return new([]float32) }}

// Search returns the best hits among the slots that accept takes, best first. It may
// return more than most, so that the caller can break a tie.
func (x *Index) Search(text string, most int, accept func(slot int) bool) []Hit {
	r, slots := &ranking{Index: x, clauses: x.parse(text)}, len(x.isUsed)
	if r.clauses[0].terms == nil && r.clauses[0].scale == 0 {
		return nil
	}
	room := scratch.Get().(*[]float32)
	defer scratch.Put(room)
	*room = append((*room)[:0], make([]float32, (len(r.clauses)+1)*slots)...)
	for i, c := range r.clauses {
		scores := (*room)[(i+1)*slots:][:slots]
		for _, term := range c.terms {
			for _, posting := range term.postings {
				scores[posting>>8] += term.weight * float32(posting&255)
			}
		}
		// Each sentence may ask for its own thing, so its best text is worth as much as the whole request's.
		if i > 0 && c.terms != nil {
			lift := bestOf(r.words[0]) / bestOf(scores)
			for slot := range scores {
				scores[slot] *= lift
			}
		}
		r.words = append(r.words, scores)
	}
	var hits []Hit
	r.eachLikely((*room)[:slots], shortlist+4*most, func(slot int) bool {
		if !x.isUsed[slot] || x.model == nil && r.words[0][slot] == 0 || !accept(slot) {
			return false
		}
		if score := r.score(slot); score > 0 {
			hits = append(hits, Hit{slot, score})
		}
		return true
	})
	slices.SortFunc(hits, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) })
	end := min(most, len(hits))
	for end > 0 && end < len(hits) && hits[end].Score == hits[end-1].Score {
		end++
	}
	return hits[:end]
}

// bestOf is quicker than slices.Max, which looks for NaN.
func bestOf(scores []float32) (best float32) {
	for _, score := range scores {
		if score > best {
			best = score
		}
	}
	return best
}

func (r *ranking) fuse(words, meaning float32) float32 {
	if r.model == nil {
		return words
	}
	return wordShare*words + (1-wordShare)*meaning
}

// score returns 0 for a text that does not serve the request.
func (r *ranking) score(slot int) float32 {
	var whole, best float32
	for i, c := range r.clauses {
		var meaning float32
		if r.model != nil {
			meaning = max(0, c.cosine(r.vectorAt(slot)))
		}
		if fused := r.fuse(r.words[i][slot], meaning); i == 0 {
			whole = fused
		} else {
			best = max(best, fused)
		}
	}
	if len(r.clauses) > 1 {
		whole += sentenceShare * (best - whole)
	}
	if top, words := max(whole, best), r.words[0][slot]; r.model != nil && (top < least && words < enoughByWords || top < leastByMeaning && words == 0) {
		return 0
	}
	return whole
}

// estimate is score for every slot, with sketches in place of vectors.
func (r *ranking) estimate(scores []float32) {
	words, meaning := r.fuse(1, 0), r.fuse(0, 1)
	// The sentences come first, since only their best counts.
	for i, c := range slices.Backward(r.clauses) {
		signs, byWords, kept := c.sketch(), r.words[i][:len(scores)], float32(0)
		if len(r.clauses) > 1 {
			kept = sentenceShare
		}
		for slot := range scores {
			score := words * byWords[slot]
			if c.scale != 0 {
				score += meaning * signs.cosine(&r.sketches[slot])
			}
			if i == 0 {
				scores[slot] = score + kept*(scores[slot]-score)
			} else if score > scores[slot] {
				scores[slot] = score
			}
		}
	}
}

// eachLikely offers slots in bands of falling estimate, until enough have been taken.
func (r *ranking) eachLikely(estimates []float32, enough int, take func(slot int) bool) {
	const levels = 1024
	levelOf := func(score float32) int { return min(int(score*levels/2), levels-1) }
	var counts [levels]int
	if enough < len(estimates) {
		r.estimate(estimates)
	}
	for _, score := range estimates {
		counts[levelOf(score)]++
	}
	for top, quota, taken := levels, enough, 0; top > 0 && taken < enough/2; quota *= 4 {
		bottom := top
		for offered := 0; bottom > 0 && offered < quota; offered += counts[bottom] {
			bottom--
		}
		for slot, score := range estimates {
			if level := levelOf(score); level >= bottom && level < top && take(slot) {
				taken++
			}
		}
		top = bottom
	}
}
