package kinds

import (
	"errors"

	"postern.dev/sdk/internal/tree"
)

// AddCRD makes the versions of a CustomResourceDefinition known.
func (c *Catalog) AddCRD(definition any) error {
	spec := tree.At(definition, "spec")
	group, name, plural := tree.Text(spec, "group"), tree.Text(spec, "names", "kind"), tree.Text(spec, "names", "plural")
	versions := tree.List(spec, "versions")
	if group == "" || name == "" || plural == "" || len(versions) == 0 {
		return errors.New("it needs spec.group, spec.names.kind, spec.names.plural and spec.versions")
	}
	for _, version := range versions {
		kind := &Kind{
			Group: group, Version: tree.Text(version, "name"), Name: name, Plural: plural,
			Namespaced:   tree.Text(spec, "scope") != "Cluster",
			Subresources: map[string]Subresource{},
			shape:        withMetadata(readSchema(tree.At(version, "schema", "openAPIV3Schema"))),
		}
		for _, subresource := range []string{"scale", "status"} {
			if tree.At(version, "subresources", subresource) != nil {
				kind.Subresources[subresource] = Subresource{Events: []string{"update"}}
			}
		}
		c.custom = append(c.custom, kind)
	}
	return nil
}

func readSchema(schema any) *Shape {
	listType := tree.Text(schema, "x-kubernetes-list-type")
	shape := &Shape{Fields: map[string]*Shape{}, Set: listType == "set"}
	properties, _ := tree.At(schema, "properties").(tree.Object)
	for name, property := range properties {
		shape.Fields[name] = readSchema(property)
	}
	if values := tree.At(schema, "additionalProperties"); values != nil {
		shape.Others = readSchema(values)
	}
	if properties != nil && shape.Others == nil && tree.At(schema, "x-kubernetes-preserve-unknown-fields") != true {
		shape.Exclusive = exclusiveOf(properties)
	}
	if item := tree.At(schema, "items"); item != nil {
		shape.Items = readSchema(item)
	}
	for _, key := range tree.List(schema, "x-kubernetes-list-map-keys") {
		fallback := tree.At(schema, "items", "properties", tree.Text(key), "default")
		shape.MergeKeys = append(shape.MergeKeys, MergeKey{Name: tree.Text(key), Default: fallback, Required: fallback == nil})
	}
	if tree.At(schema, "x-kubernetes-embedded-resource") == true {
		return withMetadata(shape)
	}
	return shape
}
