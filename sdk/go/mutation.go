package postern

import (
	"maps"

	"postern.dev/sdk/internal/engine"
	"postern.dev/sdk/internal/patch"
	"postern.dev/sdk/internal/pb"
)

// Mutation is a [Request] whose Object may be changed in place. Only what the callback changes reaches
// the real object, so fields that T does not know are kept, and T's zero values are not added.
type Mutation[T any] struct {
	Request[T]
	draft    *patch.Draft[T]
	warnings []string
}

func newMutation[T any](admission engine.Admission) (*Mutation[T], error) {
	request, err := newRequest[T](admission)
	if err != nil {
		return nil, err
	}
	review := admission.Review
	draft, err := patch.NewDraft[T](admission.Object, admission.Kinds.Shape(review.Group, review.Version, review.Kind))
	return &Mutation[T]{Request: *request, draft: draft}, err
}

// Merge writes a partial object over Object: a map, a struct, or JSON text. Lists keep their items,
// but for args and the like, and null removes a field. It may hold fields that T does not know. Pointers
// into Object's maps and slices are stale afterwards. On an error nothing changes.
func (m *Mutation[T]) Merge(partial any) error { return m.draft.Merge(m.Object, partial) }

// SetLabel adds a label, or changes its value.
func (m *Mutation[T]) SetLabel(key, value string) {
	m.metadata().SetLabels(withEntry(m.metadata().GetLabels(), key, value))
}

// RemoveLabel removes a label, if it is there.
func (m *Mutation[T]) RemoveLabel(key string) {
	if _, ok := m.Label(key); ok {
		m.metadata().SetLabels(withoutEntry(m.metadata().GetLabels(), key))
	}
}

// SetAnnotation adds an annotation, or changes its value.
func (m *Mutation[T]) SetAnnotation(key, value string) {
	m.metadata().SetAnnotations(withEntry(m.metadata().GetAnnotations(), key, value))
}

// RemoveAnnotation removes an annotation, if it is there.
func (m *Mutation[T]) RemoveAnnotation(key string) {
	if _, ok := m.Annotation(key); ok {
		m.metadata().SetAnnotations(withoutEntry(m.metadata().GetAnnotations(), key))
	}
}

// Warn shows a warning to the client that made the request.
func (m *Mutation[T]) Warn(warning string) {
	m.warnings = append(m.warnings, engine.ValidText(warning))
}

func (m *Mutation[T]) finish() (engine.Result, error) {
	operations, object, err := m.draft.Finish(m.Object)
	outcome := engine.Allowed()
	if outcome.Warnings = m.warnings; operations != nil {
		outcome.Verdict = &pb.Outcome_Patch{Patch: &pb.Patch{JsonPatch: operations}}
	}
	return engine.Result{Outcome: outcome, Object: object}, err
}

// withEntry gives a copy, as the callback may have assigned a map that all requests share.
func withEntry(entries map[string]string, key, value string) map[string]string {
	result := make(map[string]string, len(entries)+1)
	maps.Copy(result, entries)
	result[key] = value
	return result
}

func withoutEntry(entries map[string]string, key string) map[string]string {
	result := maps.Clone(entries)
	delete(result, key)
	return result
}
