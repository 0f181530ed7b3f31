package graph

import "slices"

// Expire takes the admitted events before a time out of both views, in the turn of the given record.
// A pair keeps its first meeting, so that its next event is not taken for its first.
func (ix *Index) Expire(before Time, cause Seq) {
	stream := ix.Judged().Stream()
	seen := map[timelineKey]bool{}
	var touched []timelineKey
	for i := range stream.Count(before) {
		e := stream.At(i)
		// A first meeting keeps only whether it is hidden, which is all that its trace in the log can say.
		trace := ix.Visibility.traceOf(e.Seq)
		ix.Visibility.forget(e.Seq)
		if e.First {
			ix.Visibility.setTrace(e.Seq, trace)
		}
		for _, key := range keysOf(e, new([4]timelineKey)) {
			if !seen[key] {
				seen[key] = true
				touched = append(touched, key)
			}
		}
	}
	for _, key := range touched {
		ix.judgedWriter(key).trim(before, cause)
		ix.rebuildOverlay(key)
	}
	ix.progress.Horizon = before
	ix.progress.Expiry = cause
}

// trim removes the edges before a time. It replaces the arrays that it changes, since an overlay may alias them.
func (w writer) trim(before Time, cause Seq) {
	cut := 0
	for cut < len(w.chunks) && w.chunks[cut].last.Time < before {
		cut++
	}
	var rest []Edge
	keep := func(edges []Edge) {
		for _, e := range edges {
			if e.Time >= before {
				rest = append(rest, e)
			} else if e.First && w.key.B != NoNode {
				rest = append(rest, Edge{Time: e.Time, Seq: e.Seq, Src: e.Src, Dst: e.Dst, First: true})
			}
		}
	}
	for _, ref := range w.chunks[:min(cut+1, len(w.chunks))] {
		// Only a pair has anything to keep of a chunk that has wholly expired.
		if ref.last.Time >= before || w.key.B != NoNode {
			keep(w.index.edgesOf(ref.chunk))
		}
		w.index.retire(ref.chunk)
	}
	if cut == len(w.chunks) {
		keep(w.tail)
		w.index.setDerivedFields(w.key, rest, 0)
		w.chunks = nil
		w.tail = rest
		return
	}
	w.index.setDerivedFields(w.key, rest, 0)
	w.chunks = slices.Clone(w.chunks[cut:])
	w.chunks[0].chunk = w.seal(rest, cause, 0)
	w.updateAllRefs()
}

// Remember puts back a pair's first meeting, after the rest of that event has gone from the log.
func (ix *Index) Remember(p Pair, at Time, event Seq, trace Trace) {
	if trace == NotFirst {
		return
	}
	ix.Visibility.setTrace(event, trace)
	e := Edge{Time: at, Seq: event, Src: p.Src, Dst: p.Dst, First: true}
	ix.addRoles(&ix.live, &e)
	ix.addJudgedRoles(&e)
	ix.judgedWriter(pairKey(p)).insert(&e)
	ix.Pages.Grow(edgeBytes)
	if ix.progress.Expiry == 0 {
		ix.progress.Horizon = MinTime
		ix.progress.Expiry = event
	}
}

// Trace says what the index keeps of an event that has expired. The values are stored on disk.
type Trace uint8

// The traces. All but the last are of a pair's first meeting.
const (
	FirstShown Trace = iota
	FirstDropped
	FirstDeleted
	NotFirst
)

// TraceOf returns the trace of an event that has expired.
func (ix *Index) TraceOf(p Pair, at Time, event Seq) Trace {
	if e := ix.Judged().Pair(p).Find(at, event); e == nil || !e.First {
		return NotFirst
	}
	return ix.Visibility.traceOf(event)
}

func (v *Visibility) traceOf(event Seq) Trace {
	switch {
	case !v.Rejects(event, Never):
		return FirstShown
	case v.covers(event, Never, true):
		return FirstDeleted
	}
	return FirstDropped
}

func (v *Visibility) setTrace(event Seq, trace Trace) {
	switch trace {
	case FirstDropped:
		v.Set(event, Drop, MinTime)
	case FirstDeleted:
		v.Set(event, Delete, MinTime)
	}
}
