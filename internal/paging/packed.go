package paging

import (
	"slices"
	"sync"
	"sync/atomic"
)

// packedPages holds packed pages in segments. Millions of small objects would cost the garbage collector more than
// all other work, and would fragment the heap.
//
// A page is fresh until a snapshot takes it, and may leave memory once that has been saved. One that is packed again
// and again between two snapshots is saved only once.
type packedPages struct {
	mu     sync.RWMutex
	places places
	// segments is by number. It has a blank one at 0, and at each of the unused numbers.
	segments []segment
	unused   []uint32
	// These are the numbers of the segments that fresh pages and saved ones are added to, or 0.
	freshHead, savedHead uint32
	// These count the segments that have been started, the snapshots taken, and those saved.
	started, taken, saved int
	segmentSize           int
	// These sum the segments' room and their garbage.
	room, garbage int64

	// bytes counts all the memory, and freshBytes that of the fresh pages. They may be read without the lock.
	bytes, freshBytes atomic.Int64
}

const smallestSegment, largestSegment = 256, 256 << 10

func (s *packedPages) init() {
	s.segments = make([]segment, 1)
	s.segmentSize = largestSegment
}

// fitSegments makes new segments a small part of a limit.
func (s *packedPages) fitSegments(limit int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.segmentSize = int(min(max(limit/64, smallestSegment), largestSegment))
}

func (s *packedPages) get(key Key) (data []byte, found bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	at := s.places.get(key)
	if at == (place{}) {
		return nil, false
	}
	page, _ := s.segments[at.segment].pageAt(at.offset)
	return page.Data, true
}

// put copies pages in. One with no data has been deleted.
func (s *packedPages) put(pages []Page) {
	s.mu.Lock()
	defer s.mu.Unlock()
	growth := 0
	for _, page := range pages {
		growth -= s.markGarbage(s.places.get(page.Key))
		growth += s.add(page, &s.freshHead, s.taken+1)
	}
	s.freshBytes.Add(int64(growth))
	s.bytes.Store(s.room + s.places.tableBytes)
}

// markGarbage notes that the page at a place is being replaced, and returns its size if it was fresh.
func (s *packedPages) markGarbage(at place) (freshBytes int) {
	if at == (place{}) {
		return 0
	}
	segment := &s.segments[at.segment]
	_, size := segment.pageAt(at.offset)
	segment.garbage += size
	s.garbage += int64(size)
	if !s.isFresh(segment) {
		return 0
	}
	return size
}

func (s *packedPages) isFresh(segment *segment) bool { return segment.snapshot > s.taken }

func (s *packedPages) isSaved(segment *segment) bool { return segment.snapshot <= s.saved }

// add puts a page in a head, which it replaces if that is full, and returns the bytes that the page takes.
func (s *packedPages) add(page Page, head *uint32, snapshot int) int {
	number := *head
	if longest := longestHeader + len(page.Data); longest > s.segmentSize/4 {
		number = s.start(longest, snapshot)
	} else if !s.segments[number].hasRoomFor(page) {
		number = s.start(s.segmentSize, snapshot)
		*head = number
	}
	offset, size := s.segments[number].add(page)
	s.places.set(page.Key, place{segment: number, offset: offset})
	return size
}

// start returns the number of a new segment.
func (s *packedPages) start(room, snapshot int) uint32 {
	number := uint32(len(s.segments))
	if last := len(s.unused) - 1; last >= 0 {
		number = s.unused[last]
		s.unused = s.unused[:last]
	} else {
		s.segments = append(s.segments, segment{})
	}
	s.started++
	s.segments[number] = segment{bytes: make([]byte, 0, room), snapshot: snapshot, serial: s.started}
	s.room += int64(room)
	return number
}

// take returns where all the pages are now, and the segments. Those that are not fresh are left blank.
func (s *packedPages) take() (*places, []segment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fresh := slices.Clone(s.segments)
	for i := range fresh {
		if !s.isFresh(&fresh[i]) {
			fresh[i] = segment{}
		}
	}
	s.taken++
	s.freshHead = 0
	s.freshBytes.Store(0)
	return s.places.clone(), fresh
}

// markSaved says that the backend has all that was taken.
func (s *packedPages) markSaved() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.saved = s.taken
}
