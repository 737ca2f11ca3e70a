package server

import (
	"context"
	"io"
	"testing"
	"testing/synctest"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"postern.dev/sdk/internal/pb"
)

// pipe is the caller's end of a stream, and a backend whose validations last until they are told to stop.
type pipe struct {
	pb.UnimplementedEvaluatorServer
	pb.Evaluator_AdmitServer
	requests  chan *pb.AdmitRequest
	responses chan *pb.AdmitResponse
	stopped   chan error
}

func (p *pipe) Context() context.Context              { return context.Background() }
func (p *pipe) SendHeader(metadata.MD) error          { return nil }
func (p *pipe) Send(response *pb.AdmitResponse) error { p.responses <- response; return nil }

func (p *pipe) Recv() (*pb.AdmitRequest, error) {
	if request, ok := <-p.requests; ok {
		return request, nil
	}
	return nil, io.EOF
}

func (p *pipe) Validate(ctx context.Context, _ *pb.ValidateRequest) (*pb.ValidateResponse, error) {
	<-ctx.Done()
	p.stopped <- ctx.Err()
	return &pb.ValidateResponse{}, nil
}

func TestAStreamCancelsOneCallAndAnswersOthersThroughADrain(t *testing.T) {
	p := &pipe{requests: make(chan *pb.AdmitRequest), responses: make(chan *pb.AdmitResponse), stopped: make(chan error, 1)}
	draining, ended := make(chan struct{}), make(chan error)
	go func() { ended <- streaming{p, draining}.Admit(p) }()
	expect := func(id uint64, code codes.Code) {
		t.Helper()
		if got := <-p.responses; got.Id != id || got.Code != int32(code) {
			t.Fatalf("got %v, want the id %d and %v", got, id, code)
		}
	}
	validate := &pb.AdmitRequest_Validate{}
	p.requests <- &pb.AdmitRequest{Id: 1, Call: validate}
	p.requests <- &pb.AdmitRequest{Id: 9, Cancel: true}
	p.requests <- &pb.AdmitRequest{Id: 2}
	expect(2, codes.InvalidArgument)
	p.requests <- &pb.AdmitRequest{Id: 1, Cancel: true}
	if err := <-p.stopped; err != context.Canceled {
		t.Error(err)
	}
	close(draining)
	expect(0, codes.OK)
	p.requests <- &pb.AdmitRequest{Id: 3, Call: validate, TimeoutMillis: 1}
	close(p.requests)
	expect(3, codes.OK)
	if err := <-ended; err != nil {
		t.Error(err)
	}
}

func TestACallerThatHasGoneSilentDoesNotHoldUpTheDrain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &pipe{requests: make(chan *pb.AdmitRequest), responses: make(chan *pb.AdmitResponse, 1)}
		defer close(p.requests)
		draining := make(chan struct{})
		close(draining)
		if err := (streaming{p, draining}).Admit(p); err != nil || len(p.responses) != 1 {
			t.Errorf("got %v and %d notices", err, len(p.responses))
		}
	})
}
