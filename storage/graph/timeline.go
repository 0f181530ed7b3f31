package graph

import (
	"slices"
	"sort"
)

// chunkSize is the length at which a tail is sealed. Late events may double a
// chunk before it splits.
const chunkSize = 128

// timelineKey says whose events a timeline holds: a node's, a pair's or the stream's.
type timelineKey struct{ A, B NodeID }

var streamKey = timelineKey{A: NoNode, B: NoNode}

func nodeKey(v NodeID) timelineKey { return timelineKey{A: v, B: NoNode} }

func pairKey(p Pair) timelineKey { return timelineKey{A: min(p.Src, p.Dst), B: max(p.Src, p.Dst)} }

// walked reports whether walks draw from the timeline, so that its edges need their logCumWeight.
func (k timelineKey) walked() bool { return k.A != NoNode && k.B == NoNode }

// chunkRef places a chunk in a timeline.
type chunkRef struct {
	*chunk
	// end counts the edges up to the chunk's last, and total is the log of their
	// summed weights as seen from that one.
	end   int
	total float64
	// until is the time of that edge, which is here too so that a search need not visit the chunks.
	until Time
}

// holds reports whether the chunk has the timeline's edge i.
func (r *chunkRef) holds(i int) bool { return r.end-r.size <= i && i < r.end }

// timeline is the edges of a node, a pair or the stream, in order: sealed chunks, then a tail.
type timeline struct {
	chunks []chunkRef
	tail   []Edge
	// start is the time of the first edge, even one that has expired since. It counts only while there are edges.
	start Time
}

func (l *timeline) isEmpty() bool { return len(l.tail) == 0 && len(l.chunks) == 0 }

func (l *timeline) startsAfter(t Time) bool { return l.isEmpty() || l.start > t }

func (l *timeline) sealed() int {
	if len(l.chunks) == 0 {
		return 0
	}
	return l.chunks[len(l.chunks)-1].end
}

// newest returns the time of the last edge.
func (l *timeline) newest() Time {
	if n := len(l.tail); n > 0 {
		return l.tail[n-1].Time
	}
	if n := len(l.chunks); n > 0 {
		return l.chunks[n-1].last.Time
	}
	return MinTime
}

// writer changes one timeline.
type writer struct {
	*timeline
	index *Index
	key   timelineKey
	// durable is set for the judged graph, whose chunks are saved.
	durable bool
}

// insert puts e, the newest record of the log, in its place by time.
func (w writer) insert(e *Edge) {
	if w.startsAfter(e.Time) {
		w.start = e.Time
	}
	if n := len(w.chunks); n > 0 && e.Time < w.chunks[n-1].last.Time {
		w.rewrite(sort.Search(n, func(i int) bool { return w.chunks[i].last.Time > e.Time }), *e)
		return
	}
	at := len(w.tail)
	if at > 0 && e.Time < w.tail[at-1].Time {
		at = countBefore(w.tail, e.Time+1)
	}
	// Tails are most of the memory, so they grow by less than append would have them, and never past a chunk.
	if n := len(w.tail); n == cap(w.tail) && n >= 8 {
		w.tail = append(slices.Grow([]Edge(nil), max(n+1, min(chunkSize, n+n/2))), w.tail...)
	}
	w.tail = append(w.tail, *e)
	if at < len(w.tail)-1 {
		copy(w.tail[at+1:], w.tail[at:])
		w.tail[at] = *e
	}
	w.index.setDerivedFields(w.key, w.tail, at)
	if len(w.tail) >= chunkSize {
		w.chunks = append(w.chunks, chunkRef{chunk: w.seal(slices.Clip(w.tail), e.Seq, 0)})
		// A timeline that has filled one chunk is likely to fill another.
		w.tail = make([]Edge, 0, min(chunkSize, 16*len(w.chunks)))
		w.updateRef(len(w.chunks) - 1)
		w.aliasChunk(len(w.chunks) - 1)
	}
}

