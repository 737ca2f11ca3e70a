package patch

import (
	"maps"
	"slices"

	"postern.dev/sdk/internal/kinds"
	"postern.dev/sdk/internal/tree"
)

// change is a part of the typed object in JSON, before and after the callback.
type change struct {
	before, after any
	// lean is after, without the fields that were never set.
	lean any
}

// carry gives real with the change made. What is equal before and after is never written, so the
// type's zero values, and its ways of spelling quantities and times, stay out. Null counts as absent.
func carry(real any, c change, shape *kinds.Shape) any {
	if tree.Equal(c.before, c.after) {
		return real
	}
	real = tree.Open(real)
	switch after := c.after.(type) {
	case tree.Object:
		// Either may lack the object: the type omits an empty map, and fills in an absent struct.
		fields, isReal := real.(tree.Object)
		before, wasTyped := c.before.(tree.Object)
		if isReal || wasTyped {
			return carryFields(fields, before, after, c.lean, shape)
		}
	case []any:
		if items, before := tree.List(real), tree.List(c.before); items != nil && before != nil {
			return carryItems(items, before, after, tree.List(c.lean), shape)
		}
	}
	return withoutNulls(c.lean)
}

func carryFields(real, before, after tree.Object, lean any, shape *kinds.Shape) tree.Object {
	result := make(tree.Object, len(real)+1)
	maps.Copy(result, real)
	for name, former := range before {
		if former != nil && after[name] == nil {
			delete(result, name)
		}
	}
	for name, value := range after {
		if value == nil || tree.Equal(value, before[name]) {
			continue
		}
		c := change{before[name], value, tree.At(lean, name)}
		carried := carry(real[name], c, shape.Field(name))
		// A struct that is now zero stays only for what else the real one holds.
		if rest, _ := carried.(tree.Object); c.lean == nil && (len(rest) == 0 || real[name] == nil) {
			delete(result, name)
		} else {
			result[name] = carried
		}
	}
	return result
}

func carryItems(real, before, after, lean []any, shape *kinds.Shape) []any {
	sources := sourcesOf(real, before, shape)
	result := make([]any, len(after))
	for i, origin := range pair(before, after, shape) {
		if origin != none && sources[origin] != none {
			result[i] = carry(real[sources[origin]], change{before[origin], after[i], lean[i]}, shape.Item())
		} else {
			result[i] = withoutNulls(lean[i])
		}
	}
	return result
}

// sourcesOf gives the place in real of each typed item. A slice keeps them in step, but a type that
// holds a set of scalars has an order of its own.
func sourcesOf(real, typed []any, shape *kinds.Shape) []int {
	isObject := func(item any) bool { _, ok := item.(tree.Object); return ok }
	if len(real) != len(typed) || !slices.ContainsFunc(typed, isObject) {
		return pair(real, typed, shape)
	}
	places := make([]int, len(real))
	for i := range places {
		places[i] = i
	}
	return places
}

func withoutNulls(value any) any {
	switch value := value.(type) {
	case tree.Object:
		result := make(tree.Object, len(value))
		for name, field := range value {
			if field != nil {
				result[name] = withoutNulls(field)
			}
		}
		return result
	case []any:
		result := make([]any, len(value))
		for i, item := range value {
			result[i] = withoutNulls(item)
		}
		return result
	}
	return value
}
