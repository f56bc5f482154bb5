package cli

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// fitCollector keeps a large index from doubling the memory that the process takes.
// The collector leaves room for 64 MiB of garbage, and up to twice that as the heap grows.
func fitCollector(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	defer debug.SetGCPercent(100)
	for live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}; ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
		metrics.Read(live)
		size := live[0].Value.Uint64() + 1
		debug.SetGCPercent(int(min(400, 1+100*(64<<20+min(size/10, 48<<20))/size))) //nolint:gosec // it is small
	}
}
