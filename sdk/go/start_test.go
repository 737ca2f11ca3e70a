package postern_test

import (
	"context"
	"flag"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	postern "postern.dev/sdk"
	"postern.dev/sdk/internal/authoring"
)

func TestFaultsStopTheStart(t *testing.T) {
	type capability = *postern.Capability
	pods := postern.When[corev1.Pod]
	schedule := func(s postern.Schedule) func(capability) { return func(c capability) { c.Schedule(s, nil) } }
	for want, write := range map[string]func(capability){
		"name it with DefineKind":         func(c capability) { postern.When[Widget](c).Validate(approve) },
		`the kind "Pods" is not known`:    func(c capability) { postern.WhenKind(c, "Pods").Validate(approve) },
		`"apps/Deployment" is not a kind`: func(c capability) { postern.WhenKind(c, "apps/Deployment").Validate(approve) },
		`the plural of Pod is "pods"`:     func(c capability) { pods(c).Plural("pod").Validate(approve) },
		"is given twice":                  func(c capability) { pods(c).WithLabel("a", "1").WithLabel("a", "2").Validate(approve) },
		"events for an object":            func(c capability) { pods(c).IsDeleted().Mutate(label[corev1.Pod]("a")) },
		"events for exec":                 func(c capability) { postern.Subresource[corev1.PodExecOptions](pods(c), "exec").Validate(approve) },
		"ObjectOnly must follow Validate": func(c capability) { pods(c).Reconcile(done).ObjectOnly() },
		"is not one kind, as Owns needs":  func(c capability) { pods(c).Reconcile(done).Owns("workloads") },
		"it cannot be read":               func(c capability) { c.Defines("a: [") },
		"must have verbs":                 func(c capability) { postern.Needs[corev1.Pod](c) },
		"it needs spec.group":             func(c capability) { c.WithCRD("{}") },
		"either Every or Cron":            schedule(postern.Schedule{Name: "a"}),
		"use whole seconds":               schedule(postern.Schedule{Name: "a", Every: time.Millisecond}),
	} {
		c := postern.NewCapability("c")
		write(c)
		_, err := authoring.Compile(c, "")
		contains(t, fmt.Sprint(err), want)
		equal(t, strings.Count(fmt.Sprint(err), "\n"), 0)
	}
}

func TestTheDescriptionHasKindsDefaultsAndNeeds(t *testing.T) {
	c := postern.NewCapability("c")
	postern.When[corev1.Pod](c).Mutate(label[corev1.Pod]("a")).Validate(approve).Watch(func(context.Context, *postern.Event[corev1.Pod]) error { return nil })
	postern.When[corev1.Event](c).IsDeleted().Finalize(done)
	postern.When[authenticationv1.TokenReview](c).IsCreated().Validate(approve).Severity(postern.SeverityHigh).Category("Access")
	postern.When[Widget](c).Reconcile(done)
	postern.DefineKind[Widget](c, "example.com/v1/Widget", "widgets")
	postern.Reads[corev1.Endpoints](c)
	postern.Reads[corev1.Endpoints](c)
	postern.NeedsSubresource[Widget](c, "status", "patch")
	description := must(authoring.Compile(c, "")).Description
	var lines []string
	for _, binding := range description.Capabilities[0].Bindings {
		for _, target := range binding.Filter.Targets {
			line := fmt.Sprintf("%s %s/%s/%s/%s %v", binding.Name, target.Group, target.Version, target.Resource, target.Subresource, target.Operations)
			lines = append(lines, strings.ReplaceAll(line, "OPERATION_", ""))
		}
	}
	equal(t, lines, []string{
		"mutate-pod /v1/pods/ [CREATE]",
		"validate-pod /v1/pods/ephemeralcontainers [UPDATE]",
		"validate-pod /v1/pods/resize [UPDATE]",
		"validate-pod /v1/pods/ [CREATE UPDATE]",
		"watch-pod /v1/pods/ [CREATE UPDATE DELETE]",
		"finalize-event /v1/events/ [CREATE UPDATE]",
		"validate-tokenreview authentication.k8s.io/v1/tokenreviews/ [CREATE]",
		"reconcile-widget example.com/v1/widgets/ [CREATE UPDATE]",
	})
	reported := description.Capabilities[0].Bindings[4]
	equal(t, fmt.Sprint(reported.Severity, " ", reported.Category), "SEVERITY_HIGH Access")
	sameJSON(t, description.Reads, `[{"version": "v1", "kind": "Endpoints", "resource": "endpoints"}]`)
	sameJSON(t, description.Access, `[{"api_groups": ["example.com"], "resources": ["widgets/status"], "verbs": ["patch"]}]`)
	equal(t, must(authoring.Compile(c, "")).Description.Revision, description.Revision)
	equal(t, must(authoring.Compile(c, "next")).Description.Revision == description.Revision, false)
}

func TestFlagsWinOverVariablesAndBadOnesAreNamed(t *testing.T) {
	t.Setenv("POSTERN_REVISION", "variable")
	t.Setenv("POSTERN_MAX_REVIEW_SIZE", "1.5 MiB")
	t.Setenv("POSTERN_LOG_LEVEL", "WARNING")
	t.Setenv("POSTERN_SHUTDOWN_TIMEOUT", "")
	t.Setenv("POSTERN_EXIT_WITH_STDIN", "yes")
	want := postern.DefaultOptions()
	want.Revision, want.MaxReviewSize, want.LogLevel, want.ExitWithStdin, want.GRPCInsecure = "flag", 3<<19, slog.LevelWarn, true, true
	equal(t, must(postern.ParseOptions(new(flag.FlagSet), []string{"--revision", "flag", "--grpc-insecure"})), want)

	t.Setenv("POSTERN_SHUTDOWN_DELAY", "5")
	t.Setenv("POSTERN_MAX_REVIEW_SIZE", "big")
	_, err := postern.ParseOptions(new(flag.FlagSet), nil)
	contains(t, fmt.Sprint(err), `POSTERN_SHUTDOWN_DELAY is "5": write a duration`, `POSTERN_MAX_REVIEW_SIZE is "big": write a size`)
}
