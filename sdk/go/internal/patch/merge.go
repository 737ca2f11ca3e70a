package patch

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"postern.dev/sdk/internal/kinds"
	"postern.dev/sdk/internal/tree"
)

// site is a place in an object. Its name is that of the field which holds it or its list.
type site struct {
	shape      *kinds.Shape
	path, name string
	builtin    bool
	// repeated is true within an item that the overlay names more than once.
	repeated bool
}

func rootOf(shape *kinds.Shape) site { return site{}.enter(shape, "", "") }

func (s site) enter(shape *kinds.Shape, step, name string) site {
	return site{shape, s.path + step, name, s.builtin || shape.IsBuiltin(), s.repeated}
}

func (s site) field(name string) site { return s.enter(s.shape.Field(name), "."+name, name) }

func (s site) item(i int) site { return s.enter(s.shape.Item(), fmt.Sprintf("[%d]", i), s.name) }

// merge gives target with overlay written over it, as a rule's `merge` does. Objects merge by field,
// and null removes one. A list keeps its items, merges those that pair and gains the others, unless it
// is one ordered value, as `args` is.
func merge(target, overlay any, at site) (any, error) {
	target = tree.Open(target)
	switch overlay := overlay.(type) {
	case tree.Object:
		return mergeFields(target, overlay, at)
	case []any:
		switch items := tree.List(target); {
		case at.shape.Keys() != nil:
			return mergeItems(items, overlay, at)
		case at.shape.IsSet():
			return unite(items, overlay), nil
		case len(items) > 0 && kinds.HoldsTerms(at.name):
			return narrow(items, overlay, at)
		case !kinds.IsOrdered(at.name) || slices.ContainsFunc(slices.Concat(items, overlay), isObject):
			return mergeUnkeyed(items, overlay, at)
		}
	}
	return overlay, nil
}

func mergeFields(target any, overlay tree.Object, at site) (any, error) {
	fields, isObject := target.(tree.Object)
	result := tree.Object{}
	maps.Copy(result, fields)
	exclusive := kinds.Alternatives(at.shape, at.name)
	if slices.ContainsFunc(exclusive, func(name string) bool { return overlay[name] != nil }) {
		for _, name := range exclusive {
			delete(result, name) // The one that is chosen comes back below.
		}
	}
	for _, name := range tree.Names(overlay) {
		merged, err := merge(fields[name], overlay[name], at.field(name))
		if err != nil {
			return nil, err
		}
		if result[name] = merged; merged == nil {
			delete(result, name)
		}
	}
	if !isObject && len(overlay) > 0 && len(result) == 0 {
		return target, nil // Removals make no empty parents.
	}
	return result, nil
}

// mergeItems merges into every item that has a key, as `env` may repeat one and the last would count.
func mergeItems(target, overlay []any, list site) (any, error) {
	shape := list.shape
	result, places := append([]any{}, target...), map[string][]int{}
	for place, item := range target {
		key := shape.KeyOf(item)
		places[key] = append(places[key], place)
	}
	counts := map[string]int{}
	for _, item := range overlay {
		counts[shape.KeyOf(item)]++
	}
	for i, item := range overlay {
		at := list.item(i)
		if name := missingKey(item, shape.Keys()); name != "" {
			return nil, fmt.Errorf("%s needs its merge key %q", strings.TrimPrefix(at.path, "."), name)
		}
		key := shape.KeyOf(item)
		at.repeated = at.repeated || counts[key] > 1
		if places[key] == nil {
			places[key], result = []int{len(result)}, append(result, nil)
		}
		if err := mergeInto(result, places[key], item, at); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// narrow gives the terms that select what both one of target and one of required select. Appending would
// select more. An empty term selects nothing, and would select something if it gained a requirement.
func narrow(target, required []any, list site) (any, error) {
	selects := func(term any) bool {
		fields, _ := essence(term).(tree.Object)
		return len(fields) > 0
	}
	var result []any
	for _, term := range target {
		var terms []any
		for i, other := range required {
			if !selects(other) {
				continue
			}
			both, err := merge(term, other, list.item(i))
			if err != nil {
				return nil, err
			}
			terms = append(terms, both)
		}
		isSame := func(both any) bool { return tree.Equal(essence(both), essence(term)) }
		if terms == nil || !selects(term) || slices.ContainsFunc(terms, isSame) {
			terms = []any{term}
		}
		result = append(result, terms...)
	}
	return result, nil
}

func mergeInto(items []any, places []int, item any, at site) (err error) {
	for _, place := range places {
		if items[place], err = merge(items[place], item, at); err != nil {
			return err
		}
	}
	return nil
}

// missingKey asks of an item each required key, and at least one key.
func missingKey(item any, keys []kinds.MergeKey) string {
	has := func(key kinds.MergeKey) bool { return tree.At(item, key.Name) != nil }
	for _, key := range keys {
		if key.Required && !has(key) {
			return key.Name
		}
	}
	if !slices.ContainsFunc(keys, has) {
		return keys[0].Name
	}
	return ""
}

func unite(target, overlay []any) []any {
	result, present := append([]any{}, target...), map[string]bool{}
	for _, item := range target {
		present[tree.Key(item)] = true
	}
	for _, item := range overlay {
		if key := tree.Key(item); !present[key] {
			present[key], result = true, append(result, item)
		}
	}
	return result
}
