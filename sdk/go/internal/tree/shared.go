package tree

import (
	"sync"
	"sync/atomic"
)

// Shared is JSON that several callbacks read. It is decoded once for each type, and each gets a copy.
type Shared struct {
	// Tree is often one *Unread.
	Tree any
	lock sync.Mutex
	// originals has a func() (*T, error) for each T.
	originals []any
	// expected counts the copies that are yet to be made, where that is known.
	expected atomic.Int64
}

// Share gives nil for nil.
func Share(text []byte) *Shared { return ShareTree(unread(text)) }

// ShareTree gives nil for nil. The tree must never be changed.
func ShareTree(value any) *Shared {
	if value == nil {
		return nil
	}
	return &Shared{Tree: value}
}

// Text gives the JSON, which must not be changed.
func (s *Shared) Text() []byte {
	if unread, ok := s.Tree.(*Unread); ok {
		return unread.Text
	}
	return Append(nil, s.Tree)
}

// ShareAs is ShareTree for a caller that may know a quicker way to the T than decoding all of the text.
func ShareAs[T any](value any, quick func() *T) *Shared {
	s := &Shared{Tree: value}
	original := func() (*T, error) {
		if object := quick(); object != nil {
			return object, nil
		}
		return Decode[T](s.Text())
	}
	s.originals = []any{sync.OnceValues(original)}
	return s
}

// Original gives the T that copies are made from. It must never be changed, nor reach the user's code.
func Original[T any](s *Shared) (*T, error) { return decoderOf[T](s)() }

func decoderOf[T any](s *Shared) func() (*T, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	for _, original := range s.originals {
		if decode, ok := original.(func() (*T, error)); ok {
			return decode
		}
	}
	decode := sync.OnceValues(func() (*T, error) { return Decode[T](s.Text()) })
	s.originals = append(s.originals, decode)
	return decode
}

// Limited is the same JSON for a caller that makes at most so many copies, and never asks for an Original. The
// last of them is then the original itself.
func (s *Shared) Limited(copies int) *Shared {
	if s == nil {
		return nil
	}
	limited := &Shared{Tree: s.Tree}
	limited.expected.Store(int64(copies))
	return limited
}

// Copy gives a T that shares nothing with any other. A type without DeepCopy is decoded anew.
func Copy[T any](s *Shared) (*T, error) {
	defer s.expected.Add(-1)
	type copier interface{ DeepCopy() *T }
	if _, ok := any((*T)(nil)).(copier); !ok {
		return Decode[T](s.Text())
	}
	original, err := Original[T](s)
	if err != nil || s.expected.Load() == 1 {
		return original, err
	}
	return any(original).(copier).DeepCopy(), nil
}
