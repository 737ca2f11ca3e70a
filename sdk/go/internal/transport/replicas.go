package transport

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
)

// Replica is one of the watcher's.
type Replica struct {
	URL string
	*grpc.ClientConn
}

// Replicas are interchangeable. One is used until it fails.
type Replicas struct {
	All       []Replica
	preferred atomic.Int64
}

// Dial takes URLs with commas between them, and connects on the first call. With none it gives nil.
func (s Security) Dial(urls string) (*Replicas, error) {
	if strings.TrimSpace(urls) == "" {
		return nil, nil
	}
	replicas := &Replicas{}
	for url := range strings.SplitSeq(urls, ",") {
		url = strings.TrimSpace(url)
		conn, err := s.dial(url)
		if err != nil {
			replicas.Close()
			return nil, fmt.Errorf("POSTERN_WATCHER: %w", err)
		}
		replicas.All = append(replicas.All, Replica{url, conn})
	}
	return replicas, nil
}

// Turns gives each replica once, the preferred one first, with a function that says it has failed.
func (r *Replicas) Turns() iter.Seq2[Replica, func()] {
	return func(yield func(Replica, func()) bool) {
		first, count := r.preferred.Load(), int64(len(r.All))
		for turn := range count {
			index := (first + turn) % count
			if !yield(r.All[index], func() { r.preferred.CompareAndSwap(index, (index+1)%count) }) {
				return
			}
		}
	}
}

// Follow keeps a subscription going until ctx ends, on one replica after another. subscribe returns
// when it breaks, and calls working whenever it gets something. An outage is logged once.
func (r *Replicas) Follow(ctx context.Context, what string, subscribe func(replica Replica, working func()) error) {
	const firstPause, longestPause = 50 * time.Millisecond, time.Second
	pause := firstPause
	for broken := false; ; pause = min(2*pause, longestPause) {
		for replica, failed := range r.Turns() {
			err := subscribe(replica, func() {
				if broken {
					slog.Info("following " + what)
				}
				broken, pause = false, firstPause
			})
			if ctx.Err() != nil {
				return
			}
			if failed(); !broken {
				slog.Warn("cannot follow "+what+"; trying on", "watcher", replica.URL, "cause", err)
			}
			broken = true
		}
		Pause(ctx, pause/2+rand.N(pause/2))
	}
}

// Close ends the connections.
func (r *Replicas) Close() {
	for _, replica := range r.All {
		_ = replica.Close() // It fails only when repeated.
	}
}

// Pause waits, and says whether ctx lasted that long.
func Pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
