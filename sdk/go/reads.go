package postern

import (
	"context"
	"fmt"
	"reflect"

	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/reads"
	"postern.dev/sdk/internal/tree"
)

// Read gives one object from a local copy that the watcher feeds, or nil if there is no such object.
// The namespace of a cluster-scoped one is "". The kind must be declared with [Reads].
func Read[T any, _ Object[T]](ctx context.Context, namespace, name string) (*T, error) {
	local, err := copyOf(ctx, reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	text, err := local.Get(ctx, namespace, name)
	if text == nil {
		return nil, err
	}
	return tree.Decode[T](text)
}

// ReadAll gives the objects of one namespace, or with "" of all, from the same copy.
func ReadAll[T any, _ Object[T]](ctx context.Context, namespace string) ([]*T, error) {
	local, err := copyOf(ctx, reflect.TypeFor[T]())
	if err != nil {
		return nil, err
	}
	texts, err := local.List(ctx, namespace)
	if err != nil {
		return nil, err
	}
	objects := make([]*T, len(texts))
	for i, text := range texts {
		if objects[i], err = tree.Decode[T](text); err != nil {
			return nil, err
		}
	}
	return objects, nil
}

func copyOf(ctx context.Context, goType reflect.Type) (*reads.Copy, error) {
	scope, err := engine.ScopeOf(ctx)
	if err != nil {
		return nil, err
	}
	if kind := scope.Kinds.OfType(goType); kind != nil {
		if local := scope.Reads[engine.ReadKey(kind.Group, kind.Version, kind.Name)]; local != nil {
			return local, nil
		}
	}
	return nil, fmt.Errorf("call postern.Reads[%v] on the capability to read it", goType)
}
