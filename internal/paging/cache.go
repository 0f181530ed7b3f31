// Package paging keeps structures that may be larger than memory as numbered
// pages. A page is read from a [Backend] on demand, and let go when it is cold.
// What a reader gets never depends on what is in memory.
//
// One goroutine changes pages, packs them and takes snapshots. Any number may read,
// though not during a change. A changed page stays open until it is packed, and its
// packed form stays in memory until a [Snapshot] that holds it has been saved.
//
// A page that cannot be read gives a blank one, so that the reader can run on
// to its check of [Cache.Err].
package paging

import (
	"fmt"
	"math"
	"sync"
	"sync/atomic"
)

// Key names a page. Sub tells apart the pages of one number, where a kind has several.
type Key struct {
	Kind        byte
	Number, Sub uint64
}

// Backend reads saved pages. It must be safe for concurrent use.
type Backend interface {
	// ReadPage calls use with a page's bytes, which are valid only during the call.
	ReadPage(key Key, use func(data []byte) error) error
}

// PageHashes holds a byte of each saved page's hash, by kind and number, or 0 where there is no page.
// It spares the backend a search for what is not there, and shows up a page that is out of date.
type PageHashes map[byte][]uint8

// Cache decides which pages stay in memory.
type Cache struct {
	backend Backend
	hashes  PageHashes
	packed  packedPages
	// unpacked lists the tables' changed pages.
	unpacked []changed
	// packers add other pages at each packing, and savers at each snapshot.
	packers []func(*Packer)
	savers  []func(*Packer, PageHashes)
	err     atomic.Pointer[error]
	// changed estimates the bytes changed and not yet packed.
	changed atomic.Int64
	loads   atomic.Uint64

	// mu guards the queue of items that may be evicted, the bytes that they hold, and the limit.
	mu          sync.Mutex
	queue       []Item
	held, limit int64
	// hasEvicted is set once an item has had to leave memory.
	hasEvicted bool
}

// NewCache returns a cache with no limit, over the pages that the hashes list.
func NewCache(backend Backend, hashes PageHashes) *Cache {
	c := &Cache{backend: backend, hashes: hashes, limit: math.MaxInt64}
	c.packed.init()
	return c
}

// Item is something in memory that can be read again.
type Item interface {
	entry() *Entry
	// Evict lets go of the item's memory.
	Evict()
}

// Entry is an item's place in a cache. An item embeds one.
type Entry struct {
	used atomic.Bool
	// The cache's lock guards the rest. size is what the item adds to the cache's held bytes, and pinned is set
	// while it waits to be packed.
	size           int32
	pinned, queued bool
}

func (e *Entry) entry() *Entry { return e }

// Use gives the item a second chance at the next eviction.
func (e *Entry) Use() {
	if !e.used.Load() {
		e.used.Store(true)
	}
}

// Err returns the first failure to read the backend. After one, whatever was read must be thrown away.
func (c *Cache) Err() error {
	if err := c.err.Load(); err != nil {
		return *err
	}
	return nil
}

// Read passes a saved page to decode, and reports whether both went well.
func (c *Cache) Read(key Key, decode func(data []byte) error) bool {
	var err error
	if data, found := c.packed.get(key); found {
		err = decode(data)
	} else {
		c.loads.Add(1)
		err = c.backend.ReadPage(key, decode)
	}
	if err != nil {
		c.err.CompareAndSwap(nil, new(fmt.Errorf("read index page %c/%d: %w", key.Kind, key.Number, err)))
	}
	return err == nil
}

// Usage is how a cache is doing.
type Usage struct {
	// Bytes estimates all pages in memory, Changed those that wait to be packed, and Unsaved the packed ones that
	// wait for a snapshot.
	Bytes, Changed, Unsaved int64
	// Loads counts the pages read from the backend.
	Loads uint64
}

// Usage may be called at any time.
func (c *Cache) Usage() Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	return Usage{
		Bytes:   c.held + c.changed.Load() + c.packed.bytes.Load(),
		Changed: c.changed.Load(),
		Unsaved: c.packed.freshBytes.Load(),
		Loads:   c.loads.Load(),
	}
}

// Grow counts bytes that have been added to changed pages.
func (c *Cache) Grow(bytes int) { c.changed.Add(int64(bytes)) }

// SetLimit sets the bytes that pages may take. Unsaved pages count, but cannot be evicted.
func (c *Cache) SetLimit(bytes int64) {
	c.mu.Lock()
	c.limit = bytes
	c.mu.Unlock()
	c.packed.fitSegments(bytes)
	c.keepWithinLimit()
}

const (
	// packedFraction is the most of the limit that packed pages take, unless they are unsaved.
	packedFraction = 0.8
	// OpenFraction is what open pages may take of the rest. They are many small objects that come and go, so they
	// fragment the heap.
	OpenFraction = 0.7
)

func (c *Cache) packedLimit() int64 { return int64(packedFraction * float64(c.limit)) }

func (c *Cache) keepWithinLimit() {
	c.mu.Lock()
	c.evict()
	limit := c.packedLimit()
	c.mu.Unlock()
	c.packed.trim(limit)
}

// Hold takes in a saved item that has come into memory.
func (c *Cache) Hold(item Item, bytes int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hold(item, bytes)
	c.evict()
}

func (c *Cache) hold(item Item, bytes int) {
	e := item.entry()
	c.held += int64(bytes) - int64(e.size)
	e.size = int32(bytes)
	if !e.queued {
		e.queued = true
		c.queue = append(c.queue, item)
	}
}

// pin keeps an item that is being changed from eviction.
func (c *Cache) pin(e *Entry) {
	c.held -= int64(e.size)
	e.size = 0
	e.pinned = true
}

// evict is the clock algorithm. Unchanged pages keep some room, however many changed ones there are.
func (c *Cache) evict() {
	open := int64(OpenFraction * float64(c.limit-c.packed.bytes.Load()))
	room := max(c.limit/16, open-c.changed.Load())
	for chances := len(c.queue); c.held > room; chances-- {
		item := c.queue[0]
		c.queue[0] = nil
		c.queue = c.queue[1:]
		e := item.entry()
		if !e.pinned && chances > 0 && e.used.Swap(false) {
			c.queue = append(c.queue, item)
			continue
		}
		c.held -= int64(e.size)
		e.size = 0
		e.queued = false
		if !e.pinned {
			item.Evict()
			c.hasEvicted = true
		}
	}
}
