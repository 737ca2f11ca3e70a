package patch

import (
	"encoding"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// narrowed is a typed object before and after a callback, less the lists, maps and pointers that are the
// same in both. So the work on a change goes by the size of the change, and not by that of the object.
type narrowed[T any] struct {
	before, after T
	changed       bool
	// left has the index of each field that was left out.
	left [][]int
}

func narrowChange[T any](before, after *T) *narrowed[T] {
	n := &narrowed[T]{before: *before, after: *after}
	a, b := reflect.ValueOf(&n.before).Elem(), reflect.ValueOf(&n.after).Elem()
	if loose, ok := any(&n.before).(*unstructured.Unstructured); ok {
		other := any(&n.after).(*unstructured.Unstructured)
		loose.Object, other.Object = narrowMaps(loose.Object, other.Object)
		n.changed = len(loose.Object)+len(other.Object) > 0
	} else if layoutOf(a.Type()).open {
		n.changed = narrowFields(a, b, make([]int, 0, 8), &n.left)
	} else {
		n.changed = !same(a, b)
	}
	return n
}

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
func narrowFields(before, after reflect.Value, index []int, left *[][]int) (changed bool) {
	for i, field := range layoutOf(before.Type()).fields {
		a, b := before.Field(i), after.Field(i)
		switch {
		case field == nested:
			changed = narrowStruct(a, b, append(index, i), left) || changed
		case !same(a, b):
			changed = true
		case field == omissible && !a.IsNil():
			a.SetZero()
			b.SetZero()
			*left = append(*left, slices.Concat(index, []int{i}))
		}
	}
	return changed
}

// narrowStruct leaves a changed struct whole if it would become zero, which JSON may take for absent.
func narrowStruct(before, after reflect.Value, index []int, left *[][]int) bool {
	count, whole := len(*left), [2]any{before.Interface(), after.Interface()}
	changed := narrowFields(before, after, index, left)
	if changed && len(*left) > count && (before.IsZero() || after.IsZero()) {
		before.Set(reflect.ValueOf(whole[0]))
		after.Set(reflect.ValueOf(whole[1]))
		*left = (*left)[:count]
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

type fieldSort int

const (
	// kept is only compared.
	kept fieldSort = iota
	// omissible may be set to nil.
	omissible
	// nested is an open struct.
	nested
)

type layout struct {
	// open says that it is a struct which JSON takes field by field.
	open   bool
	fields []fieldSort
}

var layouts sync.Map

func layoutOf(goType reflect.Type) *layout {
	if known, ok := layouts.Load(goType); ok {
		return known.(*layout)
	}
	l := &layout{open: goType.Kind() == reflect.Struct && !hasOwnJSON(goType)}
	for i := 0; l.open && i < goType.NumField(); i++ {
		field, sort := goType.Field(i), kept
		switch kind := field.Type.Kind(); {
		case !field.IsExported():
		case kind == reflect.Pointer, (kind == reflect.Slice || kind == reflect.Map) && !hasOwnJSON(field.Type):
			sort = omissible
		case kind == reflect.Struct && layoutOf(field.Type).open:
			sort = nested
		}
		l.fields = append(l.fields, sort)
	}
	layouts.Store(goType, l)
	return l
}

func hasOwnJSON(goType reflect.Type) bool {
	switch reflect.New(goType).Interface().(type) {
	case json.Marshaler, json.Unmarshaler, encoding.TextMarshaler, interface{ IsZero() bool }:
		return true
	}
	return false
}
