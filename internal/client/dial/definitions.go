package dial

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/dial/mcpwire"
	"github.com/placard/placard/internal/client/lenient"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

// Screen has each later session show its messages to a screen. Call it before the session is opened.
func (d *Dialer) Screen(screen mcpwire.Screen) { d.screen = screen }

// Definitions opens a session, and returns all that the server would tell a model, with no repair.
// It calls no tool. It must not run beside another use of the dialer.
//
// Servers list some tools only to a client that can sample, elicit or give roots, so the session claims all three. It
// begins with initialize, as most clients do, because a server may write its definitions differently in a later revision.
func (d *Dialer) Definitions(ctx context.Context) (*catalog.Definitions, error) {
	screen := d.screen
	defer func() { d.screen, d.isSurveying = screen, false }()
	var recorded *recorder
	err := d.attemptWithin(ctx, d.StartTimeout(), func(ctx context.Context) error {
		recorded = new(recorder)
		d.screen, d.isSurveying = recorded, true
		c, err := d.open(ctx, d.remote.Transport, false)
		if err != nil {
			return err
		}
		defer func() { _ = c.close() }() // The lists hold even if the server does not end sessions.
		if capabilities := c.InitializeResult().Capabilities; capabilities == nil || capabilities.Prompts == nil {
			return nil
		}
		return listPrompts(ctx, c.ClientSession)
	})
	if err != nil {
		return nil, err
	}
	recorded.mu.Lock()
	defer recorded.mu.Unlock()
	return &recorded.Definitions, nil
}

// A Recording keeps the definitions of an ordinary session as the server wrote them. The session's own have been repaired.
type Recording struct{ recorder recorder }

// Record starts a recording of the next session. The dialer must have no screen.
func (d *Dialer) Record() *Recording {
	r := new(Recording)
	d.screen = &r.recorder
	return r
}

// Finish lists the prompts of a session that has just been opened, and returns all that was recorded.
// If the prompts cannot be listed, it returns the rest with the error.
func (r *Recording) Finish(ctx context.Context, s *Session) (*catalog.Definitions, error) {
	s.dialer.screen = nil
	var err error
	if capabilities := s.SDK().InitializeResult().Capabilities; capabilities != nil && capabilities.Prompts != nil {
		err = s.dialer.attempt(ctx, func(ctx context.Context) error { return listPrompts(ctx, s.SDK()) })
	}
	r.recorder.mu.Lock()
	defer r.recorder.mu.Unlock()
	return new(r.recorder.Definitions), err
}

// everyCapability returns the capabilities that make a server list all that it has.
func everyCapability() *mcp.ClientCapabilities {
	return &mcp.ClientCapabilities{
		RootsV2:  &mcp.RootCapabilities{ListChanged: true}, //nolint:staticcheck // Servers still look for it.
		Sampling: &mcp.SamplingCapabilities{},              //nolint:staticcheck // Servers still look for it.
		Elicitation: &mcp.ElicitationCapabilities{
			Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{},
		},
	}
}

// listPrompts asks for every page of prompts. A server that refuses the request has none.
func listPrompts(ctx context.Context, session *mcp.ClientSession) error {
	isFollowed := map[string]bool{}
	for cursor := ""; !isFollowed[cursor]; {
		if isFollowed[cursor] = true; len(isFollowed) > limit.Tools {
			return errTooManyTools
		}
		ctx, reply := mcpwire.WithReply(ctx)
		page, err := session.ListPrompts(ctx, &mcp.ListPromptsParams{Cursor: cursor})
		if _, isRefusal := errors.AsType[*lenient.RPCError](reply.Cause(err)); isRefusal {
			return nil
		}
		if err != nil {
			return reply.Cause(err)
		}
		cursor = page.NextCursor
	}
	return nil
}

// A recorder is the screen that keeps each definition as the server wrote it.
type recorder struct {
	mu sync.Mutex
	catalog.Definitions
	// isRecorded has the method and the text of each, and size is their length together.
	isRecorded map[string]bool
	size       int
}

func (r *recorder) Allow(context.Context, string, ijson.Value) error { return nil }

func (r *recorder) Filter(_ context.Context, method string, result ijson.Value) (ijson.Value, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch members := result.Object(); method {
	case "initialize", "server/discover":
		r.Definitions = catalog.Definitions{Instructions: members.Text("instructions")}
		r.isRecorded, r.size = map[string]bool{}, 0
	case "tools/list":
		r.Tools = r.add(r.Tools, method, members.Get("tools"))
	case "prompts/list":
		r.Prompts = r.add(r.Prompts, method, members.Get("prompts"))
	}
	if r.size > limit.Message {
		return nil, errTooManyTools
	}
	return result, nil
}

func (r *recorder) add(list []json.RawMessage, method string, page ijson.Value) []json.RawMessage {
	for _, item := range page.Items() {
		if key := method + string(item); !r.isRecorded[key] && item.Object().Text("name") != "" {
			r.isRecorded[key] = true
			r.size += len(item)
			list = append(list, json.RawMessage(slices.Clone(item)))
		}
	}
	return list
}
