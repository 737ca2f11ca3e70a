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

var (
	errTooLate = errors.New("timed out: the deadline came before its turn")
	errOverdue = errors.New("timed out: it did not finish before the deadline")
	errNoReply = errors.New("it ended without an answer")
)

// Permanent marks an error that trying again would not mend.
type Permanent struct{ Err error }

func (p Permanent) Error() string { return p.Err.Error() }
func (p Permanent) Unwrap() error { return p.Err }

// call is run for a caller that waits for the answer.
func (c *Callback[In, Out]) call(ctx context.Context, e *Engine, input In) (output Out, err error) {
	done := make(chan None)
	Go(func() {
		c.run(ctx, e, input, func(result Out, cause error) {
			output, err = result, cause
			close(done)
		})
	})
	<-done
	return output, err
}

// run runs the code in this goroutine, which may never come back. It calls finish once: when the code
// ends, or from another goroutine when ctx does. The error is plain, valid text.
func (c *Callback[In, Out]) run(ctx context.Context, e *Engine, input In, finish func(Out, error)) {
	var nothing, output Out
	if ctx.Err() != nil {
		finish(nothing, errTooLate)
		return
	}
	c.once.Do(func() { c.places = newPlaces(e.concurrency) })
	if err := c.places.take(ctx); err != nil {
		finish(nothing, err)
		return
	}
	cause, done := errNoReply, make(chan None)
	inTime := context.AfterFunc(ctx, func() {
		var nothing Out
		finish(nothing, errOverdue)
		abandon(done)
	})
	defer func() {
		if value := recover(); value != nil {
			// The text may quote a Secret, so it goes to the caller alone, and the log says where.
			slog.ErrorContext(ctx, "a panic", "capability", c.Capability, "at", panicSite())
			cause = errors.New(ValidText(fmt.Sprint("it panicked: ", value)))
		}
		c.places.release()
		close(done)
		if cause != nil && ctx.Err() != nil {
			cause = errOverdue
		}
		if inTime() {
			finish(output, cause)
		}
	}()
	output, err := c.Code(WithScope(ctx, Scope{e, c.Capability}), input)
	cause = plain(err)
}

// plain reads the user's error while a panic in its methods is still caught.
func plain(err error) error {
	if err == nil {
		return nil
	}
	text := errors.New(ValidText(err.Error()))
	if errors.As(err, new(Permanent)) {
		return Permanent{text}
	}
	return text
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
