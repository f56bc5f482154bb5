package dial

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/placard/placard/internal/format/ijson"
)

// ErrSessionEnded reports that a request was not taken, because the server has ended the session.
var ErrSessionEnded = errors.New("the server has ended the session")

// A Pipe carries another client's messages to a server and back, unchanged. It is safe for concurrent use.
type Pipe interface {
	// Send passes on a message. A request's fate is later given to the [Receiver], unless ctx ends first.
	// tool is the definition of the tool that the message calls, if it calls one.
	Send(ctx context.Context, message ijson.Object, tool ijson.Value)
	// Close ends the session, and any process.
	Close()
}

// A Receiver is told what comes from a server. Any goroutine may call its functions.
type Receiver struct {
	// Message is given each message, as valid JSON with no repeated name.
	Message func(ijson.Object)
	// Lost says why the request with an ID will get no answer. With a nil ID, that holds for all that wait.
	Lost func(id ijson.Value, err error)
	// Missed says that a notification may have been lost.
	Missed func()
	// Ended says why a local server can no longer be used.
	Ended func(error)
	// Stderr gets a local server's standard error.
	Stderr io.Writer
}

// Pipe starts a local server, or readies the way to a remote one. isOnlyTransport rules out the other HTTP transport.
func (d *Dialer) Pipe(receiver Receiver, isOnlyTransport bool) (Pipe, error) {
	if d.command != nil {
		return d.startLocalPipe(receiver)
	}
	return d.newRemotePipe(receiver, isOnlyTransport), nil
}

// StartTimeout returns the limit on the wait for a server's first answer.
func (d *Dialer) StartTimeout() time.Duration {
	if d.command != nil {
		return startFactor * d.timeout
	}
	return d.timeout
}
