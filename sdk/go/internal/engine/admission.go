package engine

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"postern.dev/sdk/internal/freshness"
	"postern.dev/sdk/internal/kinds"
	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/tree"
)

// For a caller that sets no deadline, or a later one: the longest that the API server waits.
const longestAdmission = 30 * time.Second

// Most validators take less time than handing them to another goroutine would. Those that have not begun
// after this long get one each.
const inTurnFor = 2 * time.Millisecond

// Admission is what a binding or a hook of any type receives.
type Admission struct {
	Phase  pb.Phase
	Review *Review
	// Object has the earlier mutations made.
	Object *tree.Shared
	Kinds  *kinds.Catalog
	// Findings are for a hook after admission.
	Findings []Finding
}

// Result is an outcome, and the object if the binding has changed it.
type Result struct {
	Outcome *pb.Outcome
	Object  *tree.Shared
}

// Mutate implements postern.v1.Evaluator.
func (e *Engine) Mutate(ctx context.Context, request *pb.MutateRequest) (*pb.MutateResponse, error) {
	return answer(ctx, e, "Mutate", request.Revision, longestAdmission, func(ctx context.Context) (*pb.MutateResponse, error) {
		outcomes, err := e.admit(ctx, pb.Phase_PHASE_MUTATE, request.Review, request.Object, request.Bindings)
		return &pb.MutateResponse{Outcomes: outcomes}, err
	})
}

// Validate implements postern.v1.Evaluator.
func (e *Engine) Validate(ctx context.Context, request *pb.ValidateRequest) (*pb.ValidateResponse, error) {
	return answer(ctx, e, "Validate", request.Revision, longestAdmission, func(ctx context.Context) (*pb.ValidateResponse, error) {
		outcomes, err := e.admit(ctx, pb.Phase_PHASE_VALIDATE, request.Review, nil, request.Bindings)
		return &pb.ValidateResponse{Outcomes: outcomes}, err
	})
}

func (e *Engine) admit(ctx context.Context, phase pb.Phase, text, object []byte, bindings []*pb.Selection) ([]*pb.Outcome, error) {
	review, err := ParseReview(text)
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	admission := Admission{Phase: phase, Review: review, Object: review.Object, Kinds: &e.Kinds}
	if len(object) > 0 {
		if tree.Read(object, func(reader *tree.Reader) { reader.Skip() }) != nil {
			return nil, status.Error(codes.InvalidArgument, "the object is not JSON")
		}
		admission.Object = tree.Share(object)
	}
	ctx = context.WithValue(ctx, dryRunKey{}, review.DryRun)
	// What a hook reads bears on every binding.
	ctx, _ = freshness.Collect(ctx)
	outcomes := make([]*pb.Outcome, len(bindings))
	if err := e.before(ctx, admission); err != nil {
		for i := range outcomes {
			outcomes[i] = failed("the hook before admission failed: " + err.Error()).Outcome
		}
	} else if phase == pb.Phase_PHASE_MUTATE {
		admission.Object = e.mutateInTurn(ctx, admission, bindings, outcomes)
	} else {
		e.validateAll(ctx, admission, bindings, outcomes)
	}
	e.after(ctx, admission, bindings, outcomes)
	return outcomes, nil
}

func (e *Engine) validateAll(ctx context.Context, admission Admission, bindings []*pb.Selection, outcomes []*pb.Outcome) {
	admission.Object = admission.Object.Limited(len(bindings))
	var begun atomic.Int64
	var running sync.WaitGroup
	running.Add(len(bindings))
	work := func() {
		for next := begun.Add(1); next <= int64(len(bindings)); next = begun.Add(1) {
			e.run(ctx, e.Others, bindings[next-1].GetId(), admission, func(result Result) {
				outcomes[next-1] = result.Outcome
				running.Done()
			})
		}
	}
	spread := time.AfterFunc(inTurnFor, func() {
		for range int64(len(bindings)) - begun.Load() {
			Go(work)
		}
	})
	defer spread.Stop()
	Go(work)
	running.Wait()
}

func (e *Engine) mutateInTurn(ctx context.Context, admission Admission, bindings []*pb.Selection, outcomes []*pb.Outcome) *tree.Shared {
	results := make(chan Result, 1)
	for i, selection := range bindings {
		deadline, _ := ctx.Deadline()
		if i+1 < len(bindings) {
			// A quarter of the time is kept for those that follow, so that one that hangs fails alone.
			deadline = deadline.Add(-time.Until(deadline) / 4)
		}
		turn, cancel := context.WithDeadline(ctx, deadline)
		given := admission
		Go(func() { e.run(turn, e.Mutations, selection.GetId(), given, func(result Result) { results <- result }) })
		result := <-results
		cancel()
		if outcomes[i] = result.Outcome; result.Object != nil {
			admission.Object = result.Object
		}
	}
	return admission.Object
}

// run runs one binding in this goroutine, and calls finish as Callback.run does.
func (e *Engine) run(ctx context.Context, table map[string]*Binding, id string, admission Admission, finish func(Result)) {
	ctx, endSpan := startBinding(ctx, ActionOf(admission.Phase), id)
	end := func(result Result) {
		endSpan(FindingOf(id, result.Outcome).Verdict)
		finish(result)
	}
	switch binding := table[id]; {
	case binding == nil || binding.Phase != admission.Phase:
		end(failed("there is no such binding"))
	case binding.Phase == pb.Phase_PHASE_MUTATE && !admission.Review.Writes():
		end(skipped("DELETE and CONNECT take no changes"))
	case binding.SkipsOwned && admission.Review.isOwnedWorkload():
		end(skipped("a controller owns the object"))
	default:
		ctx, staleReads := freshness.Collect(ctx)
		binding.Admit.run(ctx, e, admission, func(result Result, err error) {
			if err != nil {
				result = failed(err.Error())
			} else {
				binding.complete(id, result.Outcome, staleReads.Warnings())
			}
			end(result)
		})
	}
}

func (b *Binding) complete(id string, outcome *pb.Outcome, warnings []string) {
	outcome.Warnings = append(warnings, outcome.Warnings...)
	if denial := outcome.GetDeny(); denial != nil && strings.TrimSpace(denial.Messages[0]) == "" {
		outcome.Verdict = &pb.Outcome_Deny{Deny: &pb.Deny{Messages: []string{"denied by " + id}, Code: denial.Code}}
	}
	if b.ObjectOnly {
		outcome.Grounds = pb.Grounds_GROUNDS_OBJECT
	}
}

func (e *Engine) before(ctx context.Context, admission Admission) error {
	for _, hook := range e.Before {
		if _, err := hook.call(ctx, e, admission); err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) after(ctx context.Context, admission Admission, bindings []*pb.Selection, outcomes []*pb.Outcome) {
	if len(e.After) == 0 {
		return
	}
	for i, selection := range bindings {
		admission.Findings = append(admission.Findings, FindingOf(selection.Id, outcomes[i]))
	}
	timeout := time.Duration(e.Description.Settings.TimeoutSeconds) * time.Second
	e.hooks.add(1)
	go func() {
		defer e.hooks.add(-1)
		for _, hook := range e.After {
			turn, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
			_, err := hook.call(turn, e, admission)
			cancel()
			if err != nil && admission.Review.isConfidential() {
				slog.WarnContext(ctx, "a hook after admission failed")
			} else if err != nil {
				slog.WarnContext(ctx, "a hook after admission failed", "cause", err)
			}
		}
	}()
}
