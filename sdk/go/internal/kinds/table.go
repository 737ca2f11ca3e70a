package kinds

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"slices"
	"sync"

	"postern.dev/sdk/internal/tree"
)

// A copy of proto/kinds.json, which proto/cases/README.md describes.
//
//go:embed kinds.json
var tableText []byte

type table struct {
	Kinds       map[string][]*Kind `json:"kinds"`
	Shapes      map[string]*Shape  `json:"shapes"`
	Conventions struct {
		Ordered     []string            `json:"ordered"`
		Terms       []string            `json:"terms"`
		Keys        map[string][]string `json:"keys"`
		BuiltinKeys map[string][]string `json:"builtinKeys"`
		Defaults    map[string]any      `json:"defaults"`
		Unions      []struct {
			Declares []string `json:"declares"`
			Fields   []string `json:"fields"`
			Except   []string `json:"except"`
		} `json:"unions"`
		Alternatives []struct {
			In     []string `json:"in"`
			Fields []string `json:"fields"`
		} `json:"alternatives"`
	} `json:"conventions"`
}

var builtin = sync.OnceValue(func() *table {
	t := &table{}
	decoder := json.NewDecoder(bytes.NewReader(tableText))
	decoder.UseNumber()
	_ = decoder.Decode(t) // The tests would show a fault in it.
	for _, versions := range t.Kinds {
		for _, kind := range versions {
			kind.shape = &Shape{Ref: kind.APIVersion() + "/" + kind.Name}
		}
	}
	return t
})

// IsOrdered says whether a list of scalars under this name is one value, whose items mean nothing apart.
func IsOrdered(list string) bool { return slices.Contains(builtin().Conventions.Ordered, list) }

// HoldsTerms says whether a list under this name holds terms, of which any one is enough to select a node.
func HoldsTerms(list string) bool { return slices.Contains(builtin().Conventions.Terms, list) }

// ConventionalKeys are the dotted paths by which the items of a list without merge keys pair.
func ConventionalKeys(list string, isBuiltin bool) []string {
	if keys := builtin().Conventions.BuiltinKeys[list]; isBuiltin && keys != nil {
		return keys
	}
	return builtin().Conventions.Keys[list]
}

// IsImplied says whether the API server stores an item with this field just as it would one without.
func IsImplied(field string, value any) bool {
	items, isList := value.([]any)
	return value == nil || value == "" || value == false || isList && len(items) == 0 ||
		tree.Equal(builtin().Conventions.Defaults[field], value)
}

// Alternatives are the fields that exclude each other in an object of this shape, under this name.
func Alternatives(shape *Shape, within string) []string {
	if exclusive := shape.known().Exclusive; exclusive != nil {
		return exclusive
	}
	for _, group := range builtin().Conventions.Alternatives {
		if slices.Contains(group.In, within) {
			return group.Fields
		}
	}
	return nil
}

// exclusiveOf finds the unions among all the properties of an object. It never gives nil.
func exclusiveOf(properties tree.Object) []string {
	exclusive := []string{}
	for _, union := range builtin().Conventions.Unions {
		if slices.ContainsFunc(union.Declares, func(name string) bool { return properties[name] == nil }) {
			continue
		}
		if exclusive = append(exclusive, union.Fields...); union.Fields == nil {
			isExcepted := func(name string) bool { return slices.Contains(union.Except, name) }
			exclusive = append(exclusive, slices.DeleteFunc(tree.Names(properties), isExcepted)...)
		}
	}
	return exclusive
}
