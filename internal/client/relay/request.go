package relay

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/client/guard"
	"github.com/placard/placard/internal/client/lenient"
	"github.com/placard/placard/internal/format/ijson"
)

// The outcomes of a use of a tool or a prompt.
const (
	OutcomeOK         = "ok"
	OutcomeError      = "error"
	OutcomeNeedsInput = "needs-input"
	OutcomeRefused    = "refused"
	OutcomeCancelled  = "cancelled"
	OutcomeFailed     = "failed"
)

// A request is one that waits for the server: the client's, or the relay's own.
type request struct {
	message ijson.Object
	id      ijson.Value
	method  string
	// ctx ends when nobody waits for the answer any more. done is closed once the client has been answered too.
	ctx    context.Context
	cancel context.CancelFunc
	done   chan struct{}
	// own is set for the relay's own request, and gets the outcome.
	own chan ownAnswer

	// These are guarded by the relay's mutex.
	timer *time.Timer
	// session is the relay's count of sessions when the request was sent.
	session  int
	isResent bool
}

type ownAnswer struct {
	message ijson.Object
	err     error
}

func newRequest(parent context.Context, message ijson.Object) *request {
	req := &request{message: message, id: message.Get("id"), method: message.Text("method"), done: make(chan struct{})}
	req.ctx, req.cancel = context.WithCancel(parent)
	return req
}

// register makes a request pending, unless the server has failed or another request has its ID.
func (r *relay) register(req *request) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.failure != nil:
		return r.failure
	case r.pending[string(req.id)] != nil:
		return fmt.Errorf("another request with the id %.40s is under way", req.id)
	}
	r.pending[string(req.id)] = req
	return nil
}

// claim returns the pending request with an ID, which is then no longer pending, or nil. Whoever gets it must finish it.
// Servers write 1 as "1" or 1.0, and clients accept that, so an answer must not pass unchecked for being spelt so.
func (r *relay) claim(id ijson.Value) *request {
	r.mu.Lock()
	defer r.mu.Unlock()
	bare := strings.TrimSuffix(strings.Trim(string(id), `"`), ".0")
	for _, key := range []string{string(id), bare, `"` + bare + `"`} {
		if req := r.pending[key]; req != nil {
			delete(r.pending, key)
			if req.timer != nil {
				req.timer.Stop()
			}
			return req
		}
	}
	return nil
}

// allPending returns the requests that are pending.
func (r *relay) allPending() []*request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.pending))
}

// send passes a pending request to the server, and limits the wait for its answer.
func (r *relay) send(req *request, tool ijson.Value) {
	r.mu.Lock()
	if r.pending[string(req.id)] != req {
		r.mu.Unlock()
		return // It was cancelled while it waited for a check.
	}
	req.session = r.sessions
	if wait := r.patienceFor(req.method); wait > 0 && req.timer == nil {
		req.timer = time.AfterFunc(wait, func() { r.timeOut(req, wait) })
	}
	r.mu.Unlock()
	r.pipe.Send(req.ctx, req.message, tool)
}

// patienceFor returns how long the server may take over a method, or 0 if that is as long as it likes.
func (r *relay) patienceFor(method string) time.Duration {
	_, isList := guard.Lists[method]
	switch {
	case method == methodListen || method == "tasks/result":
		return 0
	case isList || guard.IsGreeting(method):
		return r.Dialer.StartTimeout()
	}
	return r.Silence
}

