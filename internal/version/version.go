// Package version says which build of Placard this is.
package version

import "runtime/debug"

const module = "github.com/placard/placard"

// release is set by the linker, for an archive.
var release string

// String returns the release, or else the module's version as the Go tool recorded it.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
}
