package mcpwire

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/internal/client/launch"
	"github.com/placard/placard/internal/client/lenient"
	"github.com/placard/placard/internal/format/ijson"
	"github.com/placard/placard/internal/limit"
)

// ErrExited reports that a local server has ended.
var ErrExited = errors.New("the server ended")

// Lines yields each line of the stdio transport, which is valid until the next. A line past the limit is [lenient.ErrFlood].
func Lines(stream io.Reader) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		scanner := bufio.NewScanner(stream)
		scanner.Buffer(nil, limit.Message)
		for scanner.Scan() {
			if !yield(scanner.Bytes(), nil) {
				return
			}
		}
		if errors.Is(scanner.Err(), bufio.ErrTooLong) {
			yield(nil, lenient.ErrFlood)
		}
	}
}

// A stdio is the SDK's connection to a local server.
type stdio struct {
	wire    *Transport
	process *launch.Process
	// forSDK has the server's messages, and is closed after the last.
	forSDK  chan ijson.Value
	writing sync.Mutex
}

// Stdio returns the SDK's transport for a running local server. The server is stopped when the connection or its lifetime ends.
func (t *Transport) Stdio(process *launch.Process) mcp.Transport {
	s := &stdio{wire: t, process: process, forSDK: make(chan ijson.Value)}
	context.AfterFunc(t.Lifetime, process.Stop)
	go func() {
		t.failWaitingCalls(s.relay())
		close(s.forSDK)
	}()
	return s
}

// relay passes the server's messages to the SDK, and returns why they ended.
func (s *stdio) relay() error {
	for line, err := range Lines(s.process.Stdout) {
		if err != nil {
			return err
		}
		messages := MessagesIn(line, s.wire.Notes)
		if len(messages) == 0 && len(line) > 0 {
			s.wire.Notes.Add("it prints lines that are not JSON-RPC on standard output, which were skipped")
		}
		for _, message := range messages {
			if !isAnswer(message) {
				s.deliver(tidyRequest(message))
			} else if c := s.wire.claim(message); c != nil {
				s.deliver(s.wire.finish(c, message))
			}
		}
	}
	return fmt.Errorf("%w (%s)", ErrExited, s.process.DescribeExit())
}

func (s *stdio) deliver(message ijson.Value) {
	select {
	case s.forSDK <- message:
	case <-s.wire.Lifetime.Done():
	}
}

func (s *stdio) Connect(context.Context) (mcp.Connection, error) { return s, nil }

func (s *stdio) SessionID() string { return "" }

func (s *stdio) Read(ctx context.Context) (jsonrpc.Message, error) {
	select {
	case message, isOpen := <-s.forSDK:
		if !isOpen {
			return nil, io.EOF
		}
		return jsonrpc.DecodeMessage(message)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *stdio) Write(ctx context.Context, message jsonrpc.Message) error {
	encoded, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	c := newCall(ctx, ijson.Value(encoded).Object())
	if err := s.wire.allow(c); err != nil {
		replyOf(ctx).set(nil, err)
		return fmt.Errorf("%w: %w", err, errFailsAlone)
	}
	if c.id != nil && c.method != "" {
		s.wire.expect(c)
	}
	// A server that reads nothing more would block the write for ever.
	written := make(chan error, 1)
	go func() {
		s.writing.Lock()
		defer s.writing.Unlock()
		_, err := s.process.Stdin.Write(append(c.body, '\n'))
		written <- err
	}()
	select {
	case err = <-written:
	case <-ctx.Done():
		return ctx.Err()
	}
	if err != nil {
		err = fmt.Errorf("%w (%s)", ErrExited, s.process.DescribeExit())
		replyOf(ctx).set(nil, err)
	}
	return err
}

func (s *stdio) Close() error {
	s.process.Stop()
	return nil
}
