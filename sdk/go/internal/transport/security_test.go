package transport

import (
	"fmt"
	"net"
	"strings"
	"testing"
)

// Nothing here binds or connects: a client connects on its first call.
func TestPlainGRPCLeavesLoopbackOnlyWhenWaived(t *testing.T) {
	for url, want := range map[string]string{
		" http://LOCALHOST:1/ , http://[::1]:1": "<nil>",
		"http://watcher.invalid:1":              "beyond loopback",
		"https://127.0.0.1:1":                   "needs mutual TLS",
		"127.0.0.1:1":                           "not a URL",
		"http://127.0.0.1:1/path":               "not a URL",
		"http://127.0.0.1:99999":                "above 65535",
	} {
		if _, err := (Security{}).Dial(url); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", url, err, want)
		}
	}
	for _, everywhere := range []*net.TCPAddr{{}, {IP: net.IPv4zero}} {
		_, strict := Security{}.ServerCredentials(everywhere)
		_, waived := Security{waived: true}.ServerCredentials(everywhere)
		if strict == nil || waived != nil {
			t.Errorf("%v: got %v and %v", everywhere, strict, waived)
		}
	}
}
