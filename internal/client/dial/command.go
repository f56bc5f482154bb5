package dial

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/dial/mcpwire"
	"github.com/placard/placard/internal/client/launch"
	"github.com/placard/placard/internal/fetch"
	"github.com/placard/placard/internal/limit"
)

// startFactor is how many times the usual limit a local server has to start, since its first start downloads it.
const startFactor = 4

// Command starts a local server, and lists its tools. Closing the session ends the server.
func Command(ctx context.Context, command launch.Command, timeout time.Duration) (*Session, error) {
	return NewCommandDialer(command, command.Program, nil, timeout).MCP(ctx)
}

// NewCommandDialer returns the dialer for a local server, which errors call by name. It starts nothing.
// The caller has the user's consent to the command. secrets are kept out of every message.
func NewCommandDialer(command launch.Command, name string, secrets []string, timeout time.Duration) *Dialer {
	d := &Dialer{
		command: &command,
		remote:  catalog.Remote{Transport: catalog.TransportStdio, URL: name},
		timeout: cmp.Or(timeout, limit.Fetch),
	}
	d.client, _ = fetch.New(fetch.Config{}) // Only a host map can be wrong. It is never asked for anything.
	for _, secret := range secrets {
		d.addSecret(secret)
	}
	return d
}

// startCommand starts the server, and lists its tools. Many local servers exit at any first message but initialize.
func (d *Dialer) startCommand(ctx context.Context) (*connection, error) {
	return withHandshakeFirst(func(revision string) (*connection, error) { return d.startCommandAs(ctx, revision) })
}

func (d *Dialer) startCommandAs(ctx context.Context, revision string) (*connection, error) {
	process, err := launch.Start(*d.command, &d.stderr)
	if err != nil {
		return nil, err
	}
	c, err := d.openConnection(ctx, catalog.TransportStdio, 0, func(lifetime context.Context, c *connection) error {
		return c.greet(lifetime, c.wire.Stdio(process), revision)
	})
	if err != nil {
		process.Stop()
	}
	return c, err
}

// explainCommand adds what a local server last wrote to standard error, which is where it says why it cannot go on.
func (d *Dialer) explainCommand(e explanation) explanation {
	if errors.Is(e.cause, mcpwire.ErrExited) || errors.Is(e.cause, ErrTimeout) {
		// The credentials are hidden first, because a part of one would not be recognised.
		const maxQuoteRunes = 400
		said := []rune(strings.Join(strings.Fields(d.Redact(d.stderr.String())), " "))
		e.quote = string(said[max(0, len(said)-maxQuoteRunes):])
	}
	return e
}

// A tail keeps the end of what is written to it. It is safe for concurrent use.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(data []byte) (int, error) {
	const maxBytes = 16 << 10
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data...)
	t.text = t.text[max(0, len(t.text)-maxBytes):]
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.text)
}
