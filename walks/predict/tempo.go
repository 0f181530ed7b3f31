package predict

import (
	"math"

	"corvid/storage/graph"
)

// Tempo is the stream's own scale of time, which makes the model indifferent
// to the unit and the pace of its clock. It is revised only when the number of
// events reaches a power of two.
type Tempo struct {
	// Unit is the shortest gap that the inputs tell from none.
	Unit graph.Time
	// Step is the usual gap between two events of the stream.
	Step graph.Time
	// Alpha is the automatic time bias of walks, a second.
	Alpha float64

	NodeGaps, StreamGaps Gaps
}

// Gaps sums positive gaps, in nanoseconds.
type Gaps struct{ Count, Sum, LogSum float64 }

const (
	// A walk's hop mostly falls within this many of a node's mean gaps.
	gapsInReach = 4
	// Unit stops moving here, since the weights have by then come to rely on it.
	unitSettles = 1 << 13
)

func newTempo() Tempo { return Tempo{Unit: 1e9, Step: 1} }

func (g *Gaps) add(line graph.Timeline, t graph.Time) {
	if last, found := line.Before(t).Last(); found {
		gap := float64(t - last)
		g.Count, g.Sum, g.LogSum = g.Count+1, g.Sum+gap, g.LogSum+math.Log(gap)
	}
}

func (g *Gaps) typical() float64 { return math.Exp(g.LogSum / g.Count) }

// Observe takes in the n-th event.
func (p *Tempo) Observe(view graph.View, e *graph.Edge, n int) {
	if n <= unitSettles || n%8 == 0 {
		p.NodeGaps.add(view.Node(e.Src), e.Time)
		p.NodeGaps.add(view.Node(e.Dst), e.Time)
		p.StreamGaps.add(view.Stream(), e.Time)
	}
	if n&(n-1) != 0 || p.NodeGaps.Count == 0 {
		return
	}
	p.Step = graph.Time(max(1, p.StreamGaps.typical()))
	p.Alpha = 1e9 * p.NodeGaps.Count / (gapsInReach * p.NodeGaps.Sum)
	if n <= unitSettles {
		p.Unit = graph.Time(max(1, p.NodeGaps.typical()/256))
	}
}
