package web

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/publisher/check"
	"github.com/placard/placard/internal/registry"
	"github.com/placard/placard/internal/server/gate"
)

const (
	maxConcurrentChecks = 4
	// checkFetchTimeout bounds each of a check's fetches.
	checkFetchTimeout = 8 * time.Second
)

// checkLimits bounds how much visitors can make this server fetch from other sites.
type checkLimits struct {
	// perClient limits the checks that one visitor starts, and perSite the checks of one site by all visitors.
	perClient, perSite *gate.Limiter
	// running is a semaphore, with a slot for each check that may run at once.
	running chan struct{}
}

func newCheckLimits() *checkLimits {
	return &checkLimits{
		perClient: gate.NewPerMinuteLimiter(limit.ChecksPerMinute),
		perSite:   gate.NewPerMinuteLimiter(limit.ChecksPerMinute),
		running:   make(chan struct{}, maxConcurrentChecks),
	}
}

// acquire allows a client to check a domain, or returns an error. The caller must call release when the check ends.
func (l *checkLimits) acquire(client, domain string) (release func(), err error) {
	if err := l.perClient.Take(client); err != nil {
		return nil, err
	}
	if err := l.perSite.Take(domain); err != nil {
		return nil, err
	}
	select {
	case l.running <- struct{}{}:
		return func() { <-l.running }, nil
	default:
		return nil, api.NewError(http.StatusServiceUnavailable, "other checks are running; try again shortly")
	}
}

// checkPage is the data for check.html.
type checkPage struct {
	// Report is nil until a site has been checked.
	*check.Report
	// MayRequestListing reports that the visitor may ask to have the site listed.
	MayRequestListing bool
	// RequestedListing reports that the operator has that request, or has granted it.
	RequestedListing bool
	// IsListed reports that the registry shows entries from the site.
	IsListed bool
	Domain   string
}

// mayUseRegistry reports whether the registry is public, or the caller has a credential.
func (x *exchange) mayUseRegistry() bool { return x.Registry.IsPublic || !x.Caller.IsAnonymous() }

func (p *Pages) showCheckForm(x *exchange) error {
	if !x.mayUseRegistry() {
		return account.ErrNoCredential
	}
	x.Form.Set("domain", x.r.URL.Query().Get("domain"))
	return x.render(http.StatusOK, "check", &checkPage{})
}

// submitCheck checks the posted domain and shows the report, or records a request to have the site listed.
func (p *Pages) submitCheck(x *exchange) error {
	if !x.mayUseRegistry() {
		return account.ErrNoCredential
	}
	page := new(checkPage)
	var err error
	if page.Domain, err = parsePublicDomain(x.Form.Get("domain")); err != nil {
		return x.renderForm("check", page, err)
	}
	if x.Form.Has("ask") && p.Site.CurrentConfig().Registry.TakeRequests {
		err = p.requestListing(x, page.Domain)
		page.RequestedListing = err == nil
		return x.renderForm("check", page, err)
	}
	var isTooLarge bool
	isTooLarge, err = p.visit(x, p.checkLimits, page.Domain, func(ctx context.Context, find discover.Options) (err error) {
		page.Report, err = check.Site(ctx, page.Domain, check.Options{Find: find})
		return err
	})
	if isTooLarge {
		err = api.Invalid("domain",
			"needs more than the %d requests, %s or %v that a check may take here; run placard check %s yourself",
			limit.CheckRequests+limit.CheckOwnRequests, limit.MiB(limit.CheckBytes), limit.Fetch, page.Domain)
	}
	if err != nil {
		page.Report = nil
	} else {
		hideNetworkDetails(page.Report)
	}
	if isTooLarge || (err == nil && page.Entries > 0) {
		p.addListingState(x, page)
	}
	return x.renderForm("check", page, err)
}

func parsePublicDomain(typed string) (string, error) {
	domain, err := config.ParseDomain(typed)
	if err != nil {
		return "", api.Invalid("domain", "cannot be checked: %.300v", err)
	}
	if !fetch.LooksPublic(domain) {
		return "", api.Invalid("domain", "is not a public one; for a site on your own network, run placard check there")
	}
	return domain, nil
}

// addListingState says whether a site is listed here, or may ask to be. The report stands even if that cannot be found out.
func (p *Pages) addListingState(x *exchange, page *checkPage) {
	ctx := x.r.Context()
	query := ard.Query{Filter: map[string]any{listedByPath: page.Domain}}
	listed, err := p.Registry.Browse(ctx, x.Caller, registry.BrowseRequest{Query: query, PageSize: 1})
	page.IsListed = err == nil && listed.Total > 0
	if page.IsListed || !p.Site.CurrentConfig().Registry.TakeRequests {
		return
	}
	// A site whose entries are hidden is treated like one that is no source, so that a visitor cannot tell the two apart.
	page.MayRequestListing = true
}

// requestListing records a request to have a site listed, if the site has entries. It need not be small enough to check.
func (p *Pages) requestListing(x *exchange, domain string) error {
	hasEntries := false
	_, err := p.visit(x, p.requestLimits, domain, func(ctx context.Context, find discover.Options) error {
		report, err := discover.Find(ctx, domain, find)
		hasEntries = err == nil && len(report.Entries) > 0
		return err
	})
	switch {
	case hasEntries:
		return p.sources().RequestListing(x.r.Context(), domain)
	case err != nil:
		return err
	}
	return api.Invalid("domain", "has no entry that could be read just now; check it to see why")
}

// visit lets read fetch from a visitor's domain, within the limits. It reports whether read met the limit on size or time.
func (p *Pages) visit(
	x *exchange, limits *checkLimits, domain string, read func(context.Context, discover.Options) error,
) (isTooLarge bool, err error) {
	release, err := limits.acquire(x.Caller.Client, domain)
	if err != nil {
		return false, err
	}
	defer release()

	// The operator may let the crawler reach private addresses, but a visitor must never be able to.
	find := p.Find
	find.AllowNets = nil
	find.AllowLocalTargets = false
	find.Timeout = checkFetchTimeout
	ctx, cancel := context.WithTimeout(x.r.Context(), limit.Fetch)
	defer cancel()
	ctx, budget := fetch.WithBudget(ctx, limit.CheckRequests, limit.CheckBytes)
	budget.AllowMore(domain, limit.CheckOwnRequests)
	err = read(ctx, find)
	if errors.Is(err, context.DeadlineExceeded) {
		return true, api.Invalid("domain", "did not answer within %v; try again later", limit.Fetch)
	}
	return budget.IsSpent(), err
}

// hideNetworkDetails makes all failures to connect read alike, so that a visitor cannot learn how a name resolves here.
func hideNetworkDetails(report *check.Report) {
	const message = "it cannot be reached at a public address"
	isHidden := func(code string) bool { return code == catalog.CodeRefusedAddress || code == catalog.CodeUnreachable }
	for i := range report.Findings {
		if finding := &report.Findings[i]; isHidden(finding.Code) {
			finding.Code, finding.Message, finding.Hint = catalog.CodeUnreachable, message, "check the name and the network"
		}
	}
	if report.Unanswered != nil && isHidden(report.Unanswered.Code) {
		report.Unanswered.Message = message
	}
}
