package paging

import (
	"cmp"
	"math"
	"slices"

	"corvid/internal/codec"
)

// Packer puts changed pages on a cache's shelf.
type Packer struct {
	shelf   shelf
	scratch codec.Encoder
	// packed lists the items that may now be evicted.
	packed []packed
}

type packed struct {
	item  Item
	bytes int
}

// changed is a table's page that waits to be packed.
type changed interface{ pack(*Packer) }

// Add packs the page that encode writes, and returns its bytes.
func (p *Packer) Add(key Key, encode func(*codec.Encoder)) []byte {
	p.scratch = p.scratch[:0]
	encode(&p.scratch)
	// The spare room is for the archive's checksum.
	data := append(make([]byte, 0, len(p.scratch)+4), p.scratch...)
	p.shelf.put(key, data)
	return data
}

// Delete deletes a page that was added just once.
func (p *Packer) Delete(key Key) {
	if !p.shelf.withdraw(key) {
		p.shelf.put(key, nil)
	}
}

// Release has an item that was added join the cache.
func (p *Packer) Release(item Item, bytes int) { p.packed = append(p.packed, packed{item, bytes}) }

// OnPack has every packing call add, for pages that are in no table.
func (c *Cache) OnPack(add func(*Packer)) { c.packers = append(c.packers, add) }

// Unpacked counts the tables' pages that have changed since they were last packed.
func (c *Cache) Unpacked() int { return len(c.unpacked) }

// PackAll packs every changed page.
func (c *Cache) PackAll() { c.Pack(math.MaxInt) }

// Pack packs up to so many of the tables' pages, those that changed first, so that they may be evicted.
func (c *Cache) Pack(pages int) {
	p := &c.packer
	for _, add := range c.packers {
		add(p)
	}
	pages, all := min(pages, len(c.unpacked)), len(c.unpacked)
	for _, page := range c.unpacked[:pages] {
		page.pack(p)
	}
	c.unpacked = slices.Delete(c.unpacked, 0, pages)
	c.changed.Store(c.changed.Load() / int64(max(1, all)) * int64(all-pages))
	// Readers get the lock between parts.
	for part := range slices.Chunk(p.packed, 4096) {
		c.mu.Lock()
		for _, entry := range part {
			entry.item.ticket().pinned = false
			c.hold(entry.item, entry.bytes)
		}
		c.evict()
		c.mu.Unlock()
	}
	p.packed = slices.Delete(p.packed, 0, len(p.packed))
}

// Page is a page to save. One with no data is to be deleted.
type Page struct {
	Key  Key
	Data []byte
}

// Snapshot is the pages that have changed since the last one. Another goroutine may save it while changes go on.
type Snapshot struct {
	Stamps Stamps

	cache *Cache
	pages map[shortKey][]byte
}

// Snapshot packs and takes what has changed. The last snapshot must have been saved.
func (c *Cache) Snapshot() *Snapshot {
	c.PackAll()
	stamps := Stamps{}
	for _, add := range c.savers {
		add(&c.packer, stamps)
	}
	return &Snapshot{stamps, c, c.packer.shelf.take()}
}

// Pages lists the pages in the order of their keys.
func (s *Snapshot) Pages() []Page {
	pages := make([]Page, 0, len(s.pages)+1)
	for key, data := range s.pages {
		pages = append(pages, Page{key.long(), data})
	}
	slices.SortFunc(pages, func(a, b Page) int {
		return cmp.Or(cmp.Compare(a.Key.Kind, b.Key.Kind), cmp.Compare(a.Key.Number, b.Key.Number), cmp.Compare(a.Key.Sub, b.Key.Sub))
	})
	return pages
}

// Saved says that the archive now gives the snapshot's pages.
func (s *Snapshot) Saved() {
	c := s.cache
	c.packer.shelf.saved()
	c.mu.Lock()
	defer c.mu.Unlock()
	// While every page can stay open, none will be read back.
	if c.held < c.limit/4 {
		c.packer.shelf.trim(0)
	}
	c.evict()
}
