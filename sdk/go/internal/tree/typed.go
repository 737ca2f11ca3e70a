package tree

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	json "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var (
	// As encoding/json reads, but that the case of a name counts.
	exact = json.JoinOptions(jsonv1.DefaultOptionsV1(), json.MatchCaseInsensitiveNames(false))
	// quick reads in one pass. It refuses repeated keys, and struct tags that encoding/json would ignore.
	quick = json.JoinOptions(jsontext.AllowDuplicateNames(false), jsonv1.ReportErrorsWithLegacySemantics(false))
	// integers keeps a whole number in a field of type any exact, as an int64.
	integers = json.WithUnmarshalers(json.UnmarshalFunc(func(text []byte, value *any) (err error) {
		*value, err = readUntyped(text)
		return err
	}))
)

func readUntyped(text []byte) (value any, err error) {
	var tooLarge error
	number := func(digits string) any {
		if whole, err := strconv.ParseInt(digits, 10, 64); err == nil {
			return whole
		}
		fraction, err := strconv.ParseFloat(digits, 64)
		tooLarge = cmp.Or(tooLarge, err)
		return fraction
	}
	err = Read(text, func(r *Reader) { value = r.value(0, number) })
	return value, cmp.Or(err, tooLarge)
}

// Decode reads an object as a T, as the API server would. The error names the field, and never quotes a Secret.
func Decode[T any](text []byte) (*T, error) {
	object := new(T)
	if err := DecodeInto(text, object); err != nil {
		return nil, err
	}
	return object, nil
}

// DecodeInto is Decode, in place of what a pointer leads to.
func DecodeInto(text []byte, object any) error {
	if decodeByPlan(text, object) {
		return nil
	}
	return decodeByLibrary(text, object)
}

func isBuiltIn(goType reflect.Type) bool { return strings.HasPrefix(goType.PkgPath(), "k8s.io/api/") }

func decodeByPlan(text []byte, object any) bool {
	if loose, ok := object.(*unstructured.Unstructured); ok {
		value, err := readUntyped(text)
		loose.Object, ok = value.(Object)
		return ok && err == nil
	}
	value := reflect.ValueOf(object).Elem()
	value.SetZero()
	return isBuiltIn(value.Type()) && Read(text, func(r *Reader) { planOf(value.Type())(r, value) }) == nil
}

func decodeByLibrary(text []byte, object any) error {
	if decode(text, object, quick) == nil {
		return nil
	}
	value, err := Parse(text)
	if err != nil {
		return errors.New("the object is not JSON")
	}
	// This leaves the last of each repeated key. A struct would get their values merged.
	if text = Append(nil, value); decode(text, object, nil) == nil {
		return nil
	}
	err = decode(text, object, quick)
	misfit := fmt.Sprint("the object does not fit the Go type ", reflect.TypeOf(object).Elem())
	if mismatch := new(json.SemanticError); errors.As(err, &mismatch) {
		if mismatch.JSONPointer != "" {
			misfit += " at " + fieldPath(value, mismatch.JSONPointer)
		}
		if err = mismatch.Err; err == nil {
			err = fmt.Errorf("the value cannot be read as %v", mismatch.GoType)
		}
	}
	if Text(value, "kind") == "Secret" {
		return errors.New(misfit)
	}
	return fmt.Errorf("%s: %w", misfit, err)
}

func decode(text []byte, object any, options json.Options) error {
	value := reflect.ValueOf(object).Elem()
	value.SetZero()
	if isBuiltIn(value.Type()) {
		// These have no field of type any, and looking for one takes time.
		return json.Unmarshal(text, object, exact, options)
	}
	if loose, ok := object.(*unstructured.Unstructured); ok {
		// Its own decoder refuses an object without a kind.
		object = &loose.Object
	}
	return json.Unmarshal(text, object, exact, options, integers)
}

// fieldPath writes a place in a value as Kubernetes does, such as spec.ports[0].name.
func fieldPath(value any, pointer jsontext.Pointer) (path string) {
	for step := range pointer.Tokens() {
		if place, err := strconv.Atoi(step); err == nil && place >= 0 && place < len(List(value)) {
			path, value = path+"["+step+"]", List(value)[place]
		} else {
			path, value = path+"."+step, At(value, step)
		}
	}
	return strings.TrimPrefix(path, ".")
}
