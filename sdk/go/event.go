package postern

import (
	"strings"
	"time"

	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/tree"
)

// Event is news of a T, which may come more than once.
type Event[T any] struct {
	// Object is, after a deletion, its last known state.
	Object *T
	// Operation is Create for an object that exists when the watch starts, and Delete for one to finalize.
	Operation Operation
	// Failures is how many times in a row this binding has failed on this object.
	Failures int

	delivery engine.Delivery
}

func newEvent[T any](delivery engine.Delivery) (*Event[T], error) {
	object, err := tree.Decode[T](delivery.Object)
	operation := Operation(strings.TrimPrefix(delivery.Operation.String(), "OPERATION_"))
	return &Event[T]{Object: object, Operation: operation, Failures: int(delivery.Failures), delivery: delivery}, err
}

// OldObject is the object before an update. It is nil if the object itself has not changed, as when a child
// woke the binding, or if the watcher never saw the earlier state. It fails if that does not fit T.
func (e *Event[T]) OldObject() (*T, error) {
	if len(e.delivery.GetOldObject()) == 0 {
		return nil, nil
	}
	return tree.Decode[T](e.delivery.OldObject)
}

// Next is what is to follow a Reconcile or a Finalize that succeeded.
type Next struct{ wait time.Duration }

// Done asks for nothing until the object changes. After a Finalize, the finalizer may go.
var Done = Next{}

// AgainAfter runs it again after this long, unless the object changes first. A finalizer stays meanwhile.
func AgainAfter(wait time.Duration) Next {
	// The protocol counts milliseconds, and zero means never.
	return Next{max(wait, time.Millisecond)}
}
