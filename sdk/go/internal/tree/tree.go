// Package tree reads JSON into maps, slices and json.Numbers, which keep every digit.
package tree

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Object is a JSON object.
type Object = map[string]any

// Of gives a Go value as JSON. A string or a []byte is taken to be JSON already.
func Of(value any) (any, error) {
	switch text := value.(type) {
	case string:
		return Parse([]byte(text))
	case []byte:
		return Parse(text)
	}
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return Parse(text)
}

// At gives what the fields lead to, or nil.
func At(value any, fields ...string) any {
	for _, field := range fields {
		object, _ := value.(Object)
		value = object[field]
	}
	return value
}

// Text gives the string that the fields lead to, or "".
func Text(value any, fields ...string) string {
	text, _ := At(value, fields...).(string)
	return text
}

// List gives the list that the fields lead to, or nil.
func List(value any, fields ...string) []any {
	list, _ := At(value, fields...).([]any)
	return list
}

// Equal says whether two values are the same.
func Equal(a, b any) bool {
	switch a := a.(type) {
	case Object:
		b, ok := b.(Object)
		return ok && maps.EqualFunc(a, b, Equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	}
	return a == b
}

// Key is a text that two values share only if they are the same.
func Key(value any) string { return string(Append(nil, value)) }

// Append writes a tree as JSON, with its keys in order.
func Append(text []byte, value any) []byte {
	switch value := value.(type) {
	case *Unread:
		return append(text, value.Text...)
	case string:
		text, _ = jsontext.AppendQuote(text, value) // It mends bad UTF-8.
		return text
	case Object:
		text = append(text, '{')
		for i, name := range Names(value) {
			if i > 0 {
				text = append(text, ',')
			}
			text, _ = jsontext.AppendQuote(text, name)
			text = Append(append(text, ':'), value[name])
		}
		return append(text, '}')
	case []any:
		text = append(text, '[')
		for i, item := range value {
			if i > 0 {
				text = append(text, ',')
			}
			text = Append(text, item)
		}
		return append(text, ']')
	}
	scalar, _ := json.Marshal(value) // What Parse gives can always be written.
	return append(text, scalar...)
}

// Names are an object's keys, in order.
func Names(value any) []string {
	object, _ := value.(Object)
	names := slices.AppendSeq(make([]string, 0, len(object)), maps.Keys(object))
	slices.Sort(names)
	return names
}
