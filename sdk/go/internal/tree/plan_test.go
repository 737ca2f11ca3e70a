package tree

import (
	"encoding/json"
	"math/rand"
	"os"
	"reflect"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/apitesting/fuzzer"
	metafuzzer "k8s.io/apimachinery/pkg/apis/meta/fuzzer"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes/scheme"
)

// agrees says whether the plan read the text. If so, the library must give the same.
func agrees(t *testing.T, goType reflect.Type, text []byte) bool {
	t.Helper()
	got, want := reflect.New(goType).Interface(), reflect.New(goType).Interface()
	if !decodeByPlan(text, got) {
		return false
	}
	if err := decodeByLibrary(text, want); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%v from %s:\ngot  %+v\nwant %+v, %v", goType, text, got, want, err)
	}
	return true
}

func TestAPlanReadsEveryBuiltInKindAsTheLibraryDoes(t *testing.T) {
	tried := 0
	for _, goType := range scheme.Scheme.AllKnownTypes() {
		if !isBuiltIn(goType) {
			continue
		}
		filler := fuzzer.FuzzerFor(metafuzzer.Funcs, rand.NewSource(1), scheme.Codecs).NilChance(0.1).NumElements(1, 2)
		object := reflect.New(goType).Interface()
		filler.Fill(object)
		text, err := json.Marshal(object)
		if tried++; err != nil || !agrees(t, goType, text) {
			t.Errorf("%v was not read: %v", goType, err)
		}
	}
	if tried < 100 {
		t.Errorf("only %d kinds were tried", tried)
	}
}

func TestAPlanAgreesWithTheLibraryOrGivesUp(t *testing.T) {
	pod := reflect.TypeFor[corev1.Pod]()
	for _, value := range []string{
		`null`, `nul`, `nullx`, `true`, `false`, `truefalse`, `0`, `-0`, `-7`, `01`, `+1`, `1.0`, `1e2`, `1e999`, `2147483648`, `9223372036854775808`,
		`""`, `"1"`, `"é\u00e9\n"`, `"\ud800"`, "\"\xff\"", "\"\n\"", `"\x"`, `[]`, `[null]`, `[ "a" , "b" ]`, `["a",]`, `[}`,
		`{}`, `{"a": null}`, `{"a": "1", "a": "2"}`, `{"a": "1",}`, `{"\u0061": 1}`, `{"a" "1"}`, ``,
	} {
		for _, around := range [][2]string{
			{``, ``}, {`{"kind":`, `}`}, {`{"Kind":`, `}`}, {`{"\u006bind":`, `}`}, {`{"kind": "Pod", "kind":`, `}`},
			{`{"metadata": {"name": "a"}, "metadata":`, `}`}, {`{"metadata": {"labels":`, `}}`}, {`{"metadata": {"generation":`, `}}`},
			{`{"metadata": {"creationTimestamp":`, `}}`}, {`{"metadata": {"deletionTimestamp":`, `}}`}, {`{"metadata": {"finalizers":`, `}}`},
			{`{"spec": {"hostPID":`, `}}`}, {`{"spec": {"priority":`, `}}`}, {`{"spec": {"containers":`, `}}`}, {`{"spec": {"overhead":`, `}}`},
		} {
			agrees(t, pod, []byte(around[0]+value+around[1]))
			agrees(t, reflect.TypeFor[unstructured.Unstructured](), []byte(around[0]+value+around[1]))
		}
	}
	text, _ := os.ReadFile("../../../../benches/workload/pod-large.json")
	review, _ := Parse(text)
	if !agrees(t, pod, Append(nil, At(review, "request", "object"))) {
		t.Error("a real Pod was not read")
	}
}
