// Refuses privileged containers.
package main

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	postern "postern.dev/sdk"
)

const seenBy = "example.com/seen-by"

func sign(_ context.Context, request *postern.Mutation[corev1.Pod]) error {
	earlier, _ := request.Annotation(seenBy)
	request.SetAnnotation(seenBy, earlier+",go")
	return nil
}

func unprivileged(_ context.Context, request *postern.Request[corev1.Pod]) (postern.Verdict, error) {
	spec := request.Object.Spec
	for _, container := range slices.Concat(spec.Containers, spec.InitContainers) {
		if security := container.SecurityContext; security != nil && security.Privileged != nil && *security.Privileged {
			return postern.Deny(container.Name + " is privileged"), nil
		}
	}
	return postern.Approve(), nil
}

func main() {
	privileges := postern.NewCapability("privileges")
	postern.When[corev1.Pod](privileges).
		Mutate(sign).Named("sign").
		Validate(unprivileged).Named("none")
	postern.NewBackend("go", privileges).Run()
}
