package engine

import (
	"context"
	"errors"
	"time"

	"postern.dev/sdk/internal/pb"
)

// For a caller that sets no deadline.
const longestDelivery = 24 * time.Hour

// Handle implements postern.v1.Evaluator.
func (e *Engine) Handle(ctx context.Context, request *pb.HandleRequest) (*pb.HandleResponse, error) {
	return answer(ctx, e, "Handle", request.Revision, longestDelivery, func(ctx context.Context) (*pb.HandleResponse, error) {
		return &pb.HandleResponse{Handled: e.deliver(ctx, request, false)}, nil
	})
}

// Finalize implements postern.v1.Evaluator.
func (e *Engine) Finalize(ctx context.Context, request *pb.FinalizeRequest) (*pb.FinalizeResponse, error) {
	return answer(ctx, e, "Finalize", request.Revision, longestDelivery, func(ctx context.Context) (*pb.FinalizeResponse, error) {
		deletion := &pb.HandleRequest{
			Binding: request.Binding, Operation: pb.Operation_OPERATION_DELETE, Object: request.Object, Failures: request.Failures,
		}
		return &pb.FinalizeResponse{Handled: e.deliver(ctx, deletion, true)}, nil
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

func (e *Engine) deliver(ctx context.Context, request *pb.HandleRequest, finalizing bool) *pb.Handled {
	id := request.Binding.GetId()
	binding := e.Others[id]
	if binding == nil || binding.Deliver == nil || (binding.Phase == pb.Phase_PHASE_FINALIZE) != finalizing {
		return handled(0, errors.New("there is no such binding"), func(string) {})
	}
	ctx, end := startBinding(ctx, ActionOf(binding.Phase), id)
	again, err := binding.Deliver.call(ctx, e, request)
	return handled(again, err, end)
}

func handled(again time.Duration, err error, endSpan func(verdict string)) *pb.Handled {
	if err != nil {
		endSpan("failed")
		return &pb.Handled{Result: &pb.Handled_Failure{Failure: &pb.Failure{Cause: err.Error()}}}
	}
	endSpan("done")
	return &pb.Handled{Result: &pb.Handled_Done{Done: &pb.Done{AgainAfterMillis: uint64(again.Milliseconds())}}}
}
