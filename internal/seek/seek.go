// Package seek searches on a user's behalf: it asks registries, matches a
// request against sites' own entries, and checks results with their publishers.
package seek

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/ard"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/crawl"
	"github.com/placard/placard/internal/embedding"
	"github.com/placard/placard/internal/ijson"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/internal/listing"
	"github.com/placard/placard/internal/parallel"
	"github.com/placard/placard/internal/search"
	"github.com/placard/placard/trust"
)

// A Request says what to look for, and where.
type Request struct {
	Query      ard.Query
	Most       int
	Registries []*config.Target
	Sites      []string
	// Verify checks each registry's result with its publisher.
	Verify bool
	// Find says how to reach hosts. A result is never a local target, whatever it allows.
	Find discover.Options
	// Model ranks the sites' entries. Nil ranks by words.
	Model *embedding.Model
}

// A Result is one entry.
type Result struct {
	Entry  ijson.Object
	Score  int
	Source string
	// Verification is set only if it was checked here. Claimed is what a registry says of it.
	Verification *listing.Verification
	Claimed      trust.Status
	// Differs names the members in which the registry's copy was not the publisher's, which has taken its place.
	Differs []string
}

func (r *Result) isPublishers() bool {
	return r.Verification != nil && r.Verification.ServedByPublisher
}

// CodeUnlisted marks a result that its publisher does not list.
const CodeUnlisted = "not-listed"

// MarshalJSON writes the entry's members, and the result's after them.
func (r *Result) MarshalJSON() ([]byte, error) {
	more, err := json.Marshal(struct {
		Score        int                   `json:"score"`
		Source       string                `json:"source"`
		Verification *listing.Verification `json:"verification,omitzero"`
		Claimed      trust.Status          `json:"claimedStatus,omitzero"`
		Differs      []string              `json:"differs,omitempty"`
	}{r.Score, r.Source, r.Verification, r.Claimed, r.Differs})
	return append(r.Entry.Without("claimedStatus", "differs"), ijson.Value(more).Object()...).Value(), err
}

// A Report is what was found.
type Report struct {
	Results []*Result `json:"results"`
	// Problems are the registries and sites that gave no answer.
	Problems []Problem `json:"problems"`
}

// A Problem says why.
type Problem struct {
	Source  string `json:"source"`
	Message string `json:"message"`
}

// Search merges its sources' results by rank. The error is about the request, or is ctx's.
func Search(ctx context.Context, r Request) (*Report, error) {
	q, err := index.ParseQuery(r.Query)
	if err != nil {
		return nil, err
	} else if q.Text == "" {
		return nil, errors.New("say what is needed, in plain words")
	}
	report, lists := new(Report), make([][]*Result, 1+len(r.Registries))
	errs := make([]error, len(lists))
	parallel.Each(len(lists), len(lists), func(i int) {
		if i == 0 {
			lists[0], report.Problems, errs[0] = r.searchSites(ctx, q)
		} else {
			lists[i], errs[i] = r.ask(ctx, r.Registries[i-1])
		}
	})
	for i, err := range errs[1:] {
		if err != nil {
			report.Problems = append(report.Problems, Problem{r.Registries[i].URL, err.Error()})
		}
	}
	report.Results = merge(lists, r.Most)
	parallel.Each(len(report.Results), 4, func(i int) {
		if result := report.Results[i]; r.Verify && !result.isPublishers() {
			r.verify(ctx, result)
		}
	})
	// Two copies that were checked have become the same entry.
	seen := map[string]bool{}
	report.Results = slices.DeleteFunc(report.Results, func(result *Result) bool {
		key := listing.Name(result.Entry.Text("identifier"), result.Entry.Text("version"))
		isRepeat := seen[key] && result.isPublishers()
		seen[key] = seen[key] || result.isPublishers()
		return isRepeat
	})
	return report, cmp.Or(errs[0], ctx.Err())
}

// merge takes from each list in turn. What its publisher says of an entry goes before a registry's copy.
func merge(lists [][]*Result, most int) (merged []*Result) {
	owner := map[string]int{}
	for _, result := range lists[0] {
		if result.isPublishers() {
			owner[result.Entry.Text("identifier")] = 0
		}
	}
	for rank := range most {
		for i, list := range lists {
			if rank >= len(list) || len(merged) == most {
				continue
			}
			identifier := list[rank].Entry.Text("identifier")
			if first, isKnown := owner[identifier]; i == 0 {
				merged = append(merged, list[rank])
			} else if !isKnown || first == i {
				merged, owner[identifier] = append(merged, list[rank]), i
			}
		}
	}
	return merged
}

func (r Request) ask(ctx context.Context, registry *config.Target) (results []*Result, err error) {
	client, err := ard.NewClient(registry, crawl.Reach(r.Find))
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(r.Find.Timeout, limit.Fetch))
	defer cancel()
	page, err := client.Search(ctx, ard.SearchRequest{Query: r.Query, PageSize: &r.Most})
	if err != nil {
		return nil, err
	}
	for _, members := range page.Results {
		result := &Result{Entry: listing.Clean(members), Score: ard.ScoreOf(members), Source: registry.URL}
		if status := trust.Status(members.Get("verification").Object().Text("status")); status.AtLeast(trust.Failed) {
			result.Claimed = status
		}
		results = append(results, result)
	}
	return results, nil
}

