// Package relay stands for an MCP server on standard input and output. It passes each message on as it is,
// so that whatever the client and the server agree on works, and opens only those that a guard must see.
package relay

import (
	"cmp"
	"context"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/client/guard"
	"github.com/placard/placard/internal/format/definition"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

// lastWordsWait is how long a relay that is about to end waits: for the answers to a client
// that has closed its output, or for the first request of a client that must be told of a failure.
const lastWordsWait = 5 * time.Second

// Options are the client's side of a relay. connect.RelayOptions describes them.
type Options struct {
	In              io.Reader
	Out, Stderr     io.Writer
	Relist, Silence time.Duration
	AllowTool       func(name string) error
	Observe         func(kind, name, outcome string)
	Explain         func(error) string
}

// A Server is the server's side of a relay.
type Server struct {
	Dialer *dial.Dialer
	// IsOnlyTransport rules out the HTTP transport that the card does not name.
	IsOnlyTransport bool
	Guard           *guard.Guard
}

// A relay joins one client to one server.
type relay struct {
	Options
	Server
	// ctx ends with the relay.
	ctx  context.Context
	stop context.CancelFunc
	pipe dial.Pipe

	writing sync.Mutex
	// unanswered counts the client's requests that will be answered, and have not been.
	unanswered sync.WaitGroup
	lists      map[definition.Kind]*list
	// pinning is held during the first use, and reopening while a session that the server has ended is replaced.
	pinning, reopening sync.Mutex
	// lastHeard is when the server last sent anything, in Unix nanoseconds.
	lastHeard      atomic.Int64
	isInitializing atomic.Bool

	mu sync.Mutex
	// pending has the requests that wait for the server, by the JSON of their IDs.
	pending map[string]*request
	// asked has the IDs of the server's requests that wait for the client.
	asked map[string]bool
	// initialize is the client's params for that method, and meta has what it says of itself in each request of a later revision.
	initialize, meta ijson.Value
	// capabilities are the server's, or nil if it has not greeted the client.
	capabilities ijson.Value
	// sessions counts the times that the session has been replaced.
	sessions int
	// failure is set once the server cannot be used.
	failure error
}

// Run relays until the client closes its output, the server ends, or ctx does. Only the second is an error.
// It may leave a read of options.In under way.
func Run(ctx context.Context, server Server, options Options) error {
	r := newRelay(ctx, server, options)
	defer r.stop()
	pipe, err := server.Dialer.Pipe(dial.Receiver{
		Message: r.fromServer, Lost: r.lose, Missed: r.noteChanges, Ended: r.fail, Stderr: r.Stderr,
	}, server.IsOnlyTransport)
	if err != nil {
		return Refuse(ctx, options, err)
	}
	r.pipe = pipe
	go r.watchLists()
	err = r.serve()
	pipe.Close()
	return err
}

// Refuse answers a client's first request with an error, and returns that error. A client
// whose server only exits says no more than "connection closed", and few people look in its logs.
func Refuse(ctx context.Context, options Options, cause error) error {
	r := newRelay(ctx, Server{}, options)
	defer r.stop()
	r.fail(cause)
	return r.serve()
}

func newRelay(ctx context.Context, server Server, options Options) *relay {
	options.Relist = cmp.Or(options.Relist, limit.Relist)
	options.Silence = cmp.Or(options.Silence, limit.Silence)
	options.Stderr = cmp.Or(options.Stderr, io.Discard)
	if options.Explain == nil {
		options.Explain = error.Error
	}
	r := &relay{
		Options: options, Server: server, pending: map[string]*request{}, asked: map[string]bool{},
		lists: map[definition.Kind]*list{definition.Tool: newList(), definition.Prompt: newList()},
	}
	r.ctx, r.stop = context.WithCancel(ctx)
	return r
}

// serve deals with the client until the relay ends, and returns the server's failure, if any.
func (r *relay) serve() error {
	go r.readClient()
	<-r.ctx.Done()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.failure
}

// fail ends the relay, because the server cannot be used. The client is first told why.
func (r *relay) fail(cause error) {
	r.mu.Lock()
	if r.failure != nil || r.ctx.Err() != nil {
		r.mu.Unlock()
		return
	}
	r.failure = cause
	hasClientBegun := r.initialize != nil || r.capabilities != nil
	r.mu.Unlock()

	time.AfterFunc(lastWordsWait, r.stop)
	r.lose(nil, cause)
	if hasClientBegun {
		r.stop()
	}
}

// write sends a message to the client. A client that cannot be written to has gone.
func (r *relay) write(message ijson.Object) {
	line := append(message.Value(), '\n')
	r.writing.Lock()
	defer r.writing.Unlock()
	if _, err := r.Out.Write(line); err != nil {
		r.stop()
	}
}

// envelope returns a JSON-RPC message that has no other members yet.
func envelope() ijson.Object { return ijson.Object{}.WithText("jsonrpc", "2.0") }
