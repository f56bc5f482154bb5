package search

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/parallel"
	"github.com/placard/placard/internal/precedence"
	"github.com/placard/placard/trust"
)

const maxParallelChecks = 4

// checkTime returns the time to give as that of a check.
func checkTime() time.Time { return time.Now().UTC().Truncate(time.Second) }

// verifyAll verifies the results that did not come from their publishers. It asks once about a server that has several.
func (s *search) verifyAll(ctx context.Context, results []*candidate) {
	type release struct{ identifier, version string }
	lookups := map[release]func() (discover.Entry, error){}
	unchecked := slices.DeleteFunc(slices.Clone(results), (*candidate).isFromPublisher)
	releaseOf := func(c *candidate) release { return release{c.entry.Text("identifier"), c.entry.Text("version")} }
	for _, result := range unchecked {
		r := releaseOf(result)
		lookups[r] = sync.OnceValues(func() (discover.Entry, error) {
			if result.mirrorOf != nil {
				return s.findInRegistry(ctx, *result.mirrorOf, r.identifier)
			}
			return s.findAtPublisher(ctx, r.identifier, r.version)
		})
	}
	parallel.Each(len(unchecked), maxParallelChecks, func(i int) { unchecked[i].verify(lookups[releaseOf(unchecked[i])]) })
}

// verify replaces a result with its publisher's own entry, and the verdict on that.
// If there is none, the result stays as it was found, and is marked as not listed.
func (c *candidate) verify(findAtPublisher func() (discover.Entry, error)) {
	identifier := c.entry.Text("identifier")
	entry, err := findAtPublisher()
	if err != nil {
		c.verification = &listing.Verification{CheckedAt: checkTime()}
		c.verification.Withdraw(trust.Unverifiable, CodeNotListed, err.Error())
		return
	}
	own := listing.FromEntry(entry, cmp.Or(catalog.Publisher(identifier), identifier))
	own.Verification.CheckedAt = checkTime()
	if entry.Owner != "" {
		own.Verification.Owner, own.Verification.ListedBy = entry.Owner, entry.Registry
	}
	c.differs = differingMembers(c.entry, own)
	c.entry = own.Members()
	c.verification = &own.Verification
	if c.tool != nil {
		c.confirmTool(own)
	}
}

// findInRegistry returns an MCP registry's present record of a server in its mirror. Nobody else vouches for that.
func (s *search) findInRegistry(ctx context.Context, registry discover.MCPRegistry, identifier string) (discover.Entry, error) {
	_, name, _ := serverjson.SplitIdentifier(identifier)
	options := s.Find
	options.Entry = ""
	options.MCPRegistries = []discover.MCPRegistry{registry}
	report, err := discover.Find(ctx, serverjson.TargetPrefix+name, options)
	switch {
	case err != nil:
		return discover.Entry{}, err
	case len(report.Entries) > 0:
		return report.Entries[0], nil
	case len(report.Tried) > 0 && report.Tried[0].Code != catalog.CodeNotFound:
		return discover.Entry{}, errors.New("its registry does not confirm it: " + report.Tried[0].Message)
	}
	return discover.Entry{}, errors.New("its registry no longer lists it")
}

// findAtPublisher returns the publisher's copy of a version or, failing that, of the winning version. It starts from
// the domain in the identifier, and follows no URL in the copy that was found, since a stranger chose those.
func (s *search) findAtPublisher(ctx context.Context, identifier, version string) (discover.Entry, error) {
	if catalog.Publisher(identifier) == "" && !strings.HasPrefix(identifier, "https://") {
		return discover.Entry{}, errors.New("its identifier names no publisher to ask")
	}
	options := s.Find
	options.AllowLocalTargets = false
	options.ReadCards = s.findsTools
	report, err := discover.Find(ctx, identifier, options)
	if err != nil {
		return discover.Entry{}, err
	}
	entries := slices.DeleteFunc(report.Entries, func(e discover.Entry) bool {
		// An identifier that has an owner is one that an MCP registry has given, so that registry is the one to confirm it.
		isPublishers := e.ServedByPublisher || e.Status == trust.Verified || e.Owner != ""
		return !isPublishers || !urn.Equal(e.Identifier, identifier)
	})
	switch {
	case len(entries) == 0 && len(report.Documents) == 0:
		return discover.Entry{}, errors.New("its publisher could not be read")
	case len(entries) == 0:
		return discover.Entry{}, errors.New("its publisher does not list it")
	}
	if i := slices.IndexFunc(entries, func(e discover.Entry) bool { return e.Entry.Version == version }); i >= 0 {
		return entries[i], nil
	}
	winner := precedence.Winner(entries, func(e discover.Entry) precedence.Copy {
		return precedence.CopyOf(e.Entry, e.Verdict, e.ServedByPublisher, e.ServedBy)
	})
	return entries[winner], nil
}

// differingMembers names the members in which the copy that was found contradicts the publisher's.
func differingMembers(found ijson.Object, own *listing.Listing) []string {
	ownMembers := own.Members()
	var names []string
	for _, name := range []string{"url", "type", "version", "displayName", "description"} {
		foundText, ownText := found.Text(name), ownMembers.Text(name)
		if foundText == "" || foundText == ownText {
			continue // A registry may leave a member out.
		}
		// A registry may also supply a text that the publisher left out, but never a url.
		isPublished := ownText != "" && !slices.Contains(own.Verification.Filled, name)
		if isPublished || name == "url" {
			names = append(names, name)
		}
	}
	return names
}
