package patch

import (
	"reflect"

	"postern.dev/sdk/internal/tree"
)

// Lean gives a Go value as JSON, without what encoding/json writes for fields that were never set.
func Lean(value any) (any, error) {
	written, err := tree.Of(value)
	return trim(value, written), err
}

// trim removes from written, the JSON of value, the fields that are nil, and the zero structs that
// omitempty fails to omit, such as `resources: {}` and `targetPort: 0`. A pointer to an empty struct
// stays, since `emptyDir: {}` means something.
func trim(value, written any) any {
	trimValue(reflect.ValueOf(value), written)
	return written
}

func concrete(value reflect.Value) reflect.Value {
	for value.Kind() == reflect.Pointer || value.Kind() == reflect.Interface {
		value = value.Elem()
	}
	return value
}

func trimValue(value reflect.Value, written any) {
	value = concrete(value)
	object, _ := written.(tree.Object)
	if len(object)+len(tree.List(written)) == 0 || !value.IsValid() || layoutOf(value.Type()).marshals {
		return
	}
	switch value.Kind() {
	case reflect.Struct:
		eachField(value, func(f field, inner reflect.Value) {
			if member, ok := object[f.name]; ok && (member == nil || f.omitsEmpty && inner.IsZero()) {
				delete(object, f.name)
			} else if ok {
				trimValue(inner, member)
			}
		})
	case reflect.Map:
		for key, entry := range value.Seq2() {
			if key.Kind() == reflect.String {
				trimValue(entry, object[key.String()])
			}
		}
	case reflect.Slice, reflect.Array:
		for i, item := range tree.List(written) {
			if i == value.Len() {
				break // The value was JSON text.
			}
			trimValue(value.Index(i), item)
		}
	}
}
