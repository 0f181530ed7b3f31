package graph

import (
	"math"
	"slices"
	"sort"
	"sync/atomic"
)

// chunkSize is the length at which a tail is sealed. Late events may double a
// chunk before it splits.
const chunkSize = 128

// Owner says whose events a timeline holds: a node's, a pair's or the stream's.
type Owner struct{ A, B NodeID }

var streamOwner = Owner{NoNode, NoNode}

func nodeOwner(v NodeID) Owner { return Owner{v, NoNode} }

func pairOwner(p Pair) Owner { return Owner{min(p.Src, p.Dst), max(p.Src, p.Dst)} }

// walked reports whether walks draw from the timeline, so that it needs masses.
func (o Owner) walked() bool { return o.A != NoNode && o.B == NoNode }

// ChunkID names a chunk by its owner and the event that brought it about.
type ChunkID struct {
	Owner Owner
	Born  Seq
	// Part tells the halves of a split apart.
	Part uint8
}

// chunk is an immutable run of a timeline. Its edges may be left to the archive.
type chunk struct {
	id    ChunkID
	size  int
	last  Edge
	edges atomic.Pointer[[]Edge]
}

// link places a chunk in a timeline.
type link struct {
	*chunk
	// end counts the edges up to the chunk's last, and total is the log of their
	// summed weights as seen from that one.
	end   int
	total float64
}

// timeline is an owner's edges in order: sealed chunks, then a tail.
type timeline struct {
	links []link
	tail  []Edge
}

func (l *timeline) sealed() int {
	if len(l.links) == 0 {
		return 0
	}
	return l.links[len(l.links)-1].end
}

// newest returns the time of the last edge.
func (l *timeline) newest() Time {
	if n := len(l.tail); n > 0 {
		return l.tail[n-1].Time
	}
	if n := len(l.links); n > 0 {
		return l.links[n-1].last.Time
	}
	return MinTime
}

// writer changes one timeline.
type writer struct {
	*timeline
	index *Index
	owner Owner
	// durable is set for the judged graph, whose chunks go to the archive.
	durable bool
}

// insert puts e, the newest record of the log, in its place by time.
func (w writer) insert(e Edge) {
	if n := len(w.links); n > 0 && e.Time < w.links[n-1].last.Time {
		w.rewrite(sort.Search(n, func(i int) bool { return w.links[i].last.Time > e.Time }), e)
		return
	}
	at := len(w.tail)
	if at > 0 && e.Time < w.tail[at-1].Time {
		at = countBefore(w.tail, e.Time+1)
	}
	w.tail = slices.Insert(w.tail, at, e)
	w.index.weigh(w.owner, w.tail, at)
	if len(w.tail) == chunkSize {
		w.links = append(w.links, link{chunk: w.seal(w.tail[:chunkSize:chunkSize], e.Seq, 0)})
		w.tail = nil
		w.relink(len(w.links) - 1)
	}
}

// rewrite replaces chunk c by one, or two, that also hold the late edge e.
func (w writer) rewrite(c int, e Edge) {
	old := w.links[c].chunk
	edges := w.index.edgesOf(old)
	at := countBefore(edges, e.Time+1)
	edges = slices.Concat(edges[:at], []Edge{e}, edges[at:])
	if len(edges) == 2*chunkSize {
		later := edges[chunkSize:]
		w.index.weigh(w.owner, later, 0)
		w.links = slices.Insert(w.links, c+1, link{chunk: w.seal(later, e.Seq, 1)})
		edges = edges[:chunkSize:chunkSize]
	}
	w.index.weigh(w.owner, edges, at)
	w.links[c].chunk = w.seal(edges, e.Seq, 0)
	w.relink(c)
	if w.durable {
		w.index.retire(old)
	}
}

func (w writer) seal(edges []Edge, born Seq, part uint8) *chunk {
	c := &chunk{id: ChunkID{w.owner, born, part}, size: len(edges), last: edges[len(edges)-1]}
	c.edges.Store(&edges)
	if w.durable {
		w.index.unsaved[c] = struct{}{}
	}
	return c
}

// relink recomputes the running counts and totals from chunk c on.
func (w writer) relink(c int) {
	changing := w.owner.walked()
	for i := c; i < len(w.links); i++ {
		l := &w.links[i]
		l.end = l.size
		if i > 0 {
			l.end += w.links[i-1].end
		}
		if changing {
			total := w.index.totalAt(w.links, i)
			changing, l.total = i <= c+1 || total != l.total, total
		}
	}
}

// totalAt derives a link's total from the one before it.
func (ix *Index) totalAt(links []link, i int) float64 {
	own := float64(links[i].last.mass)
	if i == 0 {
		return own
	}
	return logAdd(own, links[i-1].total-ix.fade(links[i].last.Time-links[i-1].last.Time))
}

// weigh derives the masses of a chunk's edges from the given one on.
func (ix *Index) weigh(owner Owner, edges []Edge, from int) {
	if !owner.walked() {
		return
	}
	for i := from; i < len(edges); i++ {
		edges[i].mass = 0
		if i > 0 {
			edges[i].mass = float32(logAdd(0, float64(edges[i-1].mass)-ix.fade(edges[i].Time-edges[i-1].Time)))
		}
	}
}

// fade is how much the log of a weight falls over a gap.
func (ix *Index) fade(gap Time) float64 { return ix.alpha * float64(gap) }

// logAdd returns log(eᵃ + eᵇ).
func logAdd(a, b float64) float64 {
	if a < b {
		a, b = b, a
	}
	if b-a < -40 {
		return a
	}
	return a + math.Log(1+math.Exp(b-a))
}

// countBefore returns how many of the sorted edges are earlier than t.
func countBefore(edges []Edge, t Time) int {
	low, high := 0, len(edges)
	if high > 0 && edges[high-1].Time < t {
		return high
	}
	for low < high {
		if middle := int(uint(low+high) >> 1); edges[middle].Time < t {
			low = middle + 1
		} else {
			high = middle
		}
	}
	return low
}
