// Package kube is a Kubernetes client for callbacks, with nothing to set up. Declare what it does with
// postern.Needs, from which the backend's RBAC derives.
//
// An object is a pointer to a type of k8s.io/api, to one given to postern.DefineKind, or to an
// unstructured.Unstructured of a known kind. A write fills it with the API server's answer, and is a dry run
// if the admission request is. The functions of k8s.io/apimachinery/pkg/api/errors tell errors apart.
package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	postern "postern.dev/sdk"
	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/patch"
	"postern.dev/sdk/internal/tree"
)

// Get reads the object of this one's kind, namespace and name into it.
func Get(ctx context.Context, object metav1.Object) error {
	return call{verb: "get", method: http.MethodGet}.on(ctx, object)
}

// List gives the objects of one namespace, or with "" of all, that match a label selector, which may be "".
func List[T any, P postern.Object[T]](ctx context.Context, namespace, selector string) (objects []*T, err error) {
	sample := P(new(T))
	sample.SetNamespace(namespace)
	for next := ""; ; {
		query := map[string]string{"labelSelector": selector, "limit": "500", "continue": next}
		text, err := call{verb: "list", method: http.MethodGet, query: query}.send(ctx, sample)
		if err != nil {
			return nil, err
		}
		page, err := tree.Decode[struct {
			Metadata metav1.ListMeta `json:"metadata"`
			Items    []*T            `json:"items"`
		}](text)
		if err != nil {
			return nil, err
		}
		if objects, next = append(objects, page.Items...), page.Metadata.Continue; next == "" {
			return objects, nil
		}
	}
}

// Create creates an object.
func Create(ctx context.Context, object metav1.Object) error {
	return call{verb: "create", method: http.MethodPost}.on(ctx, object)
}

// Update replaces an object, and so drops the fields that its type does not know.
func Update(ctx context.Context, object metav1.Object) error {
	return call{verb: "update", method: http.MethodPut}.on(ctx, object)
}

// UpdateStatus replaces an object's status.
func UpdateStatus(ctx context.Context, object metav1.Object) error {
	return call{verb: "update", method: http.MethodPut, subresource: "status"}.on(ctx, object)
}

// Apply applies an object server-side, and takes over the fields that it sets. It needs the verbs patch and create.
func Apply(ctx context.Context, object metav1.Object) error {
	return call{verb: "patch", method: http.MethodPatch, patchType: types.ApplyPatchType, query: map[string]string{"force": "true"}}.on(ctx, object)
}

// Patch sends a JSON merge patch: a map, a struct or JSON text.
func Patch(ctx context.Context, object metav1.Object, change any) error {
	body, err := patch.Lean(change)
	if _, ok := body.(tree.Object); !ok {
		return errors.Join(errors.New("the patch must be a JSON object"), err)
	}
	return call{verb: "patch", method: http.MethodPatch, patchType: types.MergePatchType, body: body}.on(ctx, object)
}

// Delete deletes an object and, in the background, what it owns. If it has a UID, a namesake is left alone.
func Delete(ctx context.Context, object metav1.Object) error {
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	if uid := object.GetUID(); uid != "" {
		options.Preconditions = &metav1.Preconditions{UID: &uid}
	}
	if postern.IsDryRun(ctx) {
		// The API server ignores the query of a deletion that has a body.
		options.DryRun = []string{metav1.DryRunAll}
	}
	_, err := call{verb: "delete", method: http.MethodDelete, body: options}.send(ctx, object)
	return err
}

type call struct {
	// verb is RBAC's word.
	verb, method, subresource string
	patchType                 types.PatchType
	query                     map[string]string
	// body is the object's, unless it is given.
	body any
}

func (c call) on(ctx context.Context, object metav1.Object) error {
	text, err := c.send(ctx, object)
	if err != nil {
		return err
	}
	return tree.DecodeInto(text, object)
}

func (c call) send(ctx context.Context, object metav1.Object) ([]byte, error) {
	scope, err := engine.ScopeOf(ctx)
	if err != nil {
		return nil, err
	}
	document, kind, err := scope.Document(object)
	if err != nil {
		return nil, err
	} else if kind.Plural == "" {
		return nil, fmt.Errorf("the kind %s is not known; call DefineKind or WithCRD", kind.Name)
	}
	client, err := clientOf(ctx, scope.Engine)
	if err != nil {
		return nil, err
	}
	request := client.Verb(c.method).AbsPath("apis", kind.Group, kind.Version).Resource(kind.Plural)
	if kind.Group == "" {
		request.AbsPath("api", kind.Version)
	}
	if request.NamespaceIfScoped(object.GetNamespace(), kind.Namespaced && object.GetNamespace() != ""); c.verb != "list" && c.verb != "create" {
		request.Name(object.GetName())
	}
	if c.subresource != "" {
		request.SubResource(c.subresource)
	}
	for name, value := range c.query {
		request.Param(name, value)
	}
	if c.method != http.MethodGet {
		if c.body == nil {
			c.body = document
		}
		if metadata, _ := document["metadata"].(tree.Object); c.patchType == types.ApplyPatchType {
			delete(metadata, "managedFields")
		}
		body, _ := json.Marshal(c.body) // Neither a tree nor the options can fail.
		request.Body(body).SetHeader("Content-Type", cmp.Or(string(c.patchType), "application/json"))
		if request.Param("fieldManager", scope.Description.FieldManager); postern.IsDryRun(ctx) {
			request.Param("dryRun", metav1.DryRunAll)
		}
	}
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return nil, c.explain(err, object)
	}
	return result.Raw()
}

// explain names the declaration that RBAC has missed.
func (c call) explain(err error, object metav1.Object) error {
	if !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), " cannot ") {
		return err
	}
	goType := reflect.TypeOf(object).Elem()
	if c.subresource != "" {
		return fmt.Errorf("%w; add postern.NeedsSubresource[%v](capability, %q, %q)", err, goType, c.subresource, c.verb)
	}
	if c.patchType == types.ApplyPatchType {
		return fmt.Errorf(`%w; add postern.Needs[%v](capability, "patch", "create")`, err, goType)
	}
	return fmt.Errorf("%w; add postern.Needs[%v](capability, %q)", err, goType, c.verb)
}
