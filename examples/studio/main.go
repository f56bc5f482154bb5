// Studio is a small MCP service that publishes its own signed catalog. Copy it
// to start yours. From this folder:
//
//	placard init studio.localhost
//	STUDIO_API_KEY=choose-one go run .
package main

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"flag"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/placard/placard/publish"
)

func main() {
	listen := flag.String("listen", "127.0.0.1:8080", "the address to listen on")
	source := flag.String("c", "placard.yaml", "the source of the catalog")
	flag.Parse()
	log.Fatal(run(*listen, *source, os.Getenv("STUDIO_API_KEY")))
}

func run(listen, source, apiKey string) error {
	if apiKey == "" {
		return errors.New("set STUDIO_API_KEY to the key that clients must send")
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", listen)
	if err != nil {
		return err
	}
	project, err := publish.Open(source)
	if err != nil {
		return err
	}
	isLocal := strings.HasSuffix(project.Domain(), ".localhost")
	if isLocal {
		project.BaseURL = "http://" + listener.Addr().String()
	}

	tools := newServer()
	server := func(*http.Request) *mcp.Server { return tools }
	mux := http.NewServeMux()
	// Behind a proxy on loopback, the SDK would refuse the public Host.
	mux.Handle("/api/mcp", withKey(apiKey, mcp.NewStreamableHTTPHandler(server, &mcp.StreamableHTTPOptions{Stateless: true, DisableLocalhostProtection: !isLocal})))
	mux.Handle("/api/mcp/sse", withKey(apiKey, mcp.NewSSEHandler(server, &mcp.SSEOptions{DisableLocalhostProtection: !isLocal})))

	handler, err := project.Handler(http.NewCrossOriginProtection().Handler(mux))
	if err != nil {
		return err
	}
	log.Printf("try: placard connect http://%s --token-env STUDIO_API_KEY", listener.Addr())
	return (&http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second}).Serve(listener)
}

// withKey checks every request, since the SDK does not check each POST of an SSE session.
func withKey(key string, next http.Handler) http.Handler {
	want := sha256.Sum256([]byte("Bearer " + key))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := sha256.Sum256([]byte(r.Header.Get("Authorization"))); subtle.ConstantTimeCompare(got[:], want[:]) != 1 {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "send your API key as a bearer token", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
