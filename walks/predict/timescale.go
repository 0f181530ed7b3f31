package predict

import (
	"math"
	"time"

	"corvid/storage/graph"
)

// TimeScale is the stream's own scale of time, which makes the model indifferent
// to the unit and the pace of its clock. It is revised only when the number of
// events reaches a power of two.
type TimeScale struct {
	// Unit is the shortest gap that the inputs tell from none.
	Unit graph.Time
	// Step is the usual gap between two events of the stream.
	Step graph.Time
	// Alpha is the automatic time bias of walks, in 1/s.
	Alpha float64

	NodeGaps, StreamGaps Gaps
}

// Gaps sums positive gaps, in nanoseconds.
type Gaps struct{ Count, Sum, LogSum float64 }

const (
	// A walk's hop mostly falls within this many of a node's mean gaps.
	gapsInReach = 4
	// Unit stops moving after this many events, since the weights have by then come to rely on it.
	unitSettles = 1 << 13
	// From then on Alpha moves only by more than this factor, since each move weighs every event again.
	leastAlphaChange = 1.5
)

func newTimeScale() TimeScale { return TimeScale{Unit: 1e9, Step: 1} }

// add takes in the gap before an event on one timeline. A gap beyond longestGap is taken for a wrong time, and ignored.
func (g *Gaps) add(view graph.View, line graph.Timeline, t graph.Time) {
	last, found := line.Before(t).Last()
	gap := float64(t - last)
	if !found {
		// Events that come newest first have gaps only after them.
		next := line.Count(t + 1)
		if next == line.Len() {
			return
		}
		gap = float64(line.At(next).Time - t)
	}
	// longestGap reads old pages, so it is called only for a gap that is well above the mean.
	if gap*g.Count > gapsInReach*g.Sum && gap > longestGap(view) {
		return
	}
	g.Count++
	g.Sum += gap
	g.LogSum += math.Log(gap)
}

// longestGap returns a bound that is far more than the stream spans. It goes by the middle half of the events, so that
// stray times do not count.
func longestGap(view graph.View) float64 {
	const middleHalves = 16
	stream := view.Stream()
	last := stream.Len() - 1
	middleHalf := stream.At(last-last/4).Time - stream.At(last/4).Time
	if middleHalf == 0 {
		// Most events share one time, as in a first snapshot, so the stream shows no span to go by.
		return float64(366 * 24 * time.Hour)
	}
	return middleHalves * float64(middleHalf)
}

// typical returns the geometric mean.
func (g *Gaps) typical() float64 { return math.Exp(g.LogSum / g.Count) }

// Observe takes in the n-th event.
func (s *TimeScale) Observe(view graph.View, e *graph.Edge, n int) {
	if n <= unitSettles || n%8 == 0 {
		s.NodeGaps.add(view, view.Node(e.Src), e.Time)
		s.NodeGaps.add(view, view.Node(e.Dst), e.Time)
		s.StreamGaps.add(view, view.Stream(), e.Time)
	}
	isPowerOfTwo := n&(n-1) == 0
	if !isPowerOfTwo || s.NodeGaps.Count == 0 || s.StreamGaps.Count == 0 {
		return
	}
	// A wrong time among the very first events shows only later.
	if s.NodeGaps.Sum > s.NodeGaps.Count*longestGap(view) {
		s.NodeGaps = Gaps{}
		return
	}
	s.Step = graph.Time(max(1, s.StreamGaps.typical()))
	alpha := 1e9 * s.NodeGaps.Count / (gapsInReach * s.NodeGaps.Sum)
	if n <= unitSettles || max(alpha, s.Alpha) > leastAlphaChange*min(alpha, s.Alpha) {
		s.Alpha = alpha
	}
	if n <= unitSettles {
		s.Unit = graph.Time(max(1, s.NodeGaps.typical()/256))
	}
}
