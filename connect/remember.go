package connect

import (
	"cmp"
	"context"
	"slices"

	"github.com/placard/placard/internal/client/lockfile"
)

// Remember records the service in the lock file, if there is one, and keeps any tools
// recorded before. The file may have changed since [Verify], so the service is judged
// against it again, and the error may be a [*Refusal].
// For a guarded server whose publisher has signed its definitions, it pins those if nothing is pinned yet.
func (s *Service) Remember() error {
	ctx := context.Background()
	if err := s.writeLockRecord(ctx, nil); err != nil || !s.isGuarded() {
		return err
	}
	_, err := s.newGuard(ctx, nil)
	return err
}

// WasRecorded reports whether the lock file had a record of the service when it was verified.
// If not, this is a first use, and nothing has shown that its keys are the ones that it had before.
func (s *Service) WasRecorded() bool { return s.recorded != nil }

// writeLockRecord records the service in the lock file, as [Service.Remember] does. It records tools too, unless nil.
func (s *Service) writeLockRecord(ctx context.Context, tools *lockfile.Tools) error {
	if s.lock == nil || s.isUnchecked {
		return nil
	}
	lock, err := lockfile.Read(ctx, s.lock)
	if err != nil {
		return err
	}
	if err := s.checkAgain(lock); err != nil || s.options.ReadOnly {
		return err
	}
	// A guard that has nothing new to record still runs where the file cannot be written.
	if current := lock.Find(s.lockKey()); s.isGuarded() && s.newRecord(current, tools).Equal(current) {
		return nil
	}
	return lockfile.Update(ctx, s.lock, func(lock *lockfile.File) error { return s.putRecord(lock, tools) })
}

// lockKey returns what the service's record is looked up by.
func (s *Service) lockKey() lockfile.Key {
	return lockfile.Key{Identifier: s.Entry.Identifier, Kind: s.Kind, Target: s.target, Entry: s.options.Find.Entry}
}

// checkAgain checks the service against the lock file's current content. Only the changes
// that were accepted in [Verify] pass, since the user has seen no others.
func (s *Service) checkAgain(lock *lockfile.File) error {
	isAccepted := func(change string) bool { return slices.Contains(s.Accepted, change) }
	if _, refusal := s.checkTrust(lock, isAccepted); refusal != nil {
		return refusal
	}
	current := lock.Find(s.lockKey())
	s.state.mu.Lock()
	s.state.isGuarded = s.state.isGuarded || (current != nil && current.Guard != nil)
	s.state.aliases = s.guardedAliases(lock)
	s.state.mu.Unlock()
	changes := s.changesSince(current)
	if unaccepted := slices.DeleteFunc(changes, isAccepted); len(unaccepted) > 0 {
		return &Refusal{Entry: s.Entry, Reasons: unaccepted, Changed: true}
	}
	return nil
}

// putRecord adds or renews the service's record. The caller is within [lockfile.Update], so no one else can change lock.
func (s *Service) putRecord(lock *lockfile.File, tools *lockfile.Tools) error {
	if err := s.checkAgain(lock); err != nil {
		return err
	}
	s.state.mu.Lock()
	defer s.state.mu.Unlock()
	current := lock.Find(s.lockKey())
	updated := s.newRecord(current, tools)
	// If another run has written the keys since this one read them, it saw the publisher's list
	// later. Ours could bring back a key that has been retired, or drop the next one.
	if s.hasKeysFromAnotherRun(current) && len(trustChanges(current, s.Entry)) == 0 {
		updated.Keys = current.Keys
	} else {
		s.state.written = updated
	}
	lock.Put(s.lockKey(), updated)
	return nil
}

// hasKeysFromAnotherRun reports whether the current record has keys that this service neither
// read nor wrote. The caller holds s.state.mu.
func (s *Service) hasKeysFromAnotherRun(current *lockfile.Record) bool {
	if current == nil || len(current.Keys) == 0 {
		return false
	}
	hasSameKeys := func(other *lockfile.Record) bool { return other != nil && slices.Equal(other.Keys, current.Keys) }
	return !hasSameKeys(s.recorded) && !hasSameKeys(s.state.written)
}

// newRecord returns the record to write in place of old, which may be nil. Keys follow the publisher's
// list, so that a rotation passes. Endpoints change only when the user accepts a change.
func (s *Service) newRecord(old *lockfile.Record, tools *lockfile.Tools) *lockfile.Record {
	keys := append(signingKeys(s.Entry), s.Entry.Keys...)
	slices.Sort(keys)
	record := &lockfile.Record{
		Identifier: s.Entry.Identifier,
		Kind:       s.Kind,
		Target:     s.target,
		Entry:      s.options.Find.Entry,
		Transport:  s.options.Transport,
		ListedBy:   s.Entry.ListedBy,
		Owner:      s.Entry.Owner,
		Registry:   s.Entry.Registry,
		Package:    s.packageRecord(),
		Status:     s.Entry.Status,
		Keys:       slices.Compact(keys),
		Tools:      tools,
		Guard:      s.guardRecord(old),
		Skill:      s.skillRecord(old),
	}
	if s.Entry.Registry != "" {
		record.Version = s.Entry.Entry.Version
	}
	for _, remote := range slices.Concat(s.Remotes, s.allRemotes) {
		if endpoint := describeEndpoint(remote); !slices.Contains(record.Endpoints, endpoint) {
			record.Endpoints = append(record.Endpoints, endpoint)
		}
	}
	if old == nil {
		return record
	}
	if tools == nil || (s.options.KeepToolChanges && old.Tools != nil) {
		record.Tools = old.Tools
	}
	if len(s.Accepted) == 0 {
		record.Target = old.Target
		record.Entry = old.Entry
		record.Transport = old.Transport
		record.Endpoints = old.Endpoints
		record.Version = old.Version
		record.Package = cmp.Or(old.Package, record.Package)
	}
	return record
}
