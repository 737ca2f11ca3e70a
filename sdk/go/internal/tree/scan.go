package tree

import (
	"bytes"
	"errors"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// Reader finds the values in JSON, and reads only those that it is asked for. Of the others it checks no more
// than that their strings and brackets close, which is much quicker than a decoder's pass.
type Reader struct {
	text   []byte
	at     int
	broken bool
}

// Read has visit read the one value in text.
func Read(text []byte, visit func(*Reader)) error {
	r := &Reader{text: text}
	if visit(r); r.peek() != 0 || r.broken || r.at < len(text) {
		return errors.New("it is not one JSON value")
	}
	return nil
}

// peek gives the next byte after white space, or 0 at the end.
func (r *Reader) peek() byte {
	for ; r.at < len(r.text); r.at++ {
		if next := r.text[r.at]; next != ' ' && next != '\n' && next != '\t' && next != '\r' {
			return next
		}
	}
	return 0
}

func (r *Reader) take(mark byte) bool {
	if r.peek() != mark {
		return false
	}
	r.at++
	return true
}

func (r *Reader) takeWord(word string) bool {
	if r.peek(); !bytes.HasPrefix(r.text[r.at:], []byte(word)) {
		return false
	}
	r.at += len(word)
	return true
}

// expect gives up on the rest of the text, unless all is well.
func (r *Reader) expect(well bool) {
	if !well {
		r.at, r.broken = len(r.text), true
	}
}

// upTo moves to end, and gives the text since start. An end that is not past start is a fault.
func (r *Reader) upTo(start, end int) []byte {
	if r.expect(end > start); r.broken {
		return nil
	}
	r.at = end
	return r.text[start:end:end]
}

// raw passes over a value, and gives its text.
func (r *Reader) raw() []byte {
	switch r.peek() {
	case '"':
		return r.upTo(r.at, endOfString(r.text, r.at))
	case '{', '[':
		return r.upTo(r.at, endOfBrackets(r.text, r.at))
	}
	end := r.at
	for end < len(r.text) && r.text[end] > ' ' && r.text[end] != ',' && r.text[end] != '}' && r.text[end] != ']' {
		end++
	}
	return r.upTo(r.at, end)
}

// Skip passes over a value, and gives its text, or nil for null.
func (r *Reader) Skip() []byte {
	if value := r.raw(); string(value) != "null" {
		return value
	}
	return nil
}

// unquote reads what must be a string. The result may be a part of the text.
func (r *Reader) unquote() []byte {
	r.expect(r.peek() == '"')
	text, start := r.text, r.at+1
	for at := start; at < len(text) && text[at]-' ' < utf8.RuneSelf-' ' && text[at] != '\\'; at++ {
		if text[at] == '"' {
			r.at = at + 1
			return text[start:at]
		}
	}
	quoted := r.raw()
	unquoted, err := jsontext.AppendUnquote(nil, quoted) // It mends bad UTF-8.
	r.expect(err == nil || jsontext.Value(quoted).IsValid(lenient...))
	return unquoted
}

// name reads what comes before a member's value.
func (r *Reader) name() []byte {
	name := r.unquote()
	r.expect(r.take(':'))
	return name
}

// each has visit read each part of what must be a list or an object.
func (r *Reader) each(opening, closing byte, visit func()) {
	r.expect(r.take(opening))
	for more := !r.broken && r.peek() != closing; more; more = r.take(',') {
		visit()
	}
	r.expect(r.take(closing))
}

// Text reads a string. Any other value counts as "".
func (r *Reader) Text() string {
	if r.peek() != '"' {
		r.raw()
		return ""
	}
	return string(r.unquote())
}

// Members has visit read each member of an object, and gives what Skip would. Other values have none.
func (r *Reader) Members(visit func(name string)) []byte {
	if r.peek() != '{' {
		return r.Skip()
	}
	start := r.at
	r.each('{', '}', func() { visit(string(r.name())) })
	return r.upTo(start, r.at)
}

// endOfString gives the place after the string that begins at start, or 0 if it does not end.
func endOfString(text []byte, start int) int {
	for at := start + 1; at < len(text); at++ {
		if mark := text[at]; mark == '"' {
			return at + 1
		} else if mark == '\\' {
			at++
		}
	}
	return 0
}

// endOfBrackets does the same for an object or a list.
func endOfBrackets(text []byte, start int) int {
	for at, depth := start, 0; at < len(text); at++ {
		switch text[at] {
		case '"':
			if at = endOfString(text, at) - 1; at < 0 {
				return 0
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth == 0 {
				return at + 1
			}
		}
	}
	return 0
}
