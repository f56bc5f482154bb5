package serverjson_test

import (
	"strings"
	"testing"

	"github.com/placard/placard/internal/format/serverjson"
)

func TestOnlyOneVersionCountsAsPinned(t *testing.T) {
	// Each line is a type, an identifier and a version.
	pinned := []string{
		"npm a 1.2.3", "npm a 1.2.3-beta.x+b", "pypi a 2025.9", "pypi a 1!2.0rc1", "nuget a 1.2.3.4", "oci host:5000/a:1.2 ",
		"oci a 1.2", "oci a:latest@sha256:" + strings.Repeat("a", 64) + " ",
	}
	moving := []string{
		"npm a ", "npm a latest", "npm a next", "npm a 1.2", "npm a ^1.2.3", "npm a 1.x", "npm a 1.2.3 || 2.0.0", "pypi a 1.*",
		"pypi a >=1", "pypi a 1.x", "nuget a [1.0,2.0)", "oci host:5000/a ", "oci a:latest 1.2", "oci a:main ", "oci a ^1",
	}
	for want, lines := range map[bool][]string{true: pinned, false: moving} {
		for _, line := range lines {
			if words := strings.SplitN(line, " ", 3); serverjson.IsPinned(words[0], words[1], words[2]) != want {
				t.Errorf("%q: want %v", line, want)
			}
		}
	}
}
