package postern_test

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	postern "postern.dev/sdk"
	"postern.dev/sdk/internal/tree"
	"postern.dev/sdk/posterntest"
)

type caseEvent struct {
	Warning         bool
	Reason, Message string
}

func (e caseEvent) recorded() posterntest.Event {
	return posterntest.Event{Type: map[bool]string{false: "Normal", true: "Warning"}[e.Warning], Reason: e.Reason, Message: e.Message}
}

type step struct {
	ApplyChildren         []any
	UpdateStatus          any
	SetCondition          *metav1.Condition
	RecordEvent           *caseEvent
	Fail, FailPermanently string
}

func (s step) take(ctx context.Context, e *anyEvent) error {
	switch {
	case s.ApplyChildren != nil:
		return e.ApplyChildren(ctx, s.ApplyChildren...)
	case s.UpdateStatus != nil:
		return e.UpdateStatus(ctx, s.UpdateStatus)
	case s.SetCondition != nil:
		return e.SetCondition(ctx, *s.SetCondition)
	case s.RecordEvent != nil:
		return e.RecordEvent(ctx, s.RecordEvent.recorded().Type, s.RecordEvent.Reason, s.RecordEvent.Message)
	case s.Fail != "":
		return errors.New(s.Fail)
	}
	return postern.PermanentError(errors.New(s.FailPermanently))
}

func TestTheCasesOfOperators(t *testing.T) {
	eachCase(t, "operators", func(t *testing.T, c struct {
		Name          string
		Owns, Objects []any
		WritesStatus  bool
		Deliveries    []struct {
			Object any
			Steps  []step
			Expect struct {
				Result, Cause               string
				Permanent                   bool
				Applied, Deleted, Conflicts []string
				Status                      any
				Events                      []caseEvent
			}
		}
	}) {
		var steps []step
		app := postern.NewCapability("app")
		binding := postern.WhenKind(app, "example.com/v1/Website").Plural("websites").
			Reconcile(func(ctx context.Context, e *anyEvent) (postern.Next, error) {
				for _, s := range steps {
					if err := s.take(ctx, e); err != nil {
						return postern.Done, err
					}
				}
				return postern.Done, nil
			}).Named("a").Owns(c.Owns...)
		if c.WritesStatus {
			binding.WritesStatus()
		}
		h := posterntest.New(t, app)
		for _, object := range c.Objects {
			h.Insert(object)
		}
		for _, delivery := range c.Deliveries {
			steps = delivery.Steps
			handled, want := h.Deliver(postern.Create, delivery.Object)["app/a"], delivery.Expect
			if equal(t, handled.Err != nil, want.Result == "failed"); handled.Err != nil {
				like(t, handled.Err.Error(), cmp.Or(want.Cause, "*"))
			}
			equal(t, handled.Permanent, want.Permanent)
			writes := h.Writes()
			equal(t, sorted(writes.Applied), sorted(want.Applied))
			equal(t, sorted(writes.Deleted), sorted(want.Deleted))
			equal(t, sorted(writes.Conflicts), sorted(want.Conflicts))
			status, _ := tree.Parse(writes.Status)
			for _, condition := range tree.List(status, "conditions") {
				if time.Since(must(time.Parse(time.RFC3339, tree.Text(condition, "lastTransitionTime")))) < time.Hour {
					condition.(tree.Object)["lastTransitionTime"] = "now"
				}
			}
			equal(t, tree.Key(status), tree.Key(want.Status))
			var events []posterntest.Event
			for _, event := range want.Events {
				events = append(events, event.recorded())
			}
			equal(t, writes.Events, events)
			for _, child := range writes.Applied {
				owner, parts := "", strings.Split(child, "/")
				if parts[0] == "Secret" {
					owner = metav1.GetControllerOf(posterntest.Get[corev1.Secret](h, parts[1], parts[2])).Kind
				} else {
					owner = metav1.GetControllerOf(posterntest.Get[corev1.ConfigMap](h, parts[1], parts[2])).Kind
				}
				equal(t, owner, "Website")
			}
		}
	})
}
