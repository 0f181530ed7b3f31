package missing

import (
	"cmp"
	"math/bits"
	"slices"

	"corvid/internal/linalg"
	"corvid/internal/nn"
	"corvid/storage/graph"
)

// Graph is what missing links are sought in. Direction is left aside, and nodes are numbered from 0.
type Graph struct {
	Nodes int
	// Events are in order of time. On a static graph they are its edges, and all have one time.
	Events []Event
	// MayLink, if set, rules out the pairs that cannot be linked. It is called from any goroutine.
	MayLink func(u, v int) bool
	// Features, if set, has a row for each node, and Similar lists the nodes most like each.
	Features *linalg.Sparse
	Similar  [][]linalg.Cell
}

// Event is a meeting of two different nodes.
type Event struct {
	U, V int32
	Time graph.Time
}

// The stream is cut into slots with equal numbers of events, and into periods of many slots.
const slots, periods = 4096, 32

// pairs is a graph's events, gathered by pair.
type pairs struct {
	*Graph
	list []pair
	// ofEvent and slotOf give each event's place in list, and its slot.
	ofEvent []int32
	slotOf  []uint16
}

type pair struct {
	u, v int32
	// weight grows with the logarithm of the number of events.
	weight float32
	// slots has a bit for each slot in which the pair met. Slots share bits.
	slots [4]uint64
	// fold is the round of practice in which the pair is hidden.
	fold uint8
}

func gather(g *Graph, seed uint64) *pairs {
	p := &pairs{Graph: g, ofEvent: make([]int32, len(g.Events)), slotOf: make([]uint16, len(g.Events))}
	places := map[[2]int32]int32{}
	slot := 0
	for i, e := range g.Events {
		ends := [2]int32{min(e.U, e.V), max(e.U, e.V)}
		place, known := places[ends]
		if !known {
			place = int32(len(p.list))
			places[ends] = place
			p.list = append(p.list, pair{u: ends[0], v: ends[1], fold: uint8(graph.Mix(seed, uint64(place)) % folds)})
		}
		if i > 0 && e.Time != g.Events[i-1].Time {
			slot = i * slots / len(g.Events)
		}
		p.ofEvent[i] = place
		p.slotOf[i] = uint16(slot)
		p.list[place].weight++
		p.list[place].slots[slot/64%4] |= 1 << (slot % 64)
	}
	for i := range p.list {
		p.list[i].weight = nn.Log1p(p.list[i].weight)
	}
	return p
}

// visible is a graph with one fold of its pairs hidden, or none.
type visible struct {
	*pairs
	nodes []node
}

type node struct {
	// links come the strongest first.
	links []link
	// hidden lists the partners that it has lost.
	hidden []int32
	// strength sums the links' weights, and squares their squares.
	strength, squares float32
	events, sent      int32
	slots             [slots / 64]uint64
	periods           [periods]float32
}

type link struct {
	to, pair int32
	weight   float32
}

// noFold hides nothing.
const noFold = folds

// hide returns the graph as it would be if a fold's pairs had never been recorded.
func (p *pairs) hide(fold int) *visible {
	g := &visible{pairs: p, nodes: make([]node, p.Nodes)}
	p.makeRoom(g.nodes, fold)
	for i := range p.list {
		one := &p.list[i]
		for _, ends := range [2][2]int32{{one.u, one.v}, {one.v, one.u}} {
			n := &g.nodes[ends[0]]
			if int(one.fold) == fold {
				n.hidden = append(n.hidden, ends[1])
				continue
			}
			n.links = append(n.links, link{to: ends[1], pair: int32(i), weight: one.weight})
			n.strength += one.weight
			n.squares += one.weight * one.weight
		}
	}
	for i, e := range p.Events {
		if int(p.list[p.ofEvent[i]].fold) == fold {
			continue
		}
		g.nodes[e.U].sent++
		for _, v := range [2]int32{e.U, e.V} {
			n, slot := &g.nodes[v], p.slotOf[i]
			n.events++
			n.slots[slot/64] |= 1 << (slot % 64)
			n.periods[slot/(slots/periods)]++
		}
	}
	for v := range g.nodes {
		n := &g.nodes[v]
		// Among equal links the newest come first.
		slices.Reverse(n.links)
		slices.SortStableFunc(n.links, func(a, b link) int { return cmp.Compare(b.weight, a.weight) })
		for i, count := range n.periods {
			n.periods[i] = nn.Log1p(count)
		}
	}
	return g
}

// makeRoom gives each node room for its links outside a fold, in one array for all.
func (p *pairs) makeRoom(nodes []node, fold int) {
	counts := make([]int, len(nodes))
	total := 0
	for i := range p.list {
		if one := &p.list[i]; int(one.fold) != fold {
			counts[one.u]++
			counts[one.v]++
			total += 2
		}
	}
	room := make([]link, total)
	for v, count := range counts {
		nodes[v].links = room[:0:count]
		room = room[count:]
	}
}

// strongest returns as many of a node's links as are followed.
func (g *visible) strongest(v int32) []link {
	const fan = 96
	return g.nodes[v].links[:min(fan, len(g.nodes[v].links))]
}

// overlap counts the bits of two sets, and those that they share.
func overlap(a, b []uint64) (inA, inB, shared int) {
	for i, word := range a {
		inA += bits.OnesCount64(word)
		inB += bits.OnesCount64(b[i])
		shared += bits.OnesCount64(word & b[i])
	}
	return inA, inB, shared
}
