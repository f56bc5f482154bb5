package publish_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/placard/placard/publish"
)

// A service mounts its catalogs and cards in front of its own routes.
func ExampleProject_Handler() {
	mux := http.NewServeMux()
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusAccepted) }) // your MCP server

	project, err := publish.Open("../examples/tides/placard.yaml")
	if err != nil {
		log.Fatal(err)
	}
	handler, err := project.Handler(mux)
	if err != nil {
		log.Fatal(err)
	}

	for _, path := range []string{"/.well-known/ard.json", "/mcp/server-card", "/mcp"} {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequestWithContext(context.Background(), http.MethodGet, path, nil))
		fmt.Printf("%s %d %q\n", path, answer.Code, answer.Header().Get("Content-Type"))
	}
	// Output:
	// /.well-known/ard.json 200 "application/ard+json"
	// /mcp/server-card 200 "application/mcp-server-card+json"
	// /mcp 202 ""
}
