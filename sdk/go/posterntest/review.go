package posterntest

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"

	authenticationv1 "k8s.io/api/authentication/v1"

	postern "postern.dev/sdk"
	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/kinds"
	"postern.dev/sdk/internal/tree"
)

// Review is a request as the API server would send it.
type Review struct {
	// Object alone is a creation, OldObject alone a deletion, and both are an update.
	Object, OldObject any
	// Operation overrides that, as for postern.Connect.
	Operation postern.Operation
	DryRun    bool
	// User is by default admin, of system:masters.
	User authenticationv1.UserInfo
	// With sets any fields of the AdmissionRequest, such as resource and subResource.
	With map[string]any
}

// Admitted is what became of a request, after mutation and validation.
type Admitted struct {
	Allowed bool
	// Code is the HTTP status for the client: 200 when allowed.
	Code int
	// Message is the denials, joined by "; ".
	Message  string
	Warnings []string
	// Object is the object after mutation. It is null for a deletion.
	Object json.RawMessage
}

// ObjectOf gives the object after mutation as a T, or ends the test.
func ObjectOf[T any](h *Harness, admitted Admitted) *T {
	h.t.Helper()
	object, err := tree.Decode[T](admitted.Object)
	h.must(err)
	return object
}

// document gives an object as JSON, with its apiVersion and kind.
func (h *Harness) document(object any) (tree.Object, *kinds.Kind) {
	h.t.Helper()
	document, kind, err := h.cluster.document(object)
	h.must(err)
	return document, kind
}

func (h *Harness) request(review Review) tree.Object {
	h.t.Helper()
	request, operation := tree.Object{"uid": "test", "dryRun": review.DryRun, "userInfo": review.User}, postern.Create
	if reflect.ValueOf(review.User).IsZero() {
		request["userInfo"] = authenticationv1.UserInfo{Username: "admin", Groups: []string{"system:masters"}}
	}
	field, object := "object", review.Object
	if review.OldObject != nil && review.Object == nil {
		operation, field, object = postern.Delete, "oldObject", review.OldObject
	} else if review.OldObject != nil {
		operation = postern.Update
		request["oldObject"], _ = h.document(review.OldObject)
	}
	document, kind := h.document(object)
	maps.Copy(request, tree.Object{
		field:       document,
		"operation": cmp.Or(review.Operation, operation),
		"kind":      tree.Object{"group": kind.Group, "version": kind.Version, "kind": kind.Name},
		"resource":  tree.Object{"group": kind.Group, "version": kind.Version, "resource": kind.Plural},
		"name":      tree.Text(document, "metadata", "name"),
		"namespace": tree.Text(document, "metadata", "namespace"),
	})
	maps.Copy(request, review.With)
	plain, err := tree.Of(request)
	h.must(err)
	return plain.(tree.Object)
}

// subject is a request, as filters and the engine read it.
type subject struct {
	*engine.Review
	text            []byte
	request, object any
}

func (h *Harness) subject(request tree.Object) subject {
	h.t.Helper()
	text := []byte(tree.Key(tree.Object{"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}))
	review, err := engine.ParseReview(text)
	h.must(err)
	object := request["object"]
	if review.Operation == "DELETE" && request["oldObject"] != nil {
		object = request["oldObject"]
	}
	return subject{review, text, request, object}
}
