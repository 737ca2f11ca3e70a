package engine

import (
	"bytes"
	"encoding/json"
)

// members is an object whose values are left unread. Unlike a struct, it heeds the case of a name and
// takes the last of two equal keys.
type members map[string][]byte

// membersOf splits JSON that is known to be valid. encoding/json would check and copy all of a review
// once more at each level. What is no object has no members.
func membersOf(text []byte) members {
	if text = bytes.TrimSpace(text); len(text) == 0 || text[0] != '{' {
		return nil
	}
	found, name, start, depth := members{}, "", 1, 0
	for at := 1; at < len(text); at++ {
		switch mark := text[at]; {
		case mark == '"':
			at = endOfString(text, at)
		case mark == '{' || mark == '[':
			depth++
		case depth > 0 && (mark == '}' || mark == ']'):
			depth--
		case depth == 0 && mark == ':':
			name, start = stringOf(text[start:at]), at+1
		case depth == 0 && (mark == ',' || mark == '}') && start > 1:
			found[name], start = bytes.TrimSpace(text[start:at]), at+1
		}
	}
	return found
}

// endOfString gives the place of the quote that closes the one at start.
func endOfString(text []byte, start int) int {
	for at := start + 1; at < len(text); at++ {
		if text[at] == '\\' {
			at++
		} else if text[at] == '"' {
			return at
		}
	}
	return len(text)
}

func stringOf(value []byte) (text string) {
	_ = json.Unmarshal(value, &text) // What is no string counts as absent.
	return text
}

// value is nil for null.
func (m members) value(name string) []byte {
	if string(m[name]) == "null" {
		return nil
	}
	return m[name]
}

func (m members) text(name string) string { return stringOf(m[name]) }
