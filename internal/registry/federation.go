package registry

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch/ardclient"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/parallel"
	"github.com/placard/placard/trust"
)

const (
	// upstreamPause is how long an upstream is not asked after it has timed out, so that it does not slow every search.
	upstreamPause = 10 * time.Second
	// maxUpstreamPages bounds the requests to one upstream for one of our pages.
	maxUpstreamPages = 4
	// maxUpstreamTokenBytes bounds an upstream's page token, which is carried inside ours.
	maxUpstreamTokenBytes = 16 << 10
)

// An upstream is another registry that this one asks.
type upstream struct {
	*ardclient.Client
	// pausedUntil is in Unix nanoseconds.
	pausedUntil atomic.Int64
}

// A UpstreamReport reports how a request to an upstream went.
type UpstreamReport struct {
	URL string
	// Status is "ok", "timeout" or "error", or is "resting" if the upstream was not asked because it timed out recently.
	Status string
	Err    error
}

const (
	statusOK      = "ok"
	statusTimeout = "timeout"
	statusError   = "error"
	statusPaused  = "resting"
)

// upstreamVerification returns the verdict on an entry that only an upstream lists. An upstream's own verdict is never passed on.
func upstreamVerification(upstreamURL string) *listing.Verification {
	return &listing.Verification{
		Status:    trust.Unverifiable,
		Covers:    []trust.Part{},
		ListedBy:  upstreamURL,
		CheckedAt: time.Now().UTC().Truncate(time.Second),
		Code:      "upstream",
		Reason:    "another registry lists it, and this one has not checked it",
	}
}

// call runs request with a deadline of [limit.UpstreamTimeout], unless the upstream is paused. Missing the deadline pauses it.
func (u *upstream) call(ctx context.Context, request func(context.Context) error) UpstreamReport {
	if time.Now().UnixNano() < u.pausedUntil.Load() {
		return UpstreamReport{URL: u.URL, Status: statusPaused}
	}
	withDeadline, cancel := context.WithTimeout(ctx, limit.UpstreamTimeout)
	defer cancel()
	err := request(withDeadline)
	if err == nil {
		return UpstreamReport{URL: u.URL, Status: statusOK}
	}
	// If our own caller gave up, the upstream is not to blame.
	if ctx.Err() == nil && errors.Is(withDeadline.Err(), context.DeadlineExceeded) {
		u.pausedUntil.Store(time.Now().Add(upstreamPause).UnixNano())
		return UpstreamReport{URL: u.URL, Status: statusTimeout, Err: err}
	}
	return UpstreamReport{URL: u.URL, Status: statusError, Err: err}
}

// searchUpstream returns an upstream's results that earlier pages have not shown, and reports how the upstream answered.
func (s *pageSearch) searchUpstream(ctx context.Context, u *upstream, cursor *searchCursor) (*candidateList, UpstreamReport) {
	list := &candidateList{cursor: cursor, afterAll: *cursor}
	peer := u.call(ctx, func(ctx context.Context) error { return s.readUpstreamPages(ctx, u, list) })
	list.hasFailed = peer.Status != statusOK
	return list, peer
}

// readUpstreamPages adds an upstream's results to list until there are enough to fill a page.
func (s *pageSearch) readUpstreamPages(ctx context.Context, u *upstream, list *candidateList) error {
	request := s.upstreamRequest()
	for range maxUpstreamPages {
		if list.afterAll.IsDone || len(list.candidates) >= s.maxResults {
			break
		}
		request.PageToken = list.afterAll.Token
		page, err := u.Search(ctx, request)
		if err != nil {
			return err
		}
		for _, result := range page.Results {
			if c, ok := s.upstreamCandidate(result, page.Base); ok && !s.wasShown(c.key) {
				c.pageToken = request.PageToken
				list.candidates = append(list.candidates, c)
			}
		}
		if page.Token == "" || page.Token == request.PageToken || len(page.Token) > maxUpstreamTokenBytes {
			list.afterAll = searchCursor{IsDone: true}
		} else {
			list.afterAll.Token = page.Token
		}
	}
	return nil
}

// upstreamRequest returns the request to send to an upstream. It asks for no federation, so that no loop can form.
// It leaves out the conditions on verification, since those are about our verdicts and not the upstream's.
func (s *pageSearch) upstreamRequest() ard.SearchRequest {
	query := s.request.Query
	query.Filter = maps.Clone(query.Filter)
	maps.DeleteFunc(query.Filter, func(key string, _ any) bool { return index.IsVerificationPath(s.query.Context.Path(key)) })
	return ard.SearchRequest{Query: query, Federation: ard.FederationNone, PageSize: new(s.pageSize)}
}

// upstreamCandidate turns an upstream's result into a candidate, or reports false if it must not be shown.
// If this registry lists the same entry, its own listing and verdict replace the upstream's copy.
func (s *pageSearch) upstreamCandidate(result ijson.Object, upstreamURL string) (candidate, bool) {
	identifier := result.Text("identifier")
	score := ardclient.ScoreOf(result)
	isSameEntry := func(r *index.Record) bool {
		return r.IsServedByPublisher() || r.Listing().Members().Text("url") == result.Text("url")
	}
	if slices.ContainsFunc(s.view.Lookup(identifier, nil), isSameEntry) {
		passing := s.view.Lookup(identifier, s.query.Filter)
		position := slices.IndexFunc(passing, isSameEntry)
		if position < 0 {
			return candidate{}, false
		}
		return s.localCandidate(passing[position], score), true
	}

	entry := listing.Sanitize(result)
	if !s.view.MayRelay(entry) || s.view.IsReplaced(entry) || !s.query.Filter.MatchesEntry(entry, true) {
		return candidate{}, false
	}
	return candidate{
		key:    listing.Hash(urn.Canonical(identifier)),
		render: func() ard.Entry { return annotateEntry(entry, upstreamVerification(upstreamURL), upstreamURL, score) },
	}, true
}

// referrals returns the address of each upstream's search, for a caller that wants to ask them itself.
func (r *Registry) referrals(ctx context.Context) []ard.Referral {
	referrals := make([]ard.Referral, len(r.upstreams))
	parallel.Each(len(referrals), len(referrals), func(i int) { referrals[i] = r.upstreams[i].referral(ctx) })
	return referrals
}

// referral describes the upstream. If the base of its API cannot be discovered, the configured URL is given.
func (u *upstream) referral(ctx context.Context) ard.Referral {
	base := u.URL
	u.call(ctx, func(ctx context.Context) error {
		discovered, err := u.Base(ctx)
		base = cmp.Or(discovered, base)
		return err
	})
	host := hostname.FromRawURL(u.URL)
	return ard.Referral{
		Identifier:  "urn:air:" + host + ":" + config.RegistryName,
		DisplayName: host,
		Type:        catalog.TypeRegistry,
		URL:         base + "/search",
	}
}
