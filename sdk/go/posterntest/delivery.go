package posterntest

import (
	"context"
	"errors"
	"time"

	postern "postern.dev/sdk"
	"postern.dev/sdk/internal/pb"
)

// Handled is what came of a delivery. The zero value is plain success.
type Handled struct {
	// Err has the text of the failure.
	Err error
	// AgainAfter is the wait that the callback asked for.
	AgainAfter time.Duration
}

// Deliver gives an object to the watching and reconciling bindings that match, and says by id what came of each.
func (h *Harness) Deliver(operation postern.Operation, object any) map[string]Handled {
	h.t.Helper()
	s := h.subject(h.request(Review{Object: object, Operation: operation}))
	return h.handOver(h.matches(s, pb.Phase_PHASE_WATCH, pb.Phase_PHASE_RECONCILE), func(ctx context.Context, m match) (answer, error) {
		return h.engine.Handle(ctx, &pb.HandleRequest{
			Revision: h.engine.Description.Revision, Binding: m.selection, Operation: operationOf(s.Operation), Object: s.Object.Text,
		})
	})
}

// Finalize does the same for the finalizing bindings.
func (h *Harness) Finalize(object any) map[string]Handled {
	h.t.Helper()
	s := h.subject(h.request(Review{Object: object}))
	return h.handOver(h.matches(s, pb.Phase_PHASE_FINALIZE), func(ctx context.Context, m match) (answer, error) {
		return h.engine.Finalize(ctx, &pb.FinalizeRequest{Revision: h.engine.Description.Revision, Binding: m.selection, Object: s.Object.Text})
	})
}

// RunSchedule runs the schedule CAPABILITY/NAME once, now.
func (h *Harness) RunSchedule(id string) error {
	h.t.Helper()
	h.lock.Lock()
	h.runs[id]++
	request := &pb.RunRequest{Revision: h.engine.Description.Revision, Schedule: id, Due: time.Now().Format(time.RFC3339Nano), Number: h.runs[id]}
	h.lock.Unlock()
	ctx, cancel := h.timed()
	defer cancel()
	return h.handled(h.engine.Run(ctx, request)).Err
}

type answer interface{ GetHandled() *pb.Handled }

func (h *Harness) handOver(matches []match, call func(context.Context, match) (answer, error)) map[string]Handled {
	results := map[string]Handled{}
	for _, m := range matches {
		ctx, cancel := h.timed()
		results[m.selection.Id] = h.handled(call(ctx, m))
		cancel()
	}
	return results
}

func (h *Harness) handled(response answer, err error) Handled {
	h.must(err)
	if failure := response.GetHandled().GetFailure(); failure != nil {
		return Handled{Err: errors.New(failure.Cause)}
	}
	return Handled{AgainAfter: time.Duration(response.GetHandled().GetDone().GetAgainAfterMillis()) * time.Millisecond}
}
