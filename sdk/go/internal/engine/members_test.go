package engine

import (
	"bytes"
	"encoding/json"
	"maps"
	"testing"
)

func TestMembersAreThoseThatEncodingJSONFinds(t *testing.T) {
	for _, text := range []string{
		`{}`, ` { } `, `null`, `[{"a": 1}]`, `"{"`, `{"":0}`,
		"\r\n{ \"a\" :\t1 ,\n\"b\":[ {\"a\":2}, [] ] , \"c\" : {\"d\": {}} }\n",
		`{"a": "\\", "b\"": "\"},:[", "\u0061": null, "A": "é"}`,
	} {
		var want map[string]json.RawMessage
		_ = json.Unmarshal([]byte(text), &want)
		if got := membersOf([]byte(text)); !maps.EqualFunc(got, want, func(a []byte, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}
