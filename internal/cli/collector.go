package cli

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// fitCollector keeps a large index from doubling the memory that the process takes.
// The collector leaves room for a tenth of the live heap, plus 64 MiB.
func fitCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	defer debug.SetGCPercent(100)
	for live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}; ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
		metrics.Read(live)
		debug.SetGCPercent(10 + int(min(400, 100*(64<<20)/(live[0].Value.Uint64()+1)))) //nolint:gosec // it is small
	}
}
