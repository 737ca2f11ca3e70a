package posterntest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/tree"
)

func (c *cluster) find(subject *pb.Subject) (*stored, error) {
	for _, held := range c.objects {
		if tree.Text(held.object, "metadata", "uid") == subject.Uid && held.name == subject.Name && held.kind.Name == subject.Kind {
			return held, nil
		}
	}
	return nil, status.Errorf(codes.NotFound, "there is no %s %s", subject.Kind, subject.Name)
}

// ApplyChildren follows operator.proto, as do the other two.
func (c *cluster) ApplyChildren(_ context.Context, request *pb.ApplyChildrenRequest) (*pb.ApplyChildrenResponse, error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	subject := request.Subject
	owner, err := c.find(subject)
	if err != nil || tree.At(owner.object, "metadata", "deletionTimestamp") != nil {
		return &pb.ApplyChildrenResponse{Children: request.Children}, err
	}
	children := make([]*stored, len(request.Children))
	for i, text := range request.Children {
		if children[i], err = c.readChild(text, subject); err != nil {
			return nil, status.Error(codes.InvalidArgument, err.Error())
		}
	}
	response, wanted := &pb.ApplyChildrenResponse{}, map[key]bool{}
	isOwn := func(held *stored) bool { return tree.Text(controllerOf(held.object), "uid") == subject.Uid }
	var conflicts []string
	for _, child := range children {
		wanted[child.key] = true
		if held := c.objects[child.key]; held != nil && !isOwn(held) {
			c.writes.Conflicts = append(c.writes.Conflicts, held.String())
			conflicts = append(conflicts, fmt.Sprintf("%v belongs to %s", held, cmp.Or(tree.Text(controllerOf(held.object), "name"), "nobody")))
			continue
		} else if held != nil && held.object["status"] != nil {
			child.object["status"] = held.object["status"]
		}
		c.put(child.kind, child.object).binding = subject.Binding
		c.writes.Applied = append(c.writes.Applied, child.String())
		response.Children = append(response.Children, tree.Append(nil, child.object))
	}
	for _, held := range c.sorted() {
		isOwned := slices.ContainsFunc(c.engine.Others[subject.Binding].Owns, held.kind.Is)
		if isOwned && isOwn(held) && !wanted[held.key] && cmp.Or(held.binding, subject.Binding) == subject.Binding {
			c.remove(held)
			c.writes.Deleted = append(c.writes.Deleted, held.String())
		}
	}
	if conflicts != nil {
		return nil, status.Error(codes.FailedPrecondition, strings.Join(conflicts, "; "))
	}
	return response, nil
}

func (c *cluster) readChild(text []byte, subject *pb.Subject) (*stored, error) {
	object, kind, err := c.document(text)
	if err != nil {
		return nil, err
	}
	metadata, own := metadataOf(object), keyOf(kind, object)
	switch {
	case own.name == "":
		return nil, fmt.Errorf("a %s has no metadata.name", kind.Name)
	case subject.Namespace == "":
	case !kind.Namespaced || cmp.Or(own.namespace, subject.Namespace) != subject.Namespace:
		return nil, fmt.Errorf("the %s %s must be in its owner's namespace, %s", kind.Name, own.name, subject.Namespace)
	default:
		metadata["namespace"] = subject.Namespace
	}
	delete(object, "status")
	delete(metadata, "uid")
	others := slices.DeleteFunc(tree.List(metadata, "ownerReferences"), func(owner any) bool { return tree.Text(owner, "uid") == subject.Uid })
	metadata["ownerReferences"] = append(others, tree.Object{
		"apiVersion": subject.ApiVersion, "kind": subject.Kind, "name": subject.Name, "uid": subject.Uid, "controller": true,
	})
	return &stored{key: keyOf(kind, object), kind: kind, object: object}, nil
}

func (c *cluster) UpdateStatus(_ context.Context, request *pb.UpdateStatusRequest) (*pb.UpdateStatusResponse, error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	held, err := c.find(request.Subject)
	if err != nil {
		return nil, err
	}
	former := held.object["status"]
	next, err := mergePatch(former, []byte(cmp.Or(string(request.Status), "{}")))
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	for _, condition := range request.Conditions {
		if condition.Type == "" || !slices.Contains([]string{"True", "False", "Unknown"}, condition.Status) {
			return nil, status.Errorf(codes.InvalidArgument, "the condition %q needs a type, and the status True, False or Unknown", condition.Type)
		}
		next["conditions"] = withCondition(tree.List(next, "conditions"), condition, request.Subject.Generation)
	}
	if !tree.Equal(next, former) && (former != nil || len(next) > 0) {
		held.object["status"], c.writes.Status = next, tree.Append(nil, next)
		c.put(held.kind, held.object)
	}
	return &pb.UpdateStatusResponse{}, nil
}

func withCondition(all []any, wanted *pb.Condition, generation int64) []any {
	condition := tree.Object{
		"type": wanted.Type, "status": wanted.Status, "reason": wanted.Reason, "message": wanted.Message,
		"lastTransitionTime": time.Now().UTC().Format(time.RFC3339),
	}
	if generation > 0 {
		condition["observedGeneration"] = json.Number(strconv.FormatInt(generation, 10))
	}
	place := slices.IndexFunc(all, func(other any) bool { return tree.Text(other, "type") == wanted.Type })
	if place < 0 {
		return append(all, condition)
	}
	if since := tree.At(all[place], "lastTransitionTime"); since != nil && tree.Text(all[place], "status") == wanted.Status {
		condition["lastTransitionTime"] = since
	}
	all[place] = condition
	return all
}

func (c *cluster) RecordEvent(_ context.Context, request *pb.RecordEventRequest) (*pb.RecordEventResponse, error) {
	c.lock.Lock()
	defer c.lock.Unlock()
	event := Event{"Normal", request.Reason, request.Message}
	if request.Warning {
		event.Type = "Warning"
	}
	c.writes.Events = append(c.writes.Events, event)
	return &pb.RecordEventResponse{}, nil
}
