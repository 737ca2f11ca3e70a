package postern

import (
	"context"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"postern.dev/sdk/internal/authoring"
	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/pb"
)

// Object holds for a struct T with Kubernetes' metadata, such as corev1.Pod. Go infers it from T.
type Object[T any] interface {
	*T
	metav1.Object
}

// Capability is a named group of bindings and schedules, which share a store.
type Capability struct {
	handle
	spec *authoring.Capability
}

// NewCapability takes a name that is unique in the module: lower-case letters, digits and "-".
func NewCapability(name string) *Capability {
	c := &Capability{spec: &authoring.Capability{Name: name}}
	c.handle, _ = authoring.NewHandle("backend", c.spec)
	return c
}

// Description says what it is for, to people.
func (c *Capability) Description(description string) *Capability {
	c.spec.Description = description
	return c
}

// Namespaces bounds every binding to these namespaces.
func (c *Capability) Namespaces(namespaces ...string) *Capability {
	c.spec.Namespaces = append(c.spec.Namespaces, namespaces...)
	return c
}

// WithStore says that it uses [StoreFrom], and so needs the watcher.
func (c *Capability) WithStore() *Capability {
	c.spec.UsesStore = true
	return c
}

// WithCRD makes a custom kind's plural, merge keys, scope and subresources known. It takes a
// CustomResourceDefinition as a Go value or as YAML or JSON text, and installs nothing.
func (c *Capability) WithCRD(definition any) *Capability {
	c.spec.CRDs = append(c.spec.CRDs, authoring.CRD{Source: definition})
	return c
}

// Defines is [Capability.WithCRD] for a kind that this module brings. `postern dev` and the chart install
// and upgrade the definition, and never delete it.
func (c *Capability) Defines(definition any) *Capability {
	c.spec.CRDs = append(c.spec.CRDs, authoring.CRD{Source: definition, Installed: true})
	return c
}

// OnReady runs once in every replica, when it serves and the store, if used, can be read. Requests do
// not wait for it. It may go on until its context ends, which is when the backend stops.
func (c *Capability) OnReady(hook func(context.Context) error) *Capability {
	c.spec.OnReady = append(c.spec.OnReady, func(ctx context.Context, _ engine.None) (engine.None, error) {
		return engine.None{}, hook(ctx)
	})
	return c
}

// DefineKind says which kind a Go type stands for throughout the backend, such as
// "example.com/v1/Website" and "websites". The types of k8s.io/api need none.
func DefineKind[T any, _ Object[T]](c *Capability, kind, plural string) {
	c.spec.Definitions = append(c.spec.Definitions, authoring.KindName{Type: reflect.TypeFor[T](), Text: kind, Plural: plural})
}

// Reads says that the capability uses [Read] or [ReadAll] on this kind. The watcher refuses any other.
func Reads[T any, _ Object[T]](c *Capability) {
	c.spec.Reads = append(c.spec.Reads, reflect.TypeFor[T]())
}

// Needs says what the capability does to this kind through package kube or a client of its own,
// for its RBAC rules.
func Needs[T any, P Object[T]](c *Capability, verbs ...string) {
	NeedsSubresource[T, P](c, "", verbs...)
}

// NeedsSubresource is [Needs] for a subresource, such as "status".
func NeedsSubresource[T any, _ Object[T]](c *Capability, subresource string, verbs ...string) {
	c.spec.Needs = append(c.spec.Needs, authoring.Need{Type: reflect.TypeFor[T](), Subresource: subresource, Verbs: verbs})
}

// AccessRule is a Kubernetes RBAC rule. The core group is "".
type AccessRule struct {
	APIGroups, Resources, Verbs, ResourceNames []string
}

// NeedsRule is [Needs] with any RBAC rule.
func (c *Capability) NeedsRule(rule AccessRule) *Capability {
	c.spec.Rules = append(c.spec.Rules, &pb.AccessRule{
		ApiGroups: rule.APIGroups, Resources: rule.Resources, Verbs: rule.Verbs, ResourceNames: rule.ResourceNames,
	})
	return c
}
