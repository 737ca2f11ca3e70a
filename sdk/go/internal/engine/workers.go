package engine

import "sync/atomic"

// Enough for a busy replica.
const mostIdleWorkers = 64

var (
	idleWorkers atomic.Int32
	jobs        = make(chan func())
)

// Go is the go statement on a goroutine that has worked before, if one is idle. Decoding an object takes
// a deep stack, which a new goroutine would have to grow each time.
func Go(job func()) {
	select {
	case jobs <- job:
	default:
		go work(job)
	}
}

func work(job func()) {
	for job(); idleWorkers.Add(1) <= mostIdleWorkers; job() {
		job = <-jobs
		idleWorkers.Add(-1)
	}
	idleWorkers.Add(-1)
}
