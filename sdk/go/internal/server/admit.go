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

// How long calls may still come after the notice. A caller that is frozen or gone must not hold up the exit.
const closingTime = 2 * time.Second

// streaming adds Admit to an evaluator that has the unary calls.
type streaming struct {
	pb.EvaluatorServer
	draining <-chan struct{}
}

// calls are those of one stream.
type calls struct {
	streaming
	stream  pb.Evaluator_AdmitServer
	sending sync.Mutex
	// Each call holds running for reading, and the stream's end takes it for good.
	running sync.RWMutex
}

// Admit implements postern.v1.Evaluator.
func (s streaming) Admit(stream pb.Evaluator_AdmitServer) error {
	if err := stream.SendHeader(nil); err != nil {
		return err
	}
	c := &calls{streaming: s, stream: stream}
	defer c.running.Lock()
	ended := make(chan error, 1)
	// Nothing but the return from here interrupts Recv.
	go func() { ended <- c.receive() }()
	select {
	case err := <-ended:
		return err
	case <-s.draining:
		c.send(&pb.AdmitResponse{})
	}
	select {
	case err := <-ended:
		return err
	case <-time.After(closingTime):
		return nil
	}
}

func (c *calls) send(response *pb.AdmitResponse) {
	c.sending.Lock()
	defer c.sending.Unlock()
	_ = c.stream.Send(response) // Recv reports a stream that has broken.
}

func (c *calls) receive() error {
	// Each call brings its own trace context.
	base := metadata.NewIncomingContext(c.stream.Context(), nil)
	var cancels sync.Map
	for {
		request, err := c.stream.Recv()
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
		if !c.running.TryRLock() {
			continue // The stream is ending. The caller repeats what it leaves unanswered.
		}
		// Zero is no deadline, and the engine then sets its own.
		ctx, cancel := context.WithTimeout(base, cmp.Or(time.Duration(request.TimeoutMillis)*time.Millisecond, time.Hour))
		cancels.Store(request.Id, cancel)
		engine.Go(func() {
			defer c.running.RUnlock()
			defer cancels.Delete(request.Id)
			defer cancel()
			if response := c.answer(ctx, request); ctx.Err() != context.Canceled {
				c.send(response)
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
