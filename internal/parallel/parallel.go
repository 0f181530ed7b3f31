// Package parallel spreads numbered jobs over the cores.
package parallel

import (
	"sync/atomic"

	"github.com/sourcegraph/conc"
)

// For calls job(0) to job(n-1), each once, and returns when all have. If a job panics, For panics in the caller's
// goroutine, once the other jobs have ended.
func For(n int, job func(i int)) { forOn(cores(), n, job) }

func forOn(threads, n int, job func(i int)) {
	var next atomic.Int64
	work := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			job(i)
		}
	}
	var helpers conc.WaitGroup
	defer helpers.Wait()
	for range min(n, threads) - 1 {
		helpers.Go(work)
	}
	work()
}
