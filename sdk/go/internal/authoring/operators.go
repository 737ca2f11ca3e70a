package authoring

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"

	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/patch"
	"postern.dev/sdk/internal/pb"
	"postern.dev/sdk/internal/tree"
)

// addCRD makes a definition's kind known, and has it installed if the backend brings it.
func (c *compiler) addCRD(crd CRD) {
	documents, err := documentsOf(crd.Source)
	if err != nil {
		c.fault("it cannot be read: %v", err)
	} else if documents == nil {
		c.fault("it is empty")
	}
	for _, document := range documents {
		if err := c.Kinds.AddCRD(document); err != nil {
			c.fault("%v", err)
		} else if definition := document.(tree.Object); crd.Installed {
			definition["apiVersion"], definition["kind"] = "apiextensions.k8s.io/v1", "CustomResourceDefinition"
			delete(definition, "status")
			c.Description.Definitions = append(c.Description.Definitions, tree.Append(nil, definition))
		}
	}
}

// documentsOf takes a Go value, or text with any number of YAML or JSON documents.
func documentsOf(source any) (documents []any, err error) {
	if text, ok := source.([]byte); ok {
		source = string(text)
	}
	text, ok := source.(string)
	if !ok {
		document, err := patch.Lean(source)
		return []any{document}, err
	}
	for decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 1<<10); ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err == io.EOF {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if document, _ := tree.Parse(raw); document != nil {
			documents = append(documents, document)
		}
	}
}

func (c *compiler) owned(names []KindName) (owned []*pb.ClusterKind) {
	for _, name := range names {
		found := c.kindsOf(name)
		if len(found) > 1 || strings.Contains(name.Text, "*") {
			c.fault("%q is not one kind, as Owns needs; write group/version/Kind", name.Text)
		} else if found != nil {
			owned = appendNew(owned, found[0].Described())
		}
	}
	return owned
}

// watchOf is the hidden binding that runs a mapping, and enqueues its answers for the reconciler id.
func watchOf(mapping Mapping, id string) *Binding {
	deliver := func(ctx context.Context, delivery engine.Delivery) (engine.Delivered, error) {
		names, err := mapping.Map(ctx, delivery.HandleRequest)
		var result engine.Delivered
		names = slices.SortedFunc(slices.Values(names), func(a, b types.NamespacedName) int {
			return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
		})
		for _, name := range slices.Compact(names) {
			result.Enqueue = append(result.Enqueue, &pb.Enqueue{
				Binding: id, Namespace: engine.ValidText(name.Namespace), Name: engine.ValidText(name.Name),
			})
		}
		return result, err
	}
	return &Binding{Terms: Terms{Kind: mapping.Kind}, Options: &pb.Binding{Phase: pb.Phase_PHASE_WATCH}, Deliver: deliver}
}
