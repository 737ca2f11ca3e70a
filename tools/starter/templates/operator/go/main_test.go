package main

import (
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	postern "postern.dev/sdk"
	"postern.dev/sdk/posterntest"
)

func website(host string) *Website {
	return &Website{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"},
		Spec:       WebsiteSpec{Host: host, Content: "welcome"},
	}
}

func TestAWebsiteIsPublished(t *testing.T) {
	harness := posterntest.New(t, websites())
	if err := harness.Deliver(postern.Create, website("shop.example.com"))["websites/publish"].Err; err != nil {
		t.Fatal(err)
	}
	page := posterntest.Get[corev1.ConfigMap](harness, "shop", "web")
	if page == nil || page.Data["index.html"] != "welcome" {
		t.Errorf("the page is %v", page)
	}
	status := posterntest.Get[Website](harness, "shop", "web").Status
	if status.URL != "https://shop.example.com" || !meta.IsStatusConditionTrue(status.Conditions, "Ready") {
		t.Errorf("the status is %+v", status)
	}
}

func TestSomebodyElsesConfigMapIsLeftAlone(t *testing.T) {
	harness := posterntest.New(t, websites())
	harness.Insert(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}})
	harness.Deliver(postern.Create, website("shop.example.com"))
	if writes := harness.Writes(); !slices.Equal(writes.Conflicts, []string{"ConfigMap/shop/web"}) || writes.Status != nil {
		t.Errorf("the writes are %+v", writes)
	}
}

func TestAWebsiteIsUnpublishedBeforeItGoes(t *testing.T) {
	harness := posterntest.New(t, websites())
	harness.Finalize(website("shop.example.com"))
	if events := harness.Writes().Events; len(events) != 1 || events[0].Reason != "Unpublished" {
		t.Errorf("the Events are %+v", events)
	}
}

func TestAnotherHostIsDenied(t *testing.T) {
	admitted := posterntest.New(t, websites()).Create(website("example.org"))
	if admitted.Message != "the host must end with .example.com" {
		t.Errorf("the answer is %d %q", admitted.Code, admitted.Message)
	}
}
