package posterntest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	postern "postern.dev/sdk"
	"postern.dev/sdk/internal/kinds"
	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/tree"
)

// Handled is what came of a delivery. The zero value is plain success.
type Handled struct {
	// Err has the text of the failure.
	Err error
	// Permanent says that the failure would not be retried.
	Permanent bool
	// AgainAfter is the wait that the callback asked for.
	AgainAfter time.Duration
}

// Deliver makes a change in the cluster, gives the object to the watching and reconciling bindings that match,
// and says by id what came of each. [Harness.Writes] has what they wrote. For postern.Read to find the
// object, [Harness.Insert] it.
func (h *Harness) Deliver(operation postern.Operation, object any) map[string]Handled {
	h.t.Helper()
	return h.deliver(operation, nil, object)
}

// DeliverUpdate is Deliver for an update by somebody else, with the old object.
func (h *Harness) DeliverUpdate(old, object any) map[string]Handled {
	h.t.Helper()
	return h.deliver(postern.Update, old, object)
}

func (h *Harness) deliver(operation postern.Operation, old, object any) map[string]Handled {
	h.t.Helper()
	phases := []pb.Phase{pb.Phase_PHASE_WATCH, pb.Phase_PHASE_RECONCILE}
	s := h.arrive(operation, object)
	matches := h.matches(s, phases...)
	var oldText []byte
	if old != nil {
		before := h.subject(h.request(Review{Object: old, Operation: operation}))
		oldText = before.Object.Text()
		matches = slices.DeleteFunc(matches, func(m match) bool {
			return m.Updates == pb.Updates_UPDATES_GENERATION && h.passes(before, m.Binding) && sameGeneration(before.object, s.object)
		})
	}
	return h.handOver(matches, func(ctx context.Context, m match) (answer, error) {
		response, err := h.engine.Handle(ctx, &pb.HandleRequest{
			Revision: h.engine.Description.Revision, Binding: m.selection, Operation: operationOf(s.Operation),
			Object: s.Object.Text(), OldObject: oldText,
		})
		for _, wanted := range response.GetEnqueue() {
			h.enqueue(wanted.Binding, wanted.Namespace, wanted.Name)
		}
		return response, err
	})
}

// sameGeneration is false for a kind that has none, and at the start of a deletion.
func sameGeneration(old, object any) bool {
	same := func(field string) bool { return tree.At(old, "metadata", field) == tree.At(object, "metadata", field) }
	return tree.At(object, "metadata", "generation") != nil && same("generation") && same("deletionTimestamp")
}

// arrive makes a change in the cluster, and enqueues the object's owner for the bindings that own its kind.
func (h *Harness) arrive(operation postern.Operation, object any) subject {
	h.t.Helper()
	document, kind := h.document(object)
	h.cluster.lock.Lock()
	held := h.cluster.keep(kind, document)
	if operation == postern.Delete {
		h.cluster.remove(held)
	}
	text, owner := tree.Append(nil, document), controllerOf(document)
	h.cluster.lock.Unlock()
	isOwner := func(target *pb.Target) bool {
		group, _ := kinds.SplitAPIVersion(tree.Text(owner, "apiVersion"))
		return target.Group == group && target.Kind == tree.Text(owner, "kind")
	}
	for _, id := range slices.Sorted(maps.Keys(h.engine.Others)) {
		if binding := h.engine.Others[id]; slices.ContainsFunc(binding.Owns, kind.Is) && slices.ContainsFunc(binding.Filter.Targets, isOwner) {
			h.enqueue(id, held.namespace, tree.Text(owner, "name"))
		}
	}
	return h.subject(h.request(Review{Object: text, Operation: operation}))
}

func (h *Harness) enqueue(binding, namespace, name string) {
	h.cluster.lock.Lock()
	defer h.cluster.lock.Unlock()
	h.cluster.writes.Enqueued = append(h.cluster.writes.Enqueued, binding+" "+namespace+"/"+name)
}

// Finalize is Deliver for the finalizing bindings.
func (h *Harness) Finalize(object any) map[string]Handled {
	h.t.Helper()
	s := h.arrive(postern.Update, object)
	return h.handOver(h.matches(s, pb.Phase_PHASE_FINALIZE), func(ctx context.Context, m match) (answer, error) {
		return h.engine.Finalize(ctx, &pb.FinalizeRequest{Revision: h.engine.Description.Revision, Binding: m.selection, Object: s.Object.Text()})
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
		return Handled{Err: errors.New(failure.Cause), Permanent: failure.Permanent}
	}
	return Handled{AgainAfter: time.Duration(response.GetHandled().GetDone().GetAgainAfterMillis()) * time.Millisecond}
}
