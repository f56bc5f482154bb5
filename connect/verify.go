package connect

import (
	"context"
	"fmt"
	"slices"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/format/urn"
	"github.com/placard/placard/trust"
)

// Verify finds a target's service, and judges it against the options and the
// lock file. The target is what [Find] takes.
func Verify(ctx context.Context, target string, options Options) (*Service, error) {
	if err := runCheck(ctx, options.Checks.Target, target); err != nil {
		return nil, err
	}
	report, err := discover.Find(ctx, target, options.findOptions())
	if err != nil {
		return nil, err
	}
	if err := checkLiveServer(ctx, report, options.Checks); err != nil {
		return duringOutage(ctx, report, options, err)
	}
	if report, err = orLiveServer(ctx, report, options.findOptions()); err != nil {
		return nil, err
	}
	service, err := newService(report, options)
	if err != nil {
		return duringOutage(ctx, report, options, err)
	}
	if err := runCheck(ctx, options.Checks.Entry, service.Entry); err != nil {
		return nil, err
	}
	lock, err := lockfile.Read(ctx, service.lock)
	if err != nil {
		return nil, err
	}
	if err := service.verify(ctx, lock); err != nil {
		return nil, err
	}
	return service, nil
}

// findOptions returns the options for package discover. They ask for the keys that the lock file records,
// and for no card that a signature does not need, since an entry's url may be the live endpoint.
func (o Options) findOptions() discover.Options {
	find := o.Find
	find.ReadCards = false
	find.ListKeys = true
	return find
}

// newService returns the one service in a report that the options ask for. It has not been checked yet.
func newService(report *discover.Report, options Options) (*Service, error) {
	lock := options.lockStore()
	if report.Preview != "" && !options.LockPreviews {
		lock = nil
	}
	entry, err := chooseEntry(report, options.Kind, options.FallbackKind)
	if err != nil {
		return nil, err
	}
	return &Service{
		Entry:   entry,
		Report:  report,
		Kind:    catalog.KindOf(entry.Entry.Type),
		Notes:   deprecationNotes(report),
		options: options,
		target:  report.Target,
		lock:    lock,
		state:   new(serviceState),
	}, nil
}

// deprecationNotes returns what a registry says against the server that a report is about.
func deprecationNotes(report *discover.Report) (notes []string) {
	for _, finding := range report.Findings {
		if finding.Code == catalog.CodeDeprecated {
			notes = append(notes, finding.Message)
		}
	}
	return notes
}

// verify checks the entry, and only then finds and checks its endpoint.
func (s *Service) verify(ctx context.Context, lock *lockfile.File) error {
	s.recorded = lock.Find(s.lockKey())
	isAccepted := func(string) bool { return s.options.Accept }
	accepted, refusal := s.checkTrust(lock, isAccepted)
	isOnlyUnsigned := refusal != nil && refusal.Require == trust.Unsigned && !refusal.Changed
	if isOnlyUnsigned && s.options.AllowUnsigned != nil && s.options.AllowUnsigned(s.Entry) {
		s.options.Require = trust.Unsigned
		accepted, refusal = s.checkTrust(lock, isAccepted)
	}
	if refusal != nil {
		if refusal.Changed {
			refusal.Reasons = append(refusal.Reasons, s.pendingEndpointChanges(ctx)...)
		}
		return refusal
	}
	if err := s.findRemotes(ctx); err != nil {
		return err
	}
	changes := s.changesSince(s.recorded)
	// A registry may have deleted the recorded version, and only the one that the target names has been asked about.
	if len(changes) > 0 && s.Entry.Registry == "" && s.keepRecordedPackage() {
		s.Notes = append(s.Notes,
			"The package that you agreed to is run, although "+changes[0]+"; install it again to take that.")
		changes = s.changesSince(s.recorded)
	}
	// This comes first, or the user would be told to accept a change that is then refused.
	if err := runCheck(ctx, s.options.Checks.Service, s); err != nil {
		return err
	}
	if len(changes) > 0 && !s.options.Accept {
		return &Refusal{Entry: s.Entry, Reasons: changes, Changed: true}
	}
	s.Accepted = slices.Concat(accepted, changes)
	return nil
}

// checkTrust checks the verdict against the options and the lock file. It returns the changes that were
// accepted, or else a refusal. It sends nothing, so it runs before any request that could reach the endpoint.
func (s *Service) checkTrust(lock *lockfile.File, isAccepted func(change string) bool) ([]string, *Refusal) {
	entry := s.Entry
	if entry.Status == trust.Failed {
		return nil, s.refuse("its signature has failed: " + entry.Reason)
	}
	refusal := &Refusal{Entry: entry}
	record := lock.Find(s.lockKey())
	if required := s.requiredStatus(record); !entry.Status.AtLeast(required) {
		reason := fmt.Sprintf("it is %s, and %s is required: %s", entry.Status, required, entry.Reason)
		refusal.Reasons = append(refusal.Reasons, reason)
		refusal.Require = entry.Status
	}
	if record == nil && entry.Owner == "" {
		// A takeover must not escape the recorded keys by publishing a new entry.
		// A registry's keys, though, say nothing about the servers of others that it lists.
		record = lock.PublisherRecord(entry.Identifier)
	}
	var accepted []string
	for _, change := range trustChanges(record, entry) {
		if isAccepted(change) {
			accepted = append(accepted, change)
			continue
		}
		refusal.Reasons = append(refusal.Reasons, change)
		refusal.Changed = true
	}
	if len(refusal.Reasons) > 0 {
		return nil, refusal
	}
	return accepted, nil
}

// requiredStatus returns the lowest status that passes. Unless the options name one, that is
// identity, or a lower status that the user once allowed for this very entry. record may be nil.
func (s *Service) requiredStatus(record *lockfile.Record) trust.Status {
	if s.options.Require != "" {
		return s.options.Require
	}
	if record != nil && urn.Equal(record.Identifier, s.Entry.Identifier) && trust.Identity.AtLeast(record.Status) {
		return record.Status
	}
	return trust.Identity
}

// refuse returns a refusal that no option can override.
func (s *Service) refuse(reason string) *Refusal {
	return &Refusal{Entry: s.Entry, Reasons: []string{reason}}
}

// pendingEndpointChanges returns the changes of endpoint that accepting a refused entry would
// let through as well, so that the user sees them first. It sends nothing.
func (s *Service) pendingEndpointChanges(ctx context.Context) []string {
	if s.recorded == nil {
		return nil
	}
	if s.Kind == catalog.KindSkill {
		return []string{"its files may have changed too: they were not compared, and accepting takes whatever is there"}
	}
	if s.Entry.Card == nil {
		if slices.Contains(s.recorded.Endpoints, s.publishedURL()) {
			return nil
		}
		const format = "its endpoint may have changed too: %.300q was not read, and accepting takes whatever is there"
		return []string{fmt.Sprintf(format, s.Entry.URL)}
	}
	// With the card at hand, findRemotes makes no request.
	if err := s.findRemotes(ctx); err != nil {
		return nil
	}
	return s.changesSince(s.recorded)
}
