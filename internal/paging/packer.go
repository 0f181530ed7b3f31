package paging

import (
	"math"
	"slices"
	"sync"

	"corvid/internal/codec"
	"corvid/internal/parallel"
)

// Packer encodes some changed pages, which the cache then takes in together.
type Packer struct {
	// encoded holds the pages end to end.
	encoded codec.Encoder
	pages   []Page
	// released lists the items that may then be evicted.
	released []sizedItem
}

var packerPool = sync.Pool{New: func() any { return new(Packer) }}

// recycle ends the life of the pages' bytes.
func (p *Packer) recycle() {
	p.encoded = p.encoded[:0]
	p.pages = slices.Delete(p.pages, 0, len(p.pages))
	p.released = slices.Delete(p.released, 0, len(p.released))
	packerPool.Put(p)
}

type sizedItem struct {
	item  Item
	bytes int
}

// changed is a table's page that waits to be packed.
type changed interface{ pack(*Packer) }

// Add packs the page that encode writes, and returns its bytes, which the caller must not keep.
func (p *Packer) Add(key Key, encode func(*codec.Encoder)) []byte {
	start := len(p.encoded)
	encode(&p.encoded)
	data := p.encoded[start:]
	p.pages = append(p.pages, Page{Key: key, Data: data})
	return data
}

// Delete deletes a page.
func (p *Packer) Delete(key Key) { p.pages = append(p.pages, Page{Key: key}) }

// Release has an item that was added join the cache.
func (p *Packer) Release(item Item, bytes int) {
	p.released = append(p.released, sizedItem{item: item, bytes: bytes})
}

// OnPack has every packing call add, for pages that are in no table.
func (c *Cache) OnPack(add func(*Packer)) { c.packers = append(c.packers, add) }

// Unpacked counts the tables' pages that have changed since they were last packed.
func (c *Cache) Unpacked() int { return len(c.unpacked) }

// PackAll packs every changed page.
func (c *Cache) PackAll() { c.Pack(math.MaxInt) }

// pagesInPart is how many pages one core packs at a time. Readers get the locks between two parts.
const pagesInPart = 512

// Pack packs up to so many of the tables' pages, those that changed first, so that they may be evicted.
func (c *Cache) Pack(pages int) {
	all := len(c.unpacked)
	pages = min(pages, all)
	c.changed.Store(c.changed.Load() / int64(max(1, all)) * int64(all-pages))
	for _, add := range c.packers {
		c.packWith(add)
	}
	parts := slices.Collect(slices.Chunk(c.unpacked[:pages], pagesInPart))
	parallel.For(len(parts), func(i int) {
		c.packWith(func(p *Packer) {
			for _, page := range parts[i] {
				page.pack(p)
			}
		})
	})
	c.unpacked = slices.Delete(c.unpacked, 0, pages)
}

// packWith takes in the pages that add gives a packer.
func (c *Cache) packWith(add func(*Packer)) {
	p := packerPool.Get().(*Packer)
	defer p.recycle()
	add(p)
	for part := range slices.Chunk(p.pages, pagesInPart) {
		c.packed.put(part)
	}
	for part := range slices.Chunk(p.released, pagesInPart) {
		c.mu.Lock()
		for _, released := range part {
			released.item.entry().pinned = false
			c.hold(released.item, released.bytes)
		}
		c.mu.Unlock()
		c.keepWithinLimit()
	}
}
