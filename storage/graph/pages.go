package graph

import (
	"slices"
	"unsafe"

	"corvid/internal/codec"
	"corvid/internal/paging"
)

// The low bits of an edge's change of Seq are flags.
const (
	edgeIsFirst = 1 << iota
	edgeHasFeatures
	// edgeIsInbound is set if the edge does not start at node A of its timeline's key.
	edgeIsInbound
	edgeFlagBits = iota
)

// encodeEdges leaves out the ends that the timeline's key implies.
func encodeEdges(e *codec.Encoder, key timelineKey, edges []Edge) {
	e.Count(len(edges))
	var recent codec.Recent
	previous := &Edge{}
	for i := range edges {
		edge := &edges[i]
		step := int64(edge.Seq-previous.Seq) << edgeFlagBits
		if edge.First {
			step |= edgeIsFirst
		}
		if edge.Src != key.A {
			step |= edgeIsInbound
		}
		if edge.Features == (EdgeFeatures{}) {
			e.Int(step)
		} else {
			e.Int(step | edgeHasFeatures)
			for _, feature := range edge.Features {
				e.Byte(byte(feature))
			}
		}
		e.Gap(int64(edge.Time - previous.Time))
		if key == streamKey {
			EncodePair(e, &recent, edge.Pair())
		} else if key.walked() {
			e.Node(&recent, uint32(edge.Other(key.A)))
		}
		previous = edge
	}
}

func decodeEdges(d *codec.Decoder, key timelineKey) []Edge {
	// A tail is mostly read because an edge is about to be added to it, so it gets room for one more.
	n := d.Count()
	edges := slices.Grow([]Edge(nil), n+min(n, 1, max(0, chunkSize-n)))[:n]
	var recent codec.Recent
	previous := &Edge{}
	for i := range edges {
		edge := &edges[i]
		step := d.Int()
		edge.Seq = previous.Seq + Seq(step>>edgeFlagBits)
		edge.First = step&edgeIsFirst != 0
		if step&edgeHasFeatures != 0 {
			for j, feature := range d.Take(EdgeFeatureDim) {
				edge.Features[j] = int8(feature)
			}
		}
		edge.Time = previous.Time + Time(d.Gap())
		p := Pair{Src: key.A, Dst: key.B}
		if key == streamKey {
			p = DecodePair(d, &recent).Reversed()
		} else if key.walked() {
			p.Dst = NodeID(d.Node(&recent))
		}
		if step&edgeIsInbound != 0 {
			p = p.Reversed()
		}
		edge.Src, edge.Dst = p.Src, p.Dst
		previous = edge
	}
	return edges
}

// EncodePair writes two nodes.
func EncodePair(e *codec.Encoder, recent *codec.Recent, p Pair) {
	e.Node(recent, uint32(p.Src))
	e.Node(recent, uint32(p.Dst))
}

// DecodePair reads two nodes.
func DecodePair(d *codec.Decoder, recent *codec.Recent) Pair {
	return Pair{Src: NodeID(d.Node(recent)), Dst: NodeID(d.Node(recent))}
}

// encodeTimeline writes the tail, then a reference to each chunk. For a node it also writes each chunk's summed
// weight, and the α that those are for, so that a draw need not read every chunk.
func (ix *Index) encodeTimeline(e *codec.Encoder, key timelineKey, line *timeline) {
	encodeEdges(e, key, line.tail)
	onlyTail := len(line.chunks) == 0 && (len(line.tail) == 0 || line.start == line.tail[0].Time)
	e.Flag(onlyTail)
	if onlyTail {
		return
	}
	e.Gap(int64(line.start))
	e.Count(len(line.chunks))
	previous := &chunk{last: lastEdge{Time: line.start}}
	for _, ref := range line.chunks {
		e.Int(int64(ref.id.Born-previous.id.Born)<<1 | int64(ref.id.Part))
		e.Int(int64(ref.size - chunkSize))
		e.Gap(int64(ref.last.Time - previous.last.Time))
		if key.walked() {
			e.Float32(ref.last.logCumWeight)
		}
		previous = ref.chunk
	}
	if key.walked() {
		e.Float64(float64(ix.biasOf(key)))
	}
}

func (ix *Index) decodeTimeline(d *codec.Decoder, key timelineKey, line *timeline) {
	line.tail = decodeEdges(d, key)
	ix.setDerivedFields(key, line.tail, 0)
	onlyTail := d.Flag()
	if onlyTail {
		if len(line.tail) > 0 {
			line.start = line.tail[0].Time
		}
		return
	}
	line.start = Time(d.Gap())
	line.chunks = make([]chunkRef, d.Count())
	previous := &chunk{last: lastEdge{Time: line.start}}
	for i := range line.chunks {
		step := d.Int()
		c := &chunk{id: chunkID{Timeline: key, Born: previous.id.Born + Seq(step>>1), Part: uint8(step & 1)}}
		c.size = chunkSize + int(d.Int())
		c.last.Time = previous.last.Time + Time(d.Gap())
		if key.walked() {
			c.last.logCumWeight = d.Float32()
		}
		line.chunks[i] = chunkRef{chunk: c}
		previous = c
	}
	writer{timeline: line, index: ix, key: key}.updateAllRefs()
	if !key.walked() {
		return
	}
	savedAlpha := d.Float64()
	if timeBias(savedAlpha) != ix.biasOf(key) && d.Finish() == nil {
		ix.reweigh(key, line)
	}
}

