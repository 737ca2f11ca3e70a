package patch

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"postern.dev/sdk/internal/kinds"
	"postern.dev/sdk/internal/tree"
)

// merge gives target with overlay written over it, as a rule's `merge` does. Objects merge by field,
// and null removes one. A keyed list merges the items that pair and gains the others, a set gains what
// it lacks, and any other list is replaced.
func merge(target, overlay any, shape *kinds.Shape, path string) (any, error) {
	switch overlay := overlay.(type) {
	case tree.Object:
		return mergeFields(target, overlay, shape, path)
	case []any:
		if shape.Keys() != nil {
			return mergeItems(tree.List(target), overlay, shape, path)
		}
		if shape.IsSet() {
			return unite(tree.List(target), overlay), nil
		}
	}
	return overlay, nil
}

func mergeFields(target any, overlay tree.Object, shape *kinds.Shape, path string) (any, error) {
	fields, isObject := target.(tree.Object)
	result := tree.Object{}
	maps.Copy(result, fields)
	for _, name := range names(overlay) {
		merged, err := merge(fields[name], overlay[name], shape.Field(name), path+"."+name)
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
func mergeItems(target, overlay []any, shape *kinds.Shape, path string) (any, error) {
	result, places := append([]any{}, target...), map[string][]int{}
	for place, item := range target {
		key := shape.KeyOf(item)
		places[key] = append(places[key], place)
	}
	for i, item := range overlay {
		at := fmt.Sprintf("%s[%d]", path, i)
		if name := missingKey(item, shape.Keys()); name != "" {
			return nil, fmt.Errorf("%s needs its merge key %q", strings.TrimPrefix(at, "."), name)
		}
		key := shape.KeyOf(item)
		if places[key] == nil {
			places[key], result = []int{len(result)}, append(result, nil)
		}
		for _, place := range places[key] {
			var err error
			if result[place], err = merge(result[place], item, shape.Item(), at); err != nil {
				return nil, err
			}
		}
	}
	return result, nil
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
