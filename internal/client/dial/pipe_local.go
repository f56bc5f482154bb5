package dial

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/placard/placard/internal/client/dial/mcpwire"
	"github.com/placard/placard/internal/client/launch"
	"github.com/placard/placard/internal/format/ijson"
)

// A localPipe leads to a process.
type localPipe struct {
	dialer   *Dialer
	process  *launch.Process
	receiver Receiver
	// outgoing holds the lines to write, so that a server which has stopped reading does not hold up the sender.
	outgoing chan []byte
	closed   context.Context
	close    context.CancelFunc
}

func (d *Dialer) startLocalPipe(receiver Receiver) (Pipe, error) {
	const maxQueuedMessages = 256
	process, err := launch.Start(*d.command, io.MultiWriter(&d.stderr, receiver.Stderr))
	if err != nil {
		return nil, d.failure(ErrUnreachable, err)
	}
	p := &localPipe{dialer: d, process: process, receiver: receiver, outgoing: make(chan []byte, maxQueuedMessages)}
	p.closed, p.close = context.WithCancel(context.Background())
	go p.write()
	go func() {
		err := p.read()
		p.close()
		receiver.Ended(d.explain(err, outcome{}))
	}()
	return p, nil
}

// read passes on the server's messages, and returns why they ended.
func (p *localPipe) read() error {
	for line, err := range mcpwire.Lines(p.process.Stdout) {
		if err != nil {
			return err
		}
		for _, message := range mcpwire.MessagesIn(line, &p.dialer.notes) {
			p.receiver.Message(message)
		}
	}
	return fmt.Errorf("%w (%s)", mcpwire.ErrExited, p.process.DescribeExit())
}

func (p *localPipe) write() {
	for {
		select {
		case line := <-p.outgoing:
			_, _ = p.process.Stdin.Write(line) // If it has ended, read finds out.
		case <-p.closed.Done():
			return
		}
	}
}

func (p *localPipe) Send(_ context.Context, message ijson.Object, _ ijson.Value) {
	line := append(message.Value(), '\n')
	select {
	case p.outgoing <- line:
		return
	default:
	}
	select {
	case p.outgoing <- line:
	case <-p.closed.Done():
	case <-time.After(p.dialer.StartTimeout()):
		p.close()
		p.receiver.Ended(p.dialer.failure(ErrUnreachable, errors.New("the server has stopped reading its input")))
	}
}

func (p *localPipe) Close() {
	p.close()
	p.process.Stop()
}
