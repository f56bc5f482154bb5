package mcpwire

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/placard/placard/internal/client/lenient"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/format/sse"
)

// EmptyCursor is sent to the server as the empty cursor, which the SDK would leave out.
const EmptyCursor = "\x00"

// A call is one message from the SDK to the server.
type call struct {
	ctx context.Context
	// request is nil for a local server.
	request *http.Request
	body    []byte
	// id is nil for a notification, and method is empty for a response to the server.
	id     ijson.Value
	method string
	params ijson.Value
	// answered receives the answer if it comes on a stream that calls share.
	answered chan ijson.Object
}

func newCall(ctx context.Context, message ijson.Object) *call {
	if params := message.Get("params").Object(); params.Text("cursor") == EmptyCursor {
		message = message.With("params", params.With("cursor", ijson.String("")).Value())
	}
	return &call{
		ctx: ctx, body: message.Value(),
		id: message.Get("id"), method: message.Text("method"), params: message.Get("params"),
		answered: make(chan ijson.Object, 1),
	}
}

// newRequest returns the POST that carries the message.
func (c *call) newRequest(ctx context.Context) *http.Request {
	request := c.request.Clone(ctx)
	request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(c.body)), nil }
	request.Body, _ = request.GetBody()
	request.ContentLength = int64(len(c.body))
	return request
}

// keyOf returns an ID in a form that is the same for 1, 1.0 and "1".
func keyOf(id ijson.Value) string { return strings.TrimSuffix(strings.Trim(string(id), `"`), ".0") }

// isAnswer reports whether a message is a response, and not a request or a notification from the server.
func isAnswer(message ijson.Object) bool {
	return message.Text("method") == "" && (message.Get("result") != nil || message.Get("error").IsSet())
}

// isRPC reports whether a message has any of the marks of JSON-RPC. Many other services answer with an "error" or a "result".
func isRPC(message ijson.Object) bool {
	return message.Get("jsonrpc") != nil || message.Get("id") != nil
}

// messagesIn returns the JSON-RPC messages in an event.
func (t *Transport) messagesIn(event sse.Event) []ijson.Object {
	if !event.IsMessage() {
		return nil
	}
	return MessagesIn(event.Data, t.Notes)
}

// MessagesIn returns the JSON-RPC messages in a text, which may hold a batch. They share no memory with it.
func MessagesIn(text []byte, notes *lenient.Notes) (messages []ijson.Object) {
	value, _ := lenient.Parse(text, notes)
	if !value.IsArray() {
		value = ijson.Array([]ijson.Value{value})
	}
	for _, item := range value.Items() {
		if message := item.Object(); isRPC(message) && (isAnswer(message) || message.Text("method") != "") {
			messages = append(messages, message)
		}
	}
	return messages
}

// envelope returns a JSON-RPC message with an ID, if there is one, and no other members yet.
func envelope(id ijson.Value) ijson.Object {
	message := ijson.Object{}.WithText("jsonrpc", "2.0")
	if id.IsSet() && !id.IsObject() && !id.IsArray() && id[0] != 't' && id[0] != 'f' {
		message = message.With("id", id)
	}
	return message
}

// tidyRequest returns a request or a notification from the server, as the SDK can read it.
func tidyRequest(message ijson.Object) ijson.Value {
	tidy := envelope(message.Get("id")).With("method", message.Get("method"))
	if params := message.Get("params"); params.IsObject() {
		tidy = tidy.With("params", params)
	}
	return tidy.Value()
}

// finish records the server's answer to a call, and returns it as the SDK can read it.
func (t *Transport) finish(c *call, answer ijson.Object) ijson.Value {
	if failure := lenient.ErrorIn(answer); failure != nil {
		refusal := lenient.ReadRPCError(failure)
		replyOf(c.ctx).set(nil, refusal)
		data := []byte(failure.Object().Get("data"))
		return c.errorMessage(&jsonrpc.Error{Code: refusal.Code, Message: refusal.Message, Data: data})
	}
	if answer.Text("jsonrpc") != "2.0" {
		t.Notes.Add(`its answers lack "jsonrpc": "2.0"`)
	}
	if string(answer.Get("id")) != string(c.id) {
		t.Notes.Add("its answers do not repeat the request's id exactly")
	}
	if err := lenient.CheckItems(answer.Get("result")); err != nil {
		return c.fail(err)
	}
	result, err := t.filter(c, answer.Get("result"))
	if err != nil {
		return c.fail(err)
	}
	kept, forSDK := t.repair(c.method, result)
	forSDK, err = checkInputRequests(forSDK)
	if err != nil {
		return c.fail(err)
	}
	if kept.Object().Get("protocolVersion").IsSet() || kept.Object().Get("supportedVersions").IsSet() {
		t.hasSpoken.Store(true)
	}
	replyOf(c.ctx).set(kept, nil)
	return envelope(c.id).With("result", forSDK).Value()
}

// fail records why a call has no answer, and returns an error response that ends the SDK's wait.
func (c *call) fail(err error) ijson.Value {
	replyOf(c.ctx).set(nil, err)
	return c.errorMessage(&jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()})
}

func (c *call) errorMessage(err *jsonrpc.Error) ijson.Value {
	return envelope(c.id).With("error", lenient.Encode(err)).Value()
}

// expect lets [Transport.claim] find a call, until its context ends or forget is called.
func (t *Transport) expect(c *call) (forget func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting == nil {
		t.waiting = map[string]*call{}
	}
	t.waiting[keyOf(c.id)] = c
	remove := func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.waiting, keyOf(c.id))
	}
	stop := context.AfterFunc(c.ctx, remove)
	return func() {
		stop()
		remove()
	}
}

// claim returns the call that an answer on a shared stream is for, or nil. It returns each call once.
func (t *Transport) claim(answer ijson.Object) *call {
	t.mu.Lock()
	defer t.mu.Unlock()
	key := keyOf(answer.Get("id"))
	if !answer.Get("id").IsSet() && len(t.waiting) == 1 {
		key = slices.Collect(maps.Keys(t.waiting))[0] // It can be for no other.
	}
	c := t.waiting[key]
	delete(t.waiting, key)
	return c
}
