package index

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"unique"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/index/listing"
)

// In this package a term is one path in an entry together with one value at it, such as "tags" and "travel".
// Filters and facets compare the hashes of terms, so that they need not decode entries.

// The hashes are the same in every process, so that an index can be saved.
// Nobody can craft a term that collides with a given one, since they are cut from SHA-256.
func hashTerm(path, value string) uint64 { return listing.Hash(path, value) }

func hashPath(path string) uint64 { return listing.Hash(path) }

// forEachTerm is [listing.Walk], except that the type is given in its canonical spelling,
// and the publisher is the one that is given and not any member of that name.
func forEachTerm(entry ijson.Object, publisher string, visit func(path, value string)) {
	listing.Walk(entry, func(path, value string) {
		if path != "type" && path != "publisher" {
			visit(path, value)
		}
	})
	visit("publisher", publisher)
	mediaType := entry.Text("type")
	visit("type", canonicalType(mediaType))
	if catalog.KindOf(mediaType) == catalog.KindSkill {
		visit("type", anySkillType)
	}
}

// anySkillType is a second type that every skill is indexed under, whatever its format.
const anySkillType = "application/agent-skills"

// canonicalType maps all the spellings of a media type to one.
func canonicalType(mediaType string) string {
	mediaType = strings.ToLower(strings.TrimSpace(mediaType))
	switch catalog.KindOf(mediaType) {
	case catalog.KindMCP:
		return catalog.TypeServerCard
	case catalog.KindA2A:
		return catalog.TypeAgentCard
	case catalog.KindCatalog:
		return catalog.TypeCatalog
	case catalog.KindRegistry:
		return catalog.TypeRegistry
	case catalog.KindSkill:
		_, format, _ := strings.Cut(mediaType, "+")
		return anySkillType + "+" + cmp.Or(format, "md")
	}
	return mediaType
}

// A termLayout says which of a record's terms belong to which path. For each path, in the order of their hashes, it holds
// the hash and then the number of terms. It is interned, since the entries that one tool writes have the same layout.
type termLayout = unique.Handle[string]

// These are the sizes of the parts of one item of a termLayout.
const (
	pathHashBytes   = 8
	termCountBytes  = 4
	layoutItemBytes = pathHashBytes + termCountBytes
)

// hashTerms returns the hashes of an entry's distinct terms, grouped by path, and their layout.
func hashTerms(entry ijson.Object, publisher string) ([]uint64, termLayout) {
	type hashes struct{ path, term uint64 }
	all := make([]hashes, 0, 64)
	var lastPath string
	var pathHash uint64
	forEachTerm(entry, publisher, func(path, value string) {
		if path != lastPath || len(all) == 0 {
			lastPath, pathHash = path, hashPath(path)
		}
		all = append(all, hashes{path: pathHash, term: hashTerm(path, value)})
	})
	slices.SortFunc(all, func(a, b hashes) int {
		if a.path != b.path {
			return cmp.Compare(a.path, b.path)
		}
		return cmp.Compare(a.term, b.term)
	})
	all = slices.Compact(all)

	terms := make([]uint64, len(all))
	layout := make([]byte, 0, 512)
	var termsInPath uint32
	for i, h := range all {
		terms[i] = h.term
		termsInPath++
		isLastOfPath := i+1 == len(all) || all[i+1].path != h.path
		if isLastOfPath {
			layout = binary.LittleEndian.AppendUint64(layout, h.path)
			layout = binary.LittleEndian.AppendUint32(layout, termsInPath)
			termsInPath = 0
		}
	}
	return terms, unique.Make(string(layout))
}

// A termRange is the part of a record's terms that belongs to one path.
type termRange struct{ start, end int }

// locatePaths sets ranges[i] to the range of pathHashes[i] in any record that has this layout.
// A missing path gets an empty range.
func locatePaths(layout termLayout, pathHashes []uint64, ranges []termRange) {
	clear(ranges)
	start := 0
	for items := layout.Value(); items != ""; items = items[layoutItemBytes:] {
		pathHash := binary.LittleEndian.Uint64([]byte(items[:pathHashBytes]))
		termCount := binary.LittleEndian.Uint32([]byte(items[pathHashBytes:layoutItemBytes]))
		end := start + int(termCount)
		if i := slices.Index(pathHashes, pathHash); i >= 0 {
			ranges[i] = termRange{start: start, end: end}
		}
		start = end
	}
}
