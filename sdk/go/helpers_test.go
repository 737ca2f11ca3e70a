package postern_test

import (
	"context"
	"reflect"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	postern "postern.dev/sdk"
	"postern.dev/sdk/internal/tree"
)

type Widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              struct {
		Size  int    `json:"size"`
		Color string `json:"color"`
		Parts []Part `json:"parts,omitempty"`
	} `json:"spec"`
}

type Part struct {
	ID      string `json:"id"`
	Enabled bool   `json:"enabled"`
}

const widgetCRD = `{"spec": {"group": "example.com", "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"},
	"versions": [{"name": "v1", "schema": {"openAPIV3Schema": {"properties": {"spec": {"properties": {"parts":
		{"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["id"], "items": {}}}}}}}}]}}`

func approve[T any](context.Context, *postern.Request[T]) (postern.Verdict, error) {
	return postern.Approve(), nil
}

func denyWith[T any](message string) func(context.Context, *postern.Request[T]) (postern.Verdict, error) {
	return func(context.Context, *postern.Request[T]) (postern.Verdict, error) { return postern.Deny(message), nil }
}

func label[T any](key string) func(context.Context, *postern.Mutation[T]) error {
	return func(_ context.Context, m *postern.Mutation[T]) error {
		m.SetLabel(key, "yes")
		return nil
	}
}

func done[T any](context.Context, *postern.Event[T]) (postern.Next, error) { return postern.Done, nil }

func equal[V any](t *testing.T, got, want V) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

// sameJSON compares numbers by their digits.
func sameJSON(t *testing.T, got any, want string) {
	t.Helper()
	equal(t, tree.Key(must(tree.Of(got))), tree.Key(must(tree.Of(want))))
}

func must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}
