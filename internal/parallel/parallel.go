// Package parallel spreads many small, independent jobs over the cores.
package parallel

import (
	"runtime"
	"sync"
)

// Each calls job with every index below n, and returns when all calls have.
func Each(n int, job func(i int)) {
	var group sync.WaitGroup
	workers := runtime.GOMAXPROCS(0)
	for w := range workers {
		group.Go(func() {
			for i := w; i < n; i += workers {
				job(i)
			}
		})
	}
	group.Wait()
}
