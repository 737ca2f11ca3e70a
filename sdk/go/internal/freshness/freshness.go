// Package freshness says for how long a local copy may be read, whether of the store or of cluster objects.
package freshness

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"postern.dev/sdk/internal/pb"
)

// Freshness is what the watcher last said of a copy. Until it says anything, the copy does not go stale.
type Freshness struct{ last atomic.Pointer[heartbeat] }

type heartbeat struct {
	said    *pb.Freshness
	arrived time.Time
}

// Renew is for a message that has just arrived, and has left the copy whole.
func (f *Freshness) Renew(said *pb.Freshness) { f.last.Store(&heartbeat{said, time.Now()}) }

// Check notes a warning for the binding that ctx belongs to if the copy is stale, and fails if it is too
// old to be read.
func (f *Freshness) Check(ctx context.Context, what string) error {
	last := f.last.Load()
	if last == nil || last.said == nil {
		return nil
	}
	age := uint64(time.Since(last.arrived).Milliseconds())
	if age < last.said.FreshMillis {
		return nil
	}
	cause := fmt.Sprintf("no healthy watcher has confirmed it for %d s", age/1000)
	if age-last.said.FreshMillis >= last.said.StaleMillis {
		return fmt.Errorf("the copy of %s is too stale to use: %s; see the watchers' logs", what, cause)
	}
	if reads, ok := ctx.Value(staleReadsKey{}).(*StaleReads); ok {
		reads.note(what, fmt.Sprintf("the copy of %s is stale: %s", what, cause))
	}
	return nil
}

type staleReadsKey struct{}

// StaleReads holds the warnings of one binding, or of the hooks before it.
type StaleReads struct {
	outer  *StaleReads
	lock   sync.Mutex
	byCopy map[string]string
}

func (s *StaleReads) note(what, warning string) {
	s.lock.Lock()
	defer s.lock.Unlock()
	if s.byCopy == nil {
		s.byCopy = map[string]string{}
	}
	s.byCopy[what] = warning
}

// Collect gathers the warnings of the reads that are made with the returned context.
func Collect(ctx context.Context) (context.Context, *StaleReads) {
	outer, _ := ctx.Value(staleReadsKey{}).(*StaleReads)
	reads := &StaleReads{outer: outer}
	return context.WithValue(ctx, staleReadsKey{}, reads), reads
}

// Warnings has one for each stale copy, those of an earlier Collect on the same context included.
func (s *StaleReads) Warnings() []string {
	found := map[string]string{}
	for ; s != nil; s = s.outer {
		s.lock.Lock()
		maps.Copy(found, s.byCopy)
		s.lock.Unlock()
	}
	if len(found) == 0 {
		return nil
	}
	return slices.Sorted(maps.Values(found))
}
