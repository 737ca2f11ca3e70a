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

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// Parse reads one JSON value.
func Parse(text []byte) (any, error) {
	decoder := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(decoder)
	decoder.Reset(bytes.NewBuffer(text), lenient...)
	value, err := readValue(decoder, exactNumber)
	if err != nil {
		return nil, err
	}
	if _, err := decoder.ReadToken(); err != io.EOF {
		return nil, errors.New("there is more after the JSON value")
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
