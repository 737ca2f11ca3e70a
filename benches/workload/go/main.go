// The workload as a backend on the Go SDK, with one binding for each rule.
package main

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	postern "postern.dev/sdk"
)

func main() {
	rules := postern.NewCapability("pod-rules")
	pods := postern.When[corev1.Pod](rules).IsCreatedOrUpdated()
	for _, rule := range validations {
		pods.Validate(func(_ context.Context, request *postern.Request[corev1.Pod]) (postern.Verdict, error) {
			if !rule.passes(request.Object) {
				return postern.Deny(rule.message), nil
			}
			return postern.Approve(), nil
		}).Named(rule.name)
	}
	for _, rule := range mutations {
		pods.Mutate(func(_ context.Context, request *postern.Mutation[corev1.Pod]) error {
			rule.change(request.Object)
			return nil
		}).Named(rule.name)
	}
	postern.NewBackend("workload", rules).Run()
}
