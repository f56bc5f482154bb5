package connect_test

import (
	"context"
	"fmt"
	"log"

	"github.com/placard/placard/connect"
)

func ExampleVerify() {
	var options connect.Options
	options.Find.Map = map[string]string{"*": "../examples/tides/public"} // for a live site, leave this out
	service, err := connect.Verify(context.Background(), "tides.example", options)
	if err != nil {
		log.Fatal(err)
	}
	// service.MCP would now connect, and list the tools.
	fmt.Println(service.Entry.Status, service.Remotes[0].URL, service.Remotes[0].Headers)
	// Output: verified https://tides.example/mcp [{Authorization Bearer {token}}]
}
