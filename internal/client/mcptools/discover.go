package mcptools

import (
	"cmp"
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/limit"
	"github.com/placard/placard/trust"
)

// discover lists a target's entries.
func (s *Server) discover(ctx context.Context, input targetInput) (any, error) {
	return s.listEntries(ctx, input, summarizeEntry)
}

// verify lists a target's entries with their evidence, and says whether each meets the user's policy.
func (s *Server) verify(ctx context.Context, input targetInput) (any, error) {
	required := cmp.Or(s.Connect.Require, trust.Identity)
	return s.listEntries(ctx, input, func(entry discover.Entry) object {
		summary := summarizeEntry(entry)
		summary["signer"] = entry.Signer
		summary["covers"] = entry.Covers
		summary["reason"] = entry.Reason
		summary["signatures"] = entry.Signatures
		summary["meetsPolicy"] = entry.Status.AtLeast(required)
		return summary
	})
}

// listEntries reads a target, and returns its first entries as describe gives them.
// The result is shorter than that of placard verify --json, because a model pays for each word.
func (s *Server) listEntries(ctx context.Context, input targetInput, describe func(discover.Entry) object) (any, error) {
	const maxAttemptsShown = 16
	options := s.Connect.Find
	options.Entry = input.Entry
	options.ReadCards = true
	report, err := discover.Find(ctx, input.Target, options)
	if err != nil {
		return nil, err
	}
	if len(report.Entries) == 0 {
		attempts := report.Tried[:min(len(report.Tried), maxAttemptsShown)]
		tried, _ := json.Marshal(attempts, jsontext.AllowInvalidUTF8(true)) // They hold only plain values, so this cannot fail.
		return nil, fmt.Errorf("no such entry was found; these gave nothing: %s", tried)
	}
	var entries []object
	for _, entry := range report.Entries[:min(len(report.Entries), limit.PageSize)] {
		entries = append(entries, describe(entry))
	}
	return object{"entries": entries, "total": len(report.Entries), "truncated": report.Truncated, "mapped": report.Mapped}, nil
}

// summarizeEntry returns what an agent needs to choose an entry. A name or a description that it lacks comes from its card.
func summarizeEntry(entry discover.Entry) object {
	const maxDescriptionLength = 1000
	card := entry.Card
	if card == nil {
		card = new(catalog.Card)
	}
	summary := object{
		"identifier":        entry.Identifier,
		"type":              entry.Entry.Type,
		"version":           entry.Entry.Version,
		"url":               entry.URL,
		"status":            entry.Status,
		"servedByPublisher": entry.ServedByPublisher,
		"displayName":       cmp.Or(entry.Entry.DisplayName, card.Title, card.Name),
		"description":       fmt.Sprintf("%.*s", maxDescriptionLength, cmp.Or(entry.Entry.Description, card.Description)),
	}
	if card.ToolServers != nil && entry.Status != trust.Failed {
		summary["toolServers"] = card.ToolServers
	}
	return summary
}
