package mcptools

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/internal/client/calllog"
	"github.com/placard/placard/internal/client/dial/mcpwire"
	"github.com/placard/placard/internal/client/policy"
	"github.com/placard/placard/internal/limit"
)

type listResourcesInput struct {
	targetInput
	Templates bool   `json:"templates,omitempty" jsonschema:"List the URI templates in place of the resources."`
	Cursor    string `json:"cursor,omitempty" jsonschema:"The nextCursor of the page before."`
}

type readResourceInput struct {
	targetInput
	URI string `json:"uri"`
}

// listResources returns one page of a server's resources, or of their templates.
func (s *Server) listResources(ctx context.Context, input listResourcesInput) (output any, err error) {
	record := s.newRequest(input.targetInput, calllog.KindServer, "")
	err = s.withSession(ctx, input.targetInput, record, s.checkResources, func(u use) error {
		page := object{"identifier": u.service.Entry.Identifier}
		err := s.ask(ctx, u, func(ctx context.Context, session *mcp.ClientSession) error {
			if input.Templates {
				list, err := session.ListResourceTemplates(ctx, &mcp.ListResourceTemplatesParams{Cursor: input.Cursor})
				if err == nil {
					page["resourceTemplates"], page["nextCursor"] = list.ResourceTemplates, list.NextCursor
				}
				return err
			}
			list, err := session.ListResources(ctx, &mcp.ListResourcesParams{Cursor: input.Cursor})
			if err == nil {
				page["resources"], page["nextCursor"] = list.Resources, list.NextCursor
			}
			return err
		})
		if page["nextCursor"] == "" {
			delete(page, "nextCursor")
		}
		if err == nil {
			output, err = redactJSON(u.opener.service, page)
		}
		return err
	})
	record.end(err)
	return output, err
}

// readResource returns a resource's contents. Its URI is an argument, so the log does not have it.
func (s *Server) readResource(
	ctx context.Context,
	_ *mcp.CallToolRequest,
	input readResourceInput,
) (result *mcp.CallToolResult, _ any, err error) {
	record := s.newRequest(input.targetInput, calllog.KindResource, "")
	err = s.withSession(ctx, input.targetInput, record, s.checkResources, func(u use) error {
		return s.ask(ctx, u, func(ctx context.Context, session *mcp.ClientSession) error {
			read, err := session.ReadResource(ctx, &mcp.ReadResourceParams{URI: input.URI})
			if err != nil {
				return err
			}
			answer := &mcp.CallToolResult{Content: []mcp.Content{}}
			for _, contents := range read.Contents {
				if contents != nil {
					answer.Content = append(answer.Content, &mcp.EmbeddedResource{Resource: contents})
				}
			}
			result, err = redactResult(u.opener.service, answer)
			return err
		})
	})
	record.end(err)
	return result, nil, err
}

// ask makes a request through the SDK's session, within the time limit, and hides the user's credentials in any error.
func (s *Server) ask(ctx context.Context, u use, request func(context.Context, *mcp.ClientSession) error) error {
	limited, cancel := context.WithTimeout(ctx, cmp.Or(s.Connect.Find.Timeout, limit.Fetch))
	defer cancel()
	limited, reply := mcpwire.WithReply(limited)
	err := reply.Cause(request(limited, u.now.SDK()))
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil:
		return errors.New("the server did not answer in time")
	}
	return fmt.Errorf("the server gave no resource: %.600s", u.opener.service.Redact(err.Error()))
}

// checkResources refuses a use of resources unless calls are on, since it reads the user's own data with their sign-in.
func (s *Server) checkResources(grant policy.Grant) error {
	if err := s.checkCallsAreOn(); err != nil {
		return err
	}
	return grant.CheckWhole()
}
