package patch

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// narrowed is a typed object before and after a callback, less the large fields that are the
// same in both. So the work on a change goes by the size of the change, and not by that of the object.
type narrowed[T any] struct {
	before, after T
	changed       bool
	// whole has the two objects as they were given.
	whole [2]reflect.Value
	// left has the index of each field that was left out.
	left [][]int
}

// narrowChange changes neither object.
func narrowChange[T any](before, after *T) *narrowed[T] {
	n := &narrowed[T]{before: *before, after: *after, whole: [2]reflect.Value{reflect.ValueOf(before).Elem(), reflect.ValueOf(after).Elem()}}
	a, b := reflect.ValueOf(&n.before).Elem(), reflect.ValueOf(&n.after).Elem()
	if loose, ok := any(&n.before).(*unstructured.Unstructured); ok {
		other := any(&n.after).(*unstructured.Unstructured)
		loose.Object, other.Object = narrowMaps(loose.Object, other.Object)
		n.changed = len(loose.Object)+len(other.Object) > 0
	} else if layoutOf(a.Type()).open {
		n.changed = n.narrowFields(a, b, make([]int, 0, 8))
	} else {
		n.changed = !same(a, b)
	}
	return n
}

// narrowMaps gives copies without the entries that are the same, at any depth.
func narrowMaps(before, after map[string]any) (map[string]any, map[string]any) {
	before, after = maps.Clone(before), maps.Clone(after)
	for name, former := range before {
		a, _ := former.(map[string]any)
		if b, _ := after[name].(map[string]any); a != nil && b != nil {
			if a, b = narrowMaps(a, b); len(a)+len(b) > 0 {
				before[name], after[name] = a, b
				continue
			}
		} else if value := after[name]; !same(reflect.ValueOf(&former).Elem(), reflect.ValueOf(&value).Elem()) {
			continue
		}
		delete(before, name)
		delete(after, name)
	}
	return before, after
}

// narrowFields works in place on two structs, and on nothing that they point to.
func (n *narrowed[T]) narrowFields(before, after reflect.Value, index []int) (changed bool) {
	for i, f := range layoutOf(before.Type()).fields {
		switch a, b := before.Field(i), after.Field(i); {
		case f.clearable && same(a, b):
			if !a.IsZero() {
				a.SetZero()
				b.SetZero()
				n.left = append(n.left, slices.Concat(index, []int{i}))
			}
		case f.nested:
			changed = n.narrowStruct(a, b, append(index, i)) || changed
		default:
			changed = changed || f.clearable || !same(a, b)
		}
	}
	return changed
}

// narrowStruct leaves a changed struct whole if it would become zero, which JSON may take for absent.
func (n *narrowed[T]) narrowStruct(before, after reflect.Value, index []int) bool {
	count := len(n.left)
	changed := n.narrowFields(before, after, index)
	if changed && len(n.left) > count && (before.IsZero() || after.IsZero()) {
		before.Set(n.whole[0].FieldByIndex(index))
		after.Set(n.whole[1].FieldByIndex(index))
		n.left = n.left[:count]
	}
	return changed
}

// widen puts back what was left out, from the object as it was before.
func (n *narrowed[T]) widen(object, before *T) {
	to, from := reflect.ValueOf(object).Elem(), reflect.ValueOf(before).Elem()
	for _, index := range n.left {
		to.FieldByIndex(index).Set(from.FieldByIndex(index))
	}
}
