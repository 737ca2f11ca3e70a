// +groupName=example.com
// +versionName=v1
package main

import (
	_ "embed"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// After a change to these types, run `go generate` to write the definition anew.
//
//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.19.0 crd paths=. output:dir=crds
//go:embed crds/example.com_websites.yaml
var definition []byte

// Website is a page that is published under a host name.
// +kubebuilder:subresource:status
type Website struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   WebsiteSpec   `json:"spec"`
	Status WebsiteStatus `json:"status,omitempty"`
}

// WebsiteSpec is what is asked for.
type WebsiteSpec struct {
	// Host is the name under which the page is published.
	Host string `json:"host"`
	// Content is the page.
	// +kubebuilder:default=hello
	Content string `json:"content,omitempty"`
}

// WebsiteStatus is what has been done.
type WebsiteStatus struct {
	// URL is where the page is.
	URL string `json:"url,omitempty"`
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
