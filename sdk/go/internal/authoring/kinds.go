package authoring

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"postern.dev/sdk/internal/kinds"
	"postern.dev/sdk/internal/pb"
)

// kindPattern reads Kind, version/Kind or group/version/Kind. apps/Deployment is none of them.
var kindPattern = regexp.MustCompile(`^(?:(?:([^/]*)/)?(\*|v\d[^/]*)/)?([^/]+)$`)

func (c *compiler) defineKinds(capabilities []*Capability) {
	for _, capability := range capabilities {
		c.place = fmt.Sprintf("a CustomResourceDefinition of %q", capability.Name)
		for _, crd := range capability.CRDs {
			c.addCRD(crd)
		}
	}
	for _, capability := range capabilities {
		for _, name := range capability.Definitions {
			c.place = fmt.Sprintf("the Go type %v", name.Type)
			if !strings.Contains(name.Text, "/") || strings.Contains(name.Text, "*") {
				c.fault("%q is not one kind; write group/version/Kind", name.Text)
			} else if found := c.resolve(name.Text, name.Plural); found != nil {
				c.Kinds.Define(name.Type, found[0].Kind)
			}
		}
	}
}

// inWords names a Go type's kind, if that is known.
func (c *compiler) inWords(name KindName) KindName {
	if name.Type != nil {
		if kind := c.Kinds.OfType(name.Type); kind != nil {
			return KindName{Text: kind.APIVersion() + "/" + kind.Name, Plural: name.Plural}
		}
	}
	return name
}

func (c *compiler) kindOf(goType reflect.Type) *kinds.Kind {
	kind := c.Kinds.OfType(goType)
	if kind == nil {
		c.fault("the kind of the Go type %v is not known; name it with DefineKind", goType)
	}
	return kind
}

// kindsOf gives what a name or a Go type stands for, or nil after a fault.
func (c *compiler) kindsOf(name KindName) []named {
	if name = c.inWords(name); name.Type != nil {
		c.kindOf(name.Type)
		return nil
	}
	return c.resolve(name.Text, name.Plural)
}

// named is one kind of one group, or a wildcard.
type named struct {
	*kinds.Kind
	// version is empty for any.
	version string
}

// resolve gives what a kind's name stands for, or nil after a fault.
func (c *compiler) resolve(text, plural string) (found []named) {
	if text == "workloads" {
		for _, workload := range kinds.Workloads {
			found = append(found, named{c.resolve(workload, "")[0].Kind, ""})
		}
		return found
	}
	parts := kindPattern.FindStringSubmatch(text)
	if parts == nil {
		c.fault("%q is not a kind; write Pod, v1/Pod or group/version/Kind", text)
		return nil
	}
	group, version, name := parts[1], parts[2], parts[3]
	if version == "" {
		group, version = "*", "*"
	}
	wanted := strings.TrimPrefix(version, "*")
	if name == "*" {
		plural = "*"
	}
	for _, kind := range c.Kinds.Find(group, version, name) {
		if plural != "" && plural != kind.Plural {
			c.fault("the plural of %s is %q, not %q", name, kind.Plural, plural)
			return nil
		}
		if !slices.ContainsFunc(found, func(other named) bool { return other.Group == kind.Group }) {
			found = append(found, named{kind, wanted})
		}
	}
	if found == nil && plural != "" {
		return []named{{&kinds.Kind{Group: group, Version: wanted, Name: name, Plural: plural, Namespaced: true}, wanted}}
	}
	if found == nil {
		c.fault("the kind %q is not known; check its spelling, or give a custom kind its plural or WithCRD", text)
	}
	return found
}

func (c *compiler) needs(capability *Capability) {
	for _, goType := range capability.Reads {
		if kind := c.kindOf(goType); kind != nil {
			c.Description.Reads = appendNew(c.Description.Reads, kind.Described())
		}
	}
	rules := slices.Clone(capability.Rules)
	for _, need := range capability.Needs {
		if kind := c.kindOf(need.Type); kind != nil {
			resource := strings.TrimSuffix(kind.Plural+"/"+need.Subresource, "/")
			rules = append(rules, &pb.AccessRule{ApiGroups: []string{kind.Group}, Resources: []string{resource}, Verbs: need.Verbs})
		}
	}
	for _, rule := range rules {
		if len(rule.ApiGroups) == 0 || len(rule.Resources) == 0 || len(rule.Verbs) == 0 {
			c.fault(`a need of %q must have verbs, resources and API groups, where "" is the core group`, rule.Resources)
		}
		c.Description.Access = appendNew(c.Description.Access, rule)
	}
}

func appendNew[M proto.Message](list []M, message M) []M {
	if slices.ContainsFunc(list, func(other M) bool { return proto.Equal(other, message) }) {
		return list
	}
	return append(list, message)
}
