package index

import (
	"cmp"
	"slices"
	"strings"

	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/precedence"
	"github.com/placard/placard/trust"
)

// A Server is what the index knows of a record that has a server.json, whether mirrored or crawled. It never changes.
type Server struct {
	Name, Version string
	// NameKey is a hash of Name that ignores case, and Offers holds a hash of each of [serverjson.Offers].
	NameKey uint64
	Offers  []uint64
	// Hash is that of the stored listing.
	Hash uint64
	// ChangedAt is that of the listing, in Unix seconds.
	ChangedAt int64
	// IsLatest and IsDeleted are the word of the registry that a record is mirrored from.
	IsMirrored, IsLatest, IsDeleted bool
}

// newServer returns nil for a listing that has no server.json. entry is the listing's members.
func newServer(addition *Addition, entry ijson.Object) *Server {
	l := addition.Listing
	serverJSON := l.Server(entry)
	// A profile is someone's agent, and no server to install.
	if serverJSON == nil || addition.Feed.IsProfile {
		return nil
	}
	s := describeServer(serverJSON)
	s.Hash = listing.Hash(string(addition.Body))
	s.ChangedAt = toUnix(l.ChangedAt)
	s.IsMirrored = l.Verification.IsMirrored()
	if l.Mirror != nil {
		s.IsLatest, s.IsDeleted = l.Mirror.IsLatest, l.Mirror.IsDeleted
	}
	return s
}

func describeServer(serverJSON ijson.Value) *Server {
	members := serverJSON.Object()
	s := &Server{Name: members.Text("name"), Version: members.Text("version")}
	s.NameKey = listing.Hash(strings.ToLower(s.Name))
	for _, offer := range serverjson.Offers(serverJSON) {
		s.Offers = append(s.Offers, listing.Hash(offer))
	}
	return s
}

// Server returns nil unless the record has a server.json.
func (r *Record) Server() *Server { return r.server }

func (r *Record) isMirrored() bool { return r.server != nil && r.server.IsMirrored }

// noteServer keeps track of the servers that domains publish. The caller must hold the lock.
func (x *Index) noteServer(r *Record, isPresent bool) {
	if r.server == nil || r.server.IsMirrored {
		return
	}
	key := r.server.NameKey
	if isPresent {
		x.published[key] = append(x.published[key], r)
		return
	}
	x.published[key] = slices.DeleteFunc(x.published[key], func(other *Record) bool { return other == r })
	if len(x.published[key]) == 0 {
		delete(x.published, key)
	}
}

// isReplaced reports whether a mirrored record gives way to its publisher's own entry, whatever the verdict on that.
// If one version of a server does, all do. The caller must hold the lock.
func (v *View) isReplaced(r *Record) bool {
	if len(v.published[r.server.NameKey]) == 0 {
		return false
	}
	for version := v.groups[r.canonicalIdentifier()]; version != nil; version = version.nextInGroup {
		if version.isMirrored() && version.isShown && v.isPublished(version.server) {
			return true
		}
	}
	return false
}

// isPublished reports whether the domain of a server's namespace publishes a server with that name, and one of its offers.
// A crawled server's name is always in its own domain's namespace. The caller must hold the lock.
func (v *View) isPublished(s *Server) bool {
	return slices.ContainsFunc(v.published[s.NameKey], func(own *Record) bool {
		isShared := func(offer uint64) bool { return slices.Contains(own.server.Offers, offer) }
		// Neither a block of the publisher's entry nor a doubt about it may bring back the unsigned record of the same server.
		isWaiting := v.RequiresApproval && own.isShown && (!own.isApproved || v.hasExpired(own))
		if isWaiting && v.decisions[own.subject()] != nil {
			return true // Its offers may be the very thing that has changed since it was approved.
		}
		hasFailed := own.attributes.Value().status == trust.Failed || v.hasExpired(own)
		isListed := v.isVisible(own) || (own.isShown && own.isBlocked) || (isWaiting && hasFailed)
		return isListed && slices.ContainsFunc(s.Offers, isShared)
	})
}

// IsReplaced reports whether another registry's entry is a mirrored record that would give way to its publisher's entry here.
func (v *View) IsReplaced(entry ijson.Object) bool {
	if _, _, isMirrored := serverjson.SplitIdentifier(entry.Text("identifier")); !isMirrored {
		return false
	}
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.isPublished(describeServer(entry.Get("data")))
}

// arrangeMirrored returns the records of one identifier that are shown, latest first, and links each to the next later one.
// If two mirrors are on one host and so share the identifier, only one of them is shown.
func arrangeMirrored(records []*Record) []*Record {
	live := slices.DeleteFunc(records, func(r *Record) bool { return r.server.IsDeleted })
	if len(live) == 0 {
		return nil
	}
	first := slices.MinFunc(live, compareFirstSeen).feed
	live = slices.DeleteFunc(live, func(r *Record) bool { return r.feed != first })
	precedence.SortLatestFirst(live, func(r *Record) precedence.Version { return r.version })
	// The registry says which is the latest, since that is the one that an install takes.
	if flagged := slices.IndexFunc(live, func(r *Record) bool { return r.server.IsLatest }); flagged > 0 {
		latest := live[flagged]
		live = slices.Insert(slices.Delete(live, flagged, flagged+1), 0, latest)
	}
	for i, r := range live {
		r.isShown = true
		if i > 0 {
			r.newerVersion = live[i-1]
		}
	}
	return live
}

// compareFirstSeen puts first the record that this registry has had for longer.
func compareFirstSeen(a, b *Record) int {
	return cmp.Or(cmp.Compare(a.createdAt, b.createdAt), cmp.Compare(a.feed.Name, b.feed.Name), cmp.Compare(a.Key, b.Key))
}
