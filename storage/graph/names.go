package graph

import (
	"sync/atomic"

	"github.com/cespare/xxhash/v2"
)

// Names maps between nodes' names and their numbers. The zero value is empty.
type Names struct {
	ids map[string]NodeID
	// nodes is replaced as it grows, so that the judged view can be read while nodes are added.
	nodes atomic.Pointer[[]namedNode]
	kinds map[string]Kind
}

// Kind numbers node types.
type Kind uint32

type namedNode struct {
	name string
	hash uint64
	kind Kind
}

// Len returns the number of nodes.
func (n *Names) Len() int {
	if n.ids == nil {
		return 0
	}
	return len(n.list())
}

func (n *Names) list() []namedNode { return *n.nodes.Load() }

// Named returns the number of nodes that have not been erased.
func (n *Names) Named() int { return len(n.ids) }

// Add numbers a node that has no number yet.
func (n *Names) Add(node Node) NodeID {
	if n.ids == nil {
		n.ids, n.kinds = map[string]NodeID{}, map[string]Kind{}
		n.nodes.Store(new([]namedNode))
	}
	kind, known := n.kinds[node.Type]
	if !known {
		kind = Kind(len(n.kinds))
		n.kinds[node.Type] = kind
	}
	id := NodeID(n.Len())
	// An erased node keeps its number, and has no name.
	if node.Name != "" {
		n.ids[node.Name] = id
	}
	n.nodes.Store(new(append(n.list(), namedNode{node.Name, xxhash.Sum64String(node.Name), kind})))
	return id
}

// ID returns the node's number, or NoNode.
func (n *Names) ID(name string) NodeID {
	if id, known := n.ids[name]; known {
		return id
	}
	return NoNode
}

// Name returns the name of a known node.
func (n *Names) Name(v NodeID) string { return n.list()[v].name }

// Kind returns the type of a known node.
func (n *Names) Kind(v NodeID) Kind { return n.list()[v].kind }

// Hash depends on the node's name alone, not on when it arrived. It is 0 for NoNode.
func (n *Names) Hash(v NodeID) uint64 {
	if v == NoNode {
		return 0
	}
	return n.list()[v].hash
}
