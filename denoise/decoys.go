package denoise

import (
	"cmp"
	"math"
	"slices"

	"corvid/storage/graph"
)

// kind is a class that the evidence tells apart: observed events, or one sort of decoy.
type kind int

const (
	// random joins two known nodes.
	random kind = iota
	// misdirected joins an active node to a recently popular one.
	misdirected
	// sprayed is one of many links that a node makes at once.
	sprayed
	observed

	decoyKinds = int(observed)
	kinds      = decoyKinds + 1
)

func (k kind) reason() graph.Reason {
	return [...]graph.Reason{graph.LooksRandom, graph.LooksMisdirected, graph.LooksSprayed}[k]
}

// claim is an event whose reality is in question: an observed one or a decoy.
type claim struct {
	graph.Pair
	time graph.Time
	// event is the observed event, which is in the graph. A decoy has none.
	event graph.Seq
	// position counts the stream's events before it, and hindsight those after it that may be read.
	position, hindsight int
	// siblings are made-up events of the same source, in order of time.
	siblings []graph.Edge
}

func (d *Denoiser) claimOf(c *doubt) claim {
	stream := d.view.Stream()
	position := stream.Count(c.opening.Time)
	// A late event has more future behind it than a punctual one would; it gets no more.
	hindsight := min(stream.Len()-1-position, int(d.cause-c.opening.Event))
	return claim{Pair: c.opening.Pair, time: c.opening.Time, event: c.opening.Event, position: position, hindsight: hindsight}
}

const (
	// A decoy is placed up to this many events before the claim that it is set against.
	decoyScatter = 256
	// It falls within up to this many events of its anchor.
	decoyDelay = 9
	// popularDepth is how far back a misdirected link finds its target.
	popularDepth             = 8192
	leastSpray, largestSpray = 8, 100
)

// decoy makes up noise near an observed claim, with as much hindsight. It must
// differ from real noise in nothing, or that difference is what gets learned.
func (d *Denoiser) decoy(k kind, near *claim) (claim, bool) {
	stream := d.view.Stream()
	for range 8 {
		anchorAt := max(0, near.position-1-d.rng.IntN(decoyScatter))
		anchor := stream.At(anchorAt)
		span := stream.At(min(stream.Len()-1, anchorAt+1+d.rng.IntN(decoyDelay))).Time - anchor.Time
		decoy := claim{time: d.soonAfter(anchor.Time, span), hindsight: near.hindsight}
		sources, targets := d.view.Sources(anchor.Time+1), d.view.Targets(anchor.Time+1)
		if sources.Len() == 0 || targets.Len() == 0 || d.view.Hides(anchor.Seq, graph.Never) {
			continue
		}
		decoy.Src, decoy.Dst = sources.At(d.rng.IntN(sources.Len())), targets.At(d.rng.IntN(targets.Len()))
		if k == misdirected {
			depth := popularDepth >> d.rng.IntN(3)
			decoy.Src, decoy.Dst = anchor.Src, stream.At(max(0, anchorAt-1-d.rng.IntN(depth))).Dst
		}
		decoy.position = stream.Count(decoy.time)
		if !d.wouldOpenCase(&decoy) {
			continue
		}
		if k == sprayed {
			d.spray(&decoy, anchor.Time, span, targets)
		}
		return decoy, true
	}
	return claim{}, false
}

// soonAfter draws a time within a span, on the stream's own ticks.
func (d *Denoiser) soonAfter(t, span graph.Time) graph.Time {
	if span == 0 {
		return t
	}
	return t + d.tick*graph.Time(d.rng.Int64N(int64(span/d.tick)+1))
}

// wouldOpenCase reports whether a real event in the decoy's place would have been weighed.
func (d *Denoiser) wouldOpenCase(decoy *claim) bool {
	if !d.view.MayLink(decoy.Pair, decoy.time+1) || d.Ledger.established(decoy.Pair) {
		return false
	}
	last, met := d.view.Pair(decoy.Pair).Before(decoy.time + 1).Last()
	return !met || last < d.view.Stream().At(max(0, decoy.position-decoy.hindsight)).Time
}

func (d *Denoiser) spray(decoy *claim, start, span graph.Time, targets graph.Population) {
	size := int(leastSpray * math.Pow(largestSpray/leastSpray, d.rng.Float64()))
	for range size - 1 {
		sibling := graph.Edge{Src: decoy.Src, Dst: targets.At(d.rng.IntN(targets.Len())), Time: d.soonAfter(start, span)}
		if sibling.Dst != decoy.Src && sibling.Dst != decoy.Dst && !d.Ledger.established(sibling.Pair()) {
			sibling.First = d.view.Pair(sibling.Pair()).Count(sibling.Time) == 0
			decoy.siblings = append(decoy.siblings, sibling)
		}
	}
	slices.SortStableFunc(decoy.siblings, byTime)
}

func byTime(a, b graph.Edge) int { return cmp.Compare(a.Time, b.Time) }
