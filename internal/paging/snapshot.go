package paging

// Page is a page to save. One with no data is to be deleted.
type Page struct {
	Key  Key
	Data []byte
}

// Snapshot is the pages that have changed since the last one. Another goroutine may save it while changes go on.
type Snapshot struct {
	Hashes PageHashes

	cache  *Cache
	places *places
	// segments has blanks in place of those that hold none of the snapshot's pages.
	segments []segment
}

// Snapshot packs and takes what has changed. The last snapshot must have been saved.
func (c *Cache) Snapshot() *Snapshot {
	c.PackAll()
	s := &Snapshot{Hashes: PageHashes{}, cache: c}
	for _, add := range c.savers {
		c.packWith(func(p *Packer) { add(p, s.Hashes) })
	}
	s.places, s.segments = c.packed.take()
	return s
}

// Pages yields the pages of each kind together, in the order of their keys.
func (s *Snapshot) Pages(yield func(Page) bool) {
	for at := range s.places.inOrder {
		segment := &s.segments[at.segment]
		if segment.bytes == nil {
			continue
		}
		if page, _ := segment.pageAt(at.offset); !yield(page) {
			return
		}
	}
}

// Saved says that the backend now gives the snapshot's pages.
func (s *Snapshot) Saved() {
	c := s.cache
	c.packed.markSaved()
	c.mu.Lock()
	limit := c.packedLimit()
	// While every page can stay open, none will be read back.
	if !c.hasEvicted {
		limit = 0
	}
	c.mu.Unlock()
	c.packed.trim(limit)
}
