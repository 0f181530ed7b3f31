package paging

// A segment is compacted once leastGarbage of it is garbage. With less, copying the rest would cost too much.
const leastGarbage = 0.25

// trim holds the packed pages to some bytes as far as it can, first by compacting and then by evicting saved pages.
// Below those bytes it still compacts, if most of the memory is garbage. Readers get the lock between two segments.
func (s *packedPages) trim(limit int64) {
	for s.trimSegment(limit) {
	}
}

func (s *packedPages) trimSegment(limit int64) (trimmed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	isOver := s.bytes.Load() > limit
	if !isOver && 2*s.garbage <= s.room {
		return false
	}
	switch sparsest, oldestSaved := s.findVictims(); {
	case s.segments[sparsest].garbageShare() >= leastGarbage:
		s.compact(sparsest)
	case isOver && oldestSaved != 0:
		s.remove(oldestSaved, func(page Page) { s.places.set(page.Key, place{}) })
	default:
		return false
	}
	return true
}

// findVictims returns 0 where there is none. It passes over the segments that a snapshot is saving, since that holds
// on to their memory.
func (s *packedPages) findVictims() (sparsest, oldestSaved uint32) {
	for i := range s.segments {
		segment := &s.segments[i]
		if segment.bytes == nil || !s.isFresh(segment) && !s.isSaved(segment) {
			continue
		}
		if segment.garbageShare() > s.segments[sparsest].garbageShare() {
			sparsest = uint32(i)
		}
		if s.isSaved(segment) && (oldestSaved == 0 || segment.serial < s.segments[oldestSaved].serial) {
			oldestSaved = uint32(i)
		}
	}
	return sparsest, oldestSaved
}

// compact moves a segment's pages to a head. It evicts the saved ones that are in no table, which are seldom read.
func (s *packedPages) compact(number uint32) {
	isFresh := s.isFresh(&s.segments[number])
	s.remove(number, func(page Page) {
		switch {
		case isFresh:
			s.add(page, &s.freshHead, s.taken+1)
		case s.places.isInTable(page.Key):
			s.add(page, &s.savedHead, s.saved)
		default:
			s.places.set(page.Key, place{})
		}
	})
}

// remove lets go of a segment. It calls relocate with each page that has not been replaced, to give it another place.
func (s *packedPages) remove(number uint32, relocate func(Page)) {
	removed := s.segments[number]
	for _, head := range [...]*uint32{&s.freshHead, &s.savedHead} {
		if *head == number {
			*head = 0
		}
	}
	for offset := 0; offset < len(removed.bytes); {
		page, size := removed.pageAt(uint32(offset))
		if s.places.get(page.Key) == (place{segment: number, offset: uint32(offset)}) {
			relocate(page)
		}
		offset += size
	}
	s.segments[number] = segment{}
	s.unused = append(s.unused, number)
	s.room -= int64(cap(removed.bytes))
	s.garbage -= int64(removed.garbage)
	s.bytes.Store(s.room + s.places.tableBytes)
}
