package postern

import (
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"postern.dev/sdk/internal/authoring"
	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/tree"
)

// Owns names the kinds of a Reconcile's children, for [Event.ApplyChildren]. A kind is a value of its Go
// type, such as &corev1.ConfigMap{}, or its name. When a child changes or goes, its owner is reconciled.
func (b Binding[T]) Owns(kinds ...any) Binding[T] {
	for _, kind := range kinds {
		name := authoring.KindName{Type: reflect.TypeOf(kind)}
		if text, ok := kind.(string); ok {
			name = authoring.KindName{Text: text}
		} else if kind != nil && name.Type.Kind() == reflect.Pointer {
			name.Type = name.Type.Elem()
		}
		b.declared.Owns = append(b.declared.Owns, name)
	}
	return b
}

// Watches has a Reconcile run for the objects that a related one maps to, when that one comes, changes or goes.
func (b Binding[T]) Watches(related Mapping) Binding[T] {
	b.declared.Watches = append(b.declared.Watches, related.declared)
	return b
}

// WritesStatus lets a Reconcile or a Finalize call [Event.UpdateStatus] and [Event.SetCondition].
func (b Binding[T]) WritesStatus() Binding[T] {
	b.options.WritesStatus = true
	return b
}

// Updates says which updates wake a Watch or a Reconcile. By default a Watch gets all, and a Reconcile all
// but those in which this backend changed only the status.
func (b Binding[T]) Updates(updates Updates) Binding[T] {
	b.options.Updates = pb.Updates(updates)
	return b
}

// Updates is a choice among the updates of an object. The start of its deletion always counts.
type Updates int32

const (
	// UpdatesAll includes the backend's own writes of the status.
	UpdatesAll = Updates(pb.Updates_UPDATES_ALL)
	// UpdatesGeneration is those that change metadata.generation, as a change of the spec does.
	UpdatesGeneration = Updates(pb.Updates_UPDATES_GENERATION)
)

// Mapping leads from the objects of one kind to those that [Binding.Watches] reconciles.
type Mapping struct{ declared authoring.Mapping }

// Map makes a mapping from the kind that R stands for. On an update, the mapper also gets the old object.
func Map[R any, _ Object[R]](mapper func(context.Context, *R) ([]types.NamespacedName, error)) Mapping {
	return newMapping(authoring.KindName{Type: reflect.TypeFor[R]()}, mapper)
}

// MapKind is [Map] for a kind without a Go type, named as for [WhenKind].
func MapKind(kind string, mapper func(context.Context, *unstructured.Unstructured) ([]types.NamespacedName, error)) Mapping {
	return newMapping(authoring.KindName{Text: kind}, mapper)
}

func newMapping[R any](kind authoring.KindName, mapper func(context.Context, *R) ([]types.NamespacedName, error)) Mapping {
	return Mapping{authoring.Mapping{Kind: kind, Map: func(ctx context.Context, request *pb.HandleRequest) ([]types.NamespacedName, error) {
		object, err := tree.Decode[R](request.Object)
		if err != nil {
			return nil, err
		}
		names, err := mapper(ctx, object)
		if err != nil || len(request.OldObject) == 0 {
			return names, err
		}
		old, err := tree.Decode[R](request.OldObject)
		if err != nil {
			return names, nil // It has never been mapped, and no retry would make it fit.
		}
		former, err := mapper(ctx, old)
		if err != nil {
			return nil, fmt.Errorf("on the old object: %w", err)
		}
		return with(names, former...), nil
	}}}
}

// PermanentError marks an error of a Watch, Reconcile or Finalize as one that trying again would not mend.
// It is reported, and the binding runs again only when something wakes it. Nil stays nil.
func PermanentError(err error) error {
	if err == nil {
		return nil
	}
	return engine.Permanent{Err: err}
}
