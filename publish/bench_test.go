package publish_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"
)

// BenchmarkHandler reports the handler's rate over loopback as a share of a
// bare handler's, with the same bytes and headers. The two take turns, so that
// a noisy machine slows both.
func BenchmarkHandler(b *testing.B) {
	ours := must(open(everything()).Handler(nil))
	for name, path := range map[string]string{"card": "/api/mcp/server-card", "catalog": ard} {
		sample := httptest.NewRecorder()
		ours.ServeHTTP(sample, httptest.NewRequestWithContext(b.Context(), http.MethodGet, path, nil))
		header, content := sample.Header(), sample.Body.Bytes()
		bare := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			for name, values := range header {
				w.Header()[name] = values
			}
			_, _ = w.Write(content)
		})
		b.Run(name, func(b *testing.B) {
			const clients, each = 4, 250
			servers := []*httptest.Server{httptest.NewServer(bare), httptest.NewServer(ours)}
			client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}
			spent := make([]time.Duration, len(servers))
			for b.Loop() {
				for i, server := range servers {
					begun := time.Now()
					var group sync.WaitGroup
					for range clients {
						group.Go(func() {
							for range each {
								response := must(client.Do(must(http.NewRequestWithContext(b.Context(), http.MethodGet, server.URL+path, nil))))
								if size := must(io.Copy(io.Discard, response.Body)); response.Body.Close() != nil || size != int64(len(content)) {
									b.Error("the answer was cut short")
								}
							}
						})
					}
					group.Wait()
					spent[i] += time.Since(begun)
				}
			}
			servers[0].Close()
			servers[1].Close()
			b.ReportMetric(100*spent[0].Seconds()/spent[1].Seconds(), "%-of-bare")
			b.ReportMetric(float64(b.N*clients*each)/spent[1].Seconds(), "requests/s")
		})
	}
}
