// Package engine answers the gateway and the watcher by running callbacks.
package engine

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"postern.dev/sdk/internal/kinds"
	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/reads"
	"postern.dev/sdk/internal/store"
	"postern.dev/sdk/internal/telemetry"
	"postern.dev/sdk/internal/transport"
)

// The time kept for sending what is known when the deadline comes.
const answerMargin = 250 * time.Millisecond

// Program is a backend that has passed its checks.
type Program struct {
	Description *pb.DescribeResponse
	Kinds       kinds.Catalog
	// By id. A mutation and a validation may share one, so mutations stand apart.
	Mutations, Others map[string]*Binding
	Schedules         map[string]*Callback[*pb.RunRequest, None]
	Before, After     []*Callback[Admission, None]
	OnReady           []*Callback[None, None]
}

// None is the input or the result of a callback that has none.
type None = struct{}

// Binding has Admit or Deliver, as its phase asks.
type Binding struct {
	*pb.Binding
	Admit   *Callback[Admission, Result]
	Deliver *Callback[Delivery, Delivered]
	// SkipsOwned leaves alone what a controller owns, Pods aside.
	SkipsOwned bool
	// ObjectOnly says that its denials rest on the object alone.
	ObjectOnly bool
}

// Engine is a backend at work.
type Engine struct {
	pb.UnimplementedEvaluatorServer
	*Program
	// Reads has a copy of each declared kind, by ReadKey.
	Reads map[string]*reads.Copy
	// Cluster takes the API server's place in tests.
	Cluster http.RoundTripper
	// watcher may be nil.
	watcher *transport.Replicas
	// stores has the capabilities that use one. Without a watcher, their copies are nil.
	stores      map[string]*store.Copy
	concurrency int
	hooks       hookCount
}

// New follows the stores and the declared kinds until ctx ends. The watcher may be nil.
func New(ctx context.Context, program *Program, watcher *transport.Replicas, concurrency int, follow Follower) *Engine {
	e := &Engine{Program: program, watcher: watcher, Reads: map[string]*reads.Copy{}, stores: map[string]*store.Copy{}, concurrency: concurrency}
	for _, capability := range program.Description.Capabilities {
		if capability.UsesStore && watcher != nil {
			e.stores[capability.Name] = store.Follow(ctx, watcher, capability.Name)
		} else if capability.UsesStore {
			e.stores[capability.Name] = nil
		}
	}
	for _, kind := range program.Description.Reads {
		e.Reads[ReadKey(kind.Group, kind.Version, kind.Kind)] = follow(ctx, watcher, kind)
	}
	return e
}

// Follower makes the copy of one kind.
type Follower = func(context.Context, *transport.Replicas, *pb.ClusterKind) *reads.Copy

// ReadKey names a kind in Engine.Reads.
func ReadKey(group, version, kind string) string { return group + "/" + version + "/" + kind }

// Describe implements postern.v1.Evaluator.
func (e *Engine) Describe(_ context.Context, request *pb.DescribeRequest) (*pb.DescribeResponse, error) {
	if request.KnownRevision == e.Description.Revision {
		return &pb.DescribeResponse{Revision: request.KnownRevision, AdmitsOnStream: true, CancelsOnStream: true}, nil
	}
	return e.Description, nil
}

// AnnounceReady runs every OnReady hook, each once its store can be read, and reports those that fail.
func (e *Engine) AnnounceReady(ctx context.Context, report func(error)) {
	var running sync.WaitGroup
	for _, hook := range e.OnReady {
		running.Go(func() {
			if e.AwaitStore(ctx, hook.Capability); ctx.Err() != nil {
				return
			}
			if _, err := hook.call(ctx, e, None{}); err != nil && ctx.Err() == nil {
				report(fmt.Errorf("an OnReady hook of %q failed: %w", hook.Capability, err))
			}
		})
	}
	running.Wait()
}

// AwaitStore waits until a capability's store can be read from its copy, if it has one.
func (e *Engine) AwaitStore(ctx context.Context, capability string) {
	if local := e.stores[capability]; local != nil {
		select {
		case <-local.Synced:
		case <-ctx.Done():
		}
	}
}

// Store gives a capability's copy, or says why there is none.
func (e *Engine) Store(capability string) (*store.Copy, error) {
	local, declared := e.stores[capability]
	switch {
	case capability == "":
		return nil, errors.New("a hook around admission belongs to no capability, and so has no store")
	case !declared:
		return nil, fmt.Errorf("the capability %q has no store; call WithStore on it", capability)
	case local == nil:
		return nil, errors.New("the store needs the watcher; set POSTERN_WATCHER to its URL")
	}
	return local, nil
}

// answer runs one call under its span, with a deadline that leaves time to send the answer.
func answer[Response any](
	ctx context.Context, e *Engine, method, revision string, longest time.Duration, work func(context.Context) (Response, error),
) (response Response, err error) {
	if revision != e.Description.Revision {
		return response, status.Error(codes.FailedPrecondition, "this replica has another revision; describe it again")
	}
	ctx, span := telemetry.Start(telemetry.Incoming(ctx), "postern.v1.Evaluator/"+method, trace.SpanKindServer)
	defer func() { telemetry.End(span, err != nil, "the call failed") }()
	if deadline, ok := ctx.Deadline(); ok {
		longest = min(longest, time.Until(deadline))
	}
	ctx, cancel := context.WithTimeout(ctx, longest-min(answerMargin, longest/4))
	defer cancel()
	return work(ctx)
}

func startBinding(ctx context.Context, action, id string) (context.Context, func(verdict string)) {
	if !trace.SpanFromContext(ctx).IsRecording() {
		return ctx, func(string) {}
	}
	ctx, span := telemetry.Start(ctx, action+" "+id, trace.SpanKindInternal, attribute.String("postern.binding", id))
	return ctx, func(verdict string) {
		span.SetAttributes(attribute.String("postern.verdict", verdict))
		telemetry.End(span, verdict == "failed", "the binding failed")
	}
}
