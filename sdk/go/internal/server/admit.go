package server

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/telemetry"
)

// streaming adds Admit to an evaluator that has the unary calls.
type streaming struct {
	pb.EvaluatorServer
	draining <-chan struct{}
}

// Admit implements postern.v1.Evaluator.
func (s streaming) Admit(stream pb.Evaluator_AdmitServer) error {
	if err := stream.SendHeader(nil); err != nil {
		return err
	}
	var sending sync.Mutex
	send := func(response *pb.AdmitResponse) {
		sending.Lock()
		defer sending.Unlock()
		_ = stream.Send(response) // Recv reports a stream that has broken.
	}
	var running sync.WaitGroup
	defer running.Wait()
	ended := make(chan struct{})
	defer close(ended)
	running.Go(func() {
		select {
		case <-s.draining:
			send(&pb.AdmitResponse{})
		case <-ended:
		}
	})
	// Each call brings its own trace context.
	base := metadata.NewIncomingContext(stream.Context(), nil)
	var cancels sync.Map
	for {
		request, err := stream.Recv()
		if err == io.EOF {
			return nil
		} else if err != nil {
			return err
		}
		if request.Cancel {
			if cancel, ok := cancels.Load(request.Id); ok {
				cancel.(context.CancelFunc)()
			}
			continue
		}
		// Zero is no deadline, and the engine then sets its own.
		ctx, cancel := context.WithTimeout(base, cmp.Or(time.Duration(request.TimeoutMillis)*time.Millisecond, time.Hour))
		cancels.Store(request.Id, cancel)
		running.Add(1)
		engine.Go(func() {
			defer running.Done()
			defer cancels.Delete(request.Id)
			defer cancel()
			if response := s.answer(ctx, request); ctx.Err() != context.Canceled {
				send(response)
			}
		})
	}
}

func (s streaming) answer(ctx context.Context, request *pb.AdmitRequest) *pb.AdmitResponse {
	ctx = telemetry.Continue(ctx, request.Traceparent, request.Tracestate)
	var response interface{ GetOutcomes() []*pb.Outcome }
	var err error
	switch call := request.Call.(type) {
	case *pb.AdmitRequest_Mutate:
		response, err = s.Mutate(ctx, call.Mutate)
	case *pb.AdmitRequest_Validate:
		response, err = s.Validate(ctx, call.Validate)
	default:
		err = status.Error(codes.InvalidArgument, "the call is neither a mutation nor a validation")
	}
	if err != nil {
		return &pb.AdmitResponse{Id: request.Id, Code: int32(status.Code(err)), Message: status.Convert(err).Message()}
	}
	return &pb.AdmitResponse{Id: request.Id, Outcomes: response.GetOutcomes()}
}
