package tree

import (
	"sync"
	"sync/atomic"
)

// Shared is JSON that several callbacks read. It is decoded once for each type, and each gets a copy.
type Shared struct {
	Text []byte
	lock sync.Mutex
	// originals has a func() (*T, error) for each T.
	originals []any
	// expected counts the copies that are yet to be made, where that is known.
	expected atomic.Int64
}

// Share gives nil for nil.
func Share(text []byte) *Shared {
	if text == nil {
		return nil
	}
	return &Shared{Text: text}
}

// ShareAs is Share for a caller that may know a quicker way to the T than decoding all of the text.
func ShareAs[T any](text []byte, quick func() *T) *Shared {
	original := func() (*T, error) {
		if object := quick(); object != nil {
			return object, nil
		}
		return Decode[T](text)
	}
	return &Shared{Text: text, originals: []any{sync.OnceValues(original)}}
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
	decode := sync.OnceValues(func() (*T, error) { return Decode[T](s.Text) })
	s.originals = append(s.originals, decode)
	return decode
}

// Limited is the same JSON for a caller that makes at most so many copies, and never asks for an Original. The
// last of them is then the original itself.
func (s *Shared) Limited(copies int) *Shared {
	if s == nil {
		return nil
	}
	limited := &Shared{Text: s.Text}
	limited.expected.Store(int64(copies))
	return limited
}

// Copy gives a T that shares nothing with any other. A type without DeepCopy is decoded anew.
func Copy[T any](s *Shared) (*T, error) {
	defer s.expected.Add(-1)
	type copier interface{ DeepCopy() *T }
	if _, ok := any((*T)(nil)).(copier); !ok {
		return Decode[T](s.Text)
	}
	original, err := Original[T](s)
	if err != nil || s.expected.Load() == 1 {
		return original, err
	}
	return any(original).(copier).DeepCopy(), nil
}
