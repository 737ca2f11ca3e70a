package postern_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	postern "postern.dev/sdk"
	"postern.dev/sdk/posterntest"
)

func TestHandlersSchedulesAndReadsRunInTheHarness(t *testing.T) {
	c := postern.NewCapability("c").WithStore()
	postern.Reads[corev1.Pod](c)
	postern.When[corev1.Pod](c).
		Watch(func(ctx context.Context, e *postern.Event[corev1.Pod]) error {
			return postern.StoreFrom(ctx).Set(ctx, "watched", string(e.Operation))
		}).
		Reconcile(func(context.Context, *postern.Event[corev1.Pod]) (postern.Next, error) {
			return postern.AgainAfter(0), nil
		}).
		Finalize(func(_ context.Context, e *postern.Event[corev1.Pod]) (postern.Next, error) {
			return postern.Done, errors.New(string(e.Operation))
		})
	c.OnReady(func(ctx context.Context) error { return postern.StoreFrom(ctx).Set(ctx, "ready", "yes") })
	c.Schedule(postern.Schedule{Name: "census", Every: time.Minute}, func(ctx context.Context, run postern.Run) error {
		all, some := must(postern.ReadAll[corev1.Pod](ctx, "")), must(postern.ReadAll[corev1.Pod](ctx, "b"))
		return postern.StoreFrom(ctx).Set(ctx, "census", fmt.Sprint(run.Number, len(all), len(some)))
	})
	h := posterntest.New(t, c)
	h.Insert(pod("a", "one"))
	h.Insert(pod("b", "two"))
	equal(t, h.Deliver(postern.Create, pod("a", "b")), map[string]posterntest.Handled{"c/watch-pod": {}, "c/reconcile-pod": {AgainAfter: time.Millisecond}})
	equal(t, h.Deliver(postern.Delete, pod("a", "b")), map[string]posterntest.Handled{"c/watch-pod": {}})
	equal(t, h.Finalize(pod("a", "b")), map[string]posterntest.Handled{"c/finalize-pod": {Err: errors.New("DELETE")}})
	equal(t, errors.Join(h.RunSchedule("c/census"), h.RunSchedule("c/census")), nil)
	contains(t, fmt.Sprint(h.RunSchedule("c/other")), "no such schedule")
	ctx := h.Context("c")
	equal(t, must(h.Store("c").List(ctx, "")), map[string]string{"ready": "yes", "watched": "DELETE", "census": "2 2 1"})
	equal(t, must(postern.Read[corev1.Pod](ctx, "a", "one")).Name, "one")
	equal(t, must(postern.Read[corev1.Pod](ctx, "b", "one")), nil)
}

func TestWhatWasNotDeclaredSaysWhatToCall(t *testing.T) {
	ctx := posterntest.New(t, postern.NewCapability("c")).Context("c")
	contains(t, fmt.Sprint(postern.StoreFrom(ctx).Set(ctx, "a", "b")), "call WithStore")
	contains(t, fmt.Sprint(postern.StoreFrom(t.Context()).Remove(ctx, "a")), "not a callback's")
	_, err := postern.Read[corev1.Secret](ctx, "a", "b")
	contains(t, fmt.Sprint(err), "call postern.Reads[v1.Secret]")
}

func TestADryRunWritesNothingEvenThroughAnEarlierStoreOrAnotherContext(t *testing.T) {
	c := postern.NewCapability("c").WithStore()
	var earlier *postern.Store
	postern.When[corev1.Pod](c).Validate(func(ctx context.Context, _ *podRequest) (postern.Verdict, error) {
		equal(t, must(earlier.Increment(ctx, "count", 1)), 6)
		equal(t, must(postern.StoreFrom(ctx).Clear(context.Background())), 1)
		return postern.Approve(), nil
	})
	h := posterntest.New(t, c)
	earlier = h.Store("c")
	equal(t, earlier.Set(t.Context(), "count", "5"), nil)
	equal(t, h.Admit(posterntest.Review{Object: pod("a", "b"), DryRun: true}).Message, "")
	equal(t, must(earlier.List(t.Context(), "")), map[string]string{"count": "5"})
}
