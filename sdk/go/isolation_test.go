package postern_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	postern "postern.dev/sdk"
	"postern.dev/sdk/posterntest"
)

// scribbling has each binding spoil all that any has been given, and expects each to get the object intact.
func scribbling[T any](t *testing.T, filter func(*postern.Capability) postern.Filter[T], object string, scribble func(*T)) {
	var lock sync.Mutex
	var given []*postern.Request[T]
	var seen []string
	look := func(r *postern.Request[T]) {
		lock.Lock()
		defer lock.Unlock()
		for _, earlier := range given {
			scribble(earlier.Object)
			scribble(must(earlier.OldObject()))
			earlier.User.Groups[0] = "spoilt"
		}
		given = append(given, r)
		seen = append(seen, string(must(json.Marshal([]any{r.Object, must(r.OldObject()), r.User}))))
	}
	c := postern.NewCapability("c")
	for i := range 3 {
		filter(c).IsUpdated().
			Mutate(func(_ context.Context, m *postern.Mutation[T]) error {
				look(&m.Request)
				m.SetAnnotation(fmt.Sprint(i), "")
				return nil
			}).
			Validate(func(_ context.Context, r *postern.Request[T]) (postern.Verdict, error) {
				look(r)
				return postern.Approve(), nil
			})
	}
	admitted := posterntest.New(t, c).Admit(posterntest.Review{Object: object, OldObject: object})
	equal(t, admitted.Message, "")
	equal(t, len(seen), 6)
	equal(t, strings.Contains(fmt.Sprint(seen, string(admitted.Object)), "spoilt"), false)
	for _, text := range seen[2:] {
		contains(t, text, `"annotations":{"0":"","1":""`, `"kept"`)
	}
}

func TestWhatOneRuleDoesToItsObjectReachesNoOther(t *testing.T) {
	const metadata = `"metadata": {"labels": {"a": "b"}}`
	const aPod = `{"apiVersion": "v1", "kind": "Pod", ` + metadata + `, "spec": {"containers": [{"name": "kept"}]}}`
	scribbling(t, postern.When[corev1.Pod], aPod, func(pod *corev1.Pod) {
		pod.Labels["a"], pod.Spec.Containers[0].Name, pod.Spec.Hostname = "spoilt", "spoilt", "spoilt"
	})
	scribbling(t, func(c *postern.Capability) postern.Filter[anyObject] { return postern.WhenKind(c, "Pod") }, aPod, func(pod *anyObject) {
		pod.Object["spec"].(map[string]any)["containers"].([]any)[0] = "spoilt"
	})
	// Its DeepCopy is that of its metadata.
	scribbling(t, func(c *postern.Capability) postern.Filter[Widget] {
		postern.DefineKind[Widget](c, "example.com/v1/Widget", "widgets")
		return postern.When[Widget](c)
	}, `{"apiVersion": "example.com/v1", "kind": "Widget", `+metadata+`, "spec": {"parts": [{"id": "kept"}]}}`, func(widget *Widget) {
		widget.Labels["a"], widget.Spec.Parts[0].ID = "spoilt", "spoilt"
	})
}

var decodings atomic.Int32

type counter struct{}

func (*counter) UnmarshalJSON([]byte) error { decodings.Add(1); return nil }

type Counted struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              counter `json:"spec"`
}

func (c *Counted) DeepCopy() *Counted { return &Counted{ObjectMeta: *c.ObjectMeta.DeepCopy()} }

func TestValidatorsShareOneDecodingAndMayWaitForEachOther(t *testing.T) {
	c := postern.NewCapability("c")
	postern.DefineKind[Counted](c, "example.com/v1/Counted", "counteds")
	var all sync.WaitGroup
	for range 10 {
		all.Add(1)
		postern.When[Counted](c).Validate(func(context.Context, *postern.Request[Counted]) (postern.Verdict, error) {
			all.Done()
			all.Wait()
			return postern.Approve(), nil
		})
	}
	decodings.Store(0)
	equal(t, posterntest.New(t, c).Create(&Counted{}).Message, "")
	equal(t, decodings.Load(), 1)
}

func TestAMisfitFailsOnlyTheBindingsOfItsType(t *testing.T) {
	c := postern.NewCapability("c")
	postern.When[corev1.Pod](c).Validate(approve).Named("typed").OnError(postern.OnErrorIgnore)
	postern.WhenKind(c, "Pod").Validate(denyWith[anyObject]("no"))
	admitted := posterntest.New(t, c).Create(`{"apiVersion": "v1", "kind": "Pod", ` + containers(app, `{"resources": {"limits": {"cpu": "much"}}}`) + `}`)
	equal(t, admitted.Message, "no")
	contains(t, fmt.Sprint(admitted.Warnings), "c/typed failed: the object does not fit the Go type v1.Pod at spec.containers[1].resources.limits.cpu: ")
}
