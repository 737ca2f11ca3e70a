// Package telemetry writes logs and spans as Postern's own services do.
package telemetry

import (
	"context"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/metadata"
)

// Start begins a span with the global provider. With tracing off, ctx keeps the caller's trace.
func Start(ctx context.Context, name string, kind trace.SpanKind, attributes ...attribute.KeyValue) (context.Context, trace.Span) {
	return otel.Tracer("postern.dev/sdk").Start(ctx, name, trace.WithSpanKind(kind), trace.WithAttributes(attributes...))
}

// End finishes a span. It takes a fixed description, because a real cause may quote an object.
func End(span trace.Span, failed bool, description string) {
	if failed {
		span.SetStatus(codes.Error, description)
	}
	span.End()
}

// Incoming continues the trace of the gRPC call that ctx belongs to.
func Incoming(ctx context.Context) context.Context {
	header := func(name string) string { return strings.Join(metadata.ValueFromIncomingContext(ctx, name), ",") }
	return Continue(ctx, header("traceparent"), header("tracestate"))
}

// Continue continues the trace of a W3C trace context, which may be empty.
func Continue(ctx context.Context, parent, state string) context.Context {
	if parent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": parent, "tracestate": state})
}

// Outgoing passes the trace on to the gRPC calls that are made with the result.
func Outgoing(ctx context.Context) context.Context {
	headers := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, headers)
	return metadata.NewOutgoingContext(ctx, metadata.New(headers))
}
