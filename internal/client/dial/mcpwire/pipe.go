package mcpwire

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/placard/placard/internal/client/lenient"
	"github.com/placard/placard/internal/format/ijson"
)

// A Pipe carries another client's messages to a remote server, with no SDK and no repair.
// It is safe for concurrent use.
type Pipe struct {
	wire     *Transport
	endpoint *url.URL
	// receive is given each message of the server's that is not returned as an answer.
	receive func(ijson.Object)

	mu      sync.Mutex
	session pipeSession
}

// A pipeSession is what the revisions with a handshake keep between messages.
type pipeSession struct {
	id, revision string
	// postTo is set for the older SSE transport, and is where its messages go.
	postTo *url.URL
	// ctx ends with the session, and so ends its stream.
	ctx context.Context
	end context.CancelFunc
}

// NewPipe returns a pipe to an endpoint. It sends nothing.
func NewPipe(wire *Transport, endpoint *url.URL, receive func(ijson.Object)) *Pipe {
	p := &Pipe{wire: wire, endpoint: endpoint, receive: receive}
	p.session = p.newSession()
	return p
}

func (p *Pipe) newSession() (s pipeSession) {
	s.ctx, s.end = context.WithCancel(p.wire.Lifetime)
	return s
}

func (p *Pipe) current() pipeSession {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.session
}

// HasHandshake reports whether initialize has begun a session.
func (p *Pipe) HasHandshake() bool {
	session := p.current()
	return session.revision != "" || session.postTo != nil
}

// replace ends the session, and makes another the current one.
func (p *Pipe) replace(next pipeSession) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.session.end()
	p.session = next
}

// Post sends a message. If it is a request, answered is called with its answer, unless that comes on
// a shared stream and so goes to receive. tool is the definition of the tool that it calls, if it calls one.
func (p *Pipe) Post(ctx context.Context, message ijson.Object, tool ijson.Value, answered func(ijson.Object)) error {
	c := &call{ctx: ctx, body: message.Value(), id: message.Get("id"), method: message.Text("method")}
	session := p.current()
	if session.ctx.Err() != nil {
		return ErrSessionEnded
	}
	if c.method == methodInitialize && session.postTo == nil {
		session = pipeSession{}
	}
	c.request = &http.Request{Method: http.MethodPost, URL: cmp.Or(session.postTo, p.endpoint), Header: session.header()}
	c.request.Header.Set("Content-Type", "application/json")
	c.request.Header.Set("Accept", "application/json, text/event-stream")
	addRequestHeaders(c.request.Header, message, tool)

	response, err := p.wire.do(c.newRequest(ctx)) //nolint:bodyclose // drain or the reader closes it.
	isRequest := c.id != nil && c.method != ""
	if refusal := refusalIn(err); refusal != nil && isRequest && c.method != methodInitialize {
		answered(refusal)
		return nil
	}
	if err != nil {
		return err
	}
	if !isRequest || session.postTo != nil || response.StatusCode == http.StatusAccepted {
		drain(response.Body)
		return nil
	}
	if c.method == methodInitialize {
		// The session begins here, since the server may ask the client something before it answers.
		begun := p.newSession()
		begun.id = response.Header.Get(sessionHeader)
		maps.Copy(c.request.Header, begun.header())
		p.replace(begun)
	}
	reader := &answerReader{Transport: p.wire, call: c, others: p.receive}
	answer, err := reader.await(response, false)
	if err != nil {
		return err
	}
	if c.method == methodInitialize {
		p.mu.Lock()
		p.session.revision = answer.Get("result").Object().Text("protocolVersion")
		p.mu.Unlock()
	}
	answered(answer)
	reader.draining.Wait() // The connection can be used again only if the context outlives the body.
	return nil
}

// Refusal returns the JSON-RPC error that came with the HTTP error of a request, or nil.
func Refusal(err error) ijson.Object { return refusalIn(err) }

