package authoring

import "postern.dev/sdk/internal/pb"

func (c *compiler) filter(terms Terms, phase pb.Phase) *pb.Filter {
	return &pb.Filter{
		Targets: c.targets(terms, phase, c.kindsOf(terms.Kind)),
		Names:   terms.Names, NameRegexes: terms.NameRegexes,
		Namespaces: terms.Namespaces, NamespaceRegexes: terms.NamespaceRegexes,
		Labels: c.entries("label", terms.Labels), Annotations: c.entries("annotation", terms.Annotations),
		Deleting: terms.Deleting,
	}
}

func (c *compiler) entries(what string, pairs [][2]string) map[string]string {
	entries := map[string]string{}
	for _, pair := range pairs {
		key, value := pair[0], pair[1]
		if former, ok := entries[key]; ok && former != value {
			c.fault("the %s %q is given twice, and all must hold; write a binding for each value", what, key)
		}
		entries[key] = value
	}
	return entries
}
