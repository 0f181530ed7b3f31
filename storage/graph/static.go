package graph

import (
	"math"
	"slices"

	"corvid/internal/linalg"
)

// Static is a graph with no time or direction, as whole-graph methods take it. Nodes are numbered from 0.
type Static struct {
	Names []string
	// Links is symmetric, with no self-loops. A pair's weight is the sum of its rows'.
	Links *linalg.Sparse
	// Features has a row of length 1, or an empty one, for each node. It is nil if no node has any.
	Features *linalg.Sparse
	// Labels holds each node's place in Classes, or Unlabelled.
	Labels  []int
	Classes []string
}

// Unlabelled is the label of a node that has none.
const Unlabelled = -1

// Len returns the number of nodes.
func (s *Static) Len() int { return len(s.Names) }

// MaxClasses is the most labels that are predicted among. A classifier's time and memory grow with their number.
const MaxClasses = 256

// KeepCommonestLabels takes their labels from the nodes that are not in the MaxClasses largest classes.
func (s *Static) KeepCommonestLabels() {
	if len(s.Classes) <= MaxClasses {
		return
	}
	sizes := make([]int, len(s.Classes))
	for _, label := range s.Labels {
		if label != Unlabelled {
			sizes[label]++
		}
	}
	bySize := make([]int, len(s.Classes))
	for class := range bySize {
		bySize[class] = class
	}
	slices.SortStableFunc(bySize, func(a, b int) int { return sizes[b] - sizes[a] })
	renumbered := slices.Repeat([]int{Unlabelled}, len(s.Classes))
	kept := make([]string, MaxClasses)
	for rank, class := range bySize[:MaxClasses] {
		renumbered[class] = rank
		kept[rank] = s.Classes[class]
	}
	for v, label := range s.Labels {
		if label != Unlabelled {
			s.Labels[v] = renumbered[label]
		}
	}
	s.Classes = kept
}

// NodeAttrs is what a user says of a node. An empty label or nil features leave those as they were.
type NodeAttrs struct {
	Node     string
	Label    string
	Features []Feature
	// Attributes replace those with the same keys. A [Catalog] merges them.
	Attributes []Attribute
}

// AllowsOffer reports whether the record says enough of its node for that to be offered before its first event. Such a
// record gives the node a number.
func (d *NodeAttrs) AllowsOffer() bool { return d.Features != nil || d.Attributes != nil }

// Merge takes in the label and the features that a user gave the same node later.
func (d *NodeAttrs) Merge(later NodeAttrs) {
	d.Node = later.Node
	if later.Label != "" {
		d.Label = later.Label
	}
	if later.Features != nil {
		d.Features = later.Features
	}
}

// StaticBuilder collects a graph, and numbers nodes as they first appear. The zero value is empty.
type StaticBuilder struct {
	numbers map[string]int
	nodes   []NodeAttrs
	links   []linalg.Entry
}

// Node returns a node's number, adding the node if it is new.
func (b *StaticBuilder) Node(name string) int {
	number, known := b.numbers[name]
	if known {
		return number
	}
	if b.numbers == nil {
		b.numbers = map[string]int{}
	}
	number = len(b.nodes)
	b.numbers[name] = number
	b.nodes = append(b.nodes, NodeAttrs{Node: name})
	return number
}

// Link adds weight to a pair of numbered nodes.
func (b *StaticBuilder) Link(u, v int, weight float32) { b.links = AppendLink(b.links, u, v, weight) }

// AppendLink appends both entries of a link, unless it is a self-loop.
func AppendLink(entries []linalg.Entry, u, v int, weight float32) []linalg.Entry {
	if u == v {
		return entries
	}
	return append(entries,
		linalg.Entry{Row: int32(u), Cell: linalg.Cell{Col: int32(v), Value: weight}},
		linalg.Entry{Row: int32(v), Cell: linalg.Cell{Col: int32(u), Value: weight}})
}

// SetAttrs gives a node a label or features, adding the node if it is new.
func (b *StaticBuilder) SetAttrs(d NodeAttrs) {
	number := b.Node(d.Node)
	b.nodes[number].Merge(d)
}

// Build returns the graph.
func (b *StaticBuilder) Build() *Static {
	s := &Static{Links: linalg.NewSparse(len(b.nodes), len(b.nodes), b.links), Features: scaleFeatures(b.nodes)}
	classes := map[string]int{"": Unlabelled}
	for _, node := range b.nodes {
		if _, known := classes[node.Label]; !known {
			classes[node.Label] = len(s.Classes)
			s.Classes = append(s.Classes, node.Label)
		}
		s.Names = append(s.Names, node.Node)
		s.Labels = append(s.Labels, classes[node.Label])
	}
	return s
}

// column sums up one feature.
type column struct {
	number              int32
	count, sum, squares float64
}

// scaleFeatures puts features of any unit on one footing. One that most nodes
// have, such as an age, is standardised. A rarer one, such as a word, is weighted by its rarity.
func scaleFeatures(nodes []NodeAttrs) *linalg.Sparse {
	columns := map[uint32]*column{}
	// described counts the nodes that have any feature.
	described := 0.0
	var inOrder, common []*column
	for _, node := range nodes {
		described += min(1, float64(len(node.Features)))
		for _, f := range node.Features {
			c := columns[f.Index]
			if c == nil {
				c = &column{number: int32(len(inOrder))}
				columns[f.Index] = c
				inOrder = append(inOrder, c)
			}
			c.count++
			c.sum += float64(f.Value)
			c.squares += float64(f.Value) * float64(f.Value)
		}
	}
	if len(columns) == 0 {
		return nil
	}
	mean := make([]float64, len(inOrder))
	scale := make([]float64, len(inOrder))
	for i, c := range inOrder {
		scale[i] = (1 + math.Log(described/c.count)) / (math.Sqrt(c.squares/c.count) + 1e-30)
		if 2*c.count > described {
			common = append(common, c)
			mean[i] = c.sum / described
			variance := max(c.squares/described-mean[i]*mean[i], 1e-10*c.squares/described)
			scale[i] = 1 / math.Sqrt(variance+1e-60)
		}
	}
	// Scaling a row to length 1 would lose the size of its standardised features. So a last column holds a constant.
	features := &linalg.Sparse{Cols: len(inOrder) + min(1, len(common))}
	var row []linalg.Cell
	for _, node := range nodes {
		row = row[:0]
		for _, f := range node.Features {
			i := columns[f.Index].number
			row = append(row, linalg.Cell{Col: i, Value: float32(float64(f.Value) * scale[i])})
		}
		if len(row) > 0 && len(common) > 0 {
			for _, c := range common {
				row = append(row, linalg.Cell{Col: c.number, Value: float32(-mean[c.number] * scale[c.number])})
			}
			row = append(row, linalg.Cell{Col: int32(len(inOrder)), Value: 1})
		}
		features.AddRow(row)
	}
	features.NormaliseRows()
	return features
}
