package tree

import (
	"bytes"
	"errors"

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

// upTo moves to end, and gives the text since start. An end that is not past start is a fault.
func (r *Reader) upTo(start, end int) []byte {
	if end <= start || r.broken {
		r.at, r.broken = len(r.text), true
		return nil
	}
	r.at = end
	return r.text[start:end:end]
}

// Skip passes over a value, and gives its text, or nil for null.
func (r *Reader) Skip() []byte {
	switch r.peek() {
	case '"':
		return r.upTo(r.at, endOfString(r.text, r.at))
	case '{', '[':
		return r.upTo(r.at, endOfBrackets(r.text, r.at))
	}
	end := len(r.text)
	if length := bytes.IndexAny(r.text[r.at:], ",}] \n\t\r"); length >= 0 {
		end = r.at + length
	}
	if value := r.upTo(r.at, end); string(value) != "null" {
		return value
	}
	return nil
}

// Text reads a string. Any other value counts as "".
func (r *Reader) Text() string {
	value := r.Skip()
	if len(value) == 0 || value[0] != '"' {
		return ""
	}
	text, _ := jsontext.AppendUnquote(make([]byte, 0, 64), value) // It mends bad UTF-8.
	return string(text)
}

// Members has visit read each member of an object, and gives what Skip would. Other values have none.
func (r *Reader) Members(visit func(name string)) []byte {
	if !r.take('{') {
		return r.Skip()
	}
	start := r.at - 1
	for more := r.peek() != '}'; more; more = r.take(',') {
		if r.peek() != '"' {
			return r.upTo(start, 0)
		}
		name := r.Text()
		if !r.take(':') {
			return r.upTo(start, 0)
		}
		visit(name)
	}
	if !r.take('}') {
		return r.upTo(start, 0)
	}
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
