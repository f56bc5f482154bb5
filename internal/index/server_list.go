package index

import (
	"cmp"
	"slices"
	"time"

	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/trust"
)

// A ServerVersion is one record of the MCP Registry API.
type ServerVersion struct {
	Record   *Record
	IsLatest bool
	// IsDeleted is set if the record's registry has deleted it, or if it has failed verification.
	// The clients of that API show no verdict, so they must not be offered such a server.
	IsDeleted bool
}

// ServerChanges returns a number that grows whenever the records that have a server.json change.
func (x *Index) ServerChanges() int64 {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.serverChanges
}

// Servers returns the versions of each MCP server, by its name. nextExpiry, unless it is zero, is when one of them will fail.
func (v *View) Servers() (byName map[string][]ServerVersion, nextExpiry time.Time) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	byName = map[string][]ServerVersion{}
	for _, head := range v.groups {
		// Each entry's versions stay in their order, latest first.
		for r := head; r != nil; r = r.nextInGroup {
			if r.server == nil || !v.isServed(r) {
				continue
			}
			hasFailed := r.attributes.Value().status == trust.Failed || v.hasExpired(r)
			byName[r.server.Name] = append(
				byName[r.server.Name],
				ServerVersion{Record: r, IsDeleted: hasFailed || r.server.IsDeleted},
			)
			if expiry := fromUnix(r.expiresAt).Add(limit.ClockSkew); r.expiresAt != 0 && !hasFailed && v.At.IsZero() {
				if nextExpiry.IsZero() || expiry.Before(nextExpiry) {
					nextExpiry = expiry
				}
			}
		}
	}
	for name, candidates := range byName {
		versions := versionsOfOneEntry(candidates)
		if v.RequiresApproval && !slices.ContainsFunc(versions, func(s ServerVersion) bool { return s.IsLatest }) {
			// The version that its registry flags is waiting, so the latest that is approved takes its place.
			versions[0].IsLatest = !versions[0].IsDeleted
		}
		byName[name] = versions
	}
	return byName, nextExpiry
}

// isServed is [View.isVisible], but also takes a record that its registry has deleted.
func (v *View) isServed(r *Record) bool {
	return v.isVisible(r) || (r.server.IsDeleted && v.isAllowed(r))
}

// versionsOfOneEntry chooses among the entries that have one name, and flags the latest version. Their versions
// are never mixed, or one registry could publish the next version of another's server.
func versionsOfOneEntry(candidates []ServerVersion) []ServerVersion {
	owner := slices.MinFunc(candidates, func(a, b ServerVersion) int {
		return cmp.Or(
			cmp.Compare(a.claim(), b.claim()),
			cmp.Compare(b.Record.standing, a.Record.standing),
			compareFirstSeen(a.Record, b.Record),
		)
	})
	identifier := owner.Record.canonicalIdentifier()
	var versions []ServerVersion
	hasVersion := map[string]bool{}
	hasLatest := false
	for _, c := range candidates {
		isOwners := c.Record.canonicalIdentifier() == identifier && c.Record.isMirrored() == owner.Record.isMirrored()
		if !isOwners || hasVersion[c.Record.server.Version] {
			continue
		}
		hasVersion[c.Record.server.Version] = true
		c.IsLatest = c.Record.server.IsLatest || (!c.Record.isMirrored() && !c.IsDeleted && !hasLatest)
		hasLatest = hasLatest || c.IsLatest
		versions = append(versions, c)
	}
	return versions
}

// claim ranks a version's right to its name. The lowest is the best: the publisher's own entry comes before any mirror's.
func (s ServerVersion) claim() int {
	rank := 0
	if s.IsDeleted {
		rank += 2
	}
	if s.Record.isMirrored() {
		rank++
	}
	return rank
}

// RequireRecord adds a condition of the caller's own.
func (f *Filter) RequireRecord(holds func(*Record) bool) { f.predicates = append(f.predicates, holds) }

// RequireEndpoint keeps only the MCP servers that have an endpoint, in any spelling.
func (f *Filter) RequireEndpoint(address string) {
	hash := listing.Hash(serverjson.CanonicalEndpoint(address))
	f.RequireRecord(func(r *Record) bool { return r.server != nil && slices.Contains(r.server.Offers, hash) })
}
