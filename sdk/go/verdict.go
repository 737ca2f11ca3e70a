package postern

import (
	"errors"

	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/pb"
)

// Verdict is a validator's answer. The zero value goes with an error; without one it fails the binding,
// and never counts as consent.
type Verdict struct {
	approved bool
	denial   *pb.Deny
	warnings []string
}

// Approve has no objection.
func Approve() Verdict { return Verdict{approved: true} }

// Deny objects. The client sees the message, with the status 422.
func Deny(message string) Verdict { return DenyWithCode(0, message) }

// DenyWithCode objects with an HTTP status from 400 to 599. Any other means 422.
func DenyWithCode(code int, message string) Verdict {
	denial := &pb.Deny{Messages: []string{engine.ValidText(message)}}
	if code >= 400 && code <= 599 {
		denial.Code = uint32(code)
	}
	return Verdict{denial: denial}
}

// Warn gives the same verdict, which also shows a warning to the client.
func (v Verdict) Warn(warning string) Verdict {
	v.warnings = with(v.warnings, engine.ValidText(warning))
	return v
}

func (v Verdict) result() (engine.Result, error) {
	outcome := engine.Allowed()
	if outcome.Warnings = v.warnings; v.denial != nil {
		outcome.Verdict = &pb.Outcome_Deny{Deny: v.denial}
	} else if !v.approved {
		return engine.Result{}, errors.New("it gave no verdict; return postern.Approve() or postern.Deny(message)")
	}
	return engine.Result{Outcome: outcome}, nil
}
