package mcptools

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/connect"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

// confirmKey names the question among a result's input requests.
const confirmKey = "confirm"

// confirm returns nothing if the person has agreed to this very call. If they have not been asked, it returns the question.
//
// In MCP 2026-07-28 the client puts that question, and repeats the call with the answer. For an older client the SDK does both.
func (s *Server) confirm(
	call *mcp.CallToolRequest,
	service *connect.Service,
	tool string,
	arguments ijson.Value,
) (*mcp.CallToolResult, error) {
	if !canElicit(call.ClientCapabilities()) {
		return nil, refusal("this tool may be destructive, so the user's settings say to ask them first, and this client " +
			"cannot ask (it lacks MCP elicitation); the user can call it with placard connect --call, " +
			"or stop the questions with: " + s.Settings.Command("set confirm false"))
	}
	shown := s.Escape(string(arguments))
	if len(shown) > limit.ConfirmedArguments {
		return nil, refusal(fmt.Sprintf("the user must see this call's arguments first, and they are too long to show: "+
			"the limit is %d bytes", limit.ConfirmedArguments))
	}
	message := fmt.Sprintf("Run this tool? It is not marked as harmless.\n\nServer: %s (%s)\nAt: %s\nTool: %s\nArguments: %s",
		s.Escape(service.Entry.Identifier), service.Entry.Status, s.Escape(service.Remotes[0].URL), s.Escape(tool), shown)

	answer, isAnswered := call.Params.InputResponses[confirmKey].(*mcp.ElicitResult)
	if isAnswered && s.questions.take(call.Params.RequestState, message) {
		if answer.Action != "accept" {
			return nil, refusal("the user did not agree to this call, so it was not made")
		}
		return nil, nil //nolint:nilnil // There is nothing to ask, and nothing against the call.
	}
	question := &mcp.ElicitParams{
		Mode:            "form",
		Message:         message,
		RequestedSchema: object{"type": "object", "properties": object{}},
	}
	return &mcp.CallToolResult{
		InputRequests: mcp.InputRequestMap{confirmKey: question},
		RequestState:  s.questions.add(message),
	}, nil
}

// canElicit reports whether a client can show a form. One that names no mode can.
func canElicit(client *mcp.ClientCapabilities) bool {
	return client != nil && client.Elicitation != nil && (client.Elicitation.Form != nil || client.Elicitation.URL == nil)
}

// questions has the latest questions that wait for an answer, so that an answer counts once, and only for what was asked.
type questions struct {
	mu      sync.Mutex
	waiting [256]question
	next    int
}

type question struct {
	state string
	hash  [sha256.Size]byte
}

// add returns the state that the answer to a new question must come with.
func (q *questions) add(message string) string {
	q.mu.Lock()
	defer q.mu.Unlock()
	state := rand.Text()
	q.waiting[q.next] = question{state: state, hash: sha256.Sum256([]byte(message))}
	q.next = (q.next + 1) % len(q.waiting)
	return state
}

// take reports whether a question waited under a state, and forgets it.
func (q *questions) take(state, message string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	wanted := question{state: state, hash: sha256.Sum256([]byte(message))}
	for i := range q.waiting {
		if q.waiting[i] == wanted {
			q.waiting[i] = question{}
			return true
		}
	}
	return false
}