func (r Request) searchSites(ctx context.Context, q *index.Query) (results []*Result, problems []Problem, err error) {
	reports, errs := make([]*discover.Report, len(r.Sites)), make([]error, len(r.Sites))
	r.Find.ReadCards = true
	parallel.Each(len(r.Sites), 4, func(i int) { reports[i], errs[i] = discover.Find(ctx, r.Sites[i], r.Find) })
	if err := cmp.Or(errs...); err != nil {
		return nil, nil, err
	}
	// The publisher's own listing hides others', and a later version an earlier one.
	var entries []*Result
	latest, isOwn := map[[3]string]int{}, map[string]bool{}
	x := search.New(r.Model)
	for i, report := range reports {
		if len(report.Entries) == 0 {
			problems = append(problems, Problem{r.Sites[i], "no entry was read; placard discover shows what was tried"})
		}
		for _, e := range report.Entries {
			l, line := listing.Of(e, r.Sites[i]), [3]string{e.Identifier, r.Sites[i]}
			if q.Filter.EveryVersion {
				line[2] = e.Entry.Version
			}
			if l.Verification.CheckedAt = time.Now().UTC().Truncate(time.Second); e.ServedByPublisher {
				isOwn[e.Identifier], line[1] = true, ""
			}
			result := &Result{Entry: l.Members(), Source: r.Sites[i], Verification: &l.Verification}
			if !q.Filter.TakesVerdict(result.Verification) || !q.Filter.TakesEntry(result.Entry, false) {
				continue
			}
			slot := x.Add(x.Analyse(l.Text()))
			entries = append(entries, result)
			if earlier, ok := latest[line]; !ok || isLater(result.Entry, entries[earlier].Entry) {
				latest[line] = slot
			}
		}
	}
	isShown := make([]bool, len(entries))
	for line, slot := range latest {
		isShown[slot] = line[1] == "" || !isOwn[line[0]]
	}
	hits := x.Search(q.Text, r.Most, func(slot int) bool { return isShown[slot] })
	slices.SortFunc(hits, func(a, b search.Hit) int { return cmp.Or(cmp.Compare(b.Score, a.Score), a.Slot-b.Slot) })
	for _, hit := range hits {
		entries[hit.Slot].Score = ard.Score(hit.Score)
		results = append(results, entries[hit.Slot])
	}
	return results, problems, nil
}

func isLater(a, b ijson.Object) bool {
	updated := func(entry ijson.Object) time.Time {
		t, _ := time.Parse(time.RFC3339, entry.Text("updatedAt")) // with none, it is the earliest
		return t
	}
	return cmp.Or(listing.CompareVersions(a.Text("version"), b.Text("version")), updated(a).Compare(updated(b))) > 0
}

// verify starts from the domain in the identifier, and takes nothing else from the registry's copy.
func (r Request) verify(ctx context.Context, result *Result) {
	identifier, now := result.Entry.Text("identifier"), time.Now().UTC().Truncate(time.Second)
	result.Verification = &listing.Verification{CheckedAt: now}
	result.Verification.Withdraw(trust.Unverifiable, CodeUnlisted, "its identifier names no publisher to ask")
	if catalog.Publisher(identifier) == "" && !strings.HasPrefix(identifier, "https://") {
		return
	}
	r.Find.AllowLocalTargets, r.Find.ReadCards = false, false
	report, err := discover.Find(ctx, identifier, r.Find)
	if err != nil {
		result.Verification.Reason = err.Error()
		return
	}
	entries := slices.DeleteFunc(report.Entries, func(e discover.Entry) bool {
		return e.Identifier != identifier || !e.ServedByPublisher && e.Status != trust.Verified
	})
	if len(entries) == 0 {
		result.Verification.Reason = fmt.Sprintf("its publisher %s", map[bool]string{true: "does not list it", false: "could not be read"}[len(report.Documents) > 0])
		return
	}
	at := slices.IndexFunc(entries, func(e discover.Entry) bool { return e.Entry.Version == result.Entry.Text("version") })
	e := slices.MaxFunc(entries, func(a, b discover.Entry) int { return listing.CompareVersions(a.Entry.Version, b.Entry.Version) })
	if at >= 0 {
		e = entries[at]
	}
	l := listing.Of(e, cmp.Or(catalog.Publisher(identifier), identifier))
	own := l.Members()
	for _, name := range []string{"url", "type", "version", "displayName", "description"} {
		// A registry may leave a member out, or fill it from the card.
		if text := result.Entry.Text(name); text != "" && text != own.Text(name) && (name == "url" || own.Text(name) != "" && !slices.Contains(l.Verification.Filled, name)) {
			result.Differs = append(result.Differs, name)
		}
	}
	l.Verification.CheckedAt = now
	result.Entry, result.Verification = own, &l.Verification
}
