// Package authoring checks a backend as it was written, and turns it into a program for the engine.
package authoring

import (
	"context"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/pb"
)

// Backend is what one process serves.
type Backend struct {
	Name            string
	Capabilities    []*Capability
	OnError         pb.OnError
	Timeout         time.Duration
	Ignored         []string
	JudgeKubeSystem bool
	Before, After   []func(context.Context, engine.Admission) (engine.None, error)
}

// Capability is a named group of bindings and schedules.
type Capability struct {
	Name, Description string
	Namespaces        []string
	UsesStore         bool
	Bindings          []*Binding
	Schedules         []*Schedule
	OnReady           []func(context.Context, engine.None) (engine.None, error)
	CRDs              []CRD
	Definitions       []KindName
	Reads             []reflect.Type
	Needs             []Need
	Rules             []*pb.AccessRule
}

// KindName names a kind in words or by a Go type or, to define that type, both ways.
type KindName struct {
	Type         reflect.Type
	Text, Plural string
}

// Need is access to a kind, or to one of its subresources.
type Need struct {
	Type        reflect.Type
	Subresource string
	Verbs       []string
}

// Terms is a filter as it was written.
type Terms struct {
	Kind                         KindName
	Events                       []pb.Operation
	Subresources                 []string
	Names, NameRegexes           []string
	Namespaces, NamespaceRegexes []string
	Labels, Annotations          [][2]string
	Deleting                     *bool
}

// Binding is one action. It has Admit or Deliver, as its phase asks.
type Binding struct {
	Terms Terms
	// Options lacks the filter, and may lack the name.
	Options *pb.Binding
	Admit   func(context.Context, engine.Admission) (engine.Result, error)
	Deliver func(context.Context, engine.Delivery) (engine.Delivered, error)
	// ObjectOnly says that its denials rest on the object alone.
	ObjectOnly bool
	Owns       []KindName
	Watches    []Mapping
}

// Mapping leads from an object of one kind to those that a reconciler should get.
type Mapping struct {
	Kind KindName
	Map  func(context.Context, *pb.HandleRequest) ([]types.NamespacedName, error)
}

// CRD is a CustomResourceDefinition as it was given.
type CRD struct {
	Source    any
	Installed bool
}

// Schedule is work that runs by the clock.
type Schedule struct {
	Name, Cron  string
	Every       time.Duration
	StartTime   time.Time
	Completions uint64
	Run         func(context.Context, *pb.RunRequest) (engine.None, error)
}

// Source is a backend or a capability. A public type becomes one by embedding a Handle, and so shows
// its declarations to package posterntest and to nobody else.
type Source interface{ declared() *Backend }

// Handle holds declarations.
type Handle struct{ backend *Backend }

// NewHandle begins a backend, with the default settings.
func NewHandle(name string, capabilities ...*Capability) (Handle, *Backend) {
	backend := &Backend{Name: name, Capabilities: capabilities, Timeout: 10 * time.Second}
	return Handle{backend}, backend
}

func (h Handle) declared() *Backend { return h.backend }
