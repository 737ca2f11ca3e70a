package patch

import (
	"bytes"
	"maps"
	"reflect"

	corev1 "k8s.io/api/core/v1"
)

// same is reflect.DeepEqual without its search for cycles, which takes most of its time. What was
// decoded has none.
func same(a, b reflect.Value) bool {
	switch kind := a.Kind(); {
	case kind != b.Kind():
		return false
	case kind == reflect.String:
		return a.String() == b.String()
	case kind == reflect.Pointer:
		return a.Pointer() == b.Pointer() || same(a.Elem(), b.Elem())
	case kind == reflect.Interface:
		return a.IsNil() == b.IsNil() && (a.IsNil() || a.Elem().Type() == b.Elem().Type() && same(a.Elem(), b.Elem()))
	case kind == reflect.Struct:
		for i := range a.NumField() {
			if !same(a.Field(i), b.Field(i)) {
				return false
			}
		}
		return true
	case kind == reflect.Slice, kind == reflect.Map:
		return a.IsNil() == b.IsNil() && a.Len() == b.Len() && (a.Len() == 0 || sameItems(a, b))
	case kind == reflect.Array:
		return sameItems(a, b)
	}
	return a.Kind() == reflect.Func || a.Equal(b)
}

func sameItems(a, b reflect.Value) bool {
	if a.Kind() == reflect.Map {
		if !a.CanInterface() {
			return false // It is unexported, so the JSON will tell.
		}
		if entries, ok := a.Interface().(map[string]string); ok {
			return maps.Equal(entries, b.Interface().(map[string]string))
		}
		if amounts, ok := a.Interface().(corev1.ResourceList); ok && maps.Equal(amounts, b.Interface().(corev1.ResourceList)) {
			return true
		}
		key, value := reflect.New(a.Type().Key()).Elem(), reflect.New(a.Type().Elem()).Elem()
		for entry := a.MapRange(); entry.Next(); {
			key.SetIterKey(entry)
			if value.SetIterValue(entry); !same(value, b.MapIndex(key)) {
				return false
			}
		}
		return true
	}
	if a.Kind() == reflect.Slice && a.Type().Elem().Kind() == reflect.Uint8 {
		return bytes.Equal(a.Bytes(), b.Bytes())
	}
	for i := range a.Len() {
		if !same(a.Index(i), b.Index(i)) {
			return false
		}
	}
	return true
}
