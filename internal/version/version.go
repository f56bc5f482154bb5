// Package version says which build of Placard this is.
package version

import "runtime/debug"

const module = "github.com/placard/placard"

// String returns the module's version, as the Go tool recorded it.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
}
