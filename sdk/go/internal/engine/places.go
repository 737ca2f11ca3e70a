package engine

import (
	"context"
	"fmt"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	// More calls than this gain nothing from running at once, unless they spend their time waiting.
	mostBusyCalls = 16
	// A callback from which no call has returned for this long may be stuck.
	stuckAfter   = 250 * time.Millisecond
	recheckEvery = 10 * time.Millisecond
)

// places bounds the calls of one callback that run at once. A place is held for as long as the code
// runs, even past its deadline.
type places struct {
	// Once many places are taken, only the call that holds the door may take one.
	taken, door chan None
	lastReturn  atomic.Pointer[time.Time]
}

func newPlaces(limit int) *places {
	p := &places{taken: make(chan None, limit), door: make(chan None, 1)}
	p.lastReturn.Store(&time.Time{})
	return p
}

func (p *places) take(ctx context.Context) error {
	if len(p.door) == 0 && len(p.taken) < mostBusyCalls {
		select {
		case p.taken <- None{}:
			return nil
		default:
		}
	}
	select {
	case p.door <- None{}:
		defer func() { <-p.door }()
	case <-ctx.Done():
		return p.refusal()
	}
	for p.seemsToSpin() {
		select {
		case <-time.After(recheckEvery):
		case <-ctx.Done():
			return p.refusal()
		}
	}
	select {
	case p.taken <- None{}:
		return nil
	case <-ctx.Done():
		return p.refusal()
	}
}

func (p *places) release() {
	p.lastReturn.Store(new(time.Now()))
	<-p.taken
}

func (p *places) refusal() error {
	reason := "and the processor is busy"
	if len(p.taken) == cap(p.taken) {
		reason = "which is the limit (POSTERN_MAX_CONCURRENCY)"
	}
	return fmt.Errorf("timed out: %d earlier calls are still running, %s", len(p.taken), reason)
}

// seemsToSpin keeps a callback that spins from filling all its places, which would starve the process.
// One that waits, as for the network, leaves no crowd of goroutines that want the processor.
func (p *places) seemsToSpin() bool {
	if len(p.taken) < mostBusyCalls || time.Since(*p.lastReturn.Load()) < stuckAfter {
		return false
	}
	samples := []metrics.Sample{{Name: "/sched/goroutines/running:goroutines"}, {Name: "/sched/goroutines/runnable:goroutines"}}
	metrics.Read(samples)
	return samples[0].Value.Uint64()+samples[1].Value.Uint64() >= mostBusyCalls
}
