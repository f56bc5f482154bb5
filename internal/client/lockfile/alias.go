package lockfile

import (
	"slices"

	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/hostname"
)

// GuardedAliases returns the records under other identifiers that have pins for a server.
// The server is a version of a package or, if that is nil, an endpoint.
func (f *File) GuardedAliases(identifier, endpoint string, pkg *Package) (aliases []*Record) {
	isEndpoint := func(address string) bool { return hostname.FoldURL(address) == hostname.FoldURL(endpoint) }
	for _, r := range f.Services {
		if r.Guard == nil || !r.Guard.HasLists || urn.Equal(r.Identifier, identifier) || (pkg == nil) != (r.Package == nil) {
			continue
		}
		isSamePackage := pkg != nil && pkg.Name == r.Package.Name && pkg.Version == r.Package.Version
		if isSamePackage || (pkg == nil && slices.ContainsFunc(r.URLs(), isEndpoint)) {
			aliases = append(aliases, r)
		}
	}
	return aliases
}
