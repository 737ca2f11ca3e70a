package patch

import (
	"slices"
	"strings"

	"postern.dev/sdk/internal/kinds"
	"postern.dev/sdk/internal/tree"
)

// mergeUnkeyed merges a list for which no schema gives keys. An item pairs by its list's conventional
// keys if it has any, else by name, else by all that it holds.
func mergeUnkeyed(target, overlay []any, list site) (any, error) {
	keys := kinds.ConventionalKeys(list.name, list.builtin)
	result, places, counts := append([]any{}, target...), map[string][]int{}, map[string]int{}
	for place, item := range target {
		for _, identity := range identities(item, keys) {
			places[identity] = append(places[identity], place)
		}
	}
	for _, item := range overlay {
		counts[identities(item, keys)[0]]++
	}
	// Items of the overlay that may share an identity would overwrite each other.
	isUnique := func(identity string) bool { return !list.repeated && counts[identity] == 1 }
	isPaired := func(present any) bool {
		found := identities(present, keys)
		return slices.ContainsFunc(found[:len(found)-1], isUnique)
	}
	for i, item := range overlay {
		created, err := merge(tree.Object{}, item, list.item(i))
		if err != nil {
			return nil, err
		}
		own := identities(created, keys)
		paired := places[own[0]]
		if len(own) == 1 || !isUnique(own[0]) {
			// A custom kind's defaults are not known. Without this, each update would add a copy.
			holdsIt := func(present any) bool { return holds(present, created) && !isPaired(present) }
			if places[own[len(own)-1]] != nil || !list.builtin && isObject(item) && slices.ContainsFunc(target, holdsIt) {
				continue
			}
			paired = nil
		}
		if paired == nil {
			result = append(result, created)
		} else if err := mergeInto(result, paired, item, list.item(i)); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// identities are those that an item has, the best first. The last is all of it.
func identities(item any, keys []string) (found []string) {
	item = essence(item)
	for _, paths := range [][]string{keys, {"name"}} {
		values := make([]any, len(paths))
		for i, path := range paths {
			values[i] = tree.At(item, strings.Split(path, ".")...)
		}
		if slices.ContainsFunc(values, func(value any) bool { return value != nil }) {
			found = append(found, tree.Key([]any{paths, values}))
		}
	}
	return append(found, tree.Key([]any{item}))
}

// essence is a value without the fields that the API server drops or fills in.
func essence(value any) any {
	switch value := value.(type) {
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = essence(item)
		}
		return items
	case tree.Object:
		fields := tree.Object{}
		for name, field := range value {
			if !kinds.IsImplied(name, field) {
				fields[name] = essence(field)
			}
		}
		return fields
	}
	return value
}

// holds says whether present is wanted, but for more fields at any depth.
func holds(present, wanted any) bool {
	switch wanted := wanted.(type) {
	case tree.Object:
		for name, field := range wanted {
			if !holds(tree.At(present, name), field) {
				return false
			}
		}
		return isObject(present)
	case []any:
		items, isList := present.([]any)
		return isList && slices.EqualFunc(items, wanted, holds)
	}
	return tree.Equal(present, wanted)
}

func isObject(value any) bool {
	_, ok := value.(tree.Object)
	return ok
}
