package posterntest

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/tree"
)

// match is a binding that a request is for.
type match struct {
	*pb.Binding
	selection *pb.Selection
}

// matches follows description.proto, as the gateway and the watcher do.
func (h *Harness) matches(s subject, phases ...pb.Phase) (found []match) {
	admits := phases[0] == pb.Phase_PHASE_MUTATE || phases[0] == pb.Phase_PHASE_VALIDATE
	if ignores(h.engine.Description.Settings, s.Namespace, admits) {
		return nil
	}
	for _, capability := range h.engine.Description.Capabilities {
		for _, binding := range capability.Bindings {
			if slices.Contains(phases, binding.Phase) && isListed(capability.Namespaces, s.Namespace) && h.passes(s, binding) {
				found = append(found, match{binding, &pb.Selection{Id: capability.Name + "/" + binding.Name}})
			}
		}
	}
	return found
}

// ignores says whether admission, or else a watch, leaves out a namespace.
func ignores(settings *pb.Settings, namespace string, admits bool) bool {
	if admits && namespace == "kube-system" && !settings.JudgeKubeSystem {
		return true
	}
	return namespace != "" && slices.ContainsFunc(settings.IgnoredNamespaces, func(glob string) bool {
		matches, _ := path.Match(glob, namespace)
		return matches
	})
}

func (h *Harness) passes(s subject, binding *pb.Binding) bool {
	filter, finalizes := binding.Filter, binding.Phase == pb.Phase_PHASE_FINALIZE
	isTarget := func(target *pb.Target) bool {
		return s.isOf(target) && (finalizes || slices.Contains(target.Operations, operationOf(s.Operation)))
	}
	namespace := s.Namespace
	if s.Group == "" && s.Kind == "Namespace" {
		namespace = s.nameForPatterns()
	}
	deleting := tree.Text(s.object, "metadata", "deletionTimestamp") != ""
	return slices.ContainsFunc(filter.Targets, isTarget) &&
		isListed(filter.Names, s.Name) && h.isMatched(filter.NameRegexes, s.nameForPatterns()) &&
		isListed(filter.Namespaces, s.Namespace) && h.isMatched(filter.NamespaceRegexes, namespace) &&
		s.hasAll("labels", filter.Labels) && s.hasAll("annotations", filter.Annotations) &&
		(finalizes || filter.Deleting == nil || *filter.Deleting == deleting) &&
		!(binding.SkipFinalizerRemoval && s.onlyRemovesFinalizers())
}

// nameForPatterns is the object's name, or one like that which it is yet to get.
func (s subject) nameForPatterns() string {
	if prefix := tree.Text(s.object, "metadata", "generateName"); s.Name == "" && prefix != "" {
		return prefix[:min(len(prefix), 58)] + "xxxxx"
	}
	return s.Name
}

func (s subject) isOf(target *pb.Target) bool {
	fits := func(wanted, actual string) bool { return wanted == actual || wanted == "*" }
	field, name := "kind", target.Kind
	if s.Subresource != "" {
		field, name = "resource", target.Resource // The kind may be Scale, and only the resource names the parent.
	}
	sent := tree.At(s.request, field)
	return fits(name, tree.Text(sent, field)) && fits(target.Group, tree.Text(sent, "group")) &&
		(target.Version == "" || target.Version == tree.Text(sent, "version")) &&
		fits(target.Subresource, s.Subresource) && !(name == "*" && s.isSpared())
}

// isSpared says whether a wildcard leaves the request out: Leases, TokenReviews and access reviews.
func (s subject) isSpared() bool {
	if s.Group == "authentication.k8s.io" || s.Group == "authorization.k8s.io" {
		return strings.HasSuffix(s.Kind, "Review")
	}
	return s.Group == "coordination.k8s.io" && s.Kind == "Lease"
}

func (s subject) hasAll(field string, wanted map[string]string) bool {
	entries, _ := tree.At(s.object, "metadata", field).(tree.Object)
	for key, value := range wanted {
		if actual, ok := entries[key]; !ok || value != "" && actual != value {
			return false
		}
	}
	return true
}

func (s subject) onlyRemovesFinalizers() bool {
	old := tree.At(s.request, "oldObject")
	before, after := tree.List(old, "metadata", "finalizers"), tree.List(s.object, "metadata", "finalizers")
	isNew := func(finalizer any) bool { return !slices.Contains(before, finalizer) }
	return s.Operation == "UPDATE" && tree.At(old, "metadata", "deletionTimestamp") != nil &&
		len(after) < len(before) && !slices.ContainsFunc(after, isNew) && tree.Equal(remainder(old), remainder(s.object))
}

// remainder is an object without its finalizers, and what the API server changes by itself.
func remainder(value any) tree.Object {
	object, _ := value.(tree.Object)
	metadata, _ := object["metadata"].(tree.Object)
	object, metadata = maps.Clone(object), maps.Clone(metadata)
	for _, name := range []string{"finalizers", "managedFields", "resourceVersion", "generation"} {
		delete(metadata, name)
	}
	object["metadata"] = metadata
	return object
}

func operationOf(name string) pb.Operation {
	return pb.Operation(pb.Operation_value["OPERATION_"+name])
}

func isListed(list []string, value string) bool {
	return len(list) == 0 || slices.Contains(list, value)
}

func (h *Harness) isMatched(patterns []string, value string) bool {
	matches := func(pattern string) bool {
		matched, err := regexp.MatchString(pattern, value)
		h.must(err)
		return matched
	}
	return len(patterns) == 0 || value != "" && slices.ContainsFunc(patterns, matches)
}
