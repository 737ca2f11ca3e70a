package e2e

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/trace"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	postern "postern.dev/sdk"
	"postern.dev/sdk/kube"
)

type (
	podEdit    = postern.Mutation[corev1.Pod]
	podRequest = postern.Request[corev1.Pod]
	mapEvent   = postern.Event[corev1.ConfigMap]
)

var backends = map[string]func() *postern.Backend{
	"policies": policies, "unruly": unruly, "operator": operator,
	"all": func() *postern.Backend { return postern.NewBackend("all", rules(), ledger()) },
	"faulty": func() *postern.Backend {
		return postern.NewBackend("faulty", postern.NewCapability("bad").WithCRD("{}")).Timeout(time.Millisecond)
	},
}

func policies() *postern.Backend {
	return postern.NewBackend("policies", rules()).IgnoreNamespaces("sand*")
}

func rules() *postern.Capability {
	c := postern.NewCapability("pods")
	pods := postern.When[corev1.Pod](c)
	deny := func(verdict postern.Verdict) func(context.Context, *podRequest) (postern.Verdict, error) {
		return func(context.Context, *podRequest) (postern.Verdict, error) { return verdict, nil }
	}
	pods.Mutate(func(_ context.Context, m *podEdit) error {
		m.SetLabel("containers", fmt.Sprint(len(m.Object.Spec.Containers)))
		return nil
	}).Reinvoke()
	pods.WithLabel("warn", "").
		Mutate(func(_ context.Context, m *podEdit) error { m.SetLabel("never", "made"); return nil }).Mode(postern.ModeWarn).
		Validate(deny(postern.Deny("only a warning"))).Mode(postern.ModeWarn).
		Validate(deny(postern.Deny("only audited"))).Mode(postern.ModeAudit)
	pods.WithLabel("sidecar", "yes").Mutate(func(_ context.Context, m *podEdit) error {
		m.Warn("a sidecar was added")
		m.Object.Spec.Containers = append([]corev1.Container{{Name: "side"}}, m.Object.Spec.Containers...)
		return nil
	})
	pods.WithName("broken").Mutate(func(context.Context, *podEdit) error { return errors.New("it broke") })
	pods.WithNameRegex("^bad").InNamespaceRegex("^s").
		Validate(deny(postern.DenyWithCode(403, "first").Warn("and a warning"))).
		Validate(deny(postern.Deny(""))).
		Validate(func(context.Context, *podRequest) (postern.Verdict, error) { panic("a secret") }).OnError(postern.OnErrorIgnore)
	old := pods.InNamespace("old")
	old.WithName("plain").Validate(deny(postern.Deny("old")))
	old.WithName("anybody").Validate(deny(postern.Deny("old"))).ObjectOnly()
	old.WithName("strict").Validate(deny(postern.Deny("old"))).ObjectOnly().Strict()
	pods.WithAnnotation("trace", "").Validate(func(ctx context.Context, _ *podRequest) (postern.Verdict, error) {
		_, span := otel.Tracer("test").Start(ctx, "own work")
		defer span.End()
		slog.InfoContext(ctx, "checking")
		return postern.Deny(trace.SpanContextFromContext(ctx).TraceID().String()), nil
	}).Named("traced")
	return c
}

func unruly() *postern.Backend {
	c := postern.NewCapability("unruly")
	for name, misbehave := range map[string]func(){
		"spins": func() {
			for {
			}
		},
		"blocks": func() { select {} },
		"fine":   func() {},
		"waits": func() {
			slog.Info("waiting")
			_, _ = os.Stdin.Read(make([]byte, 1))
		},
	} {
		postern.When[corev1.Pod](c).Validate(func(context.Context, *podRequest) (postern.Verdict, error) {
			misbehave()
			return postern.Approve(), nil
		}).Named(name)
	}
	return postern.NewBackend("unruly", c)
}

func operator() *postern.Backend { return postern.NewBackend("operator", ledger(), copies()) }

