package serverjson

import (
	"slices"
	"strconv"

	"github.com/placard/placard/internal/format/ijson"
)

// Merge returns the versions of one server, given those that a mirror holds and those that its registry has just sent.
// The latest comes first, and deleted ones come last. The arguments are not changed.
//
// A registry does not send a record again merely because it lost or gained the flag "isLatest", so the flag is worked out here:
// a flag that has just come beats one that was held, and if the latest is deleted, the highest version that is left takes its
// place.
func Merge(held, sent []*Record) []*Record {
	var records []*Record
	isSent := map[*Record]bool{}
	hasVersion := map[string]bool{}
	for i, record := range slices.Backward(slices.Concat(held, sent)) {
		if !hasVersion[record.Version] {
			hasVersion[record.Version] = true
			isSent[record] = i >= len(held)
			records = append(records, record)
		}
	}
	SortLatestFirst(records)
	live := slices.DeleteFunc(slices.Clone(records), (*Record).IsDeleted)
	deleted := slices.DeleteFunc(records, func(r *Record) bool { return !r.IsDeleted() })
	if len(live) == 0 {
		return deleted
	}

	latest := slices.IndexFunc(live, func(r *Record) bool { return isSent[r] && r.flag() == "true" })
	if latest < 0 {
		latest = slices.IndexFunc(live, func(r *Record) bool { return r.IsLatest })
	}
	hadLatest := slices.ContainsFunc(slices.Concat(held, sent), func(r *Record) bool { return r.IsLatest })
	if latest < 0 && !hadLatest {
		// The latest is on a page that is still to come, or the registry has none.
		return append(live, deleted...)
	}
	latest = max(latest, 0)
	merged := []*Record{live[latest].withFlag(true)}
	for _, record := range slices.Concat(live[:latest], live[latest+1:], deleted) {
		merged = append(merged, record.withFlag(false))
	}
	return merged
}

// IsDeleted reports whether the registry has withdrawn the record.
func (r *Record) IsDeleted() bool { return r.Status == Deleted }

// flag returns "isLatest" as it is written, or "" if it is not.
func (r *Record) flag() string {
	return string(r.JSON.Object().Get("_meta").Object().Get(OfficialMeta).Object().Get("isLatest"))
}

// withFlag returns the record with "isLatest" set. It is the same record if that changes nothing.
func (r *Record) withFlag(isLatest bool) *Record {
	if r.IsLatest == isLatest {
		return r
	}
	members := r.JSON.Object()
	meta := members.Get("_meta").Object()
	official := meta.Get(OfficialMeta).Object().With("isLatest", ijson.Value(strconv.FormatBool(isLatest)))
	changed := *r
	changed.IsLatest = isLatest
	changed.JSON = members.With("_meta", meta.With(OfficialMeta, official.Value()).Value()).Value()
	return &changed
}
