package connect

import (
	"context"
	"fmt"

	"github.com/placard/placard/internal/parallel"
)

// A Recheck is what came of judging one recorded service again.
type Recheck struct {
	Identifier string
	// Service is set if it passed, and Err if not.
	Service *Service
	Err     error
}

// RecheckAll runs [Verify] on each service in options.Lock, and renews the
// record of each that passes. It opens no session. The error is about the lock file.
func RecheckAll(ctx context.Context, options Options) ([]Recheck, error) {
	lock, err := readLock(options.Lock)
	if err != nil {
		return nil, err
	}
	if len(lock.Services) == 0 {
		return nil, fmt.Errorf("%w: %s records no service; placard connect and placard install add them", ErrNotFound, options.Lock)
	}
	results := make([]Recheck, len(lock.Services))
	parallel.Each(len(results), 4, func(i int) {
		r, o := lock.Services[i], options
		o.Find.Entry, o.Kind, o.Transport = r.Identifier, r.Kind, r.Transport
		results[i].Identifier = r.Identifier
		results[i].Service, results[i].Err = Verify(ctx, r.Target, o)
	})
	for i, result := range results {
		if s := result.Service; s != nil {
			s.options.Find.Entry = lock.Services[i].Entry
			if err := s.Remember(); err != nil {
				return results, err
			}
		}
	}
	return results, ctx.Err()
}
