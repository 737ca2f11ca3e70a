package postern

import (
	"postern.dev/sdk/internal/authoring"
	"postern.dev/sdk/internal/pb"
)

// Binding is an action, whose options may be set. More actions may follow, with the same filter.
type Binding[T any] struct {
	actions[T]
	options  *pb.Binding
	declared *authoring.Binding
}

// Named names the action, for messages, metrics and exceptions. The default is like "mutate-pod".
func (b Binding[T]) Named(name string) Binding[T] {
	b.options.Name = name
	return b
}

// Mode says what becomes of the denials or changes of a Mutate or a Validate.
func (b Binding[T]) Mode(mode Mode) Binding[T] {
	b.options.Mode = pb.Mode(mode)
	return b
}

// OnError says what the failure of a Mutate or a Validate does. The default is the module's setting.
func (b Binding[T]) OnError(onError OnError) Binding[T] {
	b.options.OnError = pb.OnError(onError)
	return b
}

// Severity says how much the binding's findings matter, in reports. No verdict depends on it.
func (b Binding[T]) Severity(severity Severity) Binding[T] {
	b.options.Severity = pb.Severity(severity)
	return b
}

// Category is the heading under which reports list the binding, such as "Pod Security".
func (b Binding[T]) Category(category string) Binding[T] {
	b.options.Category = category
	return b
}

// Strict makes no allowance in a Validate for an existing violation, or in a Mutate for an immutable field.
func (b Binding[T]) Strict() Binding[T] {
	b.options.Strict = true
	return b
}

// ObjectOnly says that a Validate judges the object, whoever makes the request, which Go cannot find out by
// itself. Anybody may then label or scale an object that broke it before, and not only an administrator.
func (b Binding[T]) ObjectOnly() Binding[T] {
	b.declared.ObjectOnly = true
	return b
}

// Reinvoke runs a Mutate once more if it, or a later mutation of this backend, changes the object.
func (b Binding[T]) Reinvoke() Binding[T] {
	b.options.Reinvoke = true
	return b
}

// Queue says which calls of a Reconcile wait for each other.
func (b Binding[T]) Queue(queue Queue) Binding[T] {
	b.options.Queue = pb.Queue(queue)
	return b
}

// Finalizer names the finalizer of a Finalize, such as "example.com/cleanup", in place of the module's own.
func (b Binding[T]) Finalizer(name string) Binding[T] {
	b.options.Finalizer = name
	return b
}

// Mode is how far a binding's findings count.
type Mode int32

const (
	// ModeEnforce refuses a request that is denied, and makes a change. It is the default.
	ModeEnforce = Mode(pb.Mode_MODE_ENFORCE)
	// ModeWarn turns a denial or a change into a warning to the client.
	ModeWarn = Mode(pb.Mode_MODE_WARN)
	// ModeAudit turns it into an audit annotation.
	ModeAudit = Mode(pb.Mode_MODE_AUDIT)
)

// Severity is how much a binding's findings matter.
type Severity int32

// The severities of policy reports.
const (
	SeverityInfo     = Severity(pb.Severity_SEVERITY_INFO)
	SeverityLow      = Severity(pb.Severity_SEVERITY_LOW)
	SeverityMedium   = Severity(pb.Severity_SEVERITY_MEDIUM)
	SeverityHigh     = Severity(pb.Severity_SEVERITY_HIGH)
	SeverityCritical = Severity(pb.Severity_SEVERITY_CRITICAL)
)

// OnError is what a binding's failure does to a request.
type OnError int32

const (
	// OnErrorReject denies, unless the binding's mode is warn or audit.
	OnErrorReject = OnError(pb.OnError_ON_ERROR_REJECT)
	// OnErrorAudit allows, with a warning and an audit annotation.
	OnErrorAudit = OnError(pb.OnError_ON_ERROR_AUDIT)
	// OnErrorIgnore allows, with a warning.
	OnErrorIgnore = OnError(pb.OnError_ON_ERROR_IGNORE)
)

// Queue is the calls of a capability's reconcilers that run one at a time, in order.
type Queue int32

const (
	// QueueObject is those for one object. It is the default.
	QueueObject = Queue(pb.Queue_QUEUE_OBJECT)
	// QueueKindAndNamespace is those for one kind in one namespace.
	QueueKindAndNamespace = Queue(pb.Queue_QUEUE_KIND_AND_NAMESPACE)
	// QueueKind is those for one kind.
	QueueKind = Queue(pb.Queue_QUEUE_KIND)
	// QueueGlobal is all of them.
	QueueGlobal = Queue(pb.Queue_QUEUE_GLOBAL)
)
