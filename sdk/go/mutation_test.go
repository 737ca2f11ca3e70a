package postern_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	postern "postern.dev/sdk"
	"postern.dev/sdk/internal/tree"
	"postern.dev/sdk/posterntest"
)

// mutated runs one edit on an object that has these fields, and checks that it then has those.
func mutated[T any, P postern.Object[T]](t *testing.T, kind, fields, want string, edit func(*postern.Mutation[T])) {
	t.Helper()
	c := postern.NewCapability("edits").WithCRD(widgetCRD)
	postern.DefineKind[Widget](c, "example.com/v1/Widget", "widgets")
	postern.When[T, P](c).Mutate(func(_ context.Context, m *postern.Mutation[T]) error { edit(m); return nil })
	cut := strings.LastIndex(kind, "/")
	head := fmt.Sprintf(`{"apiVersion": %q, "kind": %q, `, kind[:cut], kind[cut+1:])
	admitted := posterntest.New(t, c).Create(head + fields + "}")
	equal(t, admitted.Message, "")
	sameJSON(t, admitted.Object, head+want+"}")
}

type podEdit = postern.Mutation[corev1.Pod]

const (
	app  = `{"name": "app", "image": "a:1", "x": 9007199254740993, "resources": {"limits": {"cpu": "1000m", "memory": 1024}}}`
	side = `{"name": "side", "image": "s:1", "x": 1e400}`
)

func containers(items ...string) string {
	return `"spec": {"containers": [` + strings.Join(items, ",") + `]}`
}

func TestAListThatChangesKeepsWhatWasNotTouched(t *testing.T) {
	mutated(t, "v1/Pod", containers(app, side), containers(`{"name": "new", "image": "n:1"}`, side, strings.Replace(app, "a:1", "a:2", 1)), func(m *podEdit) {
		list := m.Object.Spec.Containers
		list[0].Image = "a:2"
		m.Object.Spec.Containers = []corev1.Container{{Name: "new", Image: "n:1"}, list[1], list[0]}
	})
	mutated(t, "v1/Pod", containers(side, app), containers(app), func(m *podEdit) { m.Object.Spec.Containers = m.Object.Spec.Containers[1:] })
	mutated(t, "v1/Pod", containers(app), containers(strings.Replace(app, `"app"`, `"web"`, 1)), func(m *podEdit) { m.Object.Spec.Containers[0].Name = "web" })
	mutated(t, "v1/Pod", containers(app), containers(strings.Replace(app, "1024", `"2Gi"`, 1)), func(m *podEdit) {
		m.Object.Spec.Containers[0].Resources.Limits["memory"] = resource.MustParse("2Gi")
	})
	mutated(t, "v1/Pod", `"spec": {"tolerations": [{"key": "a", "x": 1}, {"key": "b", "x": 2}]}`,
		`"spec": {"tolerations": [{"key": "b", "x": 2, "value": "v"}]}`, func(m *podEdit) {
			m.Object.Spec.Tolerations = []corev1.Toleration{{Key: "b", Value: "v"}}
		})
}

func TestAReplacedItemInheritsNothing(t *testing.T) {
	mutated(t, "v1/Pod", `"spec": {"volumes": [{"name": "a", "futureSource": {}}]}`, `"spec": {"volumes": [{"name": "b", "emptyDir": {}}]}`, func(m *podEdit) {
		m.Object.Spec.Volumes[0] = corev1.Volume{Name: "b", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}
	})
}

