package core

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"corvid/storage/graph"
)

// nodeData is what users have said of nodes, beside their events. No page holds it, so each start reads it from
// the log. It follows the live view.
type nodeData struct {
	catalog graph.Catalog
	blocks  graph.Blocks
	// unmet holds the nodes that have a number, and have had no event.
	unmet roaring.Bitmap
	// features holds those that users gave as numbers, by node name.
	features map[string][]graph.Feature
	// waiting holds what the judged view has yet to be told, in the order of the log.
	waiting []attrsChange
	// attributesChanged is the last record that had attributes.
	attributesChanged graph.Seq
}

// attrsChange is one record about a node, as the models read it.
type attrsChange struct {
	// given is the record's label and features. merged is all of the node's features once the record has been taken
	// in, with those that stand for its attributes, or nil if the record changes none.
	given  graph.NodeAttrs
	merged []graph.Feature
}

func (c *attrsChange) applyTo(view graph.View) {
	view.SetAttrs(&graph.NodeAttrs{Node: c.given.Node, Features: c.merged})
}

// AddNodes numbers the nodes that the log has just named.
func (s *State) AddNodes(nodes []graph.Node) {
	for _, node := range nodes {
		v := s.index.Names.Add(node)
		s.nodes.catalog.AddNode(v, node)
	}
}

// RestoreNodeRecord takes in a record about nodes that the manifest covers.
func (s *State) RestoreNodeRecord(r *graph.Record) {
	s.indexNodeRecord(r)
	if r.Kind == graph.AttrsRecord {
		s.judgeAttrs()
	}
}

// indexNodeRecord shows queries a record about nodes.
func (s *State) indexNodeRecord(r *graph.Record) {
	if r.Kind != graph.AttrsRecord {
		s.nodes.blocks.Apply(r)
		s.noteIfUnmet(r.Src)
		s.noteIfUnmet(r.Dst)
		return
	}
	attrs := r.Attrs
	v := s.index.Names.ID(attrs.Node)
	// A label gives no node its number. One that has a number and no events has lost them to an erasure.
	if attrs.AllowsOffer() {
		s.noteIfUnmet(v)
	}
	if attrs.Features != nil {
		s.nodes.features[attrs.Node] = attrs.Features
	}
	if attrs.Attributes != nil && v != graph.NoNode {
		s.nodes.catalog.Merge(v, attrs.Attributes)
		s.nodes.attributesChanged = r.Seq
	}
	change := attrsChange{given: graph.NodeAttrs{Node: attrs.Node, Label: attrs.Label, Features: attrs.Features}}
	if attrs.AllowsOffer() {
		change.merged = s.nodes.featuresOf(attrs.Node, v)
	}
	if !s.config.Offline {
		change.applyTo(s.index.Live())
	}
	s.nodes.waiting = append(s.nodes.waiting, change)
}

func (s *State) noteIfUnmet(v graph.NodeID) {
	if v != graph.NoNode && !s.View().Names().Hides(v) && !s.View().Graph().Knows(v, graph.Never) {
		s.nodes.unmet.Add(uint32(v))
	}
}

// noteMet takes in the ends of an event.
func (n *nodeData) noteMet(p graph.Pair) {
	if !n.unmet.IsEmpty() {
		n.unmet.Remove(uint32(p.Src))
		n.unmet.Remove(uint32(p.Dst))
	}
}

// countNodes counts those that have had an event, and have not been erased.
func (s *State) countNodes() int {
	return s.View().Names().Named() - int(s.nodes.unmet.GetCardinality())
}

// IsUnmet reports whether a node is known only from its features, its attributes or a block.
func (v View) IsUnmet(node graph.NodeID) bool { return v.state.nodes.unmet.Contains(uint32(node)) }

// IsDescribed reports whether a node has features or attributes.
func (v View) IsDescribed(node graph.NodeID) bool {
	return node != graph.NoNode && (v.Catalog().Has(node) || v.state.nodes.features[v.Names().Name(node)] != nil)
}

// featuresOf returns a node's own features and those of its attributes. It is never nil.
func (n *nodeData) featuresOf(name string, v graph.NodeID) []graph.Feature {
	features := slices.Clip(n.features[name])
	if features == nil {
		features = []graph.Feature{}
	}
	return graph.AppendAttributeFeatures(features, n.catalog.Attributes(v))
}

// judgeNodeRecord is the turn of a record about nodes.
func (s *State) judgeNodeRecord(r *graph.Record) {
	if s.config.Offline {
		s.indexNodeRecord(r)
	}
	if r.Kind == graph.AttrsRecord {
		s.judgeAttrs()
	}
}

// judgeAttrs tells the judged view and the denoiser of the oldest change that is waiting.
func (s *State) judgeAttrs() {
	change := s.nodes.waiting[0]
	s.nodes.waiting[0] = attrsChange{}
	s.nodes.waiting = s.nodes.waiting[1:]
	if len(s.nodes.waiting) == 0 {
		// This lets go of the array that a large catalog has left.
		s.nodes.waiting = nil
	}
	change.applyTo(s.index.Judged())
	if change.given.Label != "" || change.given.Features != nil {
		s.denoiser.SetAttrs(change.given)
	}
}

// NodeStats is a summary of the nodes' attributes and blocks.
type NodeStats struct {
	// Blocks counts those that stand.
	Blocks int
	// BlocksChanged and AttributesChanged are the last records that changed those, or 0.
	BlocksChanged, AttributesChanged graph.Seq
	// NodeDataBytes estimates the memory that they take.
	NodeDataBytes int64
}

func (n *nodeData) stats() NodeStats {
	// Both views keep a node's squeezed features, and a change that waits has them in full.
	const bytesForSqueezed, bytesForWaiting = 2 * 190, 200
	return NodeStats{
		Blocks:            n.blocks.Len(),
		BlocksChanged:     n.blocks.LastChange(),
		AttributesChanged: n.attributesChanged,
		NodeDataBytes: n.catalog.Bytes() + n.blocks.Bytes() +
			int64(n.catalog.Described()*bytesForSqueezed+len(n.waiting)*bytesForWaiting),
	}
}

// Catalog returns the nodes' types and attributes.
func (v View) Catalog() *graph.Catalog { return &v.state.nodes.catalog }

// Blocks returns who has blocked whom.
func (v View) Blocks() *graph.Blocks { return &v.state.nodes.blocks }

// Attributes returns those of a node, unless it is being erased.
func (v View) Attributes(name string) []graph.Attribute {
	if v.state.hiddenAttrs[name] {
		return nil
	}
	return v.Catalog().Attributes(v.Names().ID(name))
}
