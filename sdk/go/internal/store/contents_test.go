package store

import (
	"fmt"
	"testing"

	"postern.dev/sdk/internal/pb"
)

func entry(key, value string, version uint64) *pb.Entry {
	if value == "" {
		return &pb.Entry{Key: key, Version: version}
	}
	return &pb.Entry{Key: key, Value: &value, Version: version}
}

func TestOwnWritesAndTheSubscriptionMergeByVersion(t *testing.T) {
	c := newContents()
	holds := func(want string) {
		t.Helper()
		values := map[string]string{}
		for key, entry := range c.entries {
			values[key] = entry.GetValue()
		}
		if got := fmt.Sprint(values); got != "map["+want+"]" {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	c.put(entry("a", "own", 5))
	c.put(entry("b", "", 6))
	c.replace([]*pb.Entry{entry("a", "old", 1), entry("b", "old", 2), entry("c", "old", 3)}, 3)
	holds("a:own c:old")
	c.advance([]*pb.Entry{entry("b", "late", 4)}, 4)
	holds("a:own c:old")
	c.advance([]*pb.Entry{entry("a", "", 7)}, 7)
	c.put(entry("a", "a slow answer", 5))
	holds("c:old")
	if len(c.removed) != 0 {
		t.Errorf("removals are kept for ever: %v", c.removed)
	}
	c.replace([]*pb.Entry{entry("c", "old", 3), entry("d", "new", 8)}, 8)
	holds("c:old d:new")
	c.clear(10)
	c.advance([]*pb.Entry{entry("e", "cleared", 9), entry("f", "after", 11)}, 11)
	holds("f:after")
	c.replace([]*pb.Entry{entry("g", "restored", 1)}, 2)
	holds("g:restored")
}
