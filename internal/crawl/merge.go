package crawl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/jws"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/listing"
	"github.com/placard/placard/trust"
)

// merge returns the source's listings. Unless it was read whole, those that were not seen stay, as stale.
func (j *job) merge(ctx context.Context, before listing.Set, report *discover.Report, failure error) (after listing.Set, isWhole bool) {
	after = listing.Set{}
	if failure != nil {
		j.Problem = failure.Error()
	} else {
		after = listing.SetOf(report.Entries, j.Name)
		j.Problem, isWhole = judge(report, before, after)
	}
	// What a host refuses to send must not be taken for a fault in its signatures.
	if until := j.host(j.Host).waitUntil(time.Time{}); until.After(time.Now()) {
		j.NotBefore, isWhole = until.Add(time.Second), false
		j.Problem = tooSoon(until).Error()
		for name := range before {
			if l := after[name]; l != nil && l.Verification.Status != trust.Failed {
				delete(after, name)
			}
		}
	}
	if j.Problem = printable(j.Problem); isWhole || len(after) > 0 {
		j.feed.CheckedAt = j.now
	}
	keys, publishers := map[string]*keyList{}, map[string]bool{}
	for name, old := range before {
		if isWhole || after[name] != nil || j.isAnothers(ctx, old, publishers) {
			continue
		}
		l := *old
		if v := &l.Verification; !v.Stale {
			v.Stale, v.CheckedAt = true, j.CheckedAt
		}
		if gone := l.Verification.CheckedAt.Add(time.Duration(j.Settings.KeepStale)); j.now.Before(gone) && len(after) < limit.Entries {
			j.recheck(ctx, &l.Verification, keys)
			after[name], j.until = &l, earliest(j.until, gone)
		}
	}
	for _, l := range after {
		if at := l.Verification.ExpiresAt; !at.IsZero() && j.Find.At.IsZero() && !l.Verification.Stale {
			j.until = earliest(j.until, at.Add(limit.ClockSkew))
		}
	}
	return after, isWhole
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}

// printable keeps out what a database would refuse.
func printable(text string) string {
	return fmt.Sprintf("%.500s", strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", ""), "?"))
}

// judge says what went wrong in a reading, and whether an entry that it lacks can be taken to be gone.
func judge(report *discover.Report, before, after listing.Set) (problem string, isWhole bool) {
	var failure string
	for _, a := range report.Tried {
		isProbe := a.Via == discover.ViaHTMLLink && strings.HasSuffix(a.URL, "/") || strings.HasSuffix(a.URL, robotsPath) || strings.HasPrefix(a.URL, "dns:")
		isAbsent := a.Code == "no-link" || (isProbe || a.Via == discover.ViaWellKnown) && (a.Code == fetch.CodeNotFound || a.Code == "html-page")
		if !isAbsent {
			failure = cmp.Or(failure, a.URL+": "+a.Message)
		}
		if !isAbsent && !isProbe {
			problem = cmp.Or(problem, a.URL+": "+a.Message)
		}
	}
	switch skipped := len(report.Entries) - len(after); {
	case len(report.Documents) == 0:
		return cmp.Or(problem, failure, "no catalog or card was found; placard discover shows what was tried"), false
	case report.Truncated:
		return "it is larger than the limits, and only part was read; name its nested catalogs as sources", false
	case skipped > 0:
		problem = cmp.Or(problem, fmt.Sprintf("%d of its entries are past the limits on size or versions, and are not listed", skipped))
	}
	read := map[string]bool{}
	for _, d := range report.Documents {
		read[listing.Brief(d.URL)] = true
	}
	// A place that always fails must not keep entries that their own catalog has dropped.
	for name, l := range before {
		if after[name] == nil && !read[l.Verification.Document] && failure != "" {
			return cmp.Or(problem, failure), false
		}
	}
	return problem, true
}

type keyList struct {
	*jws.KeySet
	err error
}

func isOutage(err error) bool {
	cause, ok := errors.AsType[*fetch.Error](err)
	return ok && slices.Contains([]string{fetch.CodeTimeout, fetch.CodeUnreachable, fetch.CodeHTTPError}, cause.Code)
}

// isAnothers reports that a listing was only reached from here, and that its publisher is a source itself.
func (j *job) isAnothers(ctx context.Context, l *listing.Listing, known map[string]bool) bool {
	publisher := catalog.Publisher(l.Members().Text("identifier"))
	if _, ok := known[publisher]; !ok && l.Verification.ServedByPublisher && publisher != j.Host {
		source, _ := j.Store.Source(ctx, publisher) // with no answer, the listing stays
		known[publisher] = source != nil
	}
	return known[publisher] && l.Verification.ServedByPublisher
}

// recheck withdraws a stale verdict unless its key is still listed, or its host is briefly down.
func (j *job) recheck(ctx context.Context, v *listing.Verification, lists map[string]*keyList) {
	for _, s := range v.Signatures {
		list := lists[s.KeyURL]
		if list == nil && len(lists) < limit.Keys {
			list, lists[s.KeyURL] = new(keyList), nil
			_, body, err := j.client.Read(fetch.Through(ctx, j.guest), fetch.Request{URL: s.KeyURL, Limit: limit.Card})
			if lists[s.KeyURL], list.err = list, err; err == nil {
				if list.KeySet, list.err = jws.ParseDID(body); list.err != nil {
					list.KeySet, list.err = jws.ParseJWKS(body)
				}
			}
		}
		switch {
		case list == nil || list.err != nil && (!isOutage(list.err) || j.now.Sub(v.CheckedAt) > limit.KeyOutage):
			v.Withdraw(trust.Unverifiable, "keys-unreachable", "the keys at "+s.KeyURL+" are out of reach")
			return
		case list.err == nil && !slices.ContainsFunc(list.Keys, func(k *jws.Key) bool { return k.Thumbprint == s.Thumbprint && k.Asserts }):
			v.Withdraw(trust.Failed, "key-not-listed", "the key that signed it is no longer listed at "+s.KeyURL)
			return
		}
	}
}
