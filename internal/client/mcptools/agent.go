package mcptools

import (
	"context"
	stdjson "encoding/json"
	"errors"
	"fmt"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/client/calllog"
)

type messageInput struct {
	targetInput
	Message string `json:"message,omitempty" jsonschema:"The text to send. Leave it out to wait for the task."`
	Task    string `json:"task,omitempty" jsonschema:"The task whose question this answers, or to wait for."`
	Context string `json:"context,omitempty" jsonschema:"The conversation to continue."`
}

// messageAgent verifies an A2A agent, and sends it a message or waits for one of its tasks.
func (s *Server) messageAgent(
	ctx context.Context,
	_ *mcp.CallToolRequest,
	input messageInput,
) (_ *mcp.CallToolResult, _ any, err error) {
	if input.Message == "" && input.Task == "" {
		return nil, nil, errors.New("give a message, or a task to wait for")
	}
	record := s.newRequest(input.targetInput, calllog.KindMessage, "")
	defer func() { record.end(err) }()
	if err := s.checkCallsAreOn(); err != nil {
		return nil, nil, err
	}
	v, err := s.admit(ctx, input.targetInput, catalog.KindA2A)
	if err != nil {
		return nil, nil, err
	}
	record.log = s.Log.Service(v.service, "")
	if err := v.grant.CheckWhole(); err != nil {
		return nil, nil, err
	}
	reply, err := s.converse(ctx, v.service, input)
	if reply == nil {
		return nil, nil, s.explain(v.service, false, err)
	}
	ids := reply.Result.TaskInfo()
	output := object{"identifier": v.service.Entry.Identifier, "status": v.service.Entry.Status, "result": reply.JSON}
	if ids.ContextID != "" {
		output["context"] = ids.ContextID
	}
	result := new(mcp.CallToolResult)
	if task, isTask := reply.Result.(*a2a.Task); isTask {
		output["task"], output["state"] = task.ID, task.Status.State
		result.IsError = task.Status.State == a2a.TaskStateFailed || task.Status.State == a2a.TaskStateRejected
		if task.Status.State == a2a.TaskStateInputRequired {
			output["next"] = "It has a question. To answer, call again with a message, this task and this context."
			record.outcome = calllog.NeedsInput
		}
	}
	if err != nil {
		output["next"] = fmt.Sprintf("The task may still be running (%v). Do not send the message again: "+
			"call again with this task and no message.", err)
	}
	if record.outcome == "" {
		record.outcome = calllog.OutcomeOf(err, result.IsError)
	}
	body, err := redactJSON(v.service, output)
	return result, stdjson.RawMessage(body), err
}

// converse returns the agent's reply. With an error, that is the task as it was last seen, or nil.
func (s *Server) converse(ctx context.Context, service *connect.Service, input messageInput) (*connect.Reply, error) {
	credentials, err := s.Credentials(service)
	if err != nil {
		return nil, err
	}
	agent, err := service.Agent(ctx, credentials)
	if err != nil {
		return nil, err
	}
	defer agent.Close()
	to := a2a.TaskInfo{TaskID: a2a.TaskID(input.Task), ContextID: input.Context}
	if input.Message == "" {
		return agent.Wait(ctx, to.TaskID)
	}
	if to.TaskID != "" && to.ContextID == "" {
		// Some agents refuse a message that names only its task. One that cannot be asked about it may still take the answer.
		if current, err := agent.Task(ctx, to.TaskID); err == nil {
			to.ContextID = current.Result.TaskInfo().ContextID
		}
	}
	return agent.Send(ctx, input.Message, to)
}
