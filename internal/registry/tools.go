package registry

import (
	"context"

	"github.com/placard/placard/internal/backend/account"
	"github.com/placard/placard/internal/format/ard"
	"github.com/placard/placard/internal/index"
	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/trust"
)

// A ToolPage is one page of a search for tools.
type ToolPage struct {
	Results   []ToolResult   `json:"results"`
	Referrals []ard.Referral `json:"referrals,omitzero"`
	PageToken string         `json:"pageToken,omitzero"`
	Notice    string         `json:"notice,omitzero" jsonschema:"Set if the results are ranked by words alone, because the model failed."`
}

// A ToolResult is one tool that serves a request. It is small, since an agent pays for every byte.
type ToolResult struct {
	Identifier string       `json:"identifier" jsonschema:"The tool's server."`
	Score      int          `json:"score"`
	Status     trust.Status `json:"status" jsonschema:"The registry's verdict on the server."`
	Signed     bool         `json:"signed" jsonschema:"The publisher signed this tool's definition."`
	// ServedByPublisher is nil in the usual case, to save bytes.
	ServedByPublisher *bool               `json:"servedByPublisher,omitzero" jsonschema:"Only ever false: another host lists it."`
	Tool              listing.CompactTool `json:"tool"`
}

// SearchTools returns a page of the single tools that match a request. The filter applies to their servers.
// ARD defines no such search, so upstream registries are never asked.
func (r *Registry) SearchTools(ctx context.Context, caller account.Caller, request ard.SearchRequest) (*ToolPage, error) {
	s, err := r.startPageSearch(ctx, caller, request, findsTools)
	if err != nil {
		return nil, err
	}
	page := &ToolPage{Results: []ToolResult{}} // The MCP library would write nil as null.
	if s.federation == ard.FederationReferrals {
		page.Referrals = r.referrals(ctx)
	}
	if s.need.isWordsOnly {
		page.Notice = WordsOnlyNotice
	}
	var hasMore bool
	err = r.limiter.run(ctx, caller.Client, costSearch, func() error {
		var hits []index.ToolHit
		hits, hasMore = s.view.SearchTools(s.indexSearch())
		listings := map[*index.Record]*listing.Listing{}
		for _, hit := range hits {
			if listings[hit.Server] == nil {
				listings[hit.Server] = s.view.CurrentListing(hit.Server)
			}
			l := listings[hit.Server]
			tool := l.SearchedTools()[hit.Position]
			s.markShown(hit.Key)
			result := ToolResult{
				Identifier: hit.Server.Identifier, Score: ard.Score(hit.Score), Status: l.Verification.Status,
				Signed: tool.IsSignedUnder(l.Verification.Status),
				Tool:   tool.Compact(hit.Server.Identifier),
			}
			if !l.Verification.ServedByPublisher {
				result.ServedByPublisher = new(false)
			}
			page.Results = append(page.Results, result)
		}
		return nil
	})
	if hasMore && s.progress.shownCount() < limit.Results {
		page.PageToken = encodePageToken(s.requestHash, s.progress)
	}
	return page, err
}
