package posterntest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/tree"
)

var apiPath = regexp.MustCompile(`^/(?:api|apis/([^/]+))/[^/]+(?:/namespaces/([^/]+))??/([^/]+)(?:/([^/]+)(/status)?)?$`)

// RoundTrip answers package kube from the objects in memory, within the rights that the backend declares.
func (c *cluster) RoundTrip(request *http.Request) (*http.Response, error) {
	var body []byte
	if request.Body != nil {
		defer request.Body.Close()
		body, _ = io.ReadAll(request.Body) // It is in memory.
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	response := httptest.NewRecorder()
	response.Header().Set("Content-Type", "application/json")
	answer, refusal := c.serve(request, body)
	if refusal != nil {
		refusal.ErrStatus.APIVersion, refusal.ErrStatus.Kind = "v1", "Status"
		response.WriteHeader(int(refusal.ErrStatus.Code))
		answer = refusal.ErrStatus
	}
	err := json.NewEncoder(response).Encode(answer)
	return response.Result(), err
}

func (c *cluster) serve(request *http.Request, body []byte) (any, *apierrors.StatusError) {
	parts := apiPath.FindStringSubmatch(request.URL.Path)
	if parts == nil || request.URL.Query().Has("watch") {
		return nil, apierrors.NewBadRequest("posterntest does not serve " + request.URL.String())
	}
	at, subresource := key{parts[1], parts[3], parts[2], parts[4]}, parts[5]
	verb := cmp.Or(map[string]string{"POST": "create", "PUT": "update"}[request.Method], strings.ToLower(request.Method))
	if verb == "get" && at.name == "" {
		verb = "list"
	}
	resource, held := schema.GroupResource{Group: at.group, Resource: at.plural}, c.objects[at]
	creates := verb == "create" || held == nil && strings.Contains(request.Header.Get("Content-Type"), "apply-patch")
	switch {
	case !c.allows(verb, at, subresource) || creates && !c.allows("create", at, subresource):
		return nil, apierrors.NewForbidden(resource, at.name, errors.New("the backend cannot "+verb+" it"))
	case verb == "list":
		return c.list(at, request.URL.Query().Get("labelSelector"))
	case held == nil && !creates:
		return nil, apierrors.NewNotFound(resource, at.name)
	case verb == "get":
		return held.object, nil
	}
	next, err := c.changed(held, verb, subresource, body)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	if creates && c.objects[next.key] != nil {
		return nil, apierrors.NewAlreadyExists(resource, next.name)
	}
	if !request.URL.Query().Has("dryRun") {
		c.writes.Calls = append(c.writes.Calls, verb+" "+next.String()+subresource)
		if c.put(next.kind, next.object); verb == "delete" {
			c.remove(next)
		}
	}
	return next.object, nil
}

// changed is what a write makes of an object. Applying counts as a merge patch.
func (c *cluster) changed(held *stored, verb, subresource string, body []byte) (*stored, error) {
	if verb == "delete" {
		return held, nil
	}
	var source any = body
	if held != nil && verb == "patch" {
		merged, err := mergePatch(held.object, body)
		if source = merged; err != nil {
			return nil, err
		}
	}
	object, kind, err := c.document(source)
	if err != nil {
		return nil, err
	}
	if status := object["status"]; held != nil && subresource != "" {
		object = maps.Clone(held.object)
		object["status"] = status
	}
	if prefix := tree.Text(object, "metadata", "generateName"); tree.Text(object, "metadata", "name") == "" {
		c.generated++
		metadataOf(object)["name"] = fmt.Sprintf("%s%05d", prefix, c.generated)
	}
	return &stored{key: keyOf(kind, object), kind: kind, object: object}, nil
}

func (c *cluster) allows(verb string, at key, subresource string) bool {
	has := func(list []string, value string) bool {
		return slices.Contains(list, value) || slices.Contains(list, "*")
	}
	return slices.ContainsFunc(c.engine.Description.Access, func(rule *pb.AccessRule) bool {
		return has(rule.Verbs, verb) && has(rule.ApiGroups, at.group) && has(rule.Resources, at.plural+subresource) && isListed(rule.ResourceNames, at.name)
	})
}

func (c *cluster) list(at key, selectorText string) (any, *apierrors.StatusError) {
	selector, err := labels.Parse(selectorText)
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	items := []any{}
	for _, held := range c.sorted() {
		own, set := tree.At(held.object, "metadata", "labels"), labels.Set{}
		for _, name := range tree.Names(own) {
			set[name] = tree.Text(own, name)
		}
		if held.group == at.group && held.plural == at.plural && cmp.Or(at.namespace, held.namespace) == held.namespace && selector.Matches(set) {
			items = append(items, held.object)
		}
	}
	return tree.Object{"items": items}, nil
}
