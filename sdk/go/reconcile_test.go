package postern_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	postern "postern.dev/sdk"
	"postern.dev/sdk/internal/authoring"
	"postern.dev/sdk/internal/tree"
	"postern.dev/sdk/kube"
	"postern.dev/sdk/posterntest"
)

type podEvent = postern.Event[corev1.Pod]

func named(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func TestAMappingEnqueuesForTheOldObjectToo(t *testing.T) {
	c := postern.NewCapability("c")
	postern.When[corev1.Pod](c).Reconcile(done).Named("a").
		Watches(postern.Map(func(_ context.Context, secret *corev1.Secret) ([]types.NamespacedName, error) {
			return []types.NamespacedName{{Namespace: secret.Namespace, Name: secret.Labels["for"]}, {Namespace: "x", Name: "always"}}, nil
		}))
	secret := func(name string) string {
		return `{"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "n", "name": "s", "labels": {"for": ` + name + `}}}`
	}
	h := posterntest.New(t, c)
	equal(t, h.DeliverUpdate(secret(`"old"`), secret(`"new"`)), map[string]posterntest.Handled{"c/a-watches-secret": {}})
	equal(t, h.Writes().Enqueued, []string{"c/a n/new", "c/a n/old", "c/a x/always"})
	h.DeliverUpdate(secret("1"), secret(`"mended"`))
	h.Deliver(postern.Delete, secret(`"gone"`))
	equal(t, h.Writes().Enqueued, []string{"c/a n/mended", "c/a x/always", "c/a n/gone", "c/a x/always"})
	contains(t, fmt.Sprint(h.Deliver(postern.Create, secret("1"))), "v1.Secret at metadata.labels.for")
}

func TestChildrenComeBackWithTheirStatusAndWakeTheirOwner(t *testing.T) {
	c := postern.NewCapability("c")
	var ready int32
	var failure error
	postern.When[corev1.Pod](c).Reconcile(func(ctx context.Context, e *podEvent) (postern.Next, error) {
		child := &corev1.ReplicationController{ObjectMeta: named("", e.Object.Name)}
		e.Object.Name = "changed"
		failure = e.ApplyChildren(ctx, child)
		ready = child.Status.ReadyReplicas
		return postern.Done, failure
	}).Named("a").Owns(corev1.ReplicationController{})
	h := posterntest.New(t, c)
	h.Deliver(postern.Create, pod("n", "web"))
	child := posterntest.Get[corev1.ReplicationController](h, "n", "web")
	child.Status.ReadyReplicas = 2
	h.Deliver(postern.Update, child)
	equal(t, h.Writes(), posterntest.Writes{Applied: []string{"ReplicationController/n/web"}, Enqueued: []string{"c/a n/web"}})
	h.Deliver(postern.Update, pod("n", "web"))
	equal(t, ready, 2)
	h.Insert(&corev1.ReplicationController{ObjectMeta: named("n", "taken")})
	h.Deliver(postern.Create, pod("n", "taken"))
	equal(t, errors.Is(failure, postern.ErrConflict), true)
}

func TestAStructIsTheWholeStatusButForWhatItsTypeLacksAndItsConditions(t *testing.T) {
	type status struct {
		Phase      string             `json:"phase"`
		Failure    string             `json:"failure,omitempty"`
		Hosts      map[string]int     `json:"hosts,omitempty"`
		Conditions []metav1.Condition `json:"conditions,omitempty"`
	}
	c := postern.NewCapability("c")
	const since = `"lastTransitionTime": "2020-01-01T00:00:00Z", "message": "", "status": "True", "type": "Ready"`
	postern.When[corev1.Pod](c).Reconcile(func(ctx context.Context, e *podEvent) (postern.Next, error) {
		seen := must(tree.Decode[status]([]byte(`{"conditions": [{"reason": "Old", ` + since + `}]}`)))
		seen.Hosts = map[string]int{"b": 2}
		return postern.Done, errors.Join(
			e.UpdateStatus(ctx, `{"failure": "written since the event"}`),
			e.SetCondition(ctx, metav1.Condition{Type: "Ready", Status: "True", Reason: "New"}),
			e.UpdateStatus(ctx, seen))
	}).WritesStatus()
	h := posterntest.New(t, c)
	h.Deliver(postern.Create, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"},
		"status": {"phase": "Old", "unknown": 1, "hosts": {"a": 1}, "conditions": [{"reason": "Old", `+since+`}]}}`)
	sameJSON(t, h.Writes().Status, `{"phase": "", "unknown": 1, "hosts": {"b": 2}, "conditions": [{"reason": "New", `+since+`}]}`)
}

func TestAnEventHasTheOldObjectAndMayWaitForAGeneration(t *testing.T) {
	c := postern.NewCapability("c")
	postern.When[corev1.Pod](c).Reconcile(func(_ context.Context, e *podEvent) (postern.Next, error) {
		if old := must(e.OldObject()); old != nil {
			return postern.Done, fmt.Errorf("wrapped: %w", postern.PermanentError(fmt.Errorf("from %d", old.Generation)))
		}
		return postern.Done, postern.PermanentError(nil)
	}).Named("a").Updates(postern.UpdatesGeneration)
	h, first, second := posterntest.New(t, c), pod("n", "a"), pod("n", "a")
	first.Generation, second.Generation = 1, 2
	equal(t, h.Deliver(postern.Create, first), map[string]posterntest.Handled{"c/a": {}})
	equal(t, h.DeliverUpdate(first, first), map[string]posterntest.Handled{})
	equal(t, h.DeliverUpdate(first, second), map[string]posterntest.Handled{"c/a": {Err: errors.New("wrapped: from 1"), Permanent: true}})
}

func TestOnlyDefinesInstallsADefinition(t *testing.T) {
	const text = "---\n# A comment.\n---\nspec: {group: a.b, names: {kind: C, plural: cs}, versions: [{name: v1}]}\nstatus: {}\n"
	c := postern.NewCapability("c").WithCRD(widgetCRD).Defines([]byte(text))
	postern.WhenKind(c, "Widget").Reconcile(done).Owns("a.b/v1/C", &corev1.Secret{})
	description := must(authoring.Compile(postern.NewBackend("shop", c), "")).Description
	equal(t, len(description.Definitions), 1)
	sameJSON(t, description.Definitions[0], `{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"spec": {"group": "a.b", "names": {"kind": "C", "plural": "cs"}, "versions": [{"name": "v1"}]}}`)
	sameJSON(t, description.Capabilities[0].Bindings[0].Owns, `[{"group": "a.b", "version": "v1", "kind": "C", "resource": "cs"},
		{"version": "v1", "kind": "Secret", "resource": "secrets"}]`)
	equal(t, description.FieldManager, "shop")
}

func TestTheClientReachesTheHarnessWithinItsDeclaredRights(t *testing.T) {
	c := postern.NewCapability("c")
	postern.Needs[corev1.ConfigMap](c, "get", "list", "create", "update", "patch", "delete")
	postern.Needs[corev1.Namespace](c, "get")
	postern.When[corev1.Pod](c).Validate(func(ctx context.Context, _ *podRequest) (postern.Verdict, error) {
		return postern.Approve(), kube.Create(ctx, &corev1.ConfigMap{ObjectMeta: named("n", "dry")})
	})
	h := posterntest.New(t, c)
	h.Insert(&corev1.Namespace{ObjectMeta: named("", "n")})
	ctx, a, b := h.Context("c"), &corev1.ConfigMap{ObjectMeta: named("n", "a")}, &corev1.ConfigMap{ObjectMeta: named("m", "b")}
	equal(t, apierrors.IsNotFound(kube.Get(ctx, a)), true)
	equal(t, errors.Join(kube.Create(ctx, a), kube.Apply(ctx, b), kube.Patch(ctx, a, `{"metadata": {"labels": {"x": "y"}}}`), kube.Update(ctx, a)), nil)
	equal(t, apierrors.IsAlreadyExists(kube.Create(ctx, a)), true)
	equal(t, must(kube.List[corev1.ConfigMap](ctx, "", "x=y")), []*corev1.ConfigMap{a})
	equal(t, must(kube.List[corev1.ConfigMap](ctx, "m", "")), []*corev1.ConfigMap{b})
	equal(t, errors.Join(kube.Delete(ctx, b), kube.Get(ctx, &corev1.Namespace{ObjectMeta: named("", "n")})), nil)
	equal(t, h.Admit(posterntest.Review{Object: pod("n", "a"), DryRun: true}).Message, "")
	equal(t, h.Writes().Calls, []string{"create ConfigMap/n/a", "patch ConfigMap/m/b", "patch ConfigMap/n/a", "update ConfigMap/n/a", "delete ConfigMap/m/b"})
	contains(t, fmt.Sprint(kube.Get(ctx, pod("n", "a"))), `add postern.Needs[v1.Pod](capability, "get")`)
	contains(t, fmt.Sprint(kube.UpdateStatus(ctx, a)), `add postern.NeedsSubresource[v1.ConfigMap](capability, "status", "update")`)
}