func (l *timeline) bytes() int { return cap(l.tail)*edgeBytes + len(l.chunks)*chunkRefBytes }

func (ix *Index) timelineFormat(kind byte, keyOf func(number int) timelineKey) paging.Format[timeline] {
	return paging.Format[timeline]{
		Kind:   kind,
		Encode: func(e *codec.Encoder, number int, line *timeline) { ix.encodeTimeline(e, keyOf(number), line) },
		Decode: func(d *codec.Decoder, number int, line *timeline) { ix.decodeTimeline(d, keyOf(number), line) },
		Size:   func(line *timeline) int { return int(unsafe.Sizeof(*line)) + line.bytes() },
	}
}

// allKept returns the counts that a pair would have if its tail were all its events, and each were kept. Most
// pairs have just those, which then need not be stored.
func (entry *pairEntry) allKept() (counts [2]PairCounts) {
	for i := range entry.tail {
		e := &entry.tail[i]
		c := &counts[0]
		if e.Src > e.Dst {
			c = &counts[1]
		}
		c.Kept++
		if c.Kept == 1 {
			c.Known = true
			c.First = e.Time
		}
		c.Last = e.Time
	}
	return counts
}

// The flags of a pair's entry.
const (
	entryIsAllKept = 1 << iota
	entryHasTallies
)

func (ix *Index) encodeEntry(e *codec.Encoder, entry *pairEntry) {
	e.Uint(uint64(entry.key.A))
	e.Uint(uint64(entry.key.B - entry.key.A))
	ix.encodeTimeline(e, entry.key, &entry.timeline)
	allKept := entry.counts == entry.allKept()
	var flags byte
	if allKept {
		flags |= entryIsAllKept
	}
	if entry.tallies == nil {
		e.Byte(flags)
	} else {
		e.Byte(flags | entryHasTallies)
		encodeTallies(e, entry.key, *entry.tallies)
	}
	if allKept {
		return
	}
	for _, c := range entry.counts {
		e.Flag(c.Known)
		if !c.Known {
			continue
		}
		e.Flag(c.HadExpiredKeep)
		e.Uint(uint64(c.Held))
		e.Uint(uint64(c.Dropped))
		e.Uint(uint64(c.Kept))
		if c.Kept > 0 {
			e.Gap(int64(c.First - entry.start))
			e.Gap(int64(c.Last - c.First))
		}
	}
}

func (ix *Index) decodeEntry(d *codec.Decoder, entry *pairEntry) {
	entry.key.A = NodeID(d.Uint())
	entry.key.B = entry.key.A + NodeID(d.Uint())
	ix.decodeTimeline(d, entry.key, &entry.timeline)
	flags := d.Byte()
	if flags&entryHasTallies != 0 {
		entry.tallies = new(decodeTallies(d, entry.key))
	}
	if flags&entryIsAllKept != 0 {
		entry.counts = entry.allKept()
		return
	}
	for i := range entry.counts {
		c := &entry.counts[i]
		c.Known = d.Flag()
		if !c.Known {
			continue
		}
		c.HadExpiredKeep = d.Flag()
		c.Held = uint32(d.Uint())
		c.Dropped = uint32(d.Uint())
		c.Kept = uint32(d.Uint())
		if c.Kept > 0 {
			c.First = entry.start + Time(d.Gap())
			c.Last = c.First + Time(d.Gap())
		}
	}
}

func (ix *Index) bucketFormat() paging.Format[bucket] {
	return paging.Format[bucket]{
		Kind: pairPages,
		Encode: func(e *codec.Encoder, _ int, b *bucket) {
			e.Count(len(b.entries))
			for i := range b.entries {
				ix.encodeEntry(e, &b.entries[i])
			}
		},
		Decode: func(d *codec.Decoder, _ int, b *bucket) {
			b.entries = make([]pairEntry, d.Count())
			for i := range b.entries {
				ix.decodeEntry(d, &b.entries[i])
				b.filter |= filterBit(b.entries[i].key.hash())
			}
		},
		Size: func(b *bucket) int {
			size := int(unsafe.Sizeof(*b)) + len(b.entries)*entryBytes
			for i := range b.entries {
				size += b.entries[i].bytes()
				if tallies := b.entries[i].tallies; tallies != nil {
					size += cap(*tallies) * tallyBytes
				}
			}
			return size
		},
	}
}
