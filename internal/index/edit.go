package index

import (
	"cmp"
	"errors"
	"slices"
	"unique"

	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/index/rank"
	"github.com/placard/placard/internal/parallel"
	"github.com/placard/placard/internal/precedence"
	"github.com/placard/placard/trust"
)

const (
	// editsPerBatch bounds the features that each worker holds in memory at once.
	editsPerBatch = 256
	// editsPerLock bounds how long a search waits for the lock.
	editsPerLock = 16
)

var errFull = errors.New("the index is full; remove some sources")

// An Addition is a listing to be added to a feed.
type Addition struct {
	Feed    *Feed
	Listing *listing.Listing
	// Body is the listing as it is stored.
	Body []byte
}

// An edit adds one record, or removes one.
type edit struct {
	// identifier is canonical.
	identifier string
	// Exactly one of addition and removed is set.
	addition *Addition
	removed  *Record

	// [Index.prepare] sets these. added stays nil if the addition is refused.
	added        *Record
	features     *rank.Features
	toolFeatures []*rank.Features
}

// Apply adds listings and removes records, and returns the records that it added. cores limits its parallelism.
func (x *Index) Apply(additions []Addition, removals []*Record, cores int) (added []*Record, err error) {
	if len(additions) > 0 && max(x.Len()+len(additions), x.ToolCount()) >= rank.Capacity/2 {
		return nil, errFull
	}
	edits := make([]edit, len(additions), len(additions)+len(removals))
	parallel.Each(len(additions), cores, func(i int) {
		identifier := additions[i].Listing.Members().Text("identifier")
		edits[i] = edit{identifier: urn.Canonical(identifier), addition: &additions[i]}
	})
	for _, r := range removals {
		edits = append(edits, edit{identifier: urn.Canonical(r.Identifier), removed: r})
	}

	// The edits of one identifier are made together. Deciding what is shown after each of them
	// would take quadratic time, and would show a state that no source ever listed.
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.identifier, b.identifier) })
	batches := splitEdits(edits, editsPerBatch)
	parallel.Each(len(batches), cores, func(i int) { x.applyBatch(batches[i]) })

	for _, e := range edits {
		if e.added != nil {
			added = append(added, e.added)
		}
	}
	return added, nil
}

// splitEdits cuts sorted edits into chunks of about size. It never separates the edits of one identifier.
func splitEdits(edits []edit, size int) [][]edit {
	var chunks [][]edit
	for len(edits) > 0 {
		end := min(size, len(edits))
		for end < len(edits) && edits[end].identifier == edits[end-1].identifier {
			end++
		}
		chunks = append(chunks, edits[:end])
		edits = edits[end:]
	}
	return chunks
}

// applyBatch makes some sorted edits. Afterwards each holds only its added record, so that the rest can be freed.
func (x *Index) applyBatch(batch []edit) {
	for i := range batch {
		x.prepare(&batch[i])
	}
	for _, chunk := range splitEdits(batch, editsPerLock) {
		x.mu.Lock()
		for _, editsOfOneIdentifier := range splitEdits(chunk, 1) {
			x.editGroup(editsOfOneIdentifier)
		}
		x.mu.Unlock()
	}
	for i := range batch {
		batch[i] = edit{added: batch[i].added}
	}
}

// prepare does the part of an edit that needs no lock: it builds the new record, and analyses the text.
func (x *Index) prepare(e *edit) {
	if e.removed != nil {
		l := e.removed.Listing()
		x.analyse(e, l, l.Members())
		return
	}
	feed, l := e.addition.Feed, e.addition.Listing
	if !feed.IsProfile && x.IsProfileIdentifier(e.identifier) {
		return
	}
	startHost := feed.Host
	if feed.isLocal() {
		startHost = x.Domain
	}
	entry := l.Members()
	e.added = newRecord(e.addition, entry, startHost)
	x.analyse(e, l, entry)
}

// analyse sets an edit's features. entry is the listing's members.
func (x *Index) analyse(e *edit, l *listing.Listing, entry ijson.Object) {
	if x.SkipsText {
		e.features = x.ranker.Analyse(rank.Text{})
		return
	}
	e.features = x.ranker.Analyse(l.TextOf(entry))
	for _, text := range l.ToolTexts(entry) {
		e.toolFeatures = append(e.toolFeatures, x.toolRanker.Analyse(text))
	}
}

