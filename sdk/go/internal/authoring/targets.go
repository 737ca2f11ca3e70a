package authoring

import (
	"cmp"
	"slices"
	"strings"

	"postern.dev/sdk/internal/pb"
)

const (
	onCreate  = pb.Operation_OPERATION_CREATE
	onUpdate  = pb.Operation_OPERATION_UPDATE
	onDelete  = pb.Operation_OPERATION_DELETE
	onConnect = pb.Operation_OPERATION_CONNECT
)

// These change a Pod's containers without an update of the Pod itself.
var podSideDoors = []string{"ephemeralcontainers", "resize"}

// targets joins kinds, subresources and events, with the defaults of a rule's `when`.
func (c *compiler) targets(terms Terms, phase pb.Phase, found []named) (targets []*pb.Target) {
	subresources := terms.Subresources
	if subresources == nil {
		subresources = []string{""}
	}
	for _, subresource := range subresources {
		before := len(targets)
		for _, kind := range found {
			operations := operationsOf(terms.Events, phase, kind, subresource)
			if phase == pb.Phase_PHASE_VALIDATE && subresource == "" && kind.includesPod() && slices.Contains(operations, onUpdate) {
				for _, door := range podSideDoors {
					targets = append(targets, &pb.Target{
						Version: kind.version, Kind: "Pod", Resource: "pods", Subresource: door, Operations: []pb.Operation{onUpdate},
					})
				}
			}
			if operations != nil {
				targets = append(targets, &pb.Target{
					Group: kind.Group, Version: kind.version, Kind: kind.Name, Resource: kind.Plural,
					Subresource: subresource, Operations: operations,
				})
			}
		}
		if len(targets) == before && found != nil {
			c.fault("this filter can never match: this action gets none of these events for %s of this kind; check the events and any subresource",
				cmp.Or(subresource, "an object"))
		}
	}
	return targets
}

func (k named) includesPod() bool {
	return (k.Group == "" || k.Group == "*") && (k.version == "" || k.version == "v1") && (k.Name == "Pod" || k.Name == "*")
}

// operationsOf gives the operations that are wanted, and that the API server can send.
func operationsOf(wanted []pb.Operation, phase pb.Phase, kind named, subresource string) (operations []pb.Operation) {
	// Most of a Pod or Job cannot change, and trying fails the whole update.
	immutable := (kind.Group == "" && kind.Name == "Pod" || kind.Group == "batch" && kind.Name == "Job") &&
		(subresource == "" || subresource == "*")
	switch {
	// A finalizer follows its object from creation to deletion, whatever the events.
	case wanted != nil && phase != pb.Phase_PHASE_FINALIZE:
	case phase == pb.Phase_PHASE_WATCH:
		wanted = []pb.Operation{onCreate, onUpdate, onDelete}
	case phase == pb.Phase_PHASE_MUTATE && immutable:
		wanted = []pb.Operation{onCreate}
	default:
		wanted = []pb.Operation{onCreate, onUpdate}
	}
	possible := []pb.Operation{onCreate, onUpdate, onDelete, onConnect}
	if subresource == "" {
		possible = possible[:3]
	} else if subresource != "*" && kind.Subresources != nil {
		possible = nil
		for _, event := range kind.Subresources[subresource].Events {
			possible = append(possible, pb.Operation(pb.Operation_value["OPERATION_"+strings.ToUpper(event)]))
		}
	}
	for _, operation := range possible {
		if slices.Contains(wanted, operation) && (phase != pb.Phase_PHASE_MUTATE || operation == onCreate || operation == onUpdate) {
			operations = append(operations, operation)
		}
	}
	return operations
}
