// Package tree reads JSON into maps, slices and json.Numbers, which keep every digit.
package tree

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
)

// Object is a JSON object.
type Object = map[string]any

// Parse reads one JSON value. Of two equal keys it takes the last, as the API server does.
func Parse(text []byte) (value any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return nil, err
	}
	if _, err := decoder.Token(); err != io.EOF {
		return nil, errors.New("there is more after the JSON value")
	}
	return value, nil
}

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
func Key(value any) string {
	text, _ := json.Marshal(value) // What Parse gives can always be written.
	return string(text)
}
