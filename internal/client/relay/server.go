package relay

import (
	"slices"
	"strings"
	"time"

	"github.com/placard/placard/internal/client/guard"
	"github.com/placard/placard/internal/client/lenient"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

// fromServer deals with one of the server's messages.
func (r *relay) fromServer(message ijson.Object) {
	r.lastHeard.Store(time.Now().UnixNano())
	method := message.Text("method")
	if method == "" {
		r.takeAnswer(unambiguous(message, "id", "result", "error"))
		return
	}
	message = unambiguous(message, "id", "method", "params")
	for kind, l := range r.lists {
		if method == listChanged(kind) {
			l.noteChange()
		}
	}
	r.mu.Lock()
	if id := message.Get("id"); id.IsSet() && len(r.asked) < limit.InFlight && len(id) < limit.Identifier {
		r.asked[string(id)] = true
	} else if method == methodCancelled {
		delete(r.asked, string(message.Get("params").Object().Get("requestId")))
	}
	r.mu.Unlock()
	r.write(message)
}

// unambiguous drops the members by which a client could take a message for another kind than the relay does.
// Of JSON-RPC's members it keeps only the named ones, and only in that spelling, since some decoders ignore case.
func unambiguous(message ijson.Object, kept ...string) ijson.Object {
	return slices.DeleteFunc(message, func(member ijson.Member) bool {
		isEnvelope := slices.ContainsFunc([]string{"id", "method", "params", "result", "error"},
			func(name string) bool { return strings.EqualFold(name, member.Name) })
		return isEnvelope && !slices.Contains(kept, member.Name)
	})
}

// takeAnswer passes on the one answer to a pending request. Any other answer
// is dropped: it is late, or it could be a list that the client would take unchecked.
func (r *relay) takeAnswer(answer ijson.Object) {
	req := r.claim(answer.Get("id"))
	if req == nil {
		return
	}
	// The stream that brought the answer may have a little more to read, and its connection can then be used again.
	time.AfterFunc(time.Second, req.cancel)
	if req.own != nil {
		req.own <- ownAnswer{message: answer}
		return
	}
	answer = answer.With("id", req.id)
	result := answer.Get("result")
	if result == nil {
		r.finish(req, answer, OutcomeError)
		return
	}
	passed, err := r.screen(req.method, result)
	if err != nil {
		r.finishWithError(req, err)
		return
	}
	r.finish(req, answer.With("result", passed), outcomeOf(req.method, answer))
}

// screen returns a result as the client may see it.
func (r *relay) screen(method string, result ijson.Value) (ijson.Value, error) {
	passed, err := r.Guard.Filter(r.ctx, method, result)
	if err != nil {
		return nil, err
	}
	if guard.IsGreeting(method) {
		r.mu.Lock()
		r.capabilities = passed.Object().Get("capabilities")
		r.mu.Unlock()
	}
	if kind, isList := guard.Lists[method]; isList {
		r.lists[kind].isInUse.Store(true)
	}
	if guard.Lists[method] != definition.Tool || r.AllowTool == nil {
		return passed, nil
	}
	var allowed []ijson.Value
	for _, tool := range passed.Object().Get("tools").Items() {
		if r.AllowTool(tool.Object().Text("name")) == nil {
			allowed = append(allowed, tool)
		}
	}
	return passed.Object().With("tools", ijson.Array(allowed)).Value(), nil
}

func outcomeOf(method string, answer ijson.Object) string {
	if _, isUse := guard.Uses[method]; !isUse {
		return ""
	}
	switch result := answer.Get("result").Object(); {
	case lenient.ErrorIn(answer) != nil || string(result.Get("isError")) == "true":
		return OutcomeError
	case result.Text("resultType") == "input_required":
		return OutcomeNeedsInput
	}
	return OutcomeOK
}

// resend sends a pending request again in a new session, and reports whether it will. A client on
// stdio has no way to learn that a server has forgotten it, as one does at each restart.
func (r *relay) resend(id ijson.Value) bool {
	r.mu.Lock()
	req := r.pending[string(id)]
	if req == nil || req.isResent || r.initialize == nil {
		r.mu.Unlock()
		return false
	}
	req.isResent = true
	session := req.session
	r.mu.Unlock()
	go func() {
		if err := r.reopen(session); err != nil {
			r.lose(id, err)
			return
		}
		r.dispatch(req)
	}()
	return true
}

// reopen begins a new session as the client began the first, unless the ended one has been replaced already.
func (r *relay) reopen(ended int) error {
	r.reopening.Lock()
	defer r.reopening.Unlock()
	r.mu.Lock()
	isReplaced, params := r.sessions != ended, r.initialize
	r.mu.Unlock()
	if isReplaced {
		return nil
	}
	// A server that has restarted may be another version. No call reaches it before its lists are checked.
	for _, l := range r.lists {
		l.markStale()
	}
	greeting, err := r.ask(methodInitialize, params.Object())
	if err == nil {
		_, err = r.screen(methodInitialize, greeting)
	}
	if err != nil {
		return err
	}
	r.pipe.Send(r.ctx, envelope().WithText("method", methodInitialized), nil)
	r.mu.Lock()
	r.sessions++
	r.mu.Unlock()
	r.noteChanges()
	return nil
}
