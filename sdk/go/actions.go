package postern

import (
	"context"

	"postern.dev/sdk/internal/authoring"
	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/pb"
)

// actions may follow a filter, or another action.
type actions[T any] struct {
	capability *authoring.Capability
	terms      authoring.Terms
}

// Mutate changes the object at admission. It may run twice for one request, so make it idempotent.
func (a actions[T]) Mutate(callback func(context.Context, *Mutation[T]) error) Binding[T] {
	return a.admit(pb.Phase_PHASE_MUTATE, func(ctx context.Context, admission engine.Admission) (engine.Result, error) {
		mutation, err := newMutation[T](admission)
		if err == nil {
			err = callback(ctx, mutation)
		}
		if err != nil {
			return engine.Result{}, err
		}
		return mutation.finish()
	})
}

// Validate approves or denies the request, after all mutations.
func (a actions[T]) Validate(callback func(context.Context, *Request[T]) (Verdict, error)) Binding[T] {
	return a.admit(pb.Phase_PHASE_VALIDATE, func(ctx context.Context, admission engine.Admission) (engine.Result, error) {
		request, err := newRequest[T](admission)
		if err != nil {
			return engine.Result{}, err
		}
		verdict, err := callback(ctx, request)
		if err != nil {
			return engine.Result{}, err
		}
		return verdict.result()
	})
}

// Watch gets each change that the watcher sees, in order for each object. A failure is retried.
func (a actions[T]) Watch(callback func(context.Context, *Event[T]) error) Binding[T] {
	return a.deliver(pb.Phase_PHASE_WATCH, func(ctx context.Context, event *Event[T]) (Next, error) {
		return Done, callback(ctx, event)
	})
}

// Reconcile gets the object's newest state: changes that pile up become one call. A failure is retried.
func (a actions[T]) Reconcile(callback func(context.Context, *Event[T]) (Next, error)) Binding[T] {
	return a.deliver(pb.Phase_PHASE_RECONCILE, callback)
}

// Finalize gets the object once it is being deleted. A finalizer holds it until this gives [Done].
func (a actions[T]) Finalize(callback func(context.Context, *Event[T]) (Next, error)) Binding[T] {
	return a.deliver(pb.Phase_PHASE_FINALIZE, callback)
}

func (a actions[T]) admit(phase pb.Phase, code func(context.Context, engine.Admission) (engine.Result, error)) Binding[T] {
	return a.add(phase, &authoring.Binding{Admit: code})
}

func (a actions[T]) deliver(phase pb.Phase, callback func(context.Context, *Event[T]) (Next, error)) Binding[T] {
	return a.add(phase, &authoring.Binding{Deliver: func(ctx context.Context, delivery engine.Delivery) (engine.Delivered, error) {
		event, err := newEvent[T](delivery)
		if err != nil {
			return engine.Delivered{}, err
		}
		next, err := callback(ctx, event)
		return engine.Delivered{AgainAfter: next.wait}, err
	}})
}

func (a actions[T]) add(phase pb.Phase, binding *authoring.Binding) Binding[T] {
	binding.Terms, binding.Options = a.terms, &pb.Binding{Phase: phase}
	a.capability.Bindings = append(a.capability.Bindings, binding)
	return Binding[T]{a, binding.Options, binding}
}
