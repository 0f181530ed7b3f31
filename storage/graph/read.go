package graph

import (
	"runtime"
	"sort"
)

// Timeline is the events of a node, a pair or the stream, oldest first and
// dropped ones included. It is valid until the index changes.
type Timeline struct {
	index *Index
	line  *timeline
}

// TimelineOf returns a timeline of events that are not in the graph. They must be in order of time.
func (v View) TimelineOf(edges []Edge) Timeline {
	if len(edges) == 0 {
		return Timeline{index: v.index, line: &emptyTimeline}
	}
	return Timeline{index: v.index, line: &timeline{tail: edges, start: edges[0].Time}}
}

// Len returns the number of events.
func (l Timeline) Len() int { return l.line.sealed() + len(l.line.tail) }

// At returns event i, which the caller must not change.
func (l Timeline) At(i int) *Edge {
	edges, start := l.runAround(i)
	return &edges[i-start]
}

// runAround returns the chunk or tail that holds event i, and its first position.
func (l Timeline) runAround(i int) (edges []Edge, start int) {
	if sealed := l.line.sealed(); i >= sealed {
		return l.line.tail, sealed
	}
	chunks := l.line.chunks
	// Late events make chunks longer, and expiry makes the first one shorter. So this is a guess, as is the next.
	c := min(i/chunkSize, len(chunks)-1)
	if !chunks[c].holds(i) {
		c++
		if c == len(chunks) || !chunks[c].holds(i) {
			c = sort.Search(len(chunks), func(c int) bool { return chunks[c].end > i })
		}
	}
	return l.index.edgesOf(chunks[c].chunk), chunks[c].end - chunks[c].size
}

// AppendRange appends those of events [from, to) that exist.
func (l Timeline) AppendRange(dst []Edge, from, to int) []Edge {
	from = max(from, 0)
	to = min(to, l.Len())
	for from < to {
		edges, start := l.runAround(from)
		dst = append(dst, edges[from-start:min(len(edges), to-start)]...)
		from = start + len(edges)
	}
	return dst
}

// Start returns the time of the first event, even if that has expired, or Never if no event is left.
func (l Timeline) Start() Time {
	if l.line.isEmpty() {
		return Never
	}
	return l.line.start
}

// Past is the part of a timeline that is strictly before some time.
type Past struct {
	Timeline
	asOf Time
	// The past is a number of whole chunks, and then run: the start of the next chunk, or of the tail. Run is
	// empty only if the past is.
	whole int
	run   []Edge
}

// Before returns what a read at t sees.
func (l Timeline) Before(t Time) Past {
	chunks := l.line.chunks
	tail := l.line.tail
	if len(tail) > 0 && tail[0].Time < t {
		return Past{Timeline: l, asOf: t, whole: len(chunks), run: tail[:countBefore(tail, t)]}
	}
	c := countChunksBefore(chunks, t)
	if c < len(chunks) {
		edges := l.index.edgesOf(chunks[c].chunk)
		if n := countBefore(edges, t); n > 0 {
			return Past{Timeline: l, asOf: t, whole: c, run: edges[:n]}
		}
	}
	if c == 0 {
		return Past{Timeline: l, asOf: t}
	}
	return Past{Timeline: l, asOf: t, whole: c - 1, run: l.index.edgesOf(chunks[c-1].chunk)}
}

// Len returns the number of events, dropped ones included.
func (p *Past) Len() int {
	if p.whole == 0 {
		return len(p.run)
	}
	return p.line.chunks[p.whole-1].end + len(p.run)
}

// Runs yields all the events, dropped ones included, oldest first and a chunk at a time.
func (p *Past) Runs(yield func([]Edge) bool) {
	for _, ref := range p.line.chunks[:p.whole] {
		if !yield(p.index.edgesOf(ref.chunk)) {
			return
		}
	}
	yield(p.run)
}

// AppendRecent appends up to n events, newest first, leaving out those that are
// dropped or that copy the one before. To bound its cost it gives up after about
// eight of those for each wanted. The caller must not change the events.
func (p *Past) AppendRecent(dst []*Edge, n int) []*Edge { return p.appendRecent(dst, n, 8*n) }

// AppendSample is AppendRecent for a long read of which a part will do. It gives up after n events left out.
func (p *Past) AppendSample(dst []*Edge, n int) []*Edge { return p.appendRecent(dst, n, n) }

