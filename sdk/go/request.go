package postern

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/tree"
)

// Operation is what is done to an object.
type Operation string

// The operations, as Kubernetes spells them.
const (
	Create  Operation = "CREATE"
	Update  Operation = "UPDATE"
	Delete  Operation = "DELETE"
	Connect Operation = "CONNECT"
)

// Phase is a pass of admission.
type Phase string

// The passes, in their order.
const (
	PhaseMutate   Phase = "mutate"
	PhaseValidate Phase = "validate"
)

// Request is a request to admit a T. Each callback has a copy of its own.
type Request[T any] struct {
	// Object is the new object, with earlier mutations made. On DELETE, it is the one that is being deleted.
	Object    *T
	Phase     Phase
	Operation Operation
	// Name is empty for a mutation under generateName.
	Name string
	// Namespace counts a Namespace as being in itself.
	Namespace string
	// Subresource is such as "scale", or empty for the object itself.
	Subresource string
	// User is who made the request.
	User authenticationv1.UserInfo

	review *engine.Review
}

func newRequest[T any](admission engine.Admission) (*Request[T], error) {
	if admission.Object == nil {
		return nil, errors.New("the request has no object")
	}
	object, err := tree.Copy[T](admission.Object)
	if err != nil {
		return nil, err
	}
	review := admission.Review
	request := &Request[T]{
		Object: object, Phase: Phase(engine.ActionOf(admission.Phase)), Operation: Operation(review.Operation),
		Name: review.Name, Namespace: review.Namespace, Subresource: review.Subresource, review: review,
	}
	if review.User != nil {
		user, err := tree.Copy[authenticationv1.UserInfo](review.User)
		if err != nil {
			return nil, err
		}
		request.User = *user
	}
	return request, nil
}

// OldObject is the stored object on UPDATE and DELETE, and otherwise nil. It fails if that does not fit T.
func (r *Request[T]) OldObject() (*T, error) {
	if r.review.OldObject == nil {
		return nil, nil
	}
	return tree.Copy[T](r.review.OldObject)
}

// Raw is the whole AdmissionRequest as the API server sent it, with the fields that T does not know.
func (r *Request[T]) Raw() json.RawMessage { return bytes.Clone(r.review.Request) }

// Label gives the value of one of the object's labels, and whether it has it.
func (r *Request[T]) Label(key string) (string, bool) {
	value, ok := r.metadata().GetLabels()[key]
	return value, ok
}

// Annotation gives the value of one of the object's annotations, and whether it has it.
func (r *Request[T]) Annotation(key string) (string, bool) {
	value, ok := r.metadata().GetAnnotations()[key]
	return value, ok
}

// metadata is empty for what has none, such as the options of exec.
func (r *Request[T]) metadata() metav1.Object {
	if object, ok := any(r.Object).(metav1.Object); ok {
		return object
	}
	return &metav1.ObjectMeta{}
}

// IsDryRun says whether ctx belongs to an admission request that will not be stored. The store then
// writes nothing; any other side effect is the callback's to leave out.
func IsDryRun(ctx context.Context) bool { return engine.IsDryRun(ctx) }
