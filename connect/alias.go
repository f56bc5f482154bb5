package connect

import (
	"github.com/placard/placard/internal/client/lockfile"
)

// One server can go by several identifiers: anyone may publish an entry for its endpoint, and its URL can be spelt in
// many ways. None of those may lead round its guard. A service with no guard of its own is checked against the pins of
// a guarded alias, and one that is pinned for the first time takes nothing on trust that an alias would withhold.

// guardedAliases returns the other records that have pins for the service's endpoint or package.
func (s *Service) guardedAliases(lock *lockfile.File) []*lockfile.Record {
	if len(s.Remotes) == 0 {
		return nil
	}
	return lock.GuardedAliases(s.Entry.Identifier, s.Remotes[0].URL, s.packageRecord())
}
