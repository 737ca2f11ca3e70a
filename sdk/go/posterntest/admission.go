package posterntest

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/tree"
)

// Create mutates, then validates, the creation of an object.
func (h *Harness) Create(object any) Admitted {
	h.t.Helper()
	return h.Admit(Review{Object: object})
}

// Admit mutates, then validates, and waits for the hooks after admission. It has no exceptions, and
// adds no finalizers.
func (h *Harness) Admit(review Review) Admitted {
	h.t.Helper()
	request := h.request(review)
	a := &admission{Harness: h, Admitted: Admitted{Allowed: true, Code: http.StatusOK, Object: []byte(tree.Key(request["object"]))}}
	came, first := a.Object, h.subject(request)
	a.spared = first.Namespace == "kube-system"
	if a.mutate(first); a.Allowed {
		var err error
		request["object"], err = tree.Parse(a.Object)
		h.must(err)
		h.engine.Settle()
		a.validate(h.subject(request))
	} else {
		a.Object = came
	}
	h.engine.Settle()
	return a.Admitted
}

// admission is one request on its way, as in the gateway.
type admission struct {
	*Harness
	Admitted
	// settled are the mutations that want reinvocation and have seen the object as it is, and due those that have not.
	settled, due []match
	// nextError is the place among the warnings for an error. Errors come first in each phase.
	nextError int
	// spared says that no error denies the request.
	spared bool
}

func (a *admission) mutate(s subject) {
	ctx, cancel := a.timed()
	defer cancel()
	matches := a.matches(s, pb.Phase_PHASE_MUTATE)
	for rest := matches; len(rest) > 0 && a.Allowed; {
		// The engine chains every patch of a call, so a binding whose patch is only reported ends the call.
		length := cmp.Or(1+slices.IndexFunc(rest, func(m match) bool { return !m.enforces() }), len(rest))
		a.mutateBatch(ctx, s, rest[:length])
		rest = rest[length:]
	}
	for _, m := range matches {
		if a.Allowed && slices.Contains(a.due, m) {
			a.mutateBatch(ctx, s, []match{m})
		}
	}
}

func (a *admission) mutateBatch(ctx context.Context, s subject, batch []match) {
	request := &pb.MutateRequest{Revision: a.engine.Description.Revision, Review: s.text, Bindings: selections(batch), Object: a.Object}
	response, err := a.engine.Mutate(ctx, request)
	a.must(err)
	for i := 0; i < len(batch) && a.Allowed; i++ {
		m, outcome := batch[i], response.Outcomes[i]
		if m.Reinvoke && outcome.GetSkip() == nil {
			a.settled = append(a.settled, m)
		}
		if a.count(m, outcome); outcome.GetPatch() != nil {
			a.apply(m, outcome.GetPatch().JsonPatch)
		}
	}
}

func (a *admission) apply(m match, text []byte) {
	operations, err := jsonpatch.DecodePatch(text)
	a.must(err)
	if m.enforces() {
		a.Object, err = operations.Apply(a.Object)
		a.must(err)
		a.due, a.settled = append(a.due, a.settled...), nil
		return
	}
	paths := make([]string, len(operations))
	for i, operation := range operations {
		paths[i], err = operation.Path()
		a.must(err)
	}
	a.warnOf(m, "would change "+strings.Join(paths, ", "))
}

func (a *admission) validate(s subject) {
	ctx, cancel := a.timed()
	defer cancel()
	a.nextError = len(a.Warnings)
	matches := a.matches(s, pb.Phase_PHASE_VALIDATE)
	if matches == nil {
		return
	}
	response, err := a.engine.Validate(ctx, &pb.ValidateRequest{Revision: a.engine.Description.Revision, Review: s.text, Bindings: selections(matches)})
	a.must(err)
	for i, m := range matches {
		a.count(m, response.Outcomes[i])
	}
}

// count applies a binding's mode and OnError to what it found.
func (a *admission) count(m match, outcome *pb.Outcome) {
	a.Warnings = append(a.Warnings, outcome.Warnings...)
	if denial := outcome.GetDeny(); denial != nil {
		message := denial.Messages[0]
		if a.warnOf(m, message); m.enforces() {
			a.deny(cmp.Or(int(denial.Code), http.StatusUnprocessableEntity), message)
		}
	}
	if failure := outcome.GetFailure(); failure != nil {
		text := m.selection.Id + " failed: " + failure.Cause
		if m.enforces() && !a.spared && cmp.Or(m.OnError, a.engine.Description.Settings.OnError, pb.OnError_ON_ERROR_REJECT) == pb.OnError_ON_ERROR_REJECT {
			a.deny(http.StatusInternalServerError, text)
		} else {
			a.Warnings = slices.Insert(a.Warnings, a.nextError, text)
			a.nextError++
		}
	}
}

func (a *admission) warnOf(m match, message string) {
	if m.Mode == pb.Mode_MODE_WARN {
		a.Warnings = append(a.Warnings, m.selection.Id+": "+message)
	}
}

func (a *admission) deny(code int, message string) {
	if a.Allowed {
		a.Allowed, a.Code, a.Message = false, code, message
	} else {
		a.Message += "; " + message
	}
}

func (m match) enforces() bool { return m.Mode != pb.Mode_MODE_WARN && m.Mode != pb.Mode_MODE_AUDIT }

func selections(matches []match) (selected []*pb.Selection) {
	for _, m := range matches {
		selected = append(selected, m.selection)
	}
	return selected
}
