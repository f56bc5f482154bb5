package trust_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/placard/placard/trust"
)

// The caller does the I/O. Here, the site is a folder.
func ExampleVerifier_Card() {
	const site = "../examples/tides/public"
	verifier := &trust.Verifier{FetchKeys: func(_ context.Context, url string) ([]byte, []string, error) {
		body, err := os.ReadFile(site + strings.TrimPrefix(url, "https://tides.example"))
		return body, nil, err
	}}
	card, err := os.ReadFile(site + "/.well-known/agent-card.json")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(verifier.Card(context.Background(), card, "tides.example").Status)

	forged := strings.Replace(string(card), "https://tides.example/a2a", "https://evil.example/a2a", 1)
	verdict := verifier.Card(context.Background(), []byte(forged), "tides.example")
	fmt.Println(verdict.Status, verdict.Code)
	// Output:
	// verified
	// failed wrong-signature
}
