package search

import (
	"strings"
	"unicode"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"golang.org/x/text/unicode/norm"
)

// A word is a run of letters and digits, in lowercase and without accents.
type word struct {
	text string
	// parts are set if it was written in camelCase, or mixes letters and digits.
	parts []string
}

// isUnspaced matches the scripts that put no space between words. Each of their characters stands alone.
func isUnspaced(r rune) bool {
	return r >= 0xe00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// wordsOf returns a text's first words.
func wordsOf(text string, most int) (words []word) {
	var run []rune
	for _, r := range norm.NFKD.String(text[:min(len(text), 32*most)]) + " " {
		switch {
		case r >= 0x300 && r < 0x370: // an accent
			continue
		case !isUnspaced(r) && (unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)):
			run = append(run, r)
			continue
		case len(run) > 0 && len(run) <= 60:
			words = append(words, split(run))
		}
		if run = run[:0]; isUnspaced(r) {
			words = append(words, word{text: string(r)})
		}
	}
	return words[:min(len(words), most)]
}

func split(run []rune) word {
	w, start := word{text: strings.ToLower(string(run))}, 0
	for i := 1; i < len(run); i++ {
		// HTTPServer breaks before its last capital, and URLs does not.
		startsWord := i+1 < len(run) && unicode.IsLower(run[i+1]) && (run[i+1] != 's' || i+2 < len(run) && unicode.IsLower(run[i+2]))
		if unicode.IsUpper(run[i]) && (unicode.IsLower(run[i-1]) || startsWord) || unicode.IsDigit(run[i]) != unicode.IsDigit(run[i-1]) {
			w.parts, start = append(w.parts, strings.ToLower(string(run[start:i]))), i
		}
	}
	if start > 0 {
		w.parts = append(w.parts, strings.ToLower(string(run[start:])))
	}
	return w
}

// termOf returns what a word is indexed under, or "" if it says nothing.
func termOf(text string) string {
	if stopWords[text] || len(text) < 2 {
		return ""
	}
	env := snowballstem.NewEnv(text)
	english.Stem(env)
	return env.Current()
}

// stopWords are English's grammar, and the phrases that people ask with.
var stopWords = func() map[string]bool {
	words := map[string]bool{}
	for text := range strings.FieldsSeq(`
		an the this that these those some any each every all both other another such own same
		me my mine myself we us our ours you your yours yourself he him his she her hers it its itself they them their theirs
		am is are was were be been being do does did doing have has had having can could will would shall should may might must
		ll ve re don doesn didn isn aren couldn wouldn let
		of in on at to for from by with about as into onto over under through during before after between against up down out off
		and or but if so than then because while nor not no also too very just only there here now again more most much many
		what which who whom whose when where why how whether
		please kindly hi hello hey thanks thank want wants need needs like looking help able possible tell give provide know something`) {
		words[text] = true
	}
	return words
}()
