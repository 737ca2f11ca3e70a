package patch

import (
	"slices"
	"strconv"
	"strings"

	"postern.dev/sdk/internal/tree"
)

var escaper = strings.NewReplacer("~", "~0", "/", "~1")

// diff appends the JSON Patch operations that turn from into to.
func diff(operations []any, path string, from, to any) []any {
	if isUntouched(from, to) {
		return operations
	}
	from, to = tree.Open(from), tree.Open(to)
	switch to := to.(type) {
	case tree.Object:
		if from, ok := from.(tree.Object); ok {
			return diffFields(operations, path, from, to)
		}
	case []any:
		if from, ok := from.([]any); ok {
			return diffItems(operations, path, from, to)
		}
	}
	if tree.Equal(from, to) {
		return operations
	}
	return append(operations, tree.Object{"op": "replace", "path": path, "value": to})
}

func isUntouched(from, to any) bool {
	unread, ok := to.(*tree.Unread)
	return ok && from == unread
}

func diffFields(operations []any, path string, from, to tree.Object) []any {
	var removed, touched []string
	for name := range from {
		if _, stays := to[name]; !stays {
			removed = append(removed, name)
		}
	}
	for name, value := range to {
		if !isUntouched(from[name], value) {
			touched = append(touched, name)
		}
	}
	slices.Sort(removed)
	slices.Sort(touched)
	for _, name := range removed {
		operations = append(operations, tree.Object{"op": "remove", "path": path + "/" + escaper.Replace(name)})
	}
	for _, name := range touched {
		at := path + "/" + escaper.Replace(name)
		if former, ok := from[name]; ok {
			operations = diff(operations, at, former, to[name])
		} else {
			operations = append(operations, tree.Object{"op": "add", "path": at, "value": to[name]})
		}
	}
	return operations
}

func diffItems(operations []any, path string, from, to []any) []any {
	// With the common end set aside, an insertion or a removal is one operation.
	for len(from) != len(to) && min(len(from), len(to)) > 0 && tree.Equal(from[len(from)-1], to[len(to)-1]) {
		from, to = from[:len(from)-1], to[:len(to)-1]
	}
	for i, item := range to {
		if at := path + "/" + strconv.Itoa(i); i < len(from) {
			operations = diff(operations, at, from[i], item)
		} else {
			operations = append(operations, tree.Object{"op": "add", "path": at, "value": item})
		}
	}
	for i := len(from) - 1; i >= len(to); i-- {
		operations = append(operations, tree.Object{"op": "remove", "path": path + "/" + strconv.Itoa(i)})
	}
	return operations
}
