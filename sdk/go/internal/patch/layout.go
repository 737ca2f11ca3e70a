package patch

import (
	"cmp"
	"encoding"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// layout is what JSON makes of a Go type. Finding it out by reflection takes far longer than using it.
type layout struct {
	// marshals says that it writes its own JSON.
	marshals bool
	// open says that it is a struct which JSON takes field by field, in both directions.
	open   bool
	fields []field
}

type field struct {
	// name is empty for a field that JSON leaves out, or whose own fields it takes.
	name                string
	inlined, omitsEmpty bool
	// clearable says that it can still be written once it is zero. nested says that it is an open struct.
	clearable, nested bool
}

var layouts sync.Map

func layoutOf(goType reflect.Type) *layout {
	if known, ok := layouts.Load(goType); ok {
		return known.(*layout)
	}
	l := &layout{marshals: reflect.PointerTo(goType).Implements(reflect.TypeFor[json.Marshaler]())}
	if goType.Kind() == reflect.Struct {
		l.open = !hasOwnJSON(goType)
		for declared := range goType.Fields() {
			l.fields = append(l.fields, fieldOf(declared))
		}
	}
	layouts.Store(goType, l)
	return l
}

func fieldOf(declared reflect.StructField) (f field) {
	name, options, _ := strings.Cut(declared.Tag.Get("json"), ",")
	kind := declared.Type.Kind()
	isStruct := kind == reflect.Struct || kind == reflect.Pointer && declared.Type.Elem().Kind() == reflect.Struct
	if f.inlined = name == "" && declared.Anonymous && isStruct; !declared.IsExported() || name == "-" {
		return f
	}
	if !f.inlined {
		f.name, f.omitsEmpty = cmp.Or(name, declared.Name), strings.Contains(options, "omitempty")
	}
	f.nested = kind == reflect.Struct && layoutOf(declared.Type).open
	f.clearable = kind == reflect.Pointer || strings.HasPrefix(declared.Type.PkgPath(), "k8s.io/") && kind == reflect.Struct ||
		(kind == reflect.Slice || kind == reflect.Map) && !hasOwnJSON(declared.Type)
	return f
}

func hasOwnJSON(goType reflect.Type) bool {
	switch reflect.New(goType).Interface().(type) {
	case json.Marshaler, json.Unmarshaler, encoding.TextMarshaler, interface{ IsZero() bool }:
		return true
	}
	return false
}

// eachField visits a struct's own fields first, since they hide those of the structs that it embeds.
func eachField(value reflect.Value, visit func(field, reflect.Value)) {
	fields := layoutOf(value.Type()).fields
	for i, f := range fields {
		if f.name != "" {
			visit(f, value.Field(i))
		}
	}
	for i, f := range fields {
		if !f.inlined || !reflect.Indirect(value.Field(i)).IsValid() {
			continue
		}
		eachField(reflect.Indirect(value.Field(i)), func(inner field, value reflect.Value) {
			if !slices.ContainsFunc(fields, func(own field) bool { return own.name == inner.name }) {
				visit(inner, value)
			}
		})
	}
}
