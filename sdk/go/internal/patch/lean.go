package patch

import (
	"encoding/json"
	"reflect"
	"strings"

	"postern.dev/sdk/internal/tree"
)

var marshaler = reflect.TypeFor[json.Marshaler]()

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
	if !value.IsValid() || reflect.PointerTo(value.Type()).Implements(marshaler) {
		return
	}
	object, _ := written.(tree.Object)
	switch value.Kind() {
	case reflect.Struct:
		eachField(value, map[string]bool{}, func(name string, field reflect.Value, omitsEmpty bool) {
			if object[name] == nil || omitsEmpty && field.IsZero() {
				delete(object, name)
			} else {
				trimValue(field, object[name])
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

// eachField visits a struct's own fields first, since they hide those of the structs that it embeds.
func eachField(value reflect.Value, seen map[string]bool, visit func(name string, field reflect.Value, omitsEmpty bool)) {
	var embedded []reflect.Value
	for i := range value.NumField() {
		field, declared := value.Field(i), value.Type().Field(i)
		name, options, _ := strings.Cut(declared.Tag.Get("json"), ",")
		if name == "" && declared.Anonymous && reflect.Indirect(field).Kind() == reflect.Struct {
			embedded = append(embedded, reflect.Indirect(field))
			continue
		}
		if name == "" {
			name = declared.Name
		}
		if !declared.IsExported() || name == "-" || seen[name] {
			continue
		}
		seen[name] = true
		visit(name, field, strings.Contains(options, "omitempty"))
	}
	for _, inner := range embedded {
		eachField(inner, seen, visit)
	}
}
