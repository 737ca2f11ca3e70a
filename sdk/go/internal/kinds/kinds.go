// Package kinds knows Kubernetes' kinds: their names, subresources and merge keys.
package kinds

import (
	"path"
	"reflect"
	"strings"

	"postern.dev/sdk/internal/pb"
)

// Kind is one version of a kind.
type Kind struct {
	Group   string `json:"group"`
	Version string `json:"version"`
	Name    string `json:"kind"`
	Plural  string `json:"plural"`
	// Namespaced is true where that is not known.
	Namespaced bool `json:"namespaced"`
	// Subresources is nil where they are not known.
	Subresources map[string]Subresource `json:"subresources"`
	shape        *Shape
}

// Subresource is what admission sees of one.
type Subresource struct {
	// Events are such as update.
	Events []string `json:"events"`
}

// APIVersion is such as v1 or apps/v1.
func (k *Kind) APIVersion() string { return path.Join(k.Group, k.Version) }

// Described is the kind in the protocol's words.
func (k *Kind) Described() *pb.ClusterKind {
	return &pb.ClusterKind{Group: k.Group, Version: k.Version, Kind: k.Name, Resource: k.Plural}
}

// Is says whether the two are one kind, in whatever versions.
func (k *Kind) Is(other *pb.ClusterKind) bool { return k.Group == other.Group && k.Name == other.Kind }

// SplitAPIVersion gives the group and the version.
func SplitAPIVersion(apiVersion string) (group, version string) {
	group, version = path.Split(apiVersion)
	return strings.TrimSuffix(group, "/"), version
}

// Catalog is the built-in kinds, and those that a backend defines.
type Catalog struct {
	custom []*Kind
	types  map[reflect.Type]*Kind
}

// Find gives the versions of the kinds of this name. The group and the version may be "*". A custom
// kind that shares a built-in's name is found only by its group.
func (c *Catalog) Find(group, version, name string) []*Kind {
	for _, known := range [][]*Kind{builtin().Kinds[name], c.custom} {
		var found []*Kind
		for _, kind := range known {
			if kind.Name == name && (group == "*" || group == kind.Group) && (version == "*" || version == kind.Version) {
				found = append(found, kind)
			}
		}
		if found != nil {
			return found
		}
	}
	return nil
}

// Define says what a Go type stands for. A definition that was added before it is kept.
func (c *Catalog) Define(goType reflect.Type, kind *Kind) {
	if known := c.Find(kind.Group, kind.Version, kind.Name); known != nil {
		kind = known[0]
	} else {
		c.custom = append(c.custom, kind)
	}
	if c.types == nil {
		c.types = map[reflect.Type]*Kind{}
	}
	c.types[goType] = kind
}

// OfType gives the kind that a Go type stands for, or nil. Kubernetes' own types are known by their
// import path, such as k8s.io/api/apps/v1, which spares importing every group for a scheme.
func (c *Catalog) OfType(goType reflect.Type) *Kind {
	if kind, ok := c.types[goType]; ok {
		return kind
	}
	if !strings.HasPrefix(goType.PkgPath(), "k8s.io/") {
		return nil
	}
	folder, version := path.Split(goType.PkgPath())
	label := path.Base(folder)
	if other, ok := map[string]string{"core": "", "apiserverinternal": "internal"}[label]; ok {
		label = other
	}
	for _, kind := range builtin().Kinds[goType.Name()] {
		if first, _, _ := strings.Cut(kind.Group, "."); kind.Version == version && first == label {
			return kind
		}
	}
	return nil
}

// Shape gives a kind's merge keys. Of an unknown kind, only the metadata's are known.
func (c *Catalog) Shape(group, version, name string) *Shape {
	if found := c.Find(group, version, name); found != nil && found[0].shape != nil {
		return found[0].shape
	}
	return withMetadata(&Shape{})
}

// Workloads are Pod, and each built-in kind with a Pod template.
var Workloads = []string{
	"v1/Pod", "v1/PodTemplate", "v1/ReplicationController", "apps/v1/DaemonSet", "apps/v1/Deployment",
	"apps/v1/ReplicaSet", "apps/v1/StatefulSet", "batch/v1/CronJob", "batch/v1/Job",
}
