package tree

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// Of two equal keys the last counts, and bad UTF-8 is mended, as in the API server.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

// Reader goes through JSON once, and builds only what it is asked for. After an error it reads nothing.
type Reader struct {
	text    []byte
	buffer  bytes.Buffer
	decoder jsontext.Decoder
	err     error
}

var readers = sync.Pool{New: func() any { return new(Reader) }}

// Read has visit read the one value in text, and says whether that is JSON.
func Read(text []byte, visit func(*Reader)) error {
	r := readers.Get().(*Reader)
	defer readers.Put(r)
	r.reset(text)
	defer r.reset(nil)
	if visit(r); r.err != nil {
		return r.err
	}
	if _, err := r.decoder.ReadToken(); err != io.EOF {
		return errors.New("there is more after the JSON value")
	}
	return nil
}

func (r *Reader) reset(text []byte) {
	// The decoder reads a bytes.Buffer in place.
	r.text, r.buffer, r.err = text, *bytes.NewBuffer(text), nil
	r.decoder.Reset(&r.buffer, lenient...)
}

func (r *Reader) token() (token jsontext.Token) {
	if r.err == nil {
		token, r.err = r.decoder.ReadToken()
	}
	return token
}

// Skip passes over a value, and gives its text, or nil for null.
func (r *Reader) Skip() []byte {
	var value jsontext.Value
	if r.err == nil {
		value, r.err = r.decoder.ReadValue()
	}
	if r.err != nil || value.Kind() == 'n' {
		return nil
	}
	end := int(r.decoder.InputOffset())
	return r.text[end-len(value) : end : end]
}

// Text reads a string. Any other value counts as "".
func (r *Reader) Text() string {
	if r.decoder.PeekKind() != '"' {
		r.Skip()
		return ""
	}
	return r.token().String()
}

// Members has visit read each member of an object, and gives what Skip would. Other values have none.
func (r *Reader) Members(visit func(name string)) []byte {
	if r.decoder.PeekKind() != '{' {
		return r.Skip()
	}
	r.token()
	start := int(r.decoder.InputOffset()) - 1
	for r.err == nil && r.decoder.PeekKind() != '}' {
		visit(r.Text())
	}
	if r.token(); r.err != nil {
		return nil
	}
	end := int(r.decoder.InputOffset())
	return r.text[start:end:end]
}

// Parse reads one JSON value.
func Parse(text []byte) (value any, err error) {
	err = Read(text, func(r *Reader) { value, r.err = readValue(&r.decoder, exactNumber) })
	if err != nil {
		return nil, err
	}
	return value, nil
}

func exactNumber(digits string) (any, error) { return json.Number(digits), nil }

func readValue(decoder *jsontext.Decoder, number func(digits string) (any, error)) (any, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	var value any
	switch token.Kind() {
	case '{':
		object := Object{}
		for value = object; err == nil && decoder.PeekKind() != '}'; {
			if token, err = decoder.ReadToken(); err == nil {
				name := token.String()
				object[name], err = readValue(decoder, number)
			}
		}
	case '[':
		list := []any{}
		for err == nil && decoder.PeekKind() != ']' {
			value, err = readValue(decoder, number)
			list = append(list, value)
		}
		value = list
	case '"':
		return token.String(), nil
	case '0':
		return number(token.String())
	case 'n':
		return nil, nil
	default:
		return token.Bool(), nil
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return value, err
}

// Unread is valid JSON in a tree, which stays text until it is opened.
type Unread struct {
	Text   []byte
	opened any
}

// Open reads an *Unread: an object into members that are themselves unread, and any other value whole.
// It gives other values as they are.
func Open(value any) any {
	unread, ok := value.(*Unread)
	if !ok {
		return value
	}
	if unread.opened == nil && !bytes.HasPrefix(bytes.TrimSpace(unread.Text), []byte("{")) {
		unread.opened, _ = Parse(unread.Text)
	} else if unread.opened == nil {
		object := Object{}
		_ = Read(unread.Text, func(r *Reader) {
			r.Members(func(name string) {
				object[name] = nil
				if text := r.Skip(); text != nil {
					object[name] = &Unread{Text: text}
				}
			})
		})
		unread.opened = object
	}
	return unread.opened
}
