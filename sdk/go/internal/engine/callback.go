package engine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"sync"
)

// Callback is a piece of the user's code, which runs where it can harm nothing else.
type Callback[In, Out any] struct {
	Capability string
	Code       func(context.Context, In) (Out, error)

	once   sync.Once
	places *places
}

// call runs the code in a goroutine, and gives up on it when ctx ends. The error is plain, valid text.
func (c *Callback[In, Out]) call(ctx context.Context, e *Engine, input In) (Out, error) {
	var nothing Out
	if ctx.Err() != nil {
		return nothing, errors.New("timed out: the deadline came before its turn")
	}
	c.once.Do(func() { c.places = newPlaces(e.concurrency) })
	if err := c.places.take(ctx); err != nil {
		return nothing, err
	}
	var output Out
	cause, done := errors.New("it ended without an answer"), make(chan None)
	go func() {
		defer close(done)
		defer c.places.release()
		defer func() {
			if value := recover(); value != nil {
				// The text may quote a Secret, so it goes to the caller alone, and the log says where.
				slog.ErrorContext(ctx, "a panic", "capability", c.Capability, "at", panicSite())
				cause = errors.New(ValidText(fmt.Sprint("it panicked: ", value)))
			}
		}()
		result, err := c.Code(WithScope(ctx, Scope{e, c.Capability}), input)
		if output, cause = result, nil; err != nil {
			cause = errors.New(ValidText(err.Error()))
		}
	}()
	select {
	case <-done:
		if cause == nil || ctx.Err() == nil {
			return output, cause
		}
	case <-ctx.Done():
		go abandon(done)
	}
	return nothing, errors.New("timed out: it did not finish before the deadline")
}

// ValidText mends bad UTF-8, which would make gRPC refuse the whole answer.
func ValidText(text string) string { return strings.ToValidUTF8(text, "\ufffd") }

// panicSite gives the innermost places on the stack of a goroutine that is recovering.
func panicSite() (places []string) {
	var counters [16]uintptr
	frames := runtime.CallersFrames(counters[:runtime.Callers(3, counters[:])])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !strings.HasPrefix(frame.Function, "runtime.") {
			places = append(places, fmt.Sprintf("%s:%d", frame.File, frame.Line))
		}
	}
	return places
}

// hookCount counts the hooks that outlast their calls. Unlike a WaitGroup, it may grow during a wait.
type hookCount struct {
	lock    sync.Mutex
	running int
	idle    chan None
}

func (h *hookCount) add(delta int) {
	h.lock.Lock()
	defer h.lock.Unlock()
	if h.running == 0 {
		h.idle = make(chan None)
	}
	if h.running += delta; h.running == 0 {
		close(h.idle)
	}
}

// Settle waits until no hook after admission is running.
func (e *Engine) Settle() {
	e.hooks.lock.Lock()
	idle := e.hooks.idle
	e.hooks.lock.Unlock()
	if idle != nil {
		<-idle
	}
}
