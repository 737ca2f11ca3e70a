package engine

import (
	"strings"

	"postern.dev/sdk/internal/pb"
)

// Finding is an outcome in words.
type Finding struct{ Binding, Verdict, Message string }

// FindingOf puts an outcome in words.
func FindingOf(id string, outcome *pb.Outcome) Finding {
	switch verdict := outcome.Verdict.(type) {
	case *pb.Outcome_Allow:
		return Finding{id, "allowed", ""}
	case *pb.Outcome_Patch:
		return Finding{id, "patched", ""}
	case *pb.Outcome_Skip:
		return Finding{id, "skipped", ""}
	case *pb.Outcome_Deny:
		return Finding{id, "denied", strings.Join(verdict.Deny.Messages, "; ")}
	}
	return Finding{id, "failed", outcome.GetFailure().GetCause()}
}

var actions = map[pb.Phase]string{
	pb.Phase_PHASE_MUTATE: "mutate", pb.Phase_PHASE_VALIDATE: "validate",
	pb.Phase_PHASE_WATCH: "watch", pb.Phase_PHASE_RECONCILE: "reconcile", pb.Phase_PHASE_FINALIZE: "finalize",
}

// ActionOf is a phase's word, such as validate.
func ActionOf(phase pb.Phase) string { return actions[phase] }

// Allowed is no objection, and no change.
func Allowed() *pb.Outcome { return &pb.Outcome{Verdict: &pb.Outcome_Allow{Allow: &pb.Allow{}}} }

func failed(cause string) Result {
	return Result{Outcome: &pb.Outcome{Verdict: &pb.Outcome_Failure{Failure: &pb.Failure{Cause: cause}}}}
}

func skipped(reason string) Result {
	return Result{Outcome: &pb.Outcome{Verdict: &pb.Outcome_Skip{Skip: &pb.Skip{Reason: reason}}}}
}
