package restapi

import (
	"github.com/placard/placard/internal/index/approval"
	"github.com/placard/placard/internal/registry/review"
	"github.com/placard/placard/internal/server/gate"
)

// AddReviews adds the operator's routes for approving and blocking entries.
func (a *API) AddReviews(g *gate.Gate, desk review.Desk) {
	addRoute(a, g, route{
		pattern: "GET /entries",
		id:      "reviewEntries",
		summary: "Operator: list the entries that wait, are approved or are blocked, with what has changed",
		query:   append([]string{"state", "identifier", "owner"}, pageQuery...),
	}, func(c *call, _ noBody) (*review.List, error) {
		page, err := c.pageRequest()
		if err != nil {
			return nil, err
		}
		query := c.URL.Query()
		subject := approval.Subject{Identifier: query.Get("identifier"), Owner: query.Get("owner")}
		return desk.List(c.Context(), c.caller, review.Query{Subject: subject, State: approval.State(query.Get("state"))}, &page)
	})
	addRoute(a, g, route{
		pattern: "POST /entries/approve",
		id:      "approveEntries",
		summary: "Operator: approve an entry, or all that an owner lists now",
	}, func(c *call, request review.ApprovalRequest) (*review.Outcome, error) {
		return desk.Approve(c.Context(), c.caller, request)
	})
	addRoute(a, g, route{
		pattern: "POST /entries/block",
		id:      "blockEntries",
		summary: "Operator: hide an identifier, or all that an owner lists now and later",
	}, func(c *call, request review.Request) (*review.Outcome, error) {
		return desk.Block(c.Context(), c.caller, request)
	})
	addRoute(a, g, route{
		pattern: "POST /entries/unblock",
		id:      "unblockEntries",
		summary: "Operator: undo a block",
	}, func(c *call, request review.Request) (*review.Outcome, error) {
		return desk.Unblock(c.Context(), c.caller, request)
	})
}
