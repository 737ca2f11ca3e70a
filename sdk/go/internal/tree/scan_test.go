package tree

import (
	"bytes"
	"encoding/json"
	"maps"
	"strings"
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

func TestParseTakesWhatEncodingJSONTakes(t *testing.T) {
	const whole = `{"a": [1, -0.5e+3, true, false, null, {}, []], "b\n": "é\ud800` + "\xff" + `", "a": {"c": 9007199254740993}}`
	texts := []string{strings.Repeat("[", 1<<20), "01", "nullx", "truefalse", `1"a"`}
	for at := range len(whole) {
		for _, other := range []string{"", " ", ",", ":", `"`, `\`, "0", "]", "}", "\x00"} {
			texts = append(texts, whole[:at]+other+whole[at+1:])
		}
	}
	for _, text := range texts {
		var want any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		_ = decoder.Decode(&want)
		if got, err := Parse([]byte(text)); json.Valid([]byte(text)) != (err == nil) || err == nil && !Equal(got, want) {
			t.Errorf("%.200q: got %v and %v, want %v", text, got, err, want)
		}
	}
}