// copies gives each Service a ConfigMap with what the Secret of its name holds.
func copies() *postern.Capability {
	c := postern.NewCapability("copies")
	postern.Needs[corev1.Secret](c, "get")
	postern.When[corev1.Service](c).WithLabel("copy", "").
		Reconcile(func(ctx context.Context, e *postern.Event[corev1.Service]) (postern.Next, error) {
			source := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: e.Object.Namespace, Name: e.Object.Name}}
			if err := kube.Get(ctx, source); err != nil {
				return postern.Done, errors.Join(e.ApplyChildren(ctx), postern.PermanentError(err))
			}
			child := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: source.Name}, Data: map[string]string{"copy": string(source.Data["value"])}}
			return postern.Done, errors.Join(
				e.ApplyChildren(ctx, child),
				e.UpdateStatus(ctx, corev1.ServiceStatus{}),
				e.SetCondition(ctx, metav1.Condition{Type: "Copied", Status: "True", Reason: "Done", Message: "to " + string(child.UID)}),
				e.RecordEvent(ctx, corev1.EventTypeNormal, "Copied", "it was copied"))
		}).
		Owns(&corev1.ConfigMap{}).WritesStatus().
		Watches(postern.Map(func(_ context.Context, secret *corev1.Secret) ([]types.NamespacedName, error) {
			return []types.NamespacedName{{Namespace: secret.Namespace, Name: secret.Name}}, nil
		}))
	return c.OnReady(useTheClient)
}

// useTheClient leaves one ConfigMap, of which each call has left a trace.
func useTheClient(ctx context.Context) error {
	entry := func(name, key string) *corev1.ConfigMap {
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name, Labels: map[string]string{"by": "client"}}, Data: map[string]string{key: "yes"}}
	}
	kept, gone := entry("client", "applied"), entry("gone", "created")
	err := errors.Join(kube.Apply(ctx, kept), kube.Create(ctx, gone), kube.Delete(ctx, gone), kube.Patch(ctx, kept, `{"data": {"patched": "yes"}}`))
	listed, failure := kube.List[corev1.ConfigMap](ctx, "", "by=client")
	kept.Data["listed"] = fmt.Sprint(len(listed))
	return errors.Join(err, failure, kube.Update(ctx, kept))
}

// ledger notes in its store what happens to ConfigMaps.
func ledger() *postern.Capability {
	c := postern.NewCapability("ledger").WithStore()
	postern.Reads[corev1.Secret](c)
	postern.When[corev1.ConfigMap](c).InNamespace("default").WithLabel("ledger", "").
		Watch(func(ctx context.Context, e *mapEvent) error {
			return postern.StoreFrom(ctx).Set(ctx, "watched/"+string(e.Operation), e.Object.Name)
		}).
		Reconcile(func(ctx context.Context, e *mapEvent) (postern.Next, error) {
			store := postern.StoreFrom(ctx)
			if _, retried, _ := store.Get(ctx, "secret"); !retried && e.Failures == 0 {
				return postern.Done, errors.New("the first try fails")
			}
			secret, err := postern.Read[corev1.Secret](ctx, "default", "source")
			if err != nil {
				return postern.Done, err
			}
			value := "absent"
			if secret != nil {
				value = string(secret.Data["value"])
			}
			return postern.AgainAfter(100 * time.Millisecond), store.Set(ctx, "secret", value)
		}).
		Finalize(func(ctx context.Context, _ *mapEvent) (postern.Next, error) {
			if _, released, err := postern.StoreFrom(ctx).Get(ctx, "released"); released || err != nil {
				return postern.Done, err
			}
			return postern.AgainAfter(100 * time.Millisecond), postern.StoreFrom(ctx).Set(ctx, "held", "yes")
		}).Finalizer("example.com/ledger")
	c.OnReady(func(ctx context.Context) error { return postern.StoreFrom(ctx).Set(ctx, "ready", "yes") })
	return c.Schedule(postern.Schedule{Name: "tick", Every: time.Second, Completions: 2}, func(ctx context.Context, run postern.Run) error {
		return postern.StoreFrom(ctx).Set(ctx, "run", fmt.Sprint(run.Number, run.Due.IsZero()))
	})
}
