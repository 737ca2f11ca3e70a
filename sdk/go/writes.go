package postern

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/patch"
	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/tree"
)

// What errors.Is finds in the error of a write.
var (
	// ErrConflict is for a child whose name is taken by an object that the event's does not control.
	ErrConflict = engine.ErrConflict
	// ErrGone is for an event whose object no longer exists.
	ErrGone = engine.ErrGone
)

// ApplyChildren makes these the object's only children of the kinds that the binding [Binding.Owns]. Each
// is applied server-side with the object as its owner, and those of an earlier call that are left out are
// deleted. A child is a typed object, or has apiVersion and kind. One that is given by pointer is then
// filled with what the cluster holds, its status included.
func (e *Event[T]) ApplyChildren(ctx context.Context, children ...any) error {
	if len(e.delivery.Declared.GetOwns()) == 0 {
		return errors.New("to apply children, add Owns with their kinds after Reconcile")
	}
	request := &pb.ApplyChildrenRequest{Subject: e.delivery.Subject()}
	for _, child := range children {
		document, kind, err := e.delivery.Engine.Document(child)
		if err != nil {
			return fmt.Errorf("a child cannot be applied: %w", err)
		}
		if !slices.ContainsFunc(e.delivery.Declared.Owns, kind.Is) {
			return fmt.Errorf("to apply a %s, add Owns(%q) after Reconcile", kind.Name, kind.APIVersion()+"/"+kind.Name)
		}
		request.Children = append(request.Children, tree.Append(nil, document))
	}
	response, err := engine.Write(ctx, e.delivery.Engine, "apply children", pb.OperatorClient.ApplyChildren, request)
	for i, applied := range response.GetChildren() {
		if i < len(children) && reflect.TypeOf(children[i]).Kind() == reflect.Pointer {
			err = errors.Join(err, tree.DecodeInto(applied, children[i]))
		}
	}
	return err
}

// UpdateStatus writes the object's status, unless that would change nothing. A struct is the whole status,
// so a field that it omits is removed, but its conditions count only if they differ from the event's. A map
// or JSON text is a merge patch. The binding needs [Binding.WritesStatus].
func (e *Event[T]) UpdateStatus(ctx context.Context, status any) error {
	change, err := patch.Status(status, e.delivery.Status())
	if err != nil {
		return err
	}
	return e.writeStatus(ctx, &pb.UpdateStatusRequest{Status: change})
}

// SetCondition replaces each condition of the same type in the object's status, or adds it. The watcher
// sets ObservedGeneration and LastTransitionTime. The binding needs [Binding.WritesStatus].
func (e *Event[T]) SetCondition(ctx context.Context, conditions ...metav1.Condition) error {
	request := &pb.UpdateStatusRequest{}
	for _, c := range conditions {
		request.Conditions = append(request.Conditions, &pb.Condition{
			Type: c.Type, Status: string(c.Status), Reason: c.Reason, Message: engine.ValidText(c.Message),
		})
	}
	return e.writeStatus(ctx, request)
}

func (e *Event[T]) writeStatus(ctx context.Context, request *pb.UpdateStatusRequest) error {
	if !e.delivery.Declared.GetWritesStatus() {
		return errors.New("to write the status, add WritesStatus after Reconcile or Finalize")
	}
	request.Subject = e.delivery.Subject()
	_, err := engine.Write(ctx, e.delivery.Engine, "update the status", pb.OperatorClient.UpdateStatus, request)
	return err
}

// RecordEvent records a Kubernetes Event on the object. Its type is corev1.EventTypeNormal or
// corev1.EventTypeWarning, and its reason is one word in CamelCase.
func (e *Event[T]) RecordEvent(ctx context.Context, eventType, reason, message string) error {
	if eventType != "Normal" && eventType != "Warning" {
		return fmt.Errorf("an Event's type is Normal or Warning, not %q", eventType)
	}
	_, err := engine.Write(ctx, e.delivery.Engine, "record an Event", pb.OperatorClient.RecordEvent, &pb.RecordEventRequest{
		Subject: e.delivery.Subject(), Warning: eventType == "Warning", Reason: reason, Message: engine.ValidText(message),
	})
	return err
}
