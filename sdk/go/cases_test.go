package postern_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	postern "postern.dev/sdk"
	"postern.dev/sdk/internal/authoring"
	"postern.dev/sdk/internal/tree"
	"postern.dev/sdk/posterntest"
)

type (
	anyObject = unstructured.Unstructured
	anyEvent  = postern.Event[anyObject]
)

// eachCase runs a file of proto/cases. A field that C lacks fails the test, so that none is passed over.
func eachCase[C any](t *testing.T, file string, run func(*testing.T, C)) {
	var cases []json.RawMessage
	if err := json.Unmarshal(must(os.ReadFile("../../proto/cases/"+file+".json")), &cases); err != nil || len(cases) == 0 {
		t.Fatal("there are no cases: ", err)
	}
	for _, text := range cases {
		t.Run(tree.Text(must(tree.Parse(text)), "name"), func(t *testing.T) {
			var c C
			decoder := json.NewDecoder(strings.NewReader(string(text)))
			decoder.UseNumber()
			if decoder.DisallowUnknownFields(); decoder.Decode(&c) != nil {
				t.Fatalf("%s does not fit %T", text, c)
			}
			run(t, c)
		})
	}
}

// like takes * for any text.
func like(t *testing.T, text, pattern string) {
	t.Helper()
	if !regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(text) {
		t.Errorf("%q is not like %q", text, pattern)
	}
}

var onErrors = map[string]postern.OnError{"reject": postern.OnErrorReject, "audit": postern.OnErrorAudit, "ignore": postern.OnErrorIgnore}

type caseBackend struct {
	Name     string
	Settings struct {
		OnError           string
		IgnoredNamespaces []string
		JudgeKubeSystem   bool
	}
	Namespaces []string
	Action     string
	When       struct {
		Kind, Plural                                                      string
		Events, Subresources, Name, NameRegex, Namespaces, NamespaceRegex []string
		Labels, Annotations                                               map[string]string
		Deleting                                                          *bool
	}
}

func (b caseBackend) start() (*postern.Backend, *postern.Capability) {
	c := postern.NewCapability("app").Namespaces(b.Namespaces...)
	backend := postern.NewBackend("cases", c).OnError(onErrors[b.Settings.OnError]).IgnoreNamespaces(b.Settings.IgnoredNamespaces...)
	if b.Settings.JudgeKubeSystem {
		backend.JudgeKubeSystem()
	}
	return backend, c
}

// bound has the case's one binding, which calls ran.
func (b caseBackend) bound(ran func()) *postern.Backend {
	backend, c := b.start()
	f := postern.WhenKind(c, b.When.Kind).Plural(b.When.Plural)
	each := func(values []string, narrow func(string) postern.Filter[anyObject]) {
		for _, value := range values {
			f = narrow(value)
		}
	}
	each(b.When.Events, func(event string) postern.Filter[anyObject] {
		return map[string]postern.Filter[anyObject]{"create": f.IsCreated(), "update": f.IsUpdated(), "delete": f.IsDeleted(), "connect": f.IsConnected()}[event]
	})
	each(b.When.Subresources, func(name string) postern.Filter[anyObject] { return postern.Subresource[anyObject](f, name) })
	each(b.When.Name, func(name string) postern.Filter[anyObject] { return f.WithName(name) })
	each(b.When.NameRegex, func(pattern string) postern.Filter[anyObject] { return f.WithNameRegex(pattern) })
	each(b.When.Namespaces, func(name string) postern.Filter[anyObject] { return f.InNamespace(name) })
	each(b.When.NamespaceRegex, func(pattern string) postern.Filter[anyObject] { return f.InNamespaceRegex(pattern) })
	for key, value := range b.When.Labels {
		f = f.WithLabel(key, value)
	}
	for key, value := range b.When.Annotations {
		f = f.WithAnnotation(key, value)
	}
	if b.When.Deleting != nil {
		f = f.Deleting(*b.When.Deleting)
	}
	handle := func(context.Context, *anyEvent) (postern.Next, error) { ran(); return postern.Done, nil }
	switch b.Action {
	case "mutate":
		f.Mutate(func(context.Context, *postern.Mutation[anyObject]) error { ran(); return nil })
	case "validate":
		f.Validate(func(context.Context, *anyRequest) (postern.Verdict, error) { ran(); return postern.Approve(), nil })
	case "watch":
		f.Watch(func(context.Context, *anyEvent) error { ran(); return nil })
	case "reconcile":
		f.Reconcile(handle)
	case "finalize":
		f.Finalize(handle)
	}
	return backend
}

func TestTheCasesOfMerging(t *testing.T) {
	eachCase(t, "merge", func(t *testing.T, c struct {
		Name, APIVersion, Kind, Error     string
		Definition, Object, Patch, Result tree.Object
	}) {
		app := postern.NewCapability("app")
		if c.Definition != nil {
			app.WithCRD(c.Definition)
		}
		postern.WhenKind(app, "*").Mutate(func(_ context.Context, m *postern.Mutation[anyObject]) error { return m.Merge(c.Patch) })
		h := posterntest.New(t, app)
		c.Object["apiVersion"], c.Object["kind"] = c.APIVersion, c.Kind
		if c.Error != "" {
			like(t, h.Create(c.Object).Message, "*failed*"+c.Error+"*")
			return
		}
		c.Result["apiVersion"], c.Result["kind"] = c.APIVersion, c.Kind
		for _, object := range []any{c.Object, c.Result} {
			admitted := h.Create(object)
			equal(t, admitted.Message, "")
			sameJSON(t, admitted.Object, tree.Key(c.Result))
		}
	})
}

