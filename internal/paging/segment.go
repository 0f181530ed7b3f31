package paging

import (
	"encoding/binary"

	"corvid/internal/codec"
)

// segment holds packed pages end to end, each after its key and its length. It is only ever appended to, so a page's
// bytes stay valid for whoever has them.
type segment struct {
	bytes []byte
	// garbage counts the bytes of the pages that have been replaced.
	garbage int
	// snapshot is the number of the one that saves the pages, and serial orders the segments by their age.
	snapshot, serial int
}

// longestHeader bounds what comes before a page.
const longestHeader = 1 + 3*binary.MaxVarintLen64

func (s *segment) hasRoomFor(page Page) bool {
	return len(s.bytes)+longestHeader+len(page.Data) <= cap(s.bytes)
}

// add returns the page's offset, and the bytes that it takes.
func (s *segment) add(page Page) (offset uint32, size int) {
	start := len(s.bytes)
	e := codec.Encoder(s.bytes)
	e.Byte(page.Key.Kind)
	e.Uint(page.Key.Number)
	e.Uint(page.Key.Sub)
	e.Count(len(page.Data))
	e = append(e, page.Data...)
	s.bytes = e
	return uint32(start), len(s.bytes) - start
}

// pageAt returns a page and the bytes that it takes. To append to its data is to copy that.
func (s *segment) pageAt(offset uint32) (page Page, size int) {
	d := codec.NewDecoder(s.bytes[offset:])
	page.Key = Key{Kind: d.Byte(), Number: d.Uint(), Sub: d.Uint()}
	length := d.Count()
	page.Data = d.Take(length)[:length:length]
	return page, len(s.bytes) - int(offset) - d.Left()
}

func (s *segment) garbageShare() float64 { return float64(s.garbage) / float64(max(1, len(s.bytes))) }
