package postern

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"postern.dev/sdk/internal/authoring"
	"postern.dev/sdk/internal/pb"
)

// Filter selects objects for the actions that follow it. All of its parts must hold; of several events,
// names, namespaces or regular expressions, one is enough. Each method gives a narrower copy.
type Filter[T any] struct{ actions[T] }

// When begins a binding for the kind that T stands for: a type of k8s.io/api, or one given to [DefineKind].
func When[T any, _ Object[T]](c *Capability) Filter[T] {
	return Filter[T]{actions[T]{c.spec, authoring.Terms{Kind: authoring.KindName{Type: reflect.TypeFor[T]()}}}}
}

// WhenKind begins a binding without a Go type: "Pod", "group/version/Kind", "workloads" or "*". A custom
// kind also needs [Filter.Plural] or [Capability.WithCRD].
func WhenKind(c *Capability, kind string) Filter[unstructured.Unstructured] {
	return Filter[unstructured.Unstructured]{actions[unstructured.Unstructured]{c.spec, authoring.Terms{Kind: authoring.KindName{Text: kind}}}}
}

// Subresource selects a subresource in place of the object itself. Sent is what arrives, such as
// autoscalingv1.Scale for "scale".
func Subresource[Sent, T any](parent Filter[T], name string) Filter[Sent] {
	parent.terms.Subresources = with(parent.terms.Subresources, name)
	return Filter[Sent]{actions[Sent](parent.actions)}
}

// with appends to a copy, since two filters may come from one.
func with[E any](list []E, more ...E) []E { return append(slices.Clip(list), more...) }

func (f Filter[T]) on(event pb.Operation) Filter[T] {
	f.terms.Events = with(f.terms.Events, event)
	return f
}

// Plural is the resource name of a custom kind, such as "widgets".
func (f Filter[T]) Plural(plural string) Filter[T] {
	f.terms.Kind.Plural = plural
	return f
}

// IsCreated selects creations.
func (f Filter[T]) IsCreated() Filter[T] { return f.on(pb.Operation_OPERATION_CREATE) }

// IsUpdated selects updates and patches.
func (f Filter[T]) IsUpdated() Filter[T] { return f.on(pb.Operation_OPERATION_UPDATE) }

// IsCreatedOrUpdated selects both.
func (f Filter[T]) IsCreatedOrUpdated() Filter[T] { return f.IsCreated().IsUpdated() }

// IsDeleted selects deletions.
func (f Filter[T]) IsDeleted() Filter[T] { return f.on(pb.Operation_OPERATION_DELETE) }

// IsConnected selects connections to a subresource, such as "exec".
func (f Filter[T]) IsConnected() Filter[T] { return f.on(pb.Operation_OPERATION_CONNECT) }

// WithName selects objects by name.
func (f Filter[T]) WithName(name string, more ...string) Filter[T] {
	f.terms.Names = append(with(f.terms.Names, name), more...)
	return f
}

// WithNameRegex selects them by an RE2 expression, which is not anchored.
func (f Filter[T]) WithNameRegex(pattern string) Filter[T] {
	f.terms.NameRegexes = with(f.terms.NameRegexes, pattern)
	return f
}

// InNamespace selects objects by namespace. A Namespace counts as being in itself.
func (f Filter[T]) InNamespace(namespace string, more ...string) Filter[T] {
	f.terms.Namespaces = append(with(f.terms.Namespaces, namespace), more...)
	return f
}

// InNamespaceRegex selects them by an RE2 expression, which is not anchored.
func (f Filter[T]) InNamespaceRegex(pattern string) Filter[T] {
	f.terms.NamespaceRegexes = with(f.terms.NamespaceRegexes, pattern)
	return f
}

// WithLabel selects objects that have this label. An empty value means any value.
func (f Filter[T]) WithLabel(key, value string) Filter[T] {
	f.terms.Labels = with(f.terms.Labels, [2]string{key, value})
	return f
}

// WithAnnotation selects objects that have this annotation. An empty value means any value.
func (f Filter[T]) WithAnnotation(key, value string) Filter[T] {
	f.terms.Annotations = with(f.terms.Annotations, [2]string{key, value})
	return f
}

// Deleting selects objects that have a deletion timestamp or, if false, have none.
func (f Filter[T]) Deleting(deleting bool) Filter[T] {
	f.terms.Deleting = &deleting
	return f
}
