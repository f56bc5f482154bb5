package connect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/placard/placard/discover"
	"github.com/placard/placard/internal/client/dial"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/internal/fetch/mcpregistry"
	"github.com/placard/placard/internal/format/serverjson"
	"github.com/placard/placard/internal/parallel"
)

const maxParallelRechecks = 4

// A Recheck is the result of judging one recorded service again.
type Recheck struct {
	// Identifier is the one in the record.
	Identifier string
	// Service is set if it passed, and Err if not.
	Service *Service
	Err     error
}

// RecheckAll judges each service in the lock file as [Verify] does, and renews the record of
// each that passes. It reads each site once, and calls no tool. A skill is downloaded again, and compared with the
// folders that it was installed in too. A service that fails has its error
// in its result, as has one whose changes wait for review. A command that placard run guards has a result only then.
// The returned error comes from the lock file, or from ctx.
func RecheckAll(ctx context.Context, options Options) ([]Recheck, error) {
	store := options.lockStore()
	lock, err := lockfile.Read(ctx, store)
	if err != nil {
		return nil, err
	}
	records := slices.DeleteFunc(slices.Clone(lock.Services), (*lockfile.Record).IsCommand)
	if len(lock.Services) == 0 {
		return nil, dial.Errorf(ErrNotFound, "%s records no service; placard connect and placard install add them",
			lockfile.Describe(store))
	}
	found := findRecorded(ctx, records, options.findOptions())

	results := make([]Recheck, len(found))
	parallel.Each(len(results), maxParallelRechecks, func(i int) {
		record := records[i]
		results[i] = Recheck{Identifier: record.Identifier, Err: found[i].Err}
		if found[i].Err == nil {
			results[i].Service, results[i].Err = recheckRecord(ctx, found[i].Report, record, lock, options)
		}
	})
	for _, record := range lock.Services {
		if reason := whyWaiting(store, record); record.IsCommand() && reason != "" {
			entry := discover.Entry{Identifier: record.Identifier}
			entry.Status = record.Status
			refusal := &Refusal{Entry: entry, Reasons: []string{reason}}
			results = append(results, Recheck{Identifier: record.Identifier, Err: refusal})
		}
	}
	if ctx.Err() != nil || options.ReadOnly {
		return results, ctx.Err()
	}
	return results, renewRecords(ctx, store, results)
}

// findRecorded returns a new report on each record's service.
func findRecorded(ctx context.Context, records []*lockfile.Record, options discover.Options) []discover.Result {
	var queries []discover.Query
	for _, record := range records {
		if record.Registry == "" {
			queries = append(queries, discover.Query{Target: record.Target, Entry: record.Identifier})
		}
	}
	onSites := discover.FindAll(ctx, queries, options)
	results := make([]discover.Result, len(records))
	for i, record := range records {
		if record.Registry == "" {
			results[i], onSites = onSites[0], onSites[1:]
		}
	}
	parallel.Each(len(records), maxParallelRechecks, func(i int) {
		result := &results[i]
		switch record := records[i]; {
		case record.Registry != "":
			result.Report, result.Err = findInRegistry(ctx, record, options)
		case result.Err == nil && record.Identifier == strings.TrimSpace(record.Target):
			result.Report, result.Err = orLiveServer(ctx, result.Report, options)
		case result.Err == nil && len(result.Report.Entries) == 0:
			result.Report = cmp.Or(findListingOf(ctx, record.Target, options), result.Report)
		}
	})
	return results
}

// findInRegistry asks a record's registry for the very version that was trusted, since that is the one in use.
func findInRegistry(ctx context.Context, record *lockfile.Record, options discover.Options) (*discover.Report, error) {
	registry := discover.MCPRegistry{URL: record.Registry}
	for _, known := range options.MCPRegistries {
		if mcpregistry.BaseOf(known.URL) == record.Registry {
			registry = known
		}
	}
	options.MCPRegistries, options.Entry = []discover.MCPRegistry{registry}, ""
	_, name, _ := serverjson.SplitIdentifier(record.Identifier)
	return discover.Find(ctx, serverjson.TargetPrefix+name+"@"+record.Version, options)
}

// recheckRecord verifies one recorded service, given a new report on its target.
func recheckRecord(
	ctx context.Context, report *discover.Report, record *lockfile.Record, lock *lockfile.File, options Options,
) (*Service, error) {
	options.Find.Entry = record.Identifier
	options.Kind, options.FallbackKind = record.Kind, ""
	options.Transport = record.Transport
	if record.Package != nil {
		options.Package = record.Package.Name
	}
	service, err := newService(report, options)
	if err != nil {
		return nil, err
	}
	if service.lock == nil {
		lock = new(lockfile.File) // The target is a preview, which may not use the lock file.
	}
	if err := service.verify(ctx, lock); err != nil {
		return nil, err
	}
	if err := service.checkInstalledFolders(); err != nil {
		return nil, err
	}
	if reason := whyWaiting(service.lock, service.recorded); reason != "" {
		return nil, service.refuse(reason)
	}
	// The renewed record keeps the selector that the user gave.
	service.options.Find.Entry = record.Entry
	return service, nil
}

// renewRecords records, in one write, the services that passed. If the lock file has changed meanwhile
// and no longer allows one, its result gets that error.
// A lock file that would not change is not touched, so it may be on a disk that cannot be written or locked.
func renewRecords(ctx context.Context, store lockfile.Store, results []Recheck) error {
	if !slices.ContainsFunc(results, needsRenewal) {
		return nil
	}
	return lockfile.Update(ctx, store, func(lock *lockfile.File) error {
		for i, result := range results {
			// A record that the user has deleted meanwhile stays deleted.
			if !needsRenewal(result) || lock.Find(result.Service.lockKey()) == nil {
				continue
			}
			if err := result.Service.putRecord(lock, nil); err != nil {
				results[i] = Recheck{Identifier: result.Identifier, Err: err}
			}
		}
		return nil
	})
}

// needsRenewal reports whether a service passed, and its record would change.
func needsRenewal(result Recheck) bool {
	s := result.Service
	if s == nil || s.lock == nil {
		return false
	}
	return !s.newRecord(s.recorded, nil).Equal(s.recorded)
}
