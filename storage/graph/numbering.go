package graph

import "math/bits"

// Numbering numbers a small set of nodes from 0, in the order they are added.
// Hot loops reset one for every pair, where a map costs several times as much.
type Numbering struct {
	// slots is an open-addressed table of numbers plus one.
	slots []uint32
	shift int
	// Nodes lists the set by number.
	Nodes []NodeID
}

// Reset empties the set, which may then take up to limit nodes.
func (n *Numbering) Reset(limit int) {
	power := bits.Len(uint(2*limit + 1))
	if cap(n.slots) < 1<<power {
		n.slots = make([]uint32, 1<<power)
	}
	n.slots, n.shift, n.Nodes = n.slots[:1<<power], 32-power, n.Nodes[:0]
	clear(n.slots)
}

// Len returns the size of the set.
func (n *Numbering) Len() int { return len(n.Nodes) }

func (n *Numbering) slot(v NodeID) *uint32 {
	for i := uint32(v) * 2654435769 >> (n.shift & 31); ; i = (i + 1) & uint32(len(n.slots)-1) {
		if s := &n.slots[i]; *s == 0 || n.Nodes[*s-1] == v {
			return s
		}
	}
}

// Add returns v's number, and whether v is new to the set.
func (n *Numbering) Add(v NodeID) (number int, fresh bool) {
	s := n.slot(v)
	if fresh = *s == 0; fresh {
		n.Nodes = append(n.Nodes, v)
		*s = uint32(len(n.Nodes))
	}
	return int(*s) - 1, fresh
}

// Find returns v's number, or -1.
func (n *Numbering) Find(v NodeID) int { return int(*n.slot(v)) - 1 }