func TestTheCasesOfTargets(t *testing.T) {
	eachCase(t, "targets", func(t *testing.T, c struct {
		caseBackend
		Error   bool
		Targets []struct {
			Group, Version, Kind, Resource, Subresource string
			Events                                      []string
		}
	}) {
		program, err := authoring.Compile(c.bound(nil), "")
		if equal(t, err != nil, c.Error); err != nil {
			return
		}
		var got, want []string
		for _, it := range program.Description.Capabilities[0].Bindings[0].Filter.Targets {
			events := strings.ToLower(strings.ReplaceAll(fmt.Sprint(it.Operations), "OPERATION_", ""))
			got = append(got, fmt.Sprintln(it.Group, it.Version, it.Kind, it.Resource, it.Subresource, events))
		}
		for _, it := range c.Targets {
			want = append(want, fmt.Sprintln(it.Group, it.Version, it.Kind, it.Resource, it.Subresource, it.Events))
		}
		equal(t, sorted(got), sorted(want))
	})
}

func sorted(texts []string) []string { return slices.Sorted(slices.Values(texts)) }

func TestTheCasesOfMatching(t *testing.T) {
	eachCase(t, "matching", func(t *testing.T, c struct {
		caseBackend
		Requests []struct {
			Matches           bool
			Event             string
			Object, OldObject any
			Fields            map[string]any
		}
	}) {
		var ran bool
		h := posterntest.New(t, c.bound(func() { ran = true }))
		for i, request := range c.Requests {
			switch ran = false; {
			case c.Action == "finalize":
				h.Finalize(request.Object)
			case c.Action == "watch" || c.Action == "reconcile":
				h.Deliver(postern.Operation(strings.ToUpper(request.Event)), request.Object)
			case request.Event == "delete":
				h.Admit(posterntest.Review{OldObject: request.Object, With: request.Fields})
			default:
				h.Admit(posterntest.Review{Object: request.Object, OldObject: request.OldObject, With: request.Fields})
			}
			if ran != request.Matches {
				t.Errorf("request %d: it ran: %v", i, ran)
			}
		}
	})
}

type deeds struct {
	Append, Warn, Fail string
	WarnLog            bool
	Deny               *string
	Code               int
}

func (d deeds) do(object *corev1.ConfigMap, warn func(string)) error {
	if object.Data["log"] += d.Append; d.Warn != "" {
		warn(d.Warn)
	}
	if d.WarnLog {
		warn(object.Data["log"])
	}
	if d.Fail != "" {
		return errors.New(d.Fail)
	}
	return nil
}

func (d deeds) mutate(_ context.Context, m *postern.Mutation[corev1.ConfigMap]) error {
	return d.do(m.Object, m.Warn)
}

func (d deeds) validate(_ context.Context, r *postern.Request[corev1.ConfigMap]) (postern.Verdict, error) {
	verdict := postern.Approve()
	if d.Deny != nil {
		verdict = postern.DenyWithCode(d.Code, *d.Deny)
	}
	err := d.do(r.Object, func(warning string) { verdict = verdict.Warn(warning) })
	return verdict, err
}

func TestTheCasesOfAdmission(t *testing.T) {
	eachCase(t, "admission", func(t *testing.T, c struct {
		caseBackend
		Bindings []struct {
			Name, Action, Mode, OnError string
			Reinvoke                    bool
			Does                        deeds
		}
		Object any
		Expect struct {
			Allowed  bool
			Code     int
			Message  string
			Warnings []string
			Data     map[string]string
		}
	}) {
		backend, app := c.start()
		for _, it := range c.Bindings {
			var binding postern.Binding[corev1.ConfigMap]
			if maps := postern.When[corev1.ConfigMap](app); it.Action == "mutate" {
				binding = maps.Mutate(it.Does.mutate)
			} else {
				binding = maps.Validate(it.Does.validate)
			}
			binding.Named(it.Name).OnError(onErrors[it.OnError]).Mode(map[string]postern.Mode{"warn": postern.ModeWarn, "audit": postern.ModeAudit}[it.Mode])
			if it.Reinvoke {
				binding.Reinvoke()
			}
		}
		h := posterntest.New(t, backend)
		admitted := h.Create(c.Object)
		equal(t, fmt.Sprint(admitted.Allowed, admitted.Code, len(admitted.Warnings)), fmt.Sprint(c.Expect.Allowed, c.Expect.Code, len(c.Expect.Warnings)))
		like(t, admitted.Message, c.Expect.Message)
		like(t, strings.Join(admitted.Warnings, "\n"), strings.Join(c.Expect.Warnings, "\n"))
		if c.Expect.Data != nil {
			equal(t, posterntest.ObjectOf[corev1.ConfigMap](h, admitted).Data, c.Expect.Data)
		}
	})
}

func TestTheCasesOfCron(t *testing.T) {
	eachCase(t, "cron", func(t *testing.T, c struct {
		Cron  string
		Valid bool
	}) {
		description := must(authoring.Compile(postern.NewCapability("app").Schedule(postern.Schedule{Name: "a", Cron: c.Cron}, nil), "")).Description
		equal(t, description.Capabilities[0].Schedules[0].GetCron(), c.Cron)
		equal(t, description.Strict, true)
	})
}
