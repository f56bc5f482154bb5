package web

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/hostname"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/registry"
)

const (
	resultsPerPage = 20
	// A filter offers its commonest values, and more of them when asked.
	fewChoices, manyChoices = 8, 100
)

const (
	statusPath   = "verification.status"
	listedByPath = "verification.listedBy"
)

// A searchFilter is a field by which the search page can narrow its results.
type searchFilter struct {
	// parameter names it in the page's URL, and path in the registry's queries.
	parameter, path string
	title           string
	// rest stands for the entries that have none of the values shown.
	rest string
}

var searchFilters = []searchFilter{
	{parameter: "type", path: "type", title: "Type", rest: "Other types"},
	{parameter: "status", path: statusPath, title: "Verification"},
	{parameter: "live", path: "verification.live.state", title: "At the last probe", rest: "Not probed"},
	{parameter: "source", path: listedByPath, title: "Source", rest: "Other sources"},
	{parameter: "publisher", path: "publisher", title: "Publisher", rest: "Other publishers"},
}

// searchPage is the data for search.html.
type searchPage struct {
	// Results is nil if the search failed.
	Results *registry.BrowsePage
	// IsTruncated reports that the search stopped at [limit.Results], and so may have more matches.
	IsTruncated bool
	// Page is the number of this page, from 1 to Pages.
	Page, Pages int
	// ActiveFilters holds the choice of each filter that is on.
	ActiveFilters []filterChoice
	FilterGroups  []filterGroup

	// search holds the parameters that choose and order the results.
	search url.Values
}

// A filterGroup shows the values that one filter can take. Their counts and Rest's add up to the number of results.
type filterGroup struct {
	Title, Parameter string
	Choices          []filterChoice
	// Rest has a Link if that shows more choices.
	Rest filterChoice
}

// A filterChoice is one value of a filter.
type filterChoice struct {
	Label string
	// Link turns the choice on, or off if it is on.
	Link  string
	Count int
	IsOn  bool
}

// Link returns the address of the first page of this search with one parameter changed. An empty value removes it.
func (s *searchPage) Link(parameter, value string) string {
	return link("/", s.search, parameter, value)
}

// PageLink returns the address of the page that is some steps from this one, or "" if there is none.
func (s *searchPage) PageLink(steps int) string {
	if number := s.Page + steps; number >= 1 && number <= s.Pages {
		return s.Link("page", strconv.Itoa(number))
	}
	return ""
}

// Without returns the parameters that a form must carry to keep this search, if it has a field for one of them.
func (s *searchPage) Without(parameter string) url.Values {
	others := maps.Clone(s.search)
	others.Del(parameter)
	return others
}

// showSearch shows one page of the registry's entries that match the query and the filters in the URL.
func (p *Pages) showSearch(x *exchange) error {
	page, request := readSearch(x.r.URL.Query())
	x.Form = page.search
	results, err := p.Registry.Browse(x.r.Context(), x.Caller, request)
	if err != nil && !x.mayUseRegistry() {
		return err // This leads to the sign-in page.
	}
	if err != nil {
		return x.renderForm("search", page, err)
	}
	page.Results = results
	page.IsTruncated = request.Query.Text != "" && results.Total == limit.Results
	page.Pages = max(1, (results.Total+resultsPerPage-1)/resultsPerPage)
	if page.Page > page.Pages {
		return x.redirect(page.Link("page", strconv.Itoa(page.Pages)))
	}
	for _, filter := range searchFilters {
		page.FilterGroups = append(page.FilterGroups, filter.group(page))
	}
	return x.render(http.StatusOK, "search", page)
}

// readSearch returns the page that a URL's parameters ask for, as yet without results, and the request for those.
func readSearch(parameters url.Values) (*searchPage, registry.BrowseRequest) {
	const maxPage = 1 << 20 // This keeps the offset from overflowing.
	number, _ := strconv.Atoi(parameters.Get("page"))
	page := &searchPage{Page: min(max(number, 1), maxPage), search: url.Values{}}
	keep := func(parameter string) string {
		value := strings.TrimSpace(parameters.Get(parameter))
		if value != "" {
			page.search.Set(parameter, value)
		}
		return value
	}
	request := registry.BrowseRequest{
		Query:    ard.Query{Text: keep("q"), Filter: map[string]any{}},
		Offset:   (page.Page - 1) * resultsPerPage,
		PageSize: resultsPerPage,
	}
	if keep("sort") == "changed" {
		request.Order = index.Order{Field: "updatedAt", IsDescending: true}
	}
	for _, filter := range searchFilters {
		facet := index.FacetRequest{Path: filter.path, MinCount: 1, Limit: fewChoices}
		if parameters.Get("more") == filter.parameter {
			facet.Limit = manyChoices
		}
		request.Facets = append(request.Facets, facet)
		if value := keep(filter.parameter); value != "" {
			request.Query.Filter[filter.path] = value
		}
	}
	for _, filter := range searchFilters {
		if value := page.search.Get(filter.parameter); value != "" {
			choice := filterChoice{Label: filter.title + ": " + filter.label(value), Link: page.Link(filter.parameter, "")}
			page.ActiveFilters = append(page.ActiveFilters, choice)
		}
	}
	return page, request
}

// group returns the choices that a filter offers for the results of the current search.
func (f searchFilter) group(page *searchPage) filterGroup {
	group := filterGroup{Title: f.title, Parameter: f.parameter}
	if chosen := page.search.Get(f.parameter); chosen != "" {
		choice := filterChoice{Label: f.label(chosen), Link: page.Link(f.parameter, ""), Count: page.Results.Total, IsOn: true}
		group.Choices = []filterChoice{choice}
		return group
	}
	group.Rest = filterChoice{Label: f.rest, Count: page.Results.Total}
	buckets := page.Results.Facets[f.path].Buckets
	for _, bucket := range buckets {
		choice := filterChoice{Label: f.label(bucket.Value), Link: page.Link(f.parameter, bucket.Value), Count: bucket.Count}
		// One kind of entry can have several media types.
		if slices.ContainsFunc(group.Choices, func(other filterChoice) bool { return other.Label == choice.Label }) {
			choice.Label += " (" + clip(maxLabelLength, strings.TrimPrefix(bucket.Value, "application/")) + ")"
		}
		group.Choices = append(group.Choices, choice)
		group.Rest.Count -= bucket.Count
	}
	if len(buckets) == fewChoices {
		group.Rest.Link = page.Link("more", f.parameter) + "#filter-" + f.parameter
	}
	return group
}

// label returns the text that stands for one of the filter's values.
func (f searchFilter) label(value string) string {
	switch f.parameter {
	case "type":
		return kindLabel(value)
	case "live":
		value = liveLabel(listing.LiveState(value))
	case "source":
		value = strings.TrimPrefix(value, "https://")
	case "publisher":
		return publisherLabel(value)
	}
	return clip(maxLabelLength, value)
}

// publisherLabel names a publisher. A mirrored one starts with its registry's host,
// which is the same for thousands, so its namespace is put first.
func publisherLabel(publisher string) string {
	host, namespace, isMirrored := strings.Cut(publisher, ":")
	if !isMirrored {
		return clip(2*maxLabelLength, publisher)
	}
	if host == hostname.FromRawURL(mcpregistry.Official) {
		host = "the MCP Registry"
	}
	return clip(2*maxLabelLength, namespace) + " at " + clip(2*maxLabelLength, host)
}
