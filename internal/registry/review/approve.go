package review

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/backend/store"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/index/approval"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/trust"
)

// An ApprovalRequest may give both an identifier and an owner, to choose among several owners' copies.
type ApprovalRequest struct {
	Request  `json:",inline"`
	Revision string `json:"revision,omitzero" jsonschema:"The revision that was reviewed. Any other is refused with 409."`
}

// Approve approves an entry, or each one that an owner lists now, as it is now. It undoes a block of the very same subject.
func (d Desk) Approve(ctx context.Context, caller account.Caller, request ApprovalRequest) (*Outcome, error) {
	if err := caller.RequireOperator(); err != nil {
		return nil, err
	}
	subject, err := request.subject()
	if err != nil {
		return nil, err
	}
	view, cases, err := d.find(ctx, caller, subject)
	if err != nil {
		return nil, err
	}
	cases = slices.DeleteFunc(cases, func(c *index.Case) bool { return c.Records == nil })
	revision, err := checkApprovable(view, subject, cases)
	if err != nil {
		return nil, err
	}
	// The records never change, so what is stored is what this revision stands for, whatever a crawl does meanwhile.
	if reviewed := strings.TrimSpace(request.Revision); reviewed != "" && reviewed != revision {
		return nil, api.NewError(http.StatusConflict,
			"it has changed since revision %.100q, so nothing was approved; list it, and review it again", reviewed)
	}
	return d.decide(ctx, caller, subject, "approve", request.Reason, func(w *writer) error {
		w.detail = ", revision " + revision
		if err := w.liftBlock(ctx, subject, cases[0].Owner); err != nil {
			return err
		}
		return w.approveAll(ctx, view, cases)
	})
}

// checkApprovable returns the revision of the cases that a subject names, if they can be approved.
func checkApprovable(view *index.View, subject approval.Subject, cases []*index.Case) (revision string, err error) {
	switch {
	case len(cases) == 0:
		return "", api.NewError(http.StatusNotFound,
			"no entry here is of %q, and only what has been seen can be approved; "+
				"check the spelling, or add its source and wait for the crawl",
			strings.TrimSpace(subject.Identifier+" "+subject.Owner))
	case subject.Identifier == "":
		return revisionOfAll(view, cases), nil
	case len(cases) > 1:
		return "", api.NewError(http.StatusConflict, "%d owners list a copy of it, such as %s and %s; give the owner too",
			len(cases), cases[0].Owner, cases[1].Owner)
	}
	item := newItem(view, cases[0])
	if !item.CanBeApproved() {
		return "", api.NewError(
			http.StatusConflict,
			"it has failed verification, so it cannot be approved; placard verify says why",
		)
	}
	return item.Revision, nil
}

// liftBlock undoes the block of a subject that is being approved. One entry cannot be approved while its owner is blocked.
func (w *writer) liftBlock(ctx context.Context, subject approval.Subject, owner string) error {
	if subject.Identifier == "" {
		return w.undo(ctx, subject)
	}
	block, err := w.get(ctx, approval.Subject{Owner: owner})
	if err != nil {
		return err
	}
	if block != nil {
		return api.NewError(http.StatusConflict, "its owner %s is blocked; unblock that first", owner)
	}
	return w.undo(ctx, approval.Subject{Identifier: subject.Identifier})
}

// approveAll stores an approval of each case, and the copies that those keep.
func (w *writer) approveAll(ctx context.Context, view *index.View, cases []*index.Case) error {
	var kept []*store.ListingRow
	var dropped []string
	for _, c := range cases {
		old, err := w.get(ctx, c.Subject)
		if err != nil {
			return err
		}
		decision := w.newDecision()
		keep := fillApproval(decision, old, view, c)
		if decision.Seen == nil {
			continue // It has failed verification.
		}
		if keep != nil {
			kept = append(kept, &store.ListingRow{Name: decision.Kept, Body: keep.Encode()})
		}
		if old != nil && old.Kept != "" && old.Kept != decision.Kept {
			dropped = append(dropped, old.Kept)
		}
		if err := w.put(ctx, c.Subject, decision); err != nil {
			return err
		}
	}
	if kept == nil && dropped == nil {
		return nil
	}
	size, err := w.tx.FeedSize(ctx, listing.KeptFeed)
	if err != nil {
		return err
	}
	// Followers use the count only to size their batches, so it may be too high.
	feed := &store.Feed{
		Name:      listing.KeptFeed,
		Group:     store.CrawledFeeds,
		Entries:   size.Listings + len(kept),
		CheckedAt: time.Now(),
	}
	return w.tx.PutFeed(ctx, feed, kept, dropped)
}

// fillApproval sets what a decision covers: each version that has not failed. old is the last approval, or nil.
// It returns the listing to keep, if there is a new one.
func fillApproval(decision, old *approval.Decision, view *index.View, c *index.Case) (keep *listing.Listing) {
	for _, record := range c.Records {
		l := view.CurrentListing(record)
		terms := approval.TermsOf(l)
		if terms.Status == trust.Failed {
			continue
		}
		isLatest := decision.Seen == nil
		if earlier := old.Covering(terms); earlier != nil && terms.KnowsLessThan(earlier) {
			// Approving again during an outage must not forget what was seen before it.
			decision.Seen = append(decision.Seen, *earlier)
			if isLatest {
				decision.Kept, decision.Settings = old.Kept, old.Settings
			}
			continue
		}
		decision.Seen = append(decision.Seen, *terms)
		if isLatest {
			decision.Settings = l.Settings()
		}
		// A mirror holds the older versions anyway.
		if isLatest && l.Card != nil && l.Card.Packages != nil && record.IsServedByPublisher() {
			keep, decision.Kept = record.Listing().OnlyPackages(), record.Name()
			keep.Verification.CheckedAt = l.Verification.CheckedAt
		}
	}
	return keep
}
