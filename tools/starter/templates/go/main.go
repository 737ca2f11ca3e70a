// The module's backend.
package main

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	postern "postern.dev/sdk"
)

func label(_ context.Context, request *postern.Mutation[corev1.Pod]) error {
	request.SetLabel("example.com/admitted", "true")
	return nil
}

// pinnedImages judges Pods, and Deployments, Jobs and the others that make them.
func pinnedImages(_ context.Context, request *postern.Request[unstructured.Unstructured]) (postern.Verdict, error) {
	spec := request.Object.Object
	// Each kind has some of these fields on the way to its Pod's spec.
	for _, field := range []string{"spec", "jobTemplate", "spec", "template", "spec"} {
		if inner, ok := spec[field].(map[string]any); ok {
			spec = inner
		}
	}
	for _, group := range []string{"containers", "initContainers", "ephemeralContainers"} {
		containers, _ := spec[group].([]any)
		for _, item := range containers {
			container, _ := item.(map[string]any)
			if image, _ := container["image"].(string); strings.HasSuffix(image, ":latest") {
				return postern.Deny(image + " uses the tag latest"), nil
			}
		}
	}
	return postern.Approve(), nil
}

func main() {
	pods := postern.NewCapability("pods")
	postern.When[corev1.Pod](pods).Mutate(label).Named("label")
	postern.WhenKind(pods, "workloads").Validate(pinnedImages).Named("pinned-images")
	postern.NewBackend("backend", pods).Run()
}
