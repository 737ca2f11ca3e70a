package engine

import (
	"runtime"
	"sync"
	"time"
)

const (
	// A callback that heeds its context has returned by then.
	overdueAfter = 100 * time.Millisecond
	// Threads are added in two steps, because each step stops the world. With more than these spinning,
	// starting it again takes seconds.
	fewThreads, mostThreads = 4, 32
)

var overdue struct {
	sync.Mutex
	count, usualThreads, extraThreads int
}

// Overdue is the number of callbacks that run on although they were given up on.
func Overdue() int {
	overdue.Lock()
	defer overdue.Unlock()
	return overdue.count
}

// abandon adds threads while a callback runs on. Go cannot stop a goroutine, and lets each one that
// spins run for 10 ms in turn, so a few dozen would make every other call miss its deadline. The
// kernel's scheduler does better: it favours the threads that have been waiting.
func abandon(done <-chan None) {
	select {
	case <-done:
	case <-time.After(overdueAfter):
		countOverdue(1)
		<-done
		countOverdue(-1)
	}
}

func countOverdue(delta int) {
	overdue.Lock()
	defer overdue.Unlock()
	if overdue.count == 0 {
		overdue.usualThreads = runtime.GOMAXPROCS(0)
	}
	switch overdue.count += delta; {
	case overdue.count == 0:
		overdue.extraThreads = 0
		// The runtime follows the container's CPU limit again, unless the user had chosen a number.
		if runtime.SetDefaultGOMAXPROCS(); runtime.GOMAXPROCS(0) == overdue.usualThreads {
			return
		}
	case overdue.count > fewThreads:
		overdue.extraThreads = mostThreads
	default:
		overdue.extraThreads = max(overdue.extraThreads, fewThreads)
	}
	runtime.GOMAXPROCS(overdue.usualThreads + overdue.extraThreads)
}
