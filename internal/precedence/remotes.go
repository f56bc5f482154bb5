package precedence

import (
	"slices"

	"github.com/placard/placard/catalog"
)

// OrderRemotes returns a card's remotes in the order in which a client tries them. Legacy SSE comes last.
func OrderRemotes(remotes []catalog.Remote) []catalog.Remote {
	var preferred, legacy []catalog.Remote
	for _, remote := range remotes {
		if remote.Transport == catalog.TransportSSE {
			legacy = append(legacy, remote)
		} else {
			preferred = append(preferred, remote)
		}
	}
	return slices.Concat(preferred, legacy)
}