func (s pipeSession) header() http.Header {
	header := http.Header{}
	if s.id != "" {
		header.Set(sessionHeader, s.id)
	}
	if s.revision != "" {
		header.Set(revisionHeader, s.revision)
	}
	return header
}

// streamRequest returns the GET for the session's own stream.
func (p *Pipe) streamRequest(ctx context.Context, session pipeSession) *http.Request {
	header := session.header()
	header.Set("Accept", "text/event-stream")
	return (&http.Request{Method: http.MethodGet, URL: p.endpoint, Header: header}).WithContext(ctx)
}

// Listen opens the stream on which a Streamable HTTP server sends what belongs to no request, and keeps it open
// for as long as the session lasts. reopened is called when it is back after a break, in which news may have been lost.
func (p *Pipe) Listen(reopened func()) {
	const minPause, maxPause = time.Second, time.Minute
	session := p.current()
	if session.postTo != nil {
		return
	}
	lastEventID := ""
	for pause, isFirst := minPause, true; ; pause, isFirst = min(2*pause, maxPause), false {
		request := p.streamRequest(session.ctx, session)
		if lastEventID != "" {
			request.Header.Set("Last-Event-ID", lastEventID)
		}
		response, err := p.wire.do(request) //nolint:bodyclose // readStream closes it.
		if status, isStatus := errors.AsType[*lenient.StatusError](err); isStatus && !status.IsTransient() {
			return // It has no such stream.
		}
		if err == nil {
			if !isFirst {
				reopened()
			}
			opened := time.Now()
			lastEventID = cmp.Or(p.readStream(response), lastEventID)
			if time.Since(opened) > pause {
				pause = minPause
			}
		}
		select {
		case <-session.ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// readStream passes on the messages of a stream until it ends, and returns the ID of its last event.
func (p *Pipe) readStream(response *http.Response) (lastEventID string) {
	defer func() { _ = response.Body.Close() }()
	for event, err := range lenient.Events(response, p.wire.Notes) {
		if err != nil {
			break
		}
		lastEventID = cmp.Or(event.ID, lastEventID)
		for _, message := range p.wire.messagesIn(event) {
			p.receive(message)
		}
	}
	return lastEventID
}

// OpenLegacy begins a session of the older SSE transport.
// ended is called if its stream breaks, since no answer can come after that.
func (p *Pipe) OpenLegacy(ctx context.Context, ended func(error)) error {
	session := p.newSession()
	// The stream outlives ctx, which can end it only while it is being opened.
	streamCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	context.AfterFunc(session.ctx, cancel)
	defer context.AfterFunc(ctx, session.end)()
	response, err := p.wire.do(p.streamRequest(streamCtx, session)) //nolint:bodyclose // release closes it.
	if err != nil {
		session.end()
		return err
	}
	next, stopReading := iter.Pull2(lenient.Events(response, p.wire.Notes))
	release := func() {
		session.end()
		stopReading()
		_ = response.Body.Close()
	}
	address, err := readEndpoint(next, lenient.IsEventStream(response))
	if err == nil {
		session.postTo, err = p.endpoint.Parse(address)
	}
	if err != nil {
		release()
		return err
	}
	p.replace(session)
	go func() {
		event, err, ok := next()
		for ; ok && err == nil; event, err, ok = next() {
			for _, message := range p.wire.messagesIn(event) {
				p.receive(message)
			}
		}
		wasCurrent := session.ctx.Err() == nil
		release()
		if wasCurrent {
			ended(cmp.Or(err, errNoAnswer))
		}
	}()
	return nil
}

// Close tells the server that the session is over.
func (p *Pipe) Close(ctx context.Context) {
	session := p.current()
	session.end()
	if session.id == "" {
		return
	}
	request := &http.Request{Method: http.MethodDelete, URL: p.endpoint, Header: session.header()}
	if response, err := p.wire.do(request.WithContext(ctx)); err == nil {
		_ = response.Body.Close()
	}
}
