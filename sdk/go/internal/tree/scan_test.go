package tree

import (
	"bytes"
	"encoding/json"
	"maps"
	"testing"
)

func membersOf(text string) (map[string][]byte, error) {
	found := map[string][]byte{}
	return found, Read([]byte(text), func(r *Reader) { r.Members(func(name string) { found[name] = r.Skip() }) })
}

func TestMembersAreThoseThatEncodingJSONFindsAndACutIsNoticed(t *testing.T) {
	same := func(a []byte, b json.RawMessage) bool { return bytes.Equal(a, b) || a == nil && string(b) == "null" }
	for _, text := range []string{
		`{}`, ` { }`, `[{"a": 1}]`, `"{"`, `{"":0}`,
		"\r\n{ \"a\" :\t1 ,\n\"b\":[ {\"a\":2}, [] ] , \"c\" : {\"d\": {}} }",
		`{"a": "\\", "b\"": "\"},:[", "\u0061": null, "A": "é", "c": ["]\\"]}`,
	} {
		var want map[string]json.RawMessage
		_ = json.Unmarshal([]byte(text), &want)
		if got, err := membersOf(text); err != nil || !maps.EqualFunc(got, want, same) {
			t.Errorf("%s: got %q and %v, want %q", text, got, err, want)
		}
		for length := range len(text) {
			if _, err := membersOf(text[:length]); err == nil {
				t.Errorf("%q was read", text[:length])
			}
		}
	}
	for _, text := range []string{`{"a" 1}`, `{"a":}`, `{"a":1,}`, `{a:1}`, `{} {}`, "{}\x00"} {
		if _, err := membersOf(text); err == nil {
			t.Errorf("%q was read", text)
		}
	}
}
