package mcpwire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/placard/placard/internal/client/lenient"
	"github.com/placard/placard/internal/format/ijson"
)

// send makes a call over Streamable HTTP. The SDK reads the server's other messages, and then the answer, as they come.
func (t *Transport) send(c *call) (*http.Response, error) {
	forget := t.expect(c)
	wasListening := t.isListening()
	response, err := t.do(c.newRequest(c.ctx))
	if err != nil {
		forget()
		if refusal := refusalIn(err); refusal != nil {
			return responseOf(t.finish(c, refusal)), nil
		}
		return nil, err
	}
	reader, writer := io.Pipe()
	forSDK := streamOf(reader)
	// The session is the one that initialize began. Some servers name a new one in every response.
	if session := response.Header.Get(sessionHeader); c.method == methodInitialize && session != "" {
		forSDK.Header.Set(sessionHeader, session)
		c.request = c.request.Clone(c.ctx)
		c.request.Header.Set(sessionHeader, session)
	}
	go func() {
		defer forget()
		defer func() { _ = writer.Close() }()
		r := &answerReader{Transport: t, call: c, others: func(other ijson.Object) { writeMessage(writer, tidyRequest(other)) }}
		answer, err := r.await(response, wasListening)
		if err != nil {
			writeMessage(writer, c.fail(err))
			return
		}
		writeMessage(writer, t.finish(c, answer))
	}()
	return forSDK, nil
}

// refusalIn returns the JSON-RPC error that came with an HTTP error, or nil.
func refusalIn(err error) ijson.Object {
	failure, ok := errors.AsType[*lenient.StatusError](err)
	if !ok || !failure.IsAboutRequest() {
		return nil
	}
	if message := failure.JSON.Object(); isRPC(message) && message.Get("error").IsSet() {
		return message
	}
	return nil
}

// probe sends server/discover, which a server from before MCP 2026-07-28 may answer in any way, or never.
// Whatever goes wrong, the SDK gets an error response, and goes on to initialize.
func (t *Transport) probe(c *call) *http.Response {
	ctx, stop, cancel := t.withPatience(c.ctx)
	defer cancel()
	defer stop()
	// How an older server fails here is not worth a note.
	quiet := &Transport{HTTP: t.HTTP, Notes: new(lenient.Notes), Screen: t.Screen}
	response, err := quiet.do(c.newRequest(ctx))
	answer := refusalIn(err)
	if err == nil {
		answer, err = (&answerReader{Transport: quiet, call: c, others: func(ijson.Object) {}}).read(response)
	}
	if answer == nil {
		return responseOf(c.fail(cmp.Or(err, errNoAnswer)))
	}
	if !answer.Get("result").Object().Get("supportedVersions").IsSet() {
		return responseOf(quiet.finish(c, answer))
	}
	return responseOf(t.finish(c, answer))
}

var errNoAnswer = fmt.Errorf("%w: the stream ended first", lenient.ErrBrokeOff)

// An answerReader finds the answer to one call.
type answerReader struct {
	*Transport
	call *call
	// others receives the server's requests and notifications.
	others func(ijson.Object)
	// draining waits for the end of the body that held the answer.
	draining sync.WaitGroup

	// lastEventID and retry say where and when the stream can be resumed.
	lastEventID string
	retry       time.Duration
	// unreadable is the latest event that held no message.
	unreadable []byte
	isStream   bool
}

// await returns the answer, wherever the server sends it. It never sends the call again.
func (r *answerReader) await(response *http.Response, wasListening bool) (ijson.Object, error) {
	answer, err := r.read(response)
	switch {
	case answer != nil:
		return answer, nil
	case r.lastEventID != "" && !errors.Is(err, lenient.ErrFlood):
		return r.resume()
	case err != nil:
		return nil, err
	case response.StatusCode == http.StatusAccepted && r.call.method != methodInitialize:
		return r.awaitOnListener(r.call, wasListening)
	case response.StatusCode == http.StatusAccepted:
		return nil, errors.New("it accepted initialize with a 202, and gave no answer; if it is the address to which " +
			"an SSE server takes messages, the publisher should list that of its stream")
	case r.isStream && r.unreadable == nil:
		return nil, errNoAnswer
	}
	return nil, &lenient.UnreadableError{Body: r.unreadable}
}

