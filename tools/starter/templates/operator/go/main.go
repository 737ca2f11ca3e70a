package main

import (
	"context"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	postern "postern.dev/sdk"
)

func checkHost(_ context.Context, request *postern.Request[Website]) (postern.Verdict, error) {
	if !strings.HasSuffix(request.Object.Spec.Host, ".example.com") {
		return postern.Deny("the host must end with .example.com"), nil
	}
	return postern.Approve(), nil
}

// publish runs when a Website changes, and when its ConfigMap changes or goes.
func publish(ctx context.Context, event *postern.Event[Website]) (postern.Next, error) {
	website := event.Object
	page := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: website.Name},
		Data:       map[string]string{"index.html": website.Spec.Content},
	}
	if err := event.ApplyChildren(ctx, page); err != nil {
		return postern.Done, err
	}
	if err := event.UpdateStatus(ctx, WebsiteStatus{URL: "https://" + website.Spec.Host}); err != nil {
		return postern.Done, err
	}
	return postern.Done, event.SetCondition(ctx, metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Published"})
}

// unpublish runs before a Website goes. Kubernetes deletes the ConfigMap, since the Website owns it.
func unpublish(ctx context.Context, event *postern.Event[Website]) (postern.Next, error) {
	return postern.Done, event.RecordEvent(ctx, corev1.EventTypeNormal, "Unpublished", event.Object.Spec.Host+" is no longer published")
}

func websites() *postern.Capability {
	websites := postern.NewCapability("websites").Defines(definition)
	postern.DefineKind[Website](websites, "example.com/v1/Website", "websites")
	postern.When[Website](websites).
		Validate(checkHost).Named("host").ObjectOnly().
		Reconcile(publish).Named("publish").Owns(&corev1.ConfigMap{}).WritesStatus().
		Finalize(unpublish).Named("unpublish").Finalizer("example.com/unpublish")
	return websites
}

func main() {
	postern.NewBackend("my-module", websites()).Run()
}
