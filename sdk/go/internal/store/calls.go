// Package store calls the watcher's store, and keeps a local copy of a capability's keys.
package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/telemetry"
)

// Longer than the watcher tries by default, so that its own reason arrives.
const callTimeout = 30 * time.Second

// The sorts of failure. Only after ErrAmbiguous may a write have been made.
var (
	ErrInvalid     = errors.New("the store does not take this")
	ErrFull        = errors.New("the store has no room")
	ErrUnfit       = errors.New("what the key holds does not allow it")
	ErrDenied      = errors.New("the store refuses this backend")
	ErrUnavailable = errors.New("the store is unavailable")
	ErrAmbiguous   = errors.New("the write may or may not have been made")
)

var refusals = map[codes.Code]error{
	codes.InvalidArgument:    ErrInvalid,
	codes.OutOfRange:         ErrInvalid,
	codes.ResourceExhausted:  ErrFull,
	codes.FailedPrecondition: ErrUnfit,
	codes.PermissionDenied:   ErrDenied,
	codes.Unauthenticated:    ErrDenied,
}

// Method is one of pb.StoreClient's, such as pb.StoreClient.Get.
type Method[Request, Response any] = func(pb.StoreClient, context.Context, Request, ...grpc.CallOption) (Response, error)

// Call tries each replica in turn, for as long as that is safe. A call that writes is repeated only
// when it is known not to have been made.
func Call[Request, Response any](
	ctx context.Context, local *Copy, name string, writes bool, method Method[Request, Response], request Request,
) (response Response, err error) {
	ctx, span := telemetry.Start(ctx, "store "+name, trace.SpanKindClient, attribute.String("postern.capability", local.Capability))
	defer func() { telemetry.End(span, err != nil, "the store call failed") }()
	ctx = telemetry.Outgoing(ctx)
	var faults []string
	for replica, failed := range local.watcher.Turns() {
		if ctx.Err() != nil {
			return response, fmt.Errorf("%w: %w", ErrUnavailable, ctx.Err())
		}
		var trailer metadata.MD
		var reached peer.Peer
		limited, cancel := context.WithTimeout(ctx, callTimeout)
		response, err = method(pb.NewStoreClient(replica), limited, request, grpc.Trailer(&trailer), grpc.Peer(&reached))
		cancel()
		if err == nil {
			return response, nil
		}
		answer := status.Convert(err)
		if refusal := refusals[answer.Code()]; refusal != nil {
			return response, fmt.Errorf("%w: %s", refusal, answer.Message())
		}
		failed()
		fault := replica.URL + ": " + answer.Message()
		switch {
		case answer.Code() == codes.Unimplemented:
			fault = replica.URL + ": it serves no store; give the watcher's address"
		// Without a peer, the request never left this process.
		case writes && reached.Addr != nil && !slices.Contains(trailer.Get("postern-not-made"), "true"):
			return response, fmt.Errorf("%w: %s", ErrAmbiguous, fault)
		}
		faults = append(faults, fault)
	}
	return response, fmt.Errorf("%w: %s", ErrUnavailable, strings.Join(faults, "; "))
}
