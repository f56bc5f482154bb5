package web

import (
	"cmp"
	"net/http"

	"github.com/placard/placard/internal/backend/api"
	"github.com/placard/placard/internal/config"
	"github.com/placard/placard/internal/index/approval"
	"github.com/placard/placard/internal/registry/review"
)

// approvalsPage is the data for approvals.html.
type approvalsPage struct {
	*review.List
	review.Query
	// IsRequired reports that an entry is hidden until it is approved.
	IsRequired bool
	// Next links to the next page, if there is one.
	Next string
}

func (p *Pages) desk() review.Desk {
	return review.Desk{Store: p.Site.Store, Follower: p.Registry.Follower}
}

// showApprovals shows an operator the entries that wait, or those that are approved or blocked.
func (p *Pages) showApprovals(x *exchange) error { return p.renderApprovals(x, nil) }

// renderApprovals sends the page of entries. problem, which may be nil, says why a decision failed.
func (p *Pages) renderApprovals(x *exchange, problem error) error {
	parameters := x.r.URL.Query()
	page := approvalsPage{IsRequired: p.Site.CurrentConfig().Registry.Approval == config.ApprovalRequired}
	page.Owner = parameters.Get("owner")
	page.State = cmp.Or(approval.State(parameters.Get("state")), approval.Waiting)
	var err error
	page.List, err = p.desk().List(x.r.Context(), x.Caller, page.Query, &api.PageRequest{Token: parameters.Get("after")})
	if err != nil {
		return err
	}
	if page.Token != "" {
		parameters.Del("done")
		page.Next = link(x.Path(), parameters, "after", page.Token)
	}
	return x.renderForm("approvals", page, problem)
}

// decide approves, blocks or unblocks what the form names. An approval holds only for the revision that the page showed.
func (p *Pages) decide(x *exchange) error {
	if err := x.Caller.RequireOperator(); err != nil {
		return err
	}
	ctx, action := x.r.Context(), x.Form.Get("do")
	request := review.Request{Identifier: x.Form.Get("identifier"), Owner: x.Form.Get("owner"), Reason: x.Form.Get("reason")}
	// A block is of an identifier, whoever lists it, or of an owner.
	block := request
	if block.Identifier != "" {
		block.Owner = ""
	}
	var err error
	switch {
	case x.Form.Has("back"):
		return p.renderApprovals(x, nil)
	case action == "approve" && x.Form.Get("revision") != "":
		_, err = p.desk().Approve(ctx, x.Caller, review.ApprovalRequest{Request: request, Revision: x.Form.Get("revision")})
	case action == "block" && !x.Form.Has("confirmed"):
		return x.ask(confirmation{
			Title:  "Block " + cmp.Or(block.Identifier, block.Owner) + "?",
			Text:   "It is hidden from everyone at once, now and in later versions, until you lift the block.",
			Button: "Block it",
		}, nil)
	case action == "block":
		_, err = p.desk().Block(ctx, x.Caller, block)
	case action == "unblock":
		err = p.unblock(x, request)
	default:
		err = api.Invalid("body", "asks for no decision; load the page again")
	}
	if err != nil {
		return p.renderApprovals(x, err)
	}
	return x.redirectDone(action)
}

// unblock lifts a block. It fails if the entry stays hidden, because its owner is blocked too.
func (p *Pages) unblock(x *exchange, request review.Request) error {
	if request.Identifier != "" {
		request.Owner = ""
	}
	outcome, err := p.desk().Unblock(x.r.Context(), x.Caller, request)
	if err != nil || request.Identifier == "" {
		return err
	}
	for _, item := range outcome.Items {
		if item.State == approval.Blocked && item.Owner == x.Form.Get("owner") {
			return api.NewError(http.StatusConflict, "it stays hidden while its owner %s is blocked; lift that block", item.Owner)
		}
	}
	return nil
}