// setDerivedFields sets those that follow from the earlier edges of a chunk, for its edges from the given one on.
func (ix *Index) setDerivedFields(key timelineKey, edges []Edge, from int) {
	for i := from; i < len(edges); i++ {
		edges[i].copies = 0
		if i > 0 && edges[i].isCopyOf(&edges[i-1]) {
			edges[i].copies = edges[i-1].copies + 1
		}
	}
	ix.weigh(key, edges, from)
}

// rewrite replaces chunk c by one, or two, that also hold the late edge e.
func (w writer) rewrite(c int, e Edge) {
	old := w.chunks[c].chunk
	edges := w.index.edgesOf(old)
	at := countBefore(edges, e.Time+1)
	edges = slices.Concat(edges[:at], []Edge{e}, edges[at:])
	if len(edges) >= 2*chunkSize {
		later := edges[chunkSize:]
		w.index.setDerivedFields(w.key, later, 0)
		w.chunks = slices.Insert(w.chunks, c+1, chunkRef{chunk: w.seal(later, e.Seq, 1)})
		w.aliasChunk(c + 1)
		edges = edges[:chunkSize:chunkSize]
	}
	w.index.setDerivedFields(w.key, edges, at)
	w.chunks[c].chunk = w.seal(edges, e.Seq, 0)
	w.updateRef(c)
	w.aliasChunk(c)
	if w.durable {
		w.index.retire(old)
	}
}

func (w writer) aliasChunk(c int) {
	if w.durable {
		w.index.overlays.aliasChunk(w.chunks[c].chunk, c)
	}
}

func (w writer) seal(edges []Edge, born Seq, part uint8) *chunk {
	last := &edges[len(edges)-1]
	c := &chunk{
		id:   chunkID{Timeline: w.key, Born: born, Part: part},
		size: len(edges),
		last: lastEdge{Time: last.Time, logCumWeight: last.logCumWeight},
	}
	c.edges.Store(&edges)
	if w.durable {
		w.index.unpacked[c] = struct{}{}
	}
	return c
}

// updateRef recomputes the running counts and totals after chunk c, and perhaps the next, have changed.
func (w writer) updateRef(c int) { w.updateRefs(c, c+1) }

func (w writer) updateAllRefs() { w.updateRefs(0, len(w.chunks)) }

// updateRefs goes on past the last changed chunk for as long as the totals differ.
func (w writer) updateRefs(first, last int) {
	changing := w.key.walked()
	for i := first; i < len(w.chunks); i++ {
		ref := &w.chunks[i]
		ref.until = ref.last.Time
		ref.end = ref.size
		if i > 0 {
			ref.end += w.chunks[i-1].end
		}
		if changing {
			total := w.index.biasOf(w.key).totalAt(w.chunks, i)
			changing = i <= last || total != ref.total
			ref.total = total
		}
	}
}

// countBefore returns how many of the sorted edges are earlier than t.
func countBefore(edges []Edge, t Time) int {
	n := len(edges)
	if n == 0 || edges[n-1].Time < t {
		return n
	}
	// The edges are seldom in the processor's cache. A round reads seven of them at once and waits for memory once,
	// where a binary search would wait three times.
	const parts = 8
	low := 0
	for n >= parts {
		step := n / parts
		next := low
		for end := low + step; end < low+parts*step; end += step {
			next += step & maskIf(edges[end-1].Time < t)
		}
		low = next
		n -= (parts - 1) * step
	}
	count := low
	for i := low; i < low+n-1; i++ {
		count += 1 & maskIf(edges[i].Time < t)
	}
	return count
}

// countChunksBefore returns how many of a timeline's chunks are wholly earlier than t.
func countChunksBefore(chunks []chunkRef, t Time) (count int) {
	for n := len(chunks) + 1; n > 1; n -= n / 2 {
		count += n / 2 & maskIf(chunks[count+n/2-1].until < t)
	}
	return count
}

// maskIf returns all ones or all zeros. A search that branches instead is mispredicted at every other step.
func maskIf(set bool) (mask int) {
	if set {
		mask = 1
	}
	return -mask
}
