package engine

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/tree"
)

// For a caller that sets no deadline.
const longestDelivery = 24 * time.Hour

// Delivery is what a watching, reconciling or finalizing binding of any type receives.
type Delivery struct {
	*pb.HandleRequest
	Engine   *Engine
	Declared *pb.Binding
}

// Delivered is what is to follow a delivery that succeeded.
type Delivered struct {
	AgainAfter time.Duration
	Enqueue    []*pb.Enqueue
}

// Subject names the object as it came, whatever the callback has done to its copy.
func (d Delivery) Subject() *pb.Subject {
	var head metav1.PartialObjectMetadata
	_ = tree.DecodeInto(d.GetObject(), &head) // The watcher refuses a subject that lacks its names.
	return &pb.Subject{
		Binding: d.GetBinding().GetId(), ApiVersion: head.APIVersion, Kind: head.Kind,
		Namespace: head.Namespace, Name: head.Name, Uid: string(head.UID), Generation: head.Generation,
	}
}

// Status is the object's, as it came.
func (d Delivery) Status() any {
	object, _ := tree.Parse(d.GetObject())
	return tree.At(object, "status")
}

// Handle implements postern.v1.Evaluator.
func (e *Engine) Handle(ctx context.Context, request *pb.HandleRequest) (*pb.HandleResponse, error) {
	return answer(ctx, e, "Handle", request.Revision, longestDelivery, func(ctx context.Context) (*pb.HandleResponse, error) {
		return e.deliver(ctx, request, false), nil
	})
}

// Finalize implements postern.v1.Evaluator.
func (e *Engine) Finalize(ctx context.Context, request *pb.FinalizeRequest) (*pb.FinalizeResponse, error) {
	return answer(ctx, e, "Finalize", request.Revision, longestDelivery, func(ctx context.Context) (*pb.FinalizeResponse, error) {
		deletion := &pb.HandleRequest{
			Binding: request.Binding, Operation: pb.Operation_OPERATION_DELETE, Object: request.Object, Failures: request.Failures,
		}
		return &pb.FinalizeResponse{Handled: e.deliver(ctx, deletion, true).Handled}, nil
	})
}

// Run implements postern.v1.Evaluator.
func (e *Engine) Run(ctx context.Context, request *pb.RunRequest) (*pb.RunResponse, error) {
	return answer(ctx, e, "Run", request.Revision, longestDelivery, func(ctx context.Context) (*pb.RunResponse, error) {
		ctx, end := startBinding(ctx, "schedule", request.Schedule)
		err := errors.New("there is no such schedule")
		if schedule := e.Schedules[request.Schedule]; schedule != nil {
			_, err = schedule.call(ctx, e, request)
		}
		return &pb.RunResponse{Handled: handled(0, err, end)}, nil
	})
}

func (e *Engine) deliver(ctx context.Context, request *pb.HandleRequest, finalizing bool) *pb.HandleResponse {
	id := request.Binding.GetId()
	binding := e.Others[id]
	if binding == nil || binding.Deliver == nil || (binding.Phase == pb.Phase_PHASE_FINALIZE) != finalizing {
		return &pb.HandleResponse{Handled: handled(0, errors.New("there is no such binding"), func(string) {})}
	}
	ctx, end := startBinding(ctx, ActionOf(binding.Phase), id)
	result, err := binding.Deliver.call(ctx, e, Delivery{HandleRequest: request, Engine: e, Declared: binding.Binding})
	if err != nil {
		result = Delivered{}
	}
	return &pb.HandleResponse{Handled: handled(result.AgainAfter, err, end), Enqueue: result.Enqueue}
}

func handled(again time.Duration, err error, endSpan func(verdict string)) *pb.Handled {
	if err != nil {
		endSpan("failed")
		return &pb.Handled{Result: &pb.Handled_Failure{Failure: &pb.Failure{Cause: err.Error(), Permanent: errors.As(err, new(Permanent))}}}
	}
	endSpan("done")
	return &pb.Handled{Result: &pb.Handled_Done{Done: &pb.Done{AgainAfterMillis: uint64(again.Milliseconds())}}}
}
