package guard

import (
	"context"

	"github.com/placard/placard/catalog"
	"github.com/placard/placard/internal/client/lockfile"
	"github.com/placard/placard/trust"
)

// ForCommand returns the guard for a command of the user's own, and records it if it is new.
//
// The pins go by the name, so that a new version of the command is compared with the old.
// The command itself is not recorded, since its arguments may hold a secret.
func ForCommand(ctx context.Context, config Config, name string) (*Guard, error) {
	config.Identifier = lockfile.CommandPrefix + name
	file, err := lockfile.Read(ctx, config.Store)
	if err != nil {
		return nil, err
	}
	if record := file.ByIdentifier(config.Identifier); record != nil && record.Guard != nil {
		return New(ctx, config) // The file may be one that cannot be written.
	}
	err = lockfile.Update(ctx, config.Store, func(file *lockfile.File) error {
		if record := file.ByIdentifier(config.Identifier); record == nil || record.Guard == nil {
			file.Put(lockfile.Key{Identifier: config.Identifier}, &lockfile.Record{
				Identifier: config.Identifier, Kind: catalog.KindMCP, Target: lockfile.CommandPrefix, Status: trust.Unsigned,
				Endpoints: []string{catalog.TransportStdio}, Guard: &lockfile.Guard{Name: name},
			})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return New(ctx, config)
}
