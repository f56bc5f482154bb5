//go:build interop

package interop

import (
	"net/http"
	"testing"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/placard/placard/internal/testing/servertest"
	"github.com/placard/placard/internal/testing/sitetest"
)

func TestTheStandardWebhooksLibraryAcceptsEachSignature(t *testing.T) {
	const (
		second   = "whsec_" + "YSBzZWNvbmQgb25lLCBmb3IgdGVzdHMgb25seSB0b28="
		stranger = "whsec_" + "b25lIHRoYXQgdGhlIHJlZ2lzdHJ5IGRvZXMgbm90IGhhdmU="
	)
	t.Setenv("SECRET", sitetest.WebhookSecret+" "+second+"\n")
	receiver, w := sitetest.NewReceiver(t), sitetest.NewWeb(t)
	receiver.Answer(func(r *http.Request, body []byte) int {
		for secret, isRight := range map[string]bool{sitetest.WebhookSecret: true, second: true, stranger: false} {
			if err := servertest.Must(standardwebhooks.NewWebhook(secret)).Verify(body, r.Header); (err == nil) != isRight {
				t.Errorf("with %s: %v", secret, err)
			}
		}
		return http.StatusOK
	})
	w.Put(
		"https://example.com/.well-known/ard.json",
		sitetest.Catalog(sitetest.Entry("example.com", "tides").With("version", "é <&> 🙂")),
	)
	servertest.StartRegistry(t, w, "registry: {sources: [example.com], webhooks: [{url: '"+receiver.URL+"', secretEnv: SECRET}]}")
	// The registry's own entry is the other.
	servertest.Eventually(t, func() bool { return len(receiver.Taken()) == 2 })
}
