package index

import (
	"slices"

	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/index/approval"
)

// A PastCopy is the copy of an entry that a record of the history concerns, as it was then.
type PastCopy struct {
	Identifier, Version, Feed string
	// Publisher is the domain in the identifier, or a mirrored server's owner. Host is the one that the feed is read from.
	Publisher, Host                           string
	IsProfile, IsPrivate, IsServedByPublisher bool
}

// ShowsHistoryOf reports whether the view may show how a copy of an entry has changed. While its feed
// still has the entry, that is so if the entry is visible. So the history reveals nothing that a look-up hides.
func (v *View) ShowsHistoryOf(c PastCopy) bool {
	v.mu.RLock()
	defer v.mu.RUnlock()
	group := v.group(urn.Canonical(c.Identifier))
	if (c.IsPrivate && !v.ShowsPrivate) ||
		slices.ContainsFunc(group, func(r *Record) bool { return r.isPrivate && v.withholds(r) }) {
		return false
	}
	held := slices.DeleteFunc(slices.Clone(group), func(r *Record) bool {
		return r.feed.Name != c.Feed || (r.isMirrored() && r.server.IsDeleted)
	})
	if len(held) > 0 {
		// Beside an approved version there may be one that waits, and the latest changes are about that.
		isWithheld := func(r *Record) bool { return (r == held[0] || r.version.Text == c.Version) && v.withholds(r) }
		return slices.ContainsFunc(held, v.isVisible) && !slices.ContainsFunc(held, isWithheld)
	}
	// Nothing says that an entry which is gone was approved as it last stood.
	if v.RequiresApproval || v.findBlock(urn.Canonical(c.Identifier), c.Publisher, c.Publisher) != nil {
		return false
	}
	if !c.IsServedByPublisher && v.decisions[approval.Subject{Owner: hostname.Registrable(c.Host)}] != nil {
		return false
	}
	// The entry is gone. A profile's owner has withdrawn it, and a stranger's copy must not pass for the past of the real one.
	if c.IsProfile || v.IsProfileIdentifier(c.Identifier) {
		return false
	}
	return c.IsServedByPublisher || !slices.ContainsFunc(group, v.isVisible)
}

// IsOvertaken reports whether a crawled record's source now leads to another version, which the view withholds.
func (v *View) IsOvertaken(r *Record) bool {
	v.mu.RLock()
	defer v.mu.RUnlock()
	group := v.group(r.canonicalIdentifier())
	latest := slices.IndexFunc(group, func(other *Record) bool { return other.feed.Name == r.feed.Name && !other.isPrivate })
	return r.isKept() || (!r.isMirrored() && latest >= 0 && v.withholds(group[latest]))
}
