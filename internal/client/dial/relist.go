package dial

import (
	"context"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/format/ijson"
)

// A Listing is what a server lists at one time. [Session] describes the fields.
type Listing struct {
	Tools       []*mcp.Tool
	ToolsJSON   []ijson.Value
	Differences []string
}

// Relist lists the tools again, and compares them with an entry and its card, which may be nil.
func (s *Session) Relist(ctx context.Context, entry *catalog.Entry, card *catalog.Card) (Listing, error) {
	var listing Listing
	err := s.dialer.attempt(ctx, func(ctx context.Context) error {
		c, err := s.acquire(ctx)
		if err != nil {
			return err
		}
		defer s.release(c)
		list, err := s.dialer.listTools(ctx, c.ClientSession)
		if err != nil {
			return err
		}
		now := &Session{Tools: list.tools, dialer: s.dialer, current: c}
		listing = Listing{Tools: list.tools, ToolsJSON: list.json, Differences: now.Differences(entry, card)}
		return nil
	})
	return listing, err
}
