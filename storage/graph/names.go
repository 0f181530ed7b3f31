package graph

import "github.com/cespare/xxhash/v2"

// Names maps between nodes' names and their numbers. The zero value is empty.
type Names struct {
	ids   map[string]NodeID
	nodes []namedNode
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
func (n *Names) Len() int { return len(n.nodes) }

// Named returns the number of nodes that have not been erased.
func (n *Names) Named() int { return len(n.ids) }

// Add numbers a node that has no number yet.
func (n *Names) Add(node Node) NodeID {
	if n.ids == nil {
		n.ids, n.kinds = map[string]NodeID{}, map[string]Kind{}
	}
	kind, known := n.kinds[node.Type]
	if !known {
		kind = Kind(len(n.kinds))
		n.kinds[node.Type] = kind
	}
	id := NodeID(len(n.nodes))
	// An erased node keeps its number, and has no name.
	if node.Name != "" {
		n.ids[node.Name] = id
	}
	n.nodes = append(n.nodes, namedNode{node.Name, xxhash.Sum64String(node.Name), kind})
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
func (n *Names) Name(v NodeID) string { return n.nodes[v].name }

// Kind returns the type of a known node.
func (n *Names) Kind(v NodeID) Kind { return n.nodes[v].kind }

// Hash depends on the node's name alone, not on when it arrived. It is 0 for NoNode.
func (n *Names) Hash(v NodeID) uint64 {
	if v == NoNode {
		return 0
	}
	return n.nodes[v].hash
}
