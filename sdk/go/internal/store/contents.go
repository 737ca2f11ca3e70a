package store

import (
	"maps"

	"postern.dev/sdk/internal/pb"
)

// contents merges what a subscription brings with the answers to this process's own writes.
type contents struct {
	entries map[string]*pb.Entry
	// removed holds the versions of the removals that the subscription has yet to pass.
	removed map[string]uint64
	// Every change up to version is in, and this process has cleared every entry up to cleared.
	version, cleared uint64
}

func newContents() contents {
	return contents{entries: map[string]*pb.Entry{}, removed: map[string]uint64{}}
}

// put takes a key's state, unless a newer one is known.
func (c *contents) put(entry *pb.Entry) {
	key := entry.GetKey()
	if entry.GetVersion() <= max(c.entries[key].GetVersion(), c.removed[key], c.version, c.cleared) {
		return
	}
	if entry.Value == nil {
		c.removed[key] = entry.Version
		delete(c.entries, key)
	} else {
		c.entries[key] = entry
	}
}

func (c *contents) clear(version uint64) {
	c.cleared = max(c.cleared, version)
	c.dropUpTo(version)
}

func (c *contents) dropUpTo(version uint64) {
	maps.DeleteFunc(c.entries, func(_ string, entry *pb.Entry) bool { return entry.Version <= version })
}

// advance takes the changes up to a version.
func (c *contents) advance(entries []*pb.Entry, version uint64) {
	for _, entry := range entries {
		c.put(entry)
	}
	c.version = max(c.version, version)
	maps.DeleteFunc(c.removed, func(_ string, removal uint64) bool { return removal <= c.version })
}

// replace takes a snapshot, and keeps only those own writes that came after it.
func (c *contents) replace(entries []*pb.Entry, version uint64) {
	if version < c.version {
		*c = newContents() // The store was restored from a backup, so the versions known here mean nothing.
	}
	c.dropUpTo(version)
	c.version = 0
	c.advance(entries, version)
}
