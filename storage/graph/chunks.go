package graph

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
	"unsafe"

	"corvid/internal/codec"
	"corvid/internal/paging"
)

// chunkID names a chunk by its timeline and the record whose turn made it.
type chunkID struct {
	Timeline timelineKey
	Born     Seq
	// Part tells the halves of a split apart.
	Part uint8
}

func (id chunkID) pageKey() paging.Key {
	return paging.Key{
		Kind:   chunkPages,
		Number: uint64(id.Timeline.A)<<32 | uint64(id.Timeline.B),
		Sub:    uint64(id.Born)<<1 | uint64(id.Part),
	}
}

// chunk is an immutable run of a timeline. Its edges may be evicted, and are then read again from its page.
type chunk struct {
	paging.Entry
	id    chunkID
	size  int
	last  lastEdge
	edges atomic.Pointer[[]Edge]
}

// lastEdge is what is needed of a chunk's last edge while the chunk is not in memory.
type lastEdge struct {
	Time         Time
	logCumWeight float32
}

const (
	edgeBytes     = int(unsafe.Sizeof(Edge{}))
	chunkRefBytes = int(unsafe.Sizeof(chunkRef{}) + unsafe.Sizeof(chunk{}))
)

// Evict lets go of the edges.
func (c *chunk) Evict() { c.edges.Store(nil) }

func (c *chunk) bytes() int { return c.size*edgeBytes + chunkRefBytes }

func (ix *Index) edgesOf(c *chunk) []Edge {
	if edges := c.edges.Load(); edges != nil {
		c.Use()
		return *edges
	}
	return ix.load(c)
}

func (ix *Index) load(c *chunk) (edges []Edge) {
	whole := ix.Pages.Read(c.id.pageKey(), func(data []byte) error {
		d := codec.NewDecoder(data)
		edges = decodeEdges(d, c.id.Timeline)
		if len(edges) != c.size {
			d.Fail()
		}
		return d.Finish()
	})
	if !whole {
		// A stand-in of the right shape lets the reader run on to its check of Err.
		standIn := Edge{Time: c.last.Time, Src: c.id.Timeline.A % NoNode, Dst: c.id.Timeline.B % NoNode}
		return slices.Repeat([]Edge{standIn}, c.size)
	}
	ix.setDerivedFields(c.id.Timeline, edges, 0)
	if c.edges.CompareAndSwap(nil, &edges) {
		ix.Pages.Hold(c, c.bytes())
	}
	return edges
}

// retire forgets a chunk that has been replaced or has expired.
func (ix *Index) retire(c *chunk) {
	if _, unpacked := ix.unpacked[c]; unpacked {
		delete(ix.unpacked, c)
	} else {
		ix.retired = append(ix.retired, c.id.pageKey())
	}
}

func (ix *Index) packChunks(p *paging.Packer) {
	// The oldest come first, to be the first evicted.
	byAge := func(a, b *chunk) int { return cmp.Compare(a.id.Born, b.id.Born) }
	for _, c := range slices.SortedFunc(maps.Keys(ix.unpacked), byAge) {
		p.Add(c.id.pageKey(), func(e *codec.Encoder) { encodeEdges(e, c.id.Timeline, *c.edges.Load()) })
		p.Release(c, c.bytes())
	}
	for _, key := range ix.retired {
		p.Delete(key)
	}
	clear(ix.unpacked)
	ix.retired = nil
}
