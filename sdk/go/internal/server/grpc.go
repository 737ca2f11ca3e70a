// Package server holds a backend's listeners.
package server

import (
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/reflection"
	"google.golang.org/grpc/status"

	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/transport"
)

// The bytes that a caller may send ahead.
const window = 4 << 20

// Server offers an evaluator over gRPC, with health and reflection.
type Server struct {
	// Failed gets the error of a listener that breaks.
	Failed <-chan error

	grpc     *grpc.Server
	health   *health.Server
	draining chan struct{}
}

// Start listens, and serves in the background.
func Start(evaluator pb.EvaluatorServer, security transport.Security, listen string, messageBytes int) (*Server, error) {
	address, err := transport.ListenAddress(listen)
	if err != nil {
		return nil, err
	}
	credentials, err := security.ServerCredentials(address)
	if err != nil {
		return nil, err
	}
	failed := make(chan error, 1)
	s := &Server{Failed: failed, health: health.NewServer(), draining: make(chan struct{})}
	s.grpc = grpc.NewServer(
		grpc.Creds(credentials),
		grpc.MaxRecvMsgSize(messageBytes),
		// Windows that adapt cost a ping for each message.
		grpc.StaticStreamWindowSize(window), grpc.StaticConnWindowSize(window),
		// A drain waits for handshakes too.
		grpc.ConnectionTimeout(10*time.Second),
		// Callers ping every 5 s, which by default would count as abuse.
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: time.Nanosecond, PermitWithoutStream: true}),
		grpc.StreamInterceptor(s.endWithDrain),
	)
	pb.RegisterEvaluatorServer(s.grpc, streaming{evaluator, s.draining})
	grpc_health_v1.RegisterHealthServer(s.grpc, s.health)
	s.health.SetServingStatus(pb.Evaluator_ServiceDesc.ServiceName, grpc_health_v1.HealthCheckResponse_SERVING)
	reflection.Register(s.grpc)
	listener, err := transport.Listen("grpc", address)
	if err != nil {
		return nil, err
	}
	go func() { failed <- s.grpc.Serve(listener) }()
	return s, nil
}

// endWithDrain ends the streams of health and reflection, which would otherwise hold up the drain.
func (s *Server) endWithDrain(service any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	if info.FullMethod == pb.Evaluator_Admit_FullMethodName {
		return handler(service, stream)
	}
	ended := make(chan error, 1)
	go func() { ended <- handler(service, stream) }()
	select {
	case err := <-ended:
		return err
	case <-s.draining:
		return status.Error(codes.Unavailable, "the backend is stopping")
	}
}

// AnnounceStop fails health checks, and serves on.
func (s *Server) AnnounceStop() { s.health.Shutdown() }

// Drain takes no new calls, and waits for those under way.
func (s *Server) Drain() {
	close(s.draining)
	s.grpc.GracefulStop()
}

// Close breaks off whatever is left.
func (s *Server) Close() { s.grpc.Stop() }
