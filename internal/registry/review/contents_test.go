package review

import (
	"testing"

	"github.com/placard/placard/internal/index/listing"
	"github.com/placard/placard/trust"
)

// A signature can expire while an entry waits, and its stored tools do not change then.
func TestAToolIsSignedOnlyWhileItsServerIsVerified(t *testing.T) {
	for status, isSigned := range map[trust.Status]bool{trust.Verified: true, trust.Identity: false, trust.Failed: false} {
		l := &listing.Listing{Entry: []byte(`{}`), Tools: []listing.Tool{{Name: "tides", Signed: true}}}
		l.Verification.Status = status
		if got := contentsOf(l).Definitions[0].Signed; got != isSigned || !l.Tools[0].Signed {
			t.Errorf("when %s, signed is %v, and the listing has %v", status, got, l.Tools[0].Signed)
		}
	}
}
