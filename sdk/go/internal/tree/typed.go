package tree

import (
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "sigs.k8s.io/json"
)

// Decode reads an object as a T, as the API server would: the case of a field's name counts.
// The error never quotes a Secret.
func Decode[T any](text []byte) (*T, error) {
	object, repeats, err := decode[T](text)
	if repeats {
		// A struct would get the two values of a repeated key merged, and not the last.
		var value any
		if value, err = Parse(text); err == nil {
			object, _, err = decode[T]([]byte(Key(value)))
		}
	}
	if err == nil {
		return object, nil
	}
	misfit := fmt.Sprintf("the object does not fit the Go type %T", *object)
	if mismatch := new(json.UnmarshalTypeError); errors.As(err, &mismatch) && mismatch.Field != "" {
		misfit += " at " + mismatch.Field
	}
	if value, _ := Parse(text); Text(value, "kind") == "Secret" {
		return nil, errors.New(misfit)
	}
	return nil, fmt.Errorf("%s: %w", misfit, err)
}

func decode[T any](text []byte) (object *T, repeats bool, err error) {
	object = new(T)
	var target any = object
	if loose, ok := target.(*unstructured.Unstructured); ok {
		// Its own decoder refuses an object without a kind.
		target = &loose.Object
	}
	repeated, err := kubejson.UnmarshalStrict(text, target, kubejson.DisallowDuplicateFields)
	return object, len(repeated) > 0, err
}