// read reads one response as far as the answer, and closes it. It returns nil if the response ends first.
func (r *answerReader) read(response *http.Response) (ijson.Object, error) {
	r.isStream = lenient.IsEventStream(response)
	for event, err := range lenient.Events(response, r.Notes) {
		if err != nil {
			_ = response.Body.Close()
			return nil, err
		}
		r.retry = cmp.Or(event.Retry, r.retry)
		messages := r.messagesIn(event)
		if len(messages) == 0 && event.IsMessage() {
			r.unreadable = event.Data
			continue // It may have been cut off, so a resumed stream should bring it again.
		}
		r.lastEventID = cmp.Or(event.ID, r.lastEventID)
		for _, message := range messages {
			if !isAnswer(message) {
				r.others(message)
			} else if r.isOurs(message, len(messages)) {
				r.draining.Go(func() { drain(response.Body) })
				r.noteSkippedEvents()
				return message, nil
			}
		}
	}
	_ = response.Body.Close()
	return nil, nil
}

// isOurs reports whether an answer is to the call. A lone answer in the body of its POST can be to no other.
func (r *answerReader) isOurs(answer ijson.Object, messagesInEvent int) bool {
	id := answer.Get("id")
	return keyOf(id) == keyOf(r.call.id) || !id.IsSet() || (!r.isStream && messagesInEvent == 1)
}

func (r *answerReader) noteSkippedEvents() {
	if r.unreadable != nil {
		r.Notes.Add(skippedEventsNote)
	}
}

const skippedEventsNote = "its stream has events that are not JSON-RPC, which were skipped"

// drain reads the end of a body, so that its connection can be used again. Some servers never end it.
func drain(body io.ReadCloser) {
	defer time.AfterFunc(100*time.Millisecond, func() { _ = body.Close() }).Stop()
	_, _ = io.CopyN(io.Discard, body, 4096)
	_ = body.Close()
}

// resume asks for the rest of a stream that the server closed or that broke (MCP 2025-11-25, "Resumability").
func (r *answerReader) resume() (ijson.Object, error) {
	const (
		defaultRetry = 500 * time.Millisecond
		minRetry     = 20 * time.Millisecond
		maxFailures  = 3
	)
	for failures := 0; ; {
		select {
		case <-r.call.ctx.Done():
			return nil, r.call.ctx.Err()
		case <-r.Lifetime.Done():
			return nil, errNoAnswer
		case <-time.After(max(cmp.Or(r.retry, defaultRetry), minRetry)):
		}
		request := r.call.newStreamRequest(r.call.ctx)
		request.Header.Set("Last-Event-ID", r.lastEventID)
		response, err := r.do(request)
		if err != nil {
			failures++
			failure, isStatus := errors.AsType[*lenient.StatusError](err)
			if (isStatus && !failure.IsTransient()) || failures == maxFailures {
				//nolint:errorlint // The status is that of the second request, and says nothing about the call.
				return nil, fmt.Errorf("%w, and could not be resumed (%v)", lenient.ErrBrokeOff, err)
			}
			continue
		}
		failures = 0
		if answer, err := r.read(response); answer != nil || errors.Is(err, lenient.ErrFlood) {
			return answer, err
		}
	}
}

// newStreamRequest returns a GET for a stream of the call's session.
func (c *call) newStreamRequest(ctx context.Context) *http.Request {
	header := http.Header{"Accept": {"text/event-stream"}}
	for _, name := range []string{sessionHeader, revisionHeader} {
		if value := c.request.Header.Get(name); value != "" {
			header.Set(name, value)
		}
	}
	return (&http.Request{Method: http.MethodGet, URL: c.request.URL, Header: header}).WithContext(ctx)
}