// timeOut fails a request, unless the server waits for the client or, for any but a greeting or a list, shows signs of life.
func (r *relay) timeOut(req *request, wait time.Duration) {
	_, isList := guard.Lists[req.method]
	remaining := wait - time.Since(time.Unix(0, r.lastHeard.Load()))
	if isList || guard.IsGreeting(req.method) {
		remaining = 0
	}
	r.mu.Lock()
	if len(r.asked) > 0 {
		remaining = wait
	}
	isPending := r.pending[string(req.id)] == req
	if isPending && remaining > 0 {
		req.timer.Reset(remaining)
	}
	r.mu.Unlock()
	if !isPending || remaining > 0 {
		return
	}

	err := fmt.Errorf("%w: %w to %.100s within the limit of %v", dial.ErrUnreachable, dial.ErrTimeout, req.method, wait)
	if _, isUse := guard.Uses[req.method]; isUse {
		err = fmt.Errorf("%w; %w", err, dial.ErrMayHaveRun)
	}
	if req.method == methodInitialize && req.own == nil {
		r.fail(err)
		return
	}
	r.lose(req.id, err)
	params := ijson.Object{}.With("requestId", req.id).WithText("reason", "timed out")
	r.pipe.Send(r.ctx, envelope().WithText("method", methodCancelled).With("params", params.Value()), nil)
}

// lose fails the pending request with an ID, or all of them if that is nil.
// One that the server did not take, because it has ended the session, is sent again in a new one.
func (r *relay) lose(id ijson.Value, cause error) {
	if id == nil {
		for _, req := range r.allPending() {
			r.lose(req.id, cause)
		}
		return
	}
	if errors.Is(cause, dial.ErrSessionEnded) && r.resend(id) {
		return
	}
	if req := r.claim(id); req != nil {
		r.finishWithError(req, cause)
	}
}

// finishWithError answers a request that has been claimed with an error.
func (r *relay) finishWithError(req *request, cause error) {
	defer req.cancel()
	if req.own != nil {
		req.own <- ownAnswer{err: cause}
		return
	}
	code, outcome := int64(jsonrpc.CodeInternalError), OutcomeFailed
	if _, isRefusal := errors.AsType[refusal](cause); isRefusal {
		code, outcome = jsonrpc.CodeInvalidParams, OutcomeRefused
		_, _ = fmt.Fprintln(r.Stderr, "placard: refused:", r.Explain(cause))
	}
	failure := lenient.Encode(&jsonrpc.Error{Code: code, Message: "Placard: " + r.Explain(cause)})
	if fromServer, ok := errors.AsType[serverError](cause); ok {
		failure = fromServer.json
	}
	r.finish(req, envelope().With("id", req.id).With("error", failure), outcome)
}

// finish gives the client its answer, if there is one, and reports the use of a tool or a prompt.
func (r *relay) finish(req *request, answer ijson.Object, outcome string) {
	defer close(req.done)
	if req.method != methodListen {
		defer r.unanswered.Done()
	}
	// It is reported first, since a client may end the relay as soon as it has its answer.
	if kind, isUse := guard.Uses[req.method]; isUse && r.Observe != nil {
		r.Observe(string(kind), req.name(), outcome)
	}
	if answer != nil {
		r.write(answer)
	}
}

// name returns that of the tool or the prompt that a request uses.
func (req *request) name() string { return req.message.Get("params").Object().Text("name") }

// A refusal is the reason for which a request is not passed on.
type refusal struct{ error }

func (e refusal) Unwrap() error { return e.error }

// A serverError is the server's error in answer to one of the relay's own requests.
type serverError struct {
	*lenient.RPCError
	json ijson.Value
}

// ask makes a request of the relay's own, as the client would, and returns its result.
func (r *relay) ask(method string, params ijson.Object) (ijson.Value, error) {
	r.mu.Lock()
	if r.meta != nil && method != methodInitialize {
		params = params.With("_meta", r.meta)
	}
	r.mu.Unlock()
	message := envelope().WithText("id", "placard-"+uuid.NewString()).WithText("method", method).With("params", params.Value())
	req := newRequest(r.ctx, message)
	req.own = make(chan ownAnswer, 1)
	if err := r.register(req); err != nil {
		req.cancel()
		return nil, err
	}
	r.send(req, nil)
	select {
	case answer := <-req.own:
		if failure := lenient.ErrorIn(answer.message); failure != nil {
			return nil, serverError{RPCError: lenient.ReadRPCError(failure), json: failure}
		}
		return answer.message.Get("result"), answer.err
	case <-r.ctx.Done():
		return nil, r.ctx.Err()
	}
}
