package connect

import (
	"context"
	"encoding/json"

	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/format/ijson"
)

// Relist lists the tools again, and returns a session that has the new Tools, Differences and ToolChanges.
// The two share one connection, so closing either ends both. It never renews the tools that the lock file has recorded.
func (s *Session) Relist(ctx context.Context) (*Session, error) {
	service := s.service
	listing, err := s.session.Relist(ctx, service.Entry.Entry, service.Entry.Card)
	if err != nil {
		return nil, err
	}
	now := *s
	now.Tools, now.ToolsJSON = listing.Tools, json.RawMessage(ijson.Array(listing.ToolsJSON))
	now.Differences = listing.Differences
	if s.guard != nil {
		if s.guard.Withheld() > 0 {
			now.Differences = nil // A tool that is withheld would be reported as missing.
		}
		return &now, nil
	}
	lock, err := lockfile.Read(ctx, service.lock)
	if err != nil {
		return nil, err
	}
	now.ToolChanges = nil
	if record := lock.Find(service.lockKey()); record != nil {
		now.ToolChanges = compareTools(record.Tools, digestTools(listing.Tools, service.Redact))
	}
	return &now, nil
}
