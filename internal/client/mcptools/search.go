package mcptools

import (
	"context"
	"fmt"

	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/search"
)

type searchInput struct {
	Text   string         `json:"text" jsonschema:"What you need, in plain words."`
	Sites  []string       `json:"sites,omitempty" jsonschema:"Domains to look on, in place of the registries."`
	Filter map[string]any `json:"filter,omitempty" jsonschema:"Dot paths with values, such as type or publisher."`
	Limit  int            `json:"limit,omitempty" jsonschema:"How many at most: 10 by default."`
	Verify bool           `json:"verify,omitempty" jsonschema:"Check each result with its publisher. Otherwise claimedStatus is only a registry's word."`
}

func (s *Server) search(ctx context.Context, input searchInput) (any, error) {
	request, err := s.newSearchRequest(ctx, input)
	if err != nil {
		return nil, err
	}
	report, err := search.Find(ctx, *request)
	if err != nil {
		return nil, err
	}
	for _, status := range report.Mirrors {
		if status.WordsOnly {
			report.Warnings = append(report.Warnings, status.Registry+": ranked by words alone, so try other words too")
		}
		if status.PendingVectors > 0 {
			report.Warnings = append(report.Warnings, fmt.Sprintf(
				"%s: %d of its servers are found by their words alone, until their vectors have been made in the background",
				status.Registry, status.PendingVectors))
		}
	}
	return report, s.keepPinnedNames(ctx, report)
}

func (s *Server) searchTools(ctx context.Context, input searchInput) (any, error) {
	request, err := s.newSearchRequest(ctx, input)
	if err != nil {
		return nil, err
	}
	report, err := search.FindTools(ctx, *request)
	if err != nil {
		return nil, err
	}
	return report, s.keepPinnedTools(ctx, report)
}

// newSearchRequest returns a search of the sites that the agent names, or else of the registries in the user's settings.
func (s *Server) newSearchRequest(ctx context.Context, input searchInput) (*search.Request, error) {
	request := &search.Request{
		Text:   input.Text,
		Filter: input.Filter,
		Limit:  min(max(input.Limit, 0), limit.PageSize),
		Sites:  input.Sites,
		Verify: input.Verify,
		Find:   s.Connect.Find,
	}
	switch {
	case len(input.Sites) > limit.Links:
		return nil, fmt.Errorf("name at most %d sites", limit.Links)
	case len(input.Sites) > 0:
		model, err := s.LoadModel(ctx)
		if err != nil {
			return nil, err
		}
		request.Model = model
	default:
		request.Registries = s.Settings.SearchRegistries()
		request.Mirrors = s.Mirrors
	}
	return request, nil
}
