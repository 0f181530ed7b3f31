package paging

import (
	"slices"

	"corvid/internal/codec"
)

// Page is a page to save. One with no data is to be deleted.
type Page struct {
	Key  Key
	Data []byte
}

// Snapshot is the pages that have changed since the last one. It shares no
// memory with them, so another goroutine may save it while changes go on.
type Snapshot struct {
	Pages  []Page
	Stamps Stamps

	cache   *Cache
	bytes   int64
	scratch codec.Encoder
	items   []saved
}

type saved struct {
	item   Item
	bytes  int
	pinned bool
}

// OnSnapshot has every snapshot call add, for pages that are in no table.
func (c *Cache) OnSnapshot(add func(*Snapshot)) { c.savers = append(c.savers, add) }

// Snapshot encodes what has changed. Snapshots must be saved in the order in which they were taken.
func (c *Cache) Snapshot() *Snapshot {
	s := &Snapshot{cache: c, Stamps: Stamps{}, bytes: c.changed.Swap(0)}
	c.saving.Add(s.bytes)
	for _, add := range c.savers {
		add(s)
	}
	return s
}

// Add adds the page that encode writes, and returns its bytes.
func (s *Snapshot) Add(key Key, encode func(*codec.Encoder)) []byte {
	s.scratch = s.scratch[:0]
	encode(&s.scratch)
	// The spare room is for the archive's checksum.
	data := append(make([]byte, 0, len(s.scratch)+8), s.scratch...)
	s.Pages = append(s.Pages, Page{key, data})
	return data
}

// Delete has a saved page deleted.
func (s *Snapshot) Delete(key Key) { s.Pages = append(s.Pages, Page{Key: key}) }

// Release has an item that was added join the cache, once the snapshot is saved.
func (s *Snapshot) Release(item Item, bytes int) {
	s.items = append(s.items, saved{item, bytes, false})
}

// Saved says that the archive now gives the snapshot's pages, so that they may be evicted.
func (s *Snapshot) Saved() {
	c := s.cache
	c.saving.Add(-s.bytes)
	// Readers get the lock between parts.
	for part := range slices.Chunk(s.items, 4096) {
		c.mu.Lock()
		for _, entry := range part {
			t := entry.item.ticket()
			if entry.pinned {
				t.pins--
			}
			if t.pins == 0 {
				c.hold(entry.item, entry.bytes)
			}
		}
		c.evict()
		c.mu.Unlock()
	}
}