// editGroup makes the edits of one identifier, and decides again which of its records are shown. The caller must hold the lock.
func (x *Index) editGroup(edits []edit) {
	identifier := edits[0].identifier
	group := x.group(identifier)
	x.changes++
	for _, e := range edits {
		if e.removed != nil {
			x.remove(e.removed, e.features)
			x.removeTools(e.removed, e.toolFeatures)
		}
		if e.added != nil {
			x.add(e.added, e.features)
			x.addTools(e.added, e.addition.Listing.SearchedTools(), e.toolFeatures)
			group = append(group, e.added)
		}
	}
	if slices.ContainsFunc(group, func(r *Record) bool { return r.server != nil }) {
		x.serverChanges++
	}
	wasRemoved := func(r *Record) bool { return x.records[r.slot] != r }
	group = slices.DeleteFunc(group, wasRemoved)
	if len(group) == 0 {
		delete(x.groups, identifier)
		return
	}
	x.groups[identifier] = x.arrangeGroup(group)
}

func (x *Index) remove(r *Record, features *rank.Features) {
	x.ranker.Remove(int(r.slot), features)
	x.records[r.slot] = nil
	x.noteServer(r, false)
	if r.isPrivate {
		x.privateCount--
	}
	for _, tree := range x.trees {
		tree.Delete(r)
	}
}

func (x *Index) add(r *Record, features *rank.Features) {
	r.slot = int32(x.ranker.Add(features)) //nolint:gosec // it is below rank.Capacity
	x.place(r)
	for _, tree := range x.trees {
		tree.ReplaceOrInsert(r)
	}
}

// place puts a record in its slot.
func (x *Index) place(r *Record) {
	x.growTo(int(r.slot) + 1)
	x.records[r.slot] = r
	x.blooms[r.slot] = r.bloomFilter()
	x.owners[r.slot] = r.domains.Value().owner
	x.noteServer(r, true)
	if r.isPrivate {
		x.privateCount++
	}
}

func (x *Index) growTo(slots int) {
	for len(x.records) < slots {
		x.records = append(x.records, nil)
		x.blooms = append(x.blooms, bloomFilter{})
		x.owners = append(x.owners, unique.Handle[string]{})
	}
}

// arrangeGroup marks which records of one identifier are shown. It links all of them into a list,
// with the shown ones first in their order of precedence, and returns the head of that list.
func (x *Index) arrangeGroup(group []*Record) *Record {
	var crawled, mirrored []*Record
	for _, r := range group {
		r.isShown = false
		r.newerVersion = nil
		if r.isMirrored() {
			mirrored = append(mirrored, r)
		} else if !r.isKept() {
			crawled = append(crawled, r)
		}
	}
	ordered := arrangeCrawled(crawled)
	// A mirrored record gives way to the domain in its identifier. It comes before strangers' copies, but hides none.
	isOwn := func(r *Record) bool { return r.IsServedByPublisher() || r.attributes.Value().status == trust.Verified }
	if mirrored != nil && !slices.ContainsFunc(ordered, isOwn) {
		ordered = append(arrangeMirrored(mirrored), ordered...)
	}
	ordered = x.applyDecisions(group, ordered)
	for _, r := range group {
		if !r.isShown {
			ordered = append(ordered, r)
		}
	}
	var head *Record
	for _, r := range slices.Backward(ordered) {
		r.nextInGroup = head
		head = r
	}
	return head
}

// arrangeCrawled returns the records that are shown, in their order of precedence, and links each to its next later version.
func arrangeCrawled(records []*Record) []*Record {
	copies := make([]precedence.Copy, len(records))
	for i, r := range records {
		copies[i] = r.precedenceCopy()
	}
	ordered := make([]*Record, 0, len(records))
	for _, shown := range precedence.Arrange(copies) {
		r := records[shown.Index]
		r.isShown = true
		if shown.Newer >= 0 {
			r.newerVersion = records[shown.Newer]
		}
		ordered = append(ordered, r)
	}
	return ordered
}
