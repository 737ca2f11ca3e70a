package engine

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// burst makes 100 calls at once, and gives how many of them began, and the failures.
func burst(patience time.Duration, code func(context.Context, *atomic.Int32)) (int, string) {
	var begun atomic.Int32
	callback := &Callback[None, None]{Code: func(ctx context.Context, _ None) (None, error) {
		begun.Add(1)
		code(ctx, &begun)
		return None{}, nil
	}}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var calls sync.WaitGroup
	failures := make([]string, 100)
	for i := range failures {
		calls.Go(func() {
			if _, err := callback.call(ctx, &Engine{concurrency: 128}, None{}); err != nil {
				failures[i] = err.Error()
			}
		})
	}
	calls.Wait()
	return int(begun.Load()), strings.Join(failures, "")
}

func TestCallsThatWaitAllRunAtOnce(t *testing.T) {
	all := make(chan None)
	announce := sync.OnceFunc(func() { close(all) })
	begun, failures := burst(2*time.Minute, func(_ context.Context, begun *atomic.Int32) {
		if begun.Load() == 100 {
			announce()
		}
		<-all
	})
	if begun != 100 || failures != "" {
		t.Errorf("%d began: %s", begun, failures)
	}
}

func TestCallsThatSpinDoNotFillEveryPlace(t *testing.T) {
	var stop atomic.Bool
	defer stop.Store(true)
	begun, failures := burst(time.Second, func(context.Context, *atomic.Int32) {
		for !stop.Load() {
		}
	})
	if begun > 2*mostBusyCalls || !strings.Contains(failures, "and the processor is busy") {
		t.Errorf("%d began: %.200s", begun, failures)
	}
}
