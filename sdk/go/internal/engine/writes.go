package engine

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"postern.dev/sdk/internal/kinds"
	"postern.dev/sdk/internal/patch"
	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/telemetry"
	"postern.dev/sdk/internal/tree"
)

// The refusals that an operator may want to tell apart.
var (
	ErrConflict = errors.New("a child's name is taken")
	ErrGone     = errors.New("the object is gone")
)

// Write has the watcher make an operator's write, on one replica after another. Each is safe to repeat.
func Write[Request, Response any](
	ctx context.Context, e *Engine, what string,
	method func(pb.OperatorClient, context.Context, Request, ...grpc.CallOption) (Response, error), request Request,
) (response Response, err error) {
	if e == nil || e.watcher == nil {
		return response, fmt.Errorf("cannot %s without the watcher; set POSTERN_WATCHER to its URL, or use posterntest", what)
	}
	ctx, span := telemetry.Start(ctx, what, trace.SpanKindClient)
	defer func() { telemetry.End(span, err != nil, "the write failed") }()
	var faults []string
	for replica, failed := range e.watcher.Turns() {
		response, err = method(pb.NewOperatorClient(replica), telemetry.Outgoing(ctx), request)
		switch answer := status.Convert(err); answer.Code() {
		case codes.OK:
			return response, nil
		case codes.FailedPrecondition:
			return response, fmt.Errorf("%w: %s", ErrConflict, answer.Message())
		case codes.NotFound:
			return response, fmt.Errorf("%w: %s", ErrGone, answer.Message())
		case codes.Unavailable, codes.Unimplemented:
			failed()
			faults = append(faults, replica.URL+": "+answer.Message())
		default:
			return response, fmt.Errorf("cannot %s: %s", what, answer.Message())
		}
	}
	return response, fmt.Errorf("cannot %s: %s", what, strings.Join(faults, "; "))
}

// Document gives an object as JSON, with its apiVersion and kind. A kind that is not known has no plural.
func (p *Program) Document(object any) (tree.Object, *kinds.Kind, error) {
	value, err := patch.Lean(object)
	if err != nil {
		return nil, nil, fmt.Errorf("the %T is not JSON: %w", object, err)
	}
	document, isObject := value.(tree.Object)
	if !isObject {
		return nil, nil, fmt.Errorf("the %T is not a JSON object", object)
	}
	if kind := p.Kinds.OfType(reflect.Indirect(reflect.ValueOf(object)).Type()); kind != nil {
		document["apiVersion"], document["kind"] = kind.APIVersion(), kind.Name
	}
	group, version := kinds.SplitAPIVersion(tree.Text(document, "apiVersion"))
	name := tree.Text(document, "kind")
	if version == "" || name == "" {
		return nil, nil, fmt.Errorf("the %T needs an apiVersion and a kind, or DefineKind", object)
	}
	if known := p.Kinds.Find(group, version, name); known != nil {
		return document, known[0], nil
	}
	return document, &kinds.Kind{Group: group, Version: version, Name: name, Namespaced: true}, nil
}
