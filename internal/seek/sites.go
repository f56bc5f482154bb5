package seek

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/ard"
	"github.com/placard/placard/internal/ijson"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/listing"
	"github.com/placard/placard/internal/parallel"
	"github.com/placard/placard/internal/search"
)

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
