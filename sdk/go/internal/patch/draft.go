// Package patch carries changes to a typed object over to the real one, which may hold more than the
// type knows, and gives them as a JSON Patch. No function here changes a tree that it is given.
package patch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"postern.dev/sdk/internal/kinds"
	"postern.dev/sdk/internal/tree"
)

// Draft follows a typed object as it is changed.
type Draft[T any] struct {
	shape *kinds.Shape
	// received is the real object as it came, and current is that as of the last merge.
	received, current any
	// baseline is what the type makes of current.
	baseline *T
}

// NewDraft begins with the real object.
func NewDraft[T any](object *tree.Shared, shape *kinds.Shape) (*Draft[T], error) {
	baseline, err := tree.Original[T](object)
	return &Draft[T]{shape: shape, received: object.Tree, current: object.Tree, baseline: baseline}, err
}

// Merge writes a partial object over the real one, and makes typed show the result. On an error
// nothing changes.
func (d *Draft[T]) Merge(typed *T, partial any) error {
	overlay, err := Lean(partial)
	if err != nil {
		return fmt.Errorf("the patch is not JSON: %w", err)
	}
	if _, ok := overlay.(tree.Object); !ok {
		return errors.New("the patch must be a JSON object")
	}
	real, _, err := d.real(typed)
	if err != nil {
		return err
	}
	if real, err = merge(real, overlay, rootOf(d.shape)); err != nil {
		return err
	}
	merged := tree.ShareTree(real)
	baseline, err := tree.Original[T](merged)
	if err != nil {
		return err
	}
	result, err := tree.Copy[T](merged)
	if err != nil {
		return err
	}
	*typed, d.current, d.baseline = *result, real, baseline
	return nil
}

// Finish gives the JSON Patch and the object that it leads to, or nil for both if nothing has changed.
func (d *Draft[T]) Finish(typed *T) (patch []byte, object *tree.Shared, err error) {
	real, decode, err := d.real(typed)
	if err != nil {
		return nil, nil, err
	}
	operations := diff(nil, "", d.received, real)
	if len(operations) == 0 {
		return nil, nil, nil
	}
	if patch = tree.Append(nil, operations); decode == nil {
		return patch, tree.ShareTree(real), nil
	}
	return patch, tree.ShareAs(real, decode), nil
}

// real is the real object with every change so far. decode, if any, gives it as a T of which the
// callback holds no part, or nil if it cannot.
func (d *Draft[T]) real(typed *T) (real any, decode func() *T, err error) {
	if typed == nil {
		return nil, nil, errors.New("the object was set to nil; change it in place")
	}
	n := narrowChange(d.baseline, typed)
	if !n.changed {
		return d.current, nil, nil
	}
	before, err := tree.Of(&n.before)
	written, other := json.Marshal(&n.after)
	if err = cmp.Or(err, other); err != nil {
		return nil, nil, fmt.Errorf("the object cannot be written as JSON: %w", err)
	}
	after, err := tree.Parse(written)
	if err != nil {
		return nil, nil, err
	}
	if baseline := d.baseline; n.left != nil {
		decode = func() *T {
			object, err := tree.Decode[T](written)
			if err == nil {
				n.widen(object, baseline)
			}
			return object
		}
	}
	return carry(d.current, change{before: before, after: after, lean: trim(&n.after, withoutNulls(after))}, d.shape), decode, nil
}
