package tree

import (
	"cmp"
	"encoding/json"
	"sync"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Of two equal keys the last counts, and bad UTF-8 is mended, as in the API server.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// As in encoding/json.
const deepest = 10000

// Parse reads one JSON value.
func Parse(text []byte) (value any, err error) {
	if err = Read(text, func(r *Reader) { value = r.value(0, exactNumber) }); err != nil {
		// The library says what is wrong, and where.
		return nil, cmp.Or(jsonv2.Unmarshal(text, new(jsontext.Value), lenient...), err)
	}
	return value, nil
}

func exactNumber(digits string) any { return json.Number(digits) }

func (r *Reader) value(depth int, number func(digits string) any) any {
	r.expect(depth <= deepest)
	switch next := r.peek(); {
	case next == '{':
		object := Object{}
		r.each('{', '}', func() {
			name := string(r.name())
			object[name] = r.value(depth+1, number)
		})
		return object
	case next == '[':
		list := []any{}
		r.each('[', ']', func() { list = append(list, r.value(depth+1, number)) })
		return list
	case next == '"':
		return string(r.unquote())
	case r.takeWord("null"):
		return nil
	case r.takeWord("true"), r.takeWord("false"):
		return next == 't'
	}
	digits := r.raw()
	r.expect(json.Valid(digits))
	return number(string(digits))
}

// Unread is valid JSON in a tree, which stays text until it is opened.
type Unread struct {
	Text   []byte
	once   sync.Once
	opened any
}

// Open reads an *Unread: an object into members that are themselves unread, and any other value whole.
// It gives other values as they are.
func Open(value any) any {
	unread, ok := value.(*Unread)
	if !ok {
		return value
	}
	unread.once.Do(func() {
		if r := (&Reader{text: unread.Text}); unread.opened == nil && r.peek() == '{' {
			_, unread.opened = r.members("")
		} else if unread.opened == nil {
			unread.opened, _ = Parse(unread.Text)
		}
	})
	return unread.opened
}

// Opened gives the next value as a tree. An object is opened on the way, and so is its member inner.
func (r *Reader) Opened(inner string) any {
	if r.peek() != '{' {
		return unread(r.Skip())
	}
	text, object := r.members(inner)
	return &Unread{Text: text, opened: object}
}

func (r *Reader) members(inner string) ([]byte, Object) {
	object := Object{}
	return r.Members(func(name string) {
		if inner != "" && name == inner {
			object[name] = r.Opened("")
		} else {
			object[name] = unread(r.Skip())
		}
	}), object
}

func unread(text []byte) any {
	if text == nil {
		return nil
	}
	return &Unread{Text: text}
}
