package cli

import (
	"os"
	"runtime"
	"runtime/debug"
)

// registryGCPercent is how far the heap may grow beyond its live data before the next garbage collection.
//
// Go's default of 100 would double the memory of a large index. A registry of 100,000 entries has about 250 MB live,
// and should stay under 600 MB. The crawls' memory budget also leaves only a quarter of itself for garbage.
const registryGCPercent = 30

// ballastBytes is the size of an allocation that is never touched, and so takes no physical memory. The collector counts
// it as live, so a small heap still has room for about 30 MB of garbage.
// Without it, a crawl takes a quarter longer.
const ballastBytes = 96 << 20

// addBallast keeps an allocation of ballastBytes until the function that it returns is called.
func addBallast() (drop func()) {
	ballast := make([]byte, ballastBytes)
	return func() { runtime.KeepAlive(ballast) }
}

// setRegistryGCPercent applies registryGCPercent unless the user has set GOGC. It returns a function that restores
// the earlier setting, because [Run] may be called in a process that goes on to do other work.
func setRegistryGCPercent() (restore func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	previous := debug.SetGCPercent(registryGCPercent)
	dropBallast := addBallast()
	return func() {
		dropBallast()
		debug.SetGCPercent(previous)
	}
}
