package engine

import (
	"os"
	"runtime"
	"sync"
	"time"
)

const (
	// A callback that heeds its context has returned by then.
	overdueAfter = 100 * time.Millisecond
	// Every thread costs the garbage collector time.
	mostExtraThreads = 512
)

var overdue struct {
	sync.Mutex
	count, usualThreads int
}

// Overdue is the number of callbacks that run on although they were given up on.
func Overdue() int {
	overdue.Lock()
	defer overdue.Unlock()
	return overdue.count
}

// abandon adds a thread for a callback that runs on. Go cannot stop a goroutine, and lets each one that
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
	overdue.count += delta
	runtime.GOMAXPROCS(overdue.usualThreads + min(overdue.count, mostExtraThreads))
	if overdue.count == 0 && os.Getenv("GOMAXPROCS") == "" {
		// The runtime follows the container's CPU limit again, unless the program had chosen a number.
		if runtime.SetDefaultGOMAXPROCS(); runtime.GOMAXPROCS(0) != overdue.usualThreads {
			runtime.GOMAXPROCS(overdue.usualThreads)
		}
	}
}
