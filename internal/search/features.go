package search

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/placard/placard/internal/embedding"
)

// Text is what an entry says about itself.
type Text struct {
	Name, Description string
	// Keywords are its capabilities, tags and skills.
	Keywords []string
	// Queries are requests that it answers.
	Queries []string
	// Labels are matched only as words: its publisher, and its identifier.
	Labels []string
}

// The weights in this package were tuned on half of each public set; docs/figures.md has the method.
const (
	// How much a word counts in each field beside the description, for BM25F and in the vector.
	nameWords, keywordWords, queryWords, labelWords = 1.7, 0.6, 0.55, 0.5
	queryMeaning                                    = 0.8
	// again is what a word adds when a second field has it.
	again = 0.8
	// BM25's k1 and b. The usual length is fixed, so that no entry's score depends on another's length.
	saturation, lengthCost, usualLength = 1.6, 0.55, 15.0
	// Queries sound like a request, and so give an entry a lead for any. These take it back.
	handicap, wordHandicap = 0.85, 1.25
)

const (
	dimensions = 256
	// No more of a field is read than this, or more queries than ARD asks for.
	mostWords, mostQueries = 400, 5
)

// Features are a text, ready to be put in an index.
type Features struct {
	// impacts gives each term's BM25F weight, less its rarity, from 1 to 255.
	impacts map[string]uint8
	vector
}

type field struct {
	words          []word
	terms, meaning float64
}

func fieldsOf(t Text) []field {
	read := func(texts ...string) []word { return wordsOf(strings.Join(texts, " "), mostWords) }
	return []field{
		{read(t.Name), nameWords, 1},
		{read(t.Description), 1, 1},
		{read(t.Keywords...), keywordWords, 1},
		{read(t.Queries[:min(len(t.Queries), mostQueries)]...), queryWords, queryMeaning},
		{read(t.Labels...), labelWords, 0},
	}
}

// Analyse needs no lock, so it can run beside queries.
func (x *Index) Analyse(t Text) *Features {
	fields := fieldsOf(t)
	restraint := restraintOf(fields, len(t.Queries))
	f := &Features{impacts: impactsOf(fields, len(t.Queries) > 0, restraint)}
	if x.model == nil {
		return f
	}
	var sum [dimensions]float32
	for _, field := range fields {
		if field.meaning == 0 || len(field.words) == 0 {
			continue
		}
		part := meaningOf(x.model, field.words)
		// A long field counts for more than a short one, but not in proportion.
		weight := float32(field.meaning / math.Sqrt(lengthOf(&part)+1e-9))
		for i := range sum {
			sum[i] += weight * part[i]
		}
	}
	f.vector = newVector(&sum)
	if f.scale *= float32(restraint); len(t.Queries) > 0 {
		f.scale *= handicap
	}
	return f
}

// restraintOf is 1 for a text as people write it, and falls for one that has too many queries or repeats itself.
func restraintOf(fields []field, queries int) float64 {
	restraint := math.Pow(mostQueries/float64(max(queries, mostQueries)), 0.08)
	for _, field := range fields {
		const usualRepeats = 3
		if len(field.words) <= 3*usualRepeats {
			continue
		}
		distinct := map[string]bool{}
		for _, w := range field.words {
			distinct[w.text] = true
		}
		restraint = min(restraint, math.Sqrt(float64(usualRepeats*(len(distinct)+2))/float64(len(field.words))))
	}
	return restraint
}

// impactsOf counts a term once in each field, so repeating it gains nothing,
// and every further term makes each weigh less.
func impactsOf(fields []field, hasQueries bool, restraint float64) map[string]uint8 {
	type count struct {
		weight    float64
		lastField int
	}
	counts, length := map[string]count{}, 0.0
	for i, field := range fields {
		add := func(term string, share float64) {
			if c := counts[term]; term != "" && c.lastField != i+1 {
				weight := field.terms * share
				if c.lastField == 0 {
					length += min(weight, 1) * sizeOf(term)
				}
				counts[term] = count{max(c.weight, weight) + again*min(c.weight, weight), i + 1}
			}
		}
		for _, w := range field.words {
			for _, part := range w.parts {
				add(termOf(part), 1)
			}
			add(termOf(w.text), 1)
		}
		if i == 0 && len(field.words) > 1 {
			add(termOf(joined(field.words)), 1)
		}
	}
	impacts := make(map[string]uint8, len(counts))
	damping := saturation * (1 - lengthCost + lengthCost*length/usualLength)
	if hasQueries {
		damping *= wordHandicap
	}
	for term, c := range counts {
		impacts[term] = uint8(max(1, math.Round(255*restraint*c.weight/(c.weight+damping))))
	}
	return impacts
}

// sizeOf counts a character of an unspaced script as part of a word.
func sizeOf(term string) float64 {
	if r, _ := utf8.DecodeRuneInString(term); isUnspaced(r) {
		return 0.5
	}
	return 1
}

// joined lets "Air Table", "air-table" and "Airtable" find each other.
func joined(words []word) (text string) {
	for _, w := range words[:min(len(words), 6)] {
		text += w.text
	}
	return text
}

// meaningOf sums the vectors of the distinct words.
func meaningOf(model *embedding.Model, words []word) (sum [dimensions]float32) {
	var texts []string
	for _, w := range words {
		if w.parts == nil || model.Knows(w.text) {
			texts = append(texts, w.text)
		} else {
			texts = append(texts, w.parts...)
		}
	}
	slices.Sort(texts)
	var tokens []int
	for _, text := range slices.Compact(texts) {
		if !stopWords[text] {
			tokens = model.Tokens(tokens, text)
		}
	}
	for _, token := range tokens {
		model.Add(sum[:], token)
	}
	return sum
}