func (p *Past) appendRecent(dst []*Edge, n, patience int) []*Edge {
	last := &noEdge
	anyHidden := p.index.Visibility.bitmap.Len() > 0
	run := p.run
	for c := p.whole; ; c-- {
		for i := len(run) - 1; i >= 0 && n > 0 && patience >= 0; i-- {
			e := &run[i]
			switch {
			case e.isCopyOf(last):
				patience--
			case anyHidden && p.index.hides(e.Seq, p.asOf):
				patience--
				continue
			default:
				dst = append(dst, e)
				last = e
				n--
			}
			// A branch, unlike a bare subtraction, lets the processor read on before this edge has arrived.
			if e.copies > 0 {
				i -= int(e.copies)
				patience -= int(e.copies)
			}
		}
		if c == 0 || n == 0 || patience < 0 {
			return dst
		}
		run = p.index.edgesOf(p.line.chunks[c-1].chunk)
	}
}

var noEdge = Edge{Time: Never}

// Around returns the events of the past that are within n places of e, dropped ones included, and e's place among
// them. It returns none if the past lacks e. The result is in the index's own memory, or else in that of spare.
func (p *Past) Around(e *Edge, n int, spare []Edge) (events []Edge, at int) {
	run, start := p.run, p.Len()-len(p.run)
	chunks := p.line.chunks[:p.whole]
	if c := countChunksBefore(chunks, e.Time); c < len(chunks) && chunks[c].until > e.Time {
		run = p.index.edgesOf(chunks[c].chunk)
		start = chunks[c].end - len(run)
	} else if c < len(chunks) {
		// The events at that time may fill many chunks.
		run, start = p.runAround(min(p.Search(e.Time, e.Seq), p.Len()-1))
		run = run[:min(len(run), p.Len()-start)]
	}
	at = countBefore(run, e.Time)
	// Tied events are in the order of the log.
	for at < len(run) && run[at].Time == e.Time && run[at].Seq < e.Seq {
		at++
	}
	if at == len(run) || run[at].Seq != e.Seq {
		return nil, 0
	}
	from := max(0, start+at-n)
	to := min(p.Len(), start+at+n+1)
	if from >= start && to <= start+len(run) {
		return run[from-start : to-start], start + at - from
	}
	return p.AppendRange(spare[:0], from, to), start + at - from
}

// HidesAny reports whether any event has ever been dropped or deleted. If none has, Hides need not be asked.
func (v View) HidesAny() bool { return v.index.Visibility.bitmap.Len() > 0 }

// JudgedAt returns the same events under the verdicts decided before t.
func (p Past) JudgedAt(t Time) Past {
	p.asOf = t
	return p
}

// Last returns the time of the newest event, dropped or not, if there is one.
func (p Past) Last() (Time, bool) {
	if len(p.run) == 0 {
		return 0, false
	}
	return p.run[len(p.run)-1].Time, true
}

// Count returns the number of events before t, dropped ones included.
func (l Timeline) Count(t Time) int {
	past := l.Before(t)
	return past.Len()
}

// Search returns the position of the first event that is later than t, or is at t and not before a record.
func (l Timeline) Search(t Time, record Seq) int {
	first := l.Count(t)
	end := l.Count(t + 1)
	return first + sort.Search(end-first, func(i int) bool { return l.At(first+i).Seq >= record })
}

// Find returns the event that has a time and a record, or nil.
func (l Timeline) Find(t Time, record Seq) *Edge {
	if i := l.Search(t, record); i < l.Len() && l.At(i).Seq == record {
		return l.At(i)
	}
	return nil
}

// Warm brings the starts of some nodes' timelines into the processor's cache. A loop this short
// overlaps its misses, where one that works on each node in turn waits out every one.
func (v View) Warm(nodes []NodeID) {
	var sum Time
	for _, n := range nodes {
		if line := v.index.nodes.Peek(int(n)); line != nil && len(line.tail) > 0 {
			last := len(line.tail) - 1
			sum += line.tail[0].Time + line.tail[last/2].Time + line.tail[last].Time
		}
	}
	runtime.KeepAlive(sum)
}

// Occurs reports whether the pair has an event, dropped or not, from one time
// to another, both included. Direction counts unless the graph is undirected.
func (v View) Occurs(p Pair, from, to Time) bool {
	line := v.Pair(p)
	for i := line.Count(from); i < line.Len() && line.At(i).Time <= to; i++ {
		if v.Undirected() || line.At(i).Src == p.Src {
			return true
		}
	}
	return false
}
