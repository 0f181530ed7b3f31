package graph

import (
	"math"
	"math/bits"
)

// NodeSet numbers a small set of nodes from 0, in the order they are added.
// Hot loops reset one for every pair, where a map costs several times as much.
type NodeSet struct {
	// Nodes lists the set by number.
	Nodes []NodeID

	// slots is an open-addressed table that holds each node's number plus one. Ids are dense, so a node's first slot
	// is its id's low bits. The table is so sparse that a search seldom needs a second.
	slots []uint16
	// keys is Nodes after one unused item, so that an empty slot too leads to a key. filled lists the slots in use.
	keys   []NodeID
	filled []uint16
}

// Reset empties the set, which may then take up to limit nodes. The limit must be below 65,536.
func (n *NodeSet) Reset(limit int) {
	const slotsForNode = 16
	for _, at := range n.filled {
		n.slots[at] = 0
	}
	if size := min(math.MaxUint16+1, slotsForNode<<bits.Len(uint(limit))); size > len(n.slots) {
		n.slots = make([]uint16, size)
	}
	n.filled = n.filled[:0]
	n.keys = append(n.keys[:0], NoNode)
	n.Nodes = n.keys[1:]
}

// Len returns the size of the set.
func (n *NodeSet) Len() int { return len(n.Nodes) }

// slotOf returns the slot that holds v, or else the empty one at which the search for it ends.
func (n *NodeSet) slotOf(v NodeID) int {
	// The step is odd, so that a search can reach every slot.
	for at := int(v); ; at += int(v*2654435769>>16 | 1) {
		at &= len(n.slots) - 1
		// One test covers both an empty slot and v's own. Two would be mispredicted half of the time.
		if held := uint64(n.slots[at]); held*uint64(n.keys[held]^v) == 0 {
			return at
		}
	}
}

// Add returns v's number, and whether v is new to the set.
func (n *NodeSet) Add(v NodeID) (number int, fresh bool) {
	at := n.slotOf(v)
	fresh = n.slots[at] == 0
	if fresh {
		n.slots[at] = uint16(len(n.keys))
		n.filled = append(n.filled, uint16(at))
		n.keys = append(n.keys, v)
		n.Nodes = n.keys[1:]
	}
	return int(n.slots[at]) - 1, fresh
}

// Find returns v's number, or -1.
func (n *NodeSet) Find(v NodeID) int { return int(n.slots[n.slotOf(v)]) - 1 }
