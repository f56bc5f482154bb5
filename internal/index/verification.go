package index

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/trust"
)

// These paths take only certain values, which [checkValue] enforces.
const (
	statusPath            = "verification.status"
	livePath              = "verification.live.state"
	stalePath             = "verification.stale"
	servedByPublisherPath = "verification.servedByPublisher"
)

// A verificationGetter returns the values of one member of a verification, as a filter writes them.
type verificationGetter func(*listing.Verification) []string

// verificationGetters holds the members of a verification that can be filtered and counted, by path.
// They change with time, so they are read from a record on demand and are not among its terms.
var verificationGetters = map[string]verificationGetter{
	statusPath:               func(v *listing.Verification) []string { return []string{string(v.Status)} },
	stalePath:                func(v *listing.Verification) []string { return []string{strconv.FormatBool(v.Stale)} },
	servedByPublisherPath:    func(v *listing.Verification) []string { return []string{strconv.FormatBool(v.ServedByPublisher)} },
	livePath:                 func(v *listing.Verification) []string { return listUnlessEmpty(string(v.LiveState())) },
	"verification.signer":    func(v *listing.Verification) []string { return listUnlessEmpty(v.Signer) },
	"verification.checkedAt": func(v *listing.Verification) []string { return []string{v.CheckedAt.Format(time.RFC3339)} },
	"verification.listedBy":  func(v *listing.Verification) []string { return listUnlessEmpty(v.ListedBy) },
	"verification.covers":    coveredParts,
}

// listUnlessEmpty returns a list of just name, which has no spaces, or an empty list if name is empty.
func listUnlessEmpty(name string) []string { return strings.Fields(name) }

// coveredParts returns the names of the parts of an entry that its signatures cover.
func coveredParts(v *listing.Verification) []string {
	parts := make([]string, len(v.Covers))
	for i, part := range v.Covers {
		parts[i] = string(part)
	}
	return parts
}

// IsVerificationPath reports whether a path is "verification", or is below it.
func IsVerificationPath(path string) bool {
	return path == "verification" || strings.HasPrefix(path, "verification.")
}

// CheckPath returns a [*QueryError] if a path cannot be filtered or counted.
// field is the part of the request that the error names.
func CheckPath(field, path string) error {
	if IsVerificationPath(path) && verificationGetters[path] == nil {
		usable := strings.Join(slices.Sorted(maps.Keys(verificationGetters)), ", ")
		return newQueryError(field, "names no member of verification that can be used; use %s", usable)
	}
	return nil
}

// checkValue returns a [*QueryError] if a path takes only certain values, and value is not one of them.
// field is the part of the request that the error names.
func checkValue(field, path, value string) error {
	switch path {
	case statusPath:
		// Every real status is at least as good as Failed, and no other string is.
		if !trust.Status(value).AtLeast(trust.Failed) {
			return newQueryError(field, "takes verified, identity, unverifiable, unsigned or failed")
		}
	case livePath:
		if !slices.Contains(listing.LiveStates, listing.LiveState(value)) {
			return newQueryError(field, "takes up, needs-auth, not-mcp or down")
		}
	case stalePath, servedByPublisherPath:
		if value != "true" && value != "false" {
			return newQueryError(field, "takes true or false")
		}
	}
	return nil
}
