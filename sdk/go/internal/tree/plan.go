package tree

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	json "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// plan reads JSON into a zero value of one type of k8s.io/api, more quickly than the library. It knows only what
// the API server writes, and gives up on anything else, such as a misfit or a repeated field. The library then decides.
type plan func(*Reader, reflect.Value)

var plans sync.Map

func planOf(goType reflect.Type) plan {
	known, ok := plans.Load(goType)
	if !ok {
		known, _ = plans.LoadOrStore(goType, newPlan(goType))
	}
	return known.(plan)
}

func newPlan(goType reflect.Type) plan {
	read := plan(readByLibrary)
	switch kind := goType.Kind(); {
	case reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Unmarshaler]()):
		return func(r *Reader, value reflect.Value) {
			text := r.raw()
			r.expect(text != nil && value.Addr().Interface().(json.Unmarshaler).UnmarshalJSON(text) == nil)
		}
	case kind == reflect.String:
		read = func(r *Reader, value reflect.Value) { value.SetString(string(r.unquote())) }
	case kind == reflect.Bool:
		read = func(r *Reader, value reflect.Value) {
			value.SetBool(r.takeWord("true"))
			r.expect(value.Bool() || r.takeWord("false"))
		}
	case kind == reflect.Int32, kind == reflect.Int64:
		read = readInteger
	case kind == reflect.Pointer:
		target := planOf(goType.Elem())
		read = func(r *Reader, value reflect.Value) {
			value.Set(reflect.New(goType.Elem()))
			target(r, value.Elem())
		}
	case kind == reflect.Slice && goType.Elem().Kind() != reflect.Uint8:
		read = planSlice(goType)
	case kind == reflect.Map && goType.Key().Kind() == reflect.String:
		read = planMap(goType)
	case kind == reflect.Struct:
		read = planStruct(goType)
	}
	return func(r *Reader, value reflect.Value) {
		if r.peek() != 'n' || !r.takeWord("null") {
			read(r, value)
		}
	}
}

func readByLibrary(r *Reader, value reflect.Value) {
	r.expect(json.Unmarshal(r.raw(), value.Addr().Interface(), exact, quick) == nil)
}

func readInteger(r *Reader, value reflect.Value) {
	digits := r.raw()
	number, _ := strconv.ParseInt(string(digits), 10, 64)
	value.SetInt(number)
	r.expect(bytes.Equal(digits, strconv.AppendInt(make([]byte, 0, 20), value.Int(), 10)))
}

func planSlice(goType reflect.Type) plan {
	item := planOf(goType.Elem())
	return func(r *Reader, list reflect.Value) {
		r.each('[', ']', func() {
			length := list.Len()
			list.Grow(1)
			list.SetLen(length + 1)
			item(r, list.Index(length))
		})
		if list.IsNil() {
			list.Set(reflect.MakeSlice(goType, 0, 0))
		}
	}
}

func planMap(goType reflect.Type) plan {
	entry := planOf(goType.Elem())
	return func(r *Reader, entries reflect.Value) {
		entries.Set(reflect.MakeMap(goType))
		key, value := reflect.New(goType.Key()).Elem(), reflect.New(goType.Elem()).Elem()
		r.each('{', '}', func() {
			key.SetString(string(r.name()))
			value.SetZero()
			entry(r, value)
			entries.SetMapIndex(key, value)
		})
	}
}

type plannedField struct {
	name  string
	index []int
	read  plan
}

func planStruct(goType reflect.Type) plan {
	// Most of the types that a Pod may hold are never met.
	planned := sync.OnceValue(func() []plannedField { return planFields(goType, nil) })
	return func(r *Reader, object reflect.Value) {
		fields, next, seen := planned(), 0, uint64(0)
		r.each('{', '}', func() {
			name := r.name()
			// The API server writes them in the order of their declaration.
			for range fields {
				if next == len(fields) {
					next = 0
				}
				field := &fields[next]
				if next++; field.name == string(name) {
					mark := uint64(1) << (next % 64)
					r.expect(seen&mark == 0)
					seen |= mark
					field.read(r, object.FieldByIndex(field.index))
					return
				}
			}
			r.expect(jsontext.Value(r.raw()).IsValid())
		})
	}
}

func planFields(goType reflect.Type, path []int) (fields []plannedField) {
	for field := range goType.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if index := slices.Concat(path, field.Index); field.Anonymous && name == "" {
			fields = append(fields, planFields(field.Type, index)...)
		} else if field.IsExported() && name != "-" {
			fields = append(fields, plannedField{cmp.Or(name, field.Name), index, planOf(field.Type)})
		}
	}
	return fields
}
