package discover_test

import (
	"context"
	"fmt"
	"log"

	"github.com/placard/placard/discover"
)

func ExampleFind() {
	// For a live site, leave Map out.
	options := discover.Options{Map: map[string]string{"*": "../examples/tides/public"}}
	report, err := discover.Find(context.Background(), "urn:air:tides.example:tides", options)
	if err != nil {
		log.Fatal(err)
	}
	for _, e := range report.Entries {
		fmt.Println(e.Status, "by", e.Signer, e.Covers)
		fmt.Println(e.Card.Endpoints[0].URL)
	}
	// Output:
	// verified by tides.example [identifier type version url artifact entry]
	// https://tides.example/mcp
}
