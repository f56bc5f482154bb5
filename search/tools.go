package search

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/trust"
)

// A ToolReport is what [FindTools] found. Its JSON is that of placard search --tools --json.
// Much of its text comes from strangers, so escape it before display.
type ToolReport struct {
	// Results are best first.
	Results []*ToolResult `json:"results"`
	// Problems and Warnings are as in a [Report].
	Problems []Problem `json:"problems"`
	Warnings []string  `json:"warnings,omitempty"`
}

// A ToolResult is one tool that serves the request. It is small, since an agent pays for every byte.
type ToolResult struct {
	// Identifier is that of the tool's server.
	Identifier string `json:"identifier"`
	// Score is from 0 to 100. It compares only the results of one source.
	Score int `json:"score"`
	// Status is the verdict on the server, if that was checked here.
	Status trust.Status `json:"status,omitzero"`
	// Code is [CodeNotListed] if the publisher does not confirm the server or the tool.
	Code string `json:"code,omitzero"`
	// Claimed is what a registry says of a server that was not checked here.
	Claimed ClaimedStatus `json:"claimedStatus,omitzero"`
	// Signed reports that the publisher signed the tool's definition. Without a Status, it is the registry's word.
	Signed bool `json:"signed"`
	// ServedByPublisher is false if the server's entry is from a host that is not its publisher, which may have written the tool.
	// It is otherwise nil. Without a Status, it is the registry's word.
	ServedByPublisher *bool `json:"servedByPublisher,omitzero"`
	Tool              Tool  `json:"tool"`
	// Source is the registry or the site that listed the tool. It is no part of the JSON.
	Source string `json:"-"`
}

// A Tool is one tool of an MCP server. A long description is cut.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitzero"`
	InputSchema json.RawMessage `json:"inputSchema,omitzero"`
}

// FindTools is like [Find], but finds single tools of MCP servers. The filter applies to their servers.
// Only a tool that a server's card lists or binds can be found, and only a registry that Placard runs can be asked.
func FindTools(ctx context.Context, request Request) (*ToolReport, error) {
	found, err := find(ctx, request, true)
	if err != nil {
		return nil, err
	}
	report := &ToolReport{Problems: found.problems, Warnings: found.warnings}
	for _, c := range found.candidates {
		identifier := c.entry.Text("identifier")
		tool := c.tool.Compact(identifier)
		result := &ToolResult{
			Identifier: identifier, Score: c.score, Claimed: c.claimed, Source: c.source,
			Tool: Tool{Name: tool.Name, Description: tool.Description, InputSchema: json.RawMessage(tool.InputSchema)},
		}
		isForeign := c.isClaimedForeign
		if v := c.verification; v != nil {
			isForeign = !v.ServedByPublisher && v.Code != CodeNotListed
			result.Status, result.Claimed = v.Status, ""
			if v.Code == CodeNotListed {
				result.Code = v.Code
			}
		}
		result.Signed = c.tool.IsSignedUnder(cmp.Or(result.Status, trust.Status(result.Claimed)))
		if isForeign {
			result.ServedByPublisher = new(false)
		}
		report.Results = append(report.Results, result)
	}
	return report, nil
}

// confirmTool replaces a result's tool with the one of that name in the publisher's own listing, or marks it as not listed.
func (c *candidate) confirmTool(own *listing.Listing) {
	i := slices.IndexFunc(own.Tools, func(tool listing.Tool) bool { return tool.Name == c.tool.Name })
	if i >= 0 {
		c.tool = &own.Tools[i]
	} else if c.verification.Status != trust.Failed {
		c.verification.Withdraw(trust.Unverifiable, CodeNotListed, "its publisher's card lists no such tool")
	}
}
