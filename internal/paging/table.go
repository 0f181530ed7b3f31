package paging

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"corvid/internal/codec"
)

// Format says how a table's pages are saved.
type Format[T any] struct {
	// Kind tells the table's keys from all others.
	Kind byte
	// Encode writes nothing for a page that need not be saved. Several pages may be encoded at once.
	Encode func(e *codec.Encoder, number int, value *T)
	Decode func(d *codec.Decoder, number int, value *T)
	// Size estimates the bytes that a page takes in memory.
	Size func(value *T) int
	// Resident keeps each page that has been changed open for good, and has every snapshot save it.
	Resident bool
}

// Table is an array of pages, each of which starts as the zero value.
type Table[T any] struct {
	slots  []atomic.Pointer[page[T]]
	hashes []uint8
	blank  T
	format Format[T]
	cache  *Cache
}

type page[T any] struct {
	Entry
	value  T
	table  *Table[T]
	number uint32
	dirty  bool
}

// pageOverhead is a page's own fields, and its place in the queue.
const pageOverhead = 64

func (p *page[T]) Evict() { p.table.slots[p.number].Store(nil) }

func (p *page[T]) bytes() int { return pageOverhead + p.table.format.Size(&p.value) }

// NewTable adds a table to a cache.
func NewTable[T any](cache *Cache, format Format[T]) *Table[T] {
	t := &Table[T]{cache: cache, format: format, hashes: cache.hashes[format.Kind]}
	t.slots = make([]atomic.Pointer[page[T]], len(t.hashes))
	cache.packed.places.addTable(format.Kind)
	cache.savers = append(cache.savers, t.snapshot)
	return t
}

// Len returns a number above that of every page that has been changed.
func (t *Table[T]) Len() int { return len(t.slots) }

// Get returns a page for reading only. It is valid until the next change.
func (t *Table[T]) Get(number int) *T {
	if number >= len(t.slots) {
		return &t.blank
	}
	if p := t.slots[number].Load(); p != nil {
		p.Use()
		return &p.value
	}
	return t.miss(number)
}

// Peek returns a page if it is in memory, and otherwise nil.
func (t *Table[T]) Peek(number int) *T {
	if number < len(t.slots) {
		if p := t.slots[number].Load(); p != nil {
			return &p.value
		}
	}
	return nil
}

func (t *Table[T]) miss(number int) *T {
	if t.hashes[number] == 0 {
		return &t.blank
	}
	p := t.load(number)
	if t.slots[number].CompareAndSwap(nil, p) {
		t.cache.Hold(p, p.bytes())
	}
	return &p.value
}

// ErrStale means that the backend gave a page other than the one last saved.
var ErrStale = errors.New("the page is not the one that was saved")

func hashOf(data []byte) uint8 {
	if len(data) == 0 {
		return 0
	}
	return 1 + uint8(xxhash.Sum64(data)%255)
}

func (t *Table[T]) key(number int) Key { return Key{Kind: t.format.Kind, Number: uint64(number)} }

// load returns a page as it was last packed. It is blank if it never was, or cannot be read.
func (t *Table[T]) load(number int) *page[T] {
	p := &page[T]{table: t, number: uint32(number)}
	if t.hashes[number] == 0 {
		return p
	}
	whole := t.cache.Read(t.key(number), func(data []byte) error {
		if hashOf(data) != t.hashes[number] {
			return ErrStale
		}
		d := codec.NewDecoder(data)
		t.format.Decode(d, number, &p.value)
		return d.Finish()
	})
	if !whole {
		p.value = t.blank
	}
	return p
}

// Change returns a page for changing.
func (t *Table[T]) Change(number int) *T {
	if number < len(t.slots) {
		if p := t.slots[number].Load(); p != nil && p.dirty {
			return &p.value
		}
	}
	return t.firstChange(number)
}

func (t *Table[T]) firstChange(number int) *T {
	c := t.cache
	// Eviction clears slots under the lock, so they grow under it too.
	c.mu.Lock()
	if more := number + 1 - len(t.slots); more > 0 {
		t.slots = append(t.slots, make([]atomic.Pointer[page[T]], more)...)
		t.hashes = append(t.hashes, make([]uint8, more)...)
	}
	p := t.slots[number].Load()
	if p != nil {
		c.pin(&p.Entry)
	}
	c.mu.Unlock()
	if p == nil {
		p = t.load(number)
		p.pinned = true
		t.slots[number].Store(p)
	}
	p.dirty = true
	if !t.format.Resident {
		c.unpacked = append(c.unpacked, p)
		c.Grow(p.bytes())
	}
	p.Use()
	return &p.value
}

func (p *page[T]) encode(to *Packer) {
	t := p.table
	number := int(p.number)
	data := to.Add(t.key(number), func(e *codec.Encoder) { t.format.Encode(e, number, &p.value) })
	t.hashes[number] = hashOf(data)
}

func (p *page[T]) pack(to *Packer) {
	p.encode(to)
	p.dirty = false
	to.Release(p, p.bytes())
}

func (t *Table[T]) snapshot(to *Packer, hashes PageHashes) {
	if t.format.Resident {
		for i := range t.slots {
			if p := t.slots[i].Load(); p != nil && p.dirty {
				p.encode(to)
			}
		}
	}
	hashes[t.format.Kind] = slices.Clone(t.hashes)
}
