// Package parallel runs numbered tasks on a bounded number of goroutines.
package parallel

import (
	"sync"
	"sync/atomic"
)

// Each calls do for 0 to n-1, in order of starting, with at most width calls at a time.
func Each(n, width int, do func(i int)) {
	if n == 1 || width == 1 {
		for i := range n {
			do(i)
		}
		return
	}
	var next atomic.Int64
	var workers sync.WaitGroup
	for range min(n, width) {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	workers.Wait()
}
