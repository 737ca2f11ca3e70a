package postern

import (
	"context"
	"maps"
	"slices"
)

// Change is a key's new state.
type Change struct {
	Key, Value string
	// Removed says that the key is gone.
	Removed bool
}

// Subscribe gives every key that there is, then each change, whichever replica made it. For a slow
// reader, several changes to one key become one. After a break in the connection it catches up by
// itself. The channel is closed when ctx ends.
func (s *Store) Subscribe(ctx context.Context) (<-chan Change, error) {
	if err := s.check(); err != nil {
		return nil, err
	}
	changes := make(chan Change)
	go func() {
		defer close(changes)
		var seen map[string]string
		for next := (<-chan struct{})(s.local.Synced); ; {
			select {
			case <-next:
			case <-ctx.Done():
				return
			}
			before := seen
			seen, next = s.local.List("")
			for _, change := range changesBetween(before, seen) {
				select {
				case changes <- change:
				case <-ctx.Done():
					return
				}
			}
		}
	}()
	return changes, nil
}

func changesBetween(before, after map[string]string) (changes []Change) {
	changed := map[string]Change{}
	for key := range before {
		if _, stays := after[key]; !stays {
			changed[key] = Change{Key: key, Removed: true}
		}
	}
	for key, value := range after {
		if former, ok := before[key]; !ok || former != value {
			changed[key] = Change{Key: key, Value: value}
		}
	}
	for _, key := range slices.Sorted(maps.Keys(changed)) {
		changes = append(changes, changed[key])
	}
	return changes
}
