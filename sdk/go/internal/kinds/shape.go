package kinds

import (
	"cmp"

	"postern.dev/sdk/internal/tree"
)

// Shape says how the lists within a value merge. Nil knows nothing, and is safe to use.
type Shape struct {
	// Ref names the built-in type that has the other fields in its place.
	Ref    string            `json:"ref"`
	Fields map[string]*Shape `json:"fields"`
	// Others is the shape of a map's values.
	Others    *Shape     `json:"others"`
	Items     *Shape     `json:"item"`
	MergeKeys []MergeKey `json:"keys"`
	Set       bool       `json:"set"`
	// Exclusive are fields of which only one may be set. It is nil where that is not known.
	Exclusive []string `json:"exclusive"`
}

// MergeKey is a field by which the items of a list pair.
type MergeKey struct {
	Name string `json:"name"`
	// Default is what an item that lacks the field pairs by.
	Default  any  `json:"default"`
	Required bool `json:"required"`
}

var unknown Shape

func (s *Shape) known() *Shape {
	if s.IsBuiltin() {
		s = builtin().Shapes[s.Ref]
	}
	return cmp.Or(s, &unknown)
}

// Field is the shape of one field of an object.
func (s *Shape) Field(name string) *Shape { return cmp.Or(s.known().Fields[name], s.known().Others) }

// Item is the shape of a list's items.
func (s *Shape) Item() *Shape { return s.known().Items }

// Keys are those of a keyed list.
func (s *Shape) Keys() []MergeKey { return s.known().MergeKeys }

// IsSet says whether a list's items are their own keys.
func (s *Shape) IsSet() bool { return s.known().Set }

// IsBuiltin says whether this is one of Kubernetes' own types.
func (s *Shape) IsBuiltin() bool { return s != nil && s.Ref != "" }

// KeyOf is the identity of an item of a keyed list, or "" if it has none.
func (s *Shape) KeyOf(item any) string {
	object, _ := item.(tree.Object)
	values, found := make([]any, len(s.Keys())), false
	for i, key := range s.Keys() {
		if values[i] = object[key.Name]; values[i] == nil {
			values[i] = key.Default
		}
		found = found || values[i] != nil
	}
	if object == nil || !found {
		return ""
	}
	return tree.Key(values)
}

func withMetadata(shape *Shape) *Shape {
	if shape.Fields == nil {
		shape.Fields = map[string]*Shape{}
	}
	shape.Fields["metadata"] = &Shape{Ref: "meta.v1.ObjectMeta"}
	return shape
}
