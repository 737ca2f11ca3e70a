package engine

import (
	"context"
	"errors"
)

type (
	scopeKey  struct{}
	dryRunKey struct{}
)

// Scope is what a callback reaches through its context.
type Scope struct {
	*Engine
	// Capability is empty in a hook around admission.
	Capability string
}

// WithScope makes ctx that of a callback.
func WithScope(ctx context.Context, scope Scope) context.Context {
	return context.WithValue(ctx, scopeKey{}, scope)
}

// ScopeOf fails on a context that does not come from a callback's.
func ScopeOf(ctx context.Context) (Scope, error) {
	scope, ok := ctx.Value(scopeKey{}).(Scope)
	if !ok {
		return scope, errors.New("this context is not a callback's; pass on the one that the callback was given")
	}
	return scope, nil
}

// IsDryRun says whether ctx belongs to an admission request that will not be stored.
func IsDryRun(ctx context.Context) bool { return ctx.Value(dryRunKey{}) == true }