func TestZeroValuesStayOutAndAbsentParentsAreMade(t *testing.T) {
	mutated(t, "v1/Pod", `"x": 1`, `"x": 1, "metadata": {"labels": {"a/b~c": ""}}, "spec": {"hostname": "h"}`, func(m *podEdit) {
		m.SetLabel("a/b~c", "")
		m.Object.Spec.Hostname = "h"
	})
	mutated(t, "v1/Pod", containers(`{"name": "a", "resources": null}`), containers(`{"name": "a", "resources": {"limits": {"cpu": "0"}}, "securityContext": {"privileged": false}}`), func(m *podEdit) {
		m.Object.Spec.Containers[0].Resources.Limits = corev1.ResourceList{"cpu": resource.MustParse("0")}
		m.Object.Spec.Containers[0].SecurityContext = &corev1.SecurityContext{Privileged: new(false)}
	})
	mutated(t, "v1/ReplicationController", `"spec": {}`, `"spec": {"replicas": 0, "template": {"spec": {"containers": [{"name": "a"}]}}}`, func(m *postern.Mutation[corev1.ReplicationController]) {
		m.Object.Spec.Replicas = new(int32(0))
		m.Object.Spec.Template = &corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "a"}}}}
	})
	mutated(t, "v1/Service", `"spec": {"ports": [{"port": 1, "targetPort": 2}]}`, `"spec": {"ports": [{"port": 1}, {"port": 3}]}`, func(m *postern.Mutation[corev1.Service]) {
		m.Object.Spec.Ports[0].TargetPort = intstr.IntOrString{}
		m.Object.Spec.Ports = append(m.Object.Spec.Ports, corev1.ServicePort{Port: 3})
	})
	mutated(t, "example.com/v1/Widget", `"spec": {"size": 3}`, `"spec": {"size": 0, "parts": [{"id": "a", "enabled": false}]}`, func(m *postern.Mutation[Widget]) {
		m.Object.Spec.Size, m.Object.Spec.Parts = 0, []Part{{ID: "a"}}
	})
}

func TestEmptyingAStructKeepsItsUnknownFields(t *testing.T) {
	mutated(t, "v1/Pod", containers(`{"name": "a", "resources": {"limits": {"cpu": 1}, "x": 1}}`), containers(`{"name": "a", "resources": {"x": 1}}`), func(m *podEdit) {
		m.Object.Spec.Containers[0].Resources.Limits = nil
	})
}

func TestSecretValuesStayExact(t *testing.T) {
	mutated(t, "v1/Secret", `"data": {"binary": "/wAB", "empty": ""}`, `"data": {"binary": "/wAB", "empty": "", "new": "/g=="}`, func(m *postern.Mutation[corev1.Secret]) {
		m.Object.Data["new"] = []byte{0xfe}
	})
}

func TestMergePairsByKeysAndMixesWithEdits(t *testing.T) {
	want := `"metadata": {"labels": {"before": "1", "after": "2"}, "finalizers": ["a", "b"]}, ` +
		containers(app, `{"name": "side", "image": "s:2", "y": true}`, `{"name": "new"}`)
	mutated(t, "v1/Pod", `"metadata": {"finalizers": ["a"]}, `+containers(app, side), want, func(m *podEdit) {
		pod := m.Object
		m.SetLabel("before", "1")
		contains(t, fmt.Sprint(m.Merge(`{"spec": {"hostname": "h", "containers": [{"image": "x"}]}}`)), `spec.containers[0] needs its merge key "name"`)
		contains(t, fmt.Sprint(m.Merge(`{"spec": {"hostname": 1}}`)), "spec.hostname")
		equal(t, m.Merge(`{"spec": {"os": {"name": null}, "containers": [{"name": "new"}, {"name": "side", "image": "s:2", "x": null, "y": true}]}}`), nil)
		equal(t, m.Merge(corev1.Pod{ObjectMeta: metav1.ObjectMeta{Finalizers: []string{"b", "a"}}}), nil)
		equal(t, pod.Spec.Containers[1].Image, "s:2")
		m.SetLabel("after", "2")
	})
	mutated(t, "example.com/v1/Widget", `"spec": {"parts": [{"id": "a"}, {"id": "b"}]}`, `"spec": {"parts": [{"id": "a"}, {"id": "b", "enabled": true}]}`, func(m *postern.Mutation[Widget]) {
		equal(t, m.Merge(map[string]any{"spec": map[string]any{"parts": []Part{{ID: "b", Enabled: true}}}}), nil)
	})
}

func TestUnstructuredObjectsKeepTheirNumbers(t *testing.T) {
	c := postern.NewCapability("any")
	postern.WhenKind(c, "*").Mutate(func(_ context.Context, m *postern.Mutation[unstructured.Unstructured]) error {
		m.RemoveLabel("a")
		m.RemoveAnnotation("absent")
		m.Object.Object["list"] = append([]any{"first"}, m.Object.Object["list"].([]any)...)
		return nil
	})
	const object = `{"apiVersion": "a.b/v1", "kind": "C", "metadata": {"labels": {%s"b": "2"}}, "list": [%s9007199254740993, 18446744073709551617, 1.0, null]}`
	sameJSON(t, posterntest.New(t, c).Create(fmt.Sprintf(object, `"a": "1", `, "")).Object, fmt.Sprintf(object, "", `"first", `))
}

func TestRandomEditsOfContainersLoseNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 5))
	const item = `{"name": "c%d", "x": %[1]d, "image": %q, "env": [%s{"name": "A", "x": %[1]d}], "resources": {"limits": {"cpu": "0.5"}}}`
	for range 100 {
		var real, want []string
		for n := range 1 + random.IntN(6) {
			real = append(real, fmt.Sprintf(item, n, "old", ""))
		}
		order, edited := random.Perm(len(real) + 2)[:1+random.IntN(len(real)+2)], random.Uint()
		for _, n := range order {
			if n >= len(real) {
				want = append(want, fmt.Sprintf(`{"name": "new%d", "tty": true}`, n))
			} else if edited>>n&1 == 1 {
				want = append(want, fmt.Sprintf(item, n, "changed", `{"name": "B"}, `))
			} else {
				want = append(want, real[n])
			}
		}
		mutated(t, "v1/Pod", containers(real...), containers(want...), func(m *podEdit) {
			old := m.Object.Spec.Containers
			m.Object.Spec.Containers = nil
			for _, n := range order {
				next := corev1.Container{Name: fmt.Sprint("new", n), TTY: true}
				if n < len(old) {
					if next = old[n]; edited>>n&1 == 1 {
						next.Image, next.Env = "changed", slices.Insert(next.Env, 0, corev1.EnvVar{Name: "B"})
					}
				}
				m.Object.Spec.Containers = append(m.Object.Spec.Containers, next)
			}
		})
	}
}

type Gadget struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Size  int            `json:"size"`
		Parts []string       `json:"parts,omitempty"`
		Extra map[string]any `json:"extra,omitempty"`
	} `json:"spec,omitzero"`
	// encoding/json passes over these, and a stricter reader would refuse the type.
	Ignored struct{ hidden int } `json:"ignored,omitzero,unknown,omitEmpty"`
}

func TestAChangeThatLeavesOnlyUnchangedFieldsInAStructKeepsThem(t *testing.T) {
	c := postern.NewCapability("c")
	postern.DefineKind[Gadget](c, "a.b/v1/Gadget", "gadgets")
	postern.When[Gadget](c).Mutate(func(_ context.Context, m *postern.Mutation[Gadget]) error {
		equal(t, m.Object.Spec.Extra, map[string]any{"whole": int64(9007199254740993), "list": []any{1.5, nil}})
		m.Object.Spec.Size = 0
		return nil
	})
	const object = `{"apiVersion": "a.b/v1", "kind": "Gadget", "ignored": {}, "spec": {"size": %d, "parts": ["a"], "extra": {"whole": 9007199254740993, "list": [1.5, null]}}}`
	admitted := posterntest.New(t, c).Create(fmt.Sprintf(object, 3))
	equal(t, admitted.Message, "")
	sameJSON(t, admitted.Object, fmt.Sprintf(object, 0))
}

func TestTheNextMutationGetsWhatThePatchLeadsTo(t *testing.T) {
	review := must(tree.Parse(must(os.ReadFile("../../benches/workload/pod-allowed.json"))))
	for _, edit := range []func(*corev1.Pod){
		func(pod *corev1.Pod) { pod.Labels["a"] = "b" },
		func(pod *corev1.Pod) { pod.Labels, pod.Annotations = nil, map[string]string{} },
		func(pod *corev1.Pod) {
			pod.Spec.SecurityContext.SeccompProfile = &corev1.SeccompProfile{Type: "Localhost"}
		},
		func(pod *corev1.Pod) { pod.Spec.Containers[1].Resources.Limits["cpu"] = resource.MustParse("3") },
		func(pod *corev1.Pod) { pod.Spec = corev1.PodSpec{Containers: pod.Spec.Containers} },
	} {
		var next *corev1.Pod
		c := postern.NewCapability("c")
		postern.When[corev1.Pod](c).
			Mutate(func(_ context.Context, m *podEdit) error { edit(m.Object); return nil }).
			Mutate(func(_ context.Context, m *podEdit) error { next = m.Object; return nil })
		h := posterntest.New(t, c)
		admitted := h.Create(tree.At(review, "request", "object"))
		want := must(tree.Decode[corev1.Pod]([]byte(tree.Key(tree.At(review, "request", "object")))))
		edit(want)
		sameJSON(t, next, string(must(json.Marshal(want))))
		sameJSON(t, posterntest.ObjectOf[corev1.Pod](h, admitted), string(must(json.Marshal(want))))
	}
}
