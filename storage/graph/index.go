package graph

import "slices"

// Index is the temporal adjacency: a timeline for each node, for each pair and
// for the whole stream.
//
// Every event enters twice, in log order: by [Index.Add] as soon as it is
// stored, and by [Index.Admit] when the judging stage reaches it. The judged
// view holds admitted events only, so nothing that it yields depends on how far
// indexing has run ahead. The live view forks just the timelines that differ.
type Index struct {
	// Names must know an edge's nodes before it is added.
	Names Names
	// Marks hides events from both views.
	Marks Marks

	undirected bool
	alpha      float64 // a nanosecond

	nodes  []timeline
	pairs  map[Owner]*timeline
	stream timeline
	forks  map[Owner]*fork
	// recalled is the earliest recalled time of each pair that has saved chunks.
	recalled  map[Owner]Time
	reshelved bool

	judged, live census
	shelf
}

// fork is a timeline that holds events which have not been admitted yet.
//
// It starts out on the judged timeline's arrays. Appending to those is safe,
// since admitting will later write the same values to the same places.
type fork struct {
	timeline
	newest   Seq
	ownsCopy bool
}

// NewIndex returns an empty index. Once chunks are saved to the archive, at
// most cachedEdges of their edges stay in memory. If undirected, every node
// counts as both a source and a destination.
func NewIndex(archive Archive, cachedEdges int, undirected bool) *Index {
	return &Index{
		undirected: undirected,
		pairs:      map[Owner]*timeline{},
		forks:      map[Owner]*fork{},
		recalled:   map[Owner]Time{},
		judged:     newCensus(),
		live:       newCensus(),
		shelf:      shelf{archive: archive, budget: cachedEdges, unsaved: map[*chunk]struct{}{}},
	}
}

// owners lists the timelines that an edge belongs to.
func owners(e *Edge, list *[4]Owner) []Owner {
	*list = [4]Owner{pairOwner(e.Pair()), streamOwner, nodeOwner(e.Src), nodeOwner(e.Dst)}
	if e.Src == e.Dst {
		return list[:3]
	}
	return list[:]
}

// Add makes an edge visible to the live view.
func (ix *Index) Add(e Edge) {
	ix.enrol(&ix.live, &e)
	e.First = ix.Live().Pair(e.Pair()).startsAfter(e.Time)
	for _, owner := range owners(&e, new([4]Owner)) {
		f := ix.forks[owner]
		if f == nil {
			f = &fork{timeline: *ix.find(owner)}
			ix.forks[owner] = f
		}
		if !f.ownsCopy && e.Time < f.timeline.newest() {
			f.links, f.tail, f.ownsCopy = slices.Clone(f.links), slices.Clone(f.tail), true
		}
		f.newest = e.Seq
		writer{&f.timeline, ix, owner, false}.insert(e)
	}
}

// Admit makes the oldest added edge visible to the judged view, and returns it as indexed.
func (ix *Index) Admit(e Edge) Edge {
	ix.enrol(&ix.judged, &e)
	e.First = ix.Judged().Pair(e.Pair()).startsAfter(e.Time)
	for _, owner := range owners(&e, new([4]Owner)) {
		writer{ix.findOrCreate(owner), ix, owner, true}.insert(e)
		if f := ix.forks[owner]; f != nil && f.newest == e.Seq {
			delete(ix.forks, owner)
		}
	}
	return e
}

func (ix *Index) enrol(c *census, e *Edge) {
	c.count(e.Pair(), e.Time, &ix.Names)
	if ix.undirected {
		c.count(e.Pair().Reversed(), e.Time, &ix.Names)
	}
}

var emptyTimeline timeline

// find returns a judged timeline, for reading only.
func (ix *Index) find(owner Owner) *timeline {
	switch {
	case owner == streamOwner:
		return &ix.stream
	case owner.B == NoNode:
		if int(owner.A) < len(ix.nodes) {
			return &ix.nodes[owner.A]
		}
	default:
		if line := ix.pairs[owner]; line != nil {
			return line
		}
	}
	return &emptyTimeline
}

func (ix *Index) findOrCreate(owner Owner) *timeline {
	if line := ix.find(owner); line != &emptyTimeline {
		return line
	}
	if owner.B == NoNode {
		ix.nodes = append(ix.nodes, make([]timeline, int(owner.A)+1-len(ix.nodes))...)
		return &ix.nodes[owner.A]
	}
	line := &timeline{}
	ix.pairs[owner] = line
	return line
}

// Alpha returns the time bias of draws, a second.
func (ix *Index) Alpha() float64 { return ix.alpha * 1e9 }

// SetAlpha sets the time bias of draws, a second. It reads every node's history.
func (ix *Index) SetAlpha(perSecond float64) {
	if ix.alpha == perSecond/1e9 {
		return
	}
	ix.alpha = perSecond / 1e9
	for v := range ix.nodes {
		ix.reweigh(nodeOwner(NodeID(v)), &ix.nodes[v])
	}
	for owner, f := range ix.forks {
		if owner.walked() {
			ix.reweigh(owner, &f.timeline)
		}
	}
}

func (ix *Index) reweigh(owner Owner, line *timeline) {
	ix.weigh(owner, line.tail, 0)
	for i, l := range line.links {
		edges := ix.edgesOf(l.chunk)
		ix.weigh(owner, edges, 0)
		l.last.mass = edges[len(edges)-1].mass
		line.links[i].total = ix.totalAt(line.links, i)
	}
}

// View is one side of an index: the judged or the live graph.
type View struct {
	index  *Index
	census *census
	forks  map[Owner]*fork
}

// Judged returns the graph of admitted events.
func (ix *Index) Judged() View { return View{index: ix, census: &ix.judged} }

// Live returns the graph of all added events.
func (ix *Index) Live() View { return View{index: ix, census: &ix.live, forks: ix.forks} }

// Names returns the nodes' names.
func (v View) Names() *Names { return &v.index.Names }

// Undirected reports whether a pair and its reverse are one.
func (v View) Undirected() bool { return v.index.undirected }

// Node returns a node's events, in both directions.
func (v View) Node(n NodeID) Timeline {
	if n == NoNode {
		return Timeline{v.index, &emptyTimeline}
	}
	return v.timeline(nodeOwner(n))
}

// Pair returns the events between two nodes, in both directions.
func (v View) Pair(p Pair) Timeline {
	if p.Src == NoNode || p.Dst == NoNode {
		return Timeline{v.index, &emptyTimeline}
	}
	return v.timeline(pairOwner(p))
}

// Stream returns all events.
func (v View) Stream() Timeline { return v.timeline(streamOwner) }

func (v View) timeline(owner Owner) Timeline {
	if len(v.forks) > 0 {
		if f := v.forks[owner]; f != nil {
			return Timeline{v.index, &f.timeline}
		}
	}
	return Timeline{v.index, v.index.find(owner)}
}

// Oriented returns the pair as the graph files it: as it is, or in the order of
// its names if the graph is undirected.
func (v View) Oriented(p Pair) Pair {
	if v.Undirected() && v.Names().Name(p.Src) > v.Names().Name(p.Dst) {
		return p.Reversed()
	}
	return p
}
