package patch

import (
	"errors"
	"fmt"
	"reflect"

	"postern.dev/sdk/internal/tree"
)

// Status gives the merge patch that makes a status of the one that was seen. What is no struct is a patch already.
func Status(status, seen any) ([]byte, error) {
	written, err := tree.Of(status)
	if err != nil {
		return nil, fmt.Errorf("the status is not JSON: %w", err)
	}
	change, ok := written.(tree.Object)
	if !ok {
		return nil, errors.New("the status must be a JSON object")
	}
	if value := reflect.Indirect(reflect.ValueOf(status)); value.Kind() == reflect.Struct {
		trim(status, change)
		// Conditions that the caller has not touched must not undo SetCondition.
		conditions, former := change["conditions"], reflect.New(value.Type()).Interface()
		_ = tree.DecodeInto(tree.Append(nil, seen), former) // What does not fit counts as changed.
		known, _ := Lean(former)
		markRemovals(value, change, seen)
		if len(tree.List(conditions)) == 0 || tree.Equal(conditions, tree.At(known, "conditions")) {
			delete(change, "conditions")
		}
	}
	return tree.Append(nil, change), nil
}

// markRemovals adds a null for each field that the type has and written lacks. It does not go by what was
// seen, which may be older than the last write, but for the keys of maps.
func markRemovals(value reflect.Value, written, seen any) {
	value = concrete(value)
	object, _ := written.(tree.Object)
	if object == nil || !value.IsValid() || layoutOf(value.Type()).marshals {
		return
	}
	if value.Kind() == reflect.Struct {
		eachField(value, func(f field, inner reflect.Value) {
			if object[f.name] == nil {
				object[f.name] = nil
			}
			markRemovals(inner, object[f.name], tree.At(seen, f.name))
		})
		return
	}
	for key, entry := range value.Seq2() {
		markRemovals(entry, object[key.String()], tree.At(seen, key.String()))
	}
	for _, name := range tree.Names(seen) {
		if object[name] == nil {
			object[name] = nil
		}
	}
}
