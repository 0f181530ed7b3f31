package denoise

import (
	"cmp"
	"math"
	"slices"

	"corvid/storage/graph"
)

// class is one of the classifier's outputs: a sort of decoy, or of observed event.
type class int

const (
	// random is a decoy that joins two known nodes.
	random class = iota
	// misdirected is a decoy that joins an active node to a recently popular one.
	misdirected
	// sprayed is a decoy among many links that one node makes at once.
	sprayed
	// repeated is a held event whose pair met again. Noise seldom repeats, so these are taken as real.
	repeated
	// oneOff is a held event whose pair did not meet again. Any noise is among these.
	oneOff

	decoyClasses = int(repeated)
	classes      = int(oneOff) + 1
)

// reason returns the reason for dropping an event that looks like this class of decoy.
func (k class) reason() graph.Reason {
	return [...]graph.Reason{
		random:      graph.LooksRandom,
		misdirected: graph.LooksMisdirected,
		sprayed:     graph.LooksSprayed,
	}[k]
}

// sample is an edge to classify: an observed event or a decoy.
type sample struct {
	graph.Pair
	time graph.Time
	// position counts the stream's events before it, and hindsight those after it that may be read.
	position, hindsight int
	// reviewed is a position before which all reviews have ended.
	reviewed int
	// siblings are the other made-up events of a spray, in order of time. They all have sprayer at one end, as
	// the sample does.
	siblings []graph.Edge
	sprayer  graph.NodeID
}

// sampleOf returns the sample of an observed event, with the hindsight that there is now.
func (d *Denoiser) sampleOf(r *Review) sample {
	stream := d.view.Stream()
	position := stream.Count(r.Time)
	waited := d.view.Events() - r.Arrival
	// A late event has more of the stream after it than a punctual one would, and may not use the extra.
	hindsight := min(stream.Len()-1-position, waited)
	return sample{Pair: r.Pair, time: r.Time, position: position, hindsight: hindsight, reviewed: stream.Len() - waited}
}

// meetsAgain reports whether the sample's pair has an event after a time, and within the sample's hindsight.
func (d *Denoiser) meetsAgain(s *sample, after graph.Time) bool {
	line := d.view.Pair(s.Pair)
	return line.Count(d.timeAfter(s, s.hindsight)+1) > line.Count(after+1)
}

// timeAfter returns the stream's time some events after a sample.
func (d *Denoiser) timeAfter(s *sample, events int) graph.Time {
	stream := d.view.Stream()
	return stream.At(min(s.position+events, stream.Len()-1)).Time
}

const (
	// A decoy's anchor is an event up to decoyScatter places before the observed sample. The decoy's time falls
	// within the decoyDelay events that follow the anchor.
	decoyScatter = 256
	decoyDelay   = 9
	// decoyAttempts bounds the draws for one decoy.
	decoyAttempts = 8
	// popularDepth is how many events back a misdirected link may find its target.
	popularDepth = 8192
	// minSpray and maxSpray bound the number of links in a spray.
	minSpray, maxSpray = 8, 100
)

// makeDecoy makes up noise near an observed sample, with as much hindsight. A decoy must differ from real noise in
// nothing, or the classifier learns that difference. It appends to recurred whether each pair that it tried met again.
func (w *worker) makeDecoy(k class, near *sample, recurred *[]bool) (decoy sample, made bool) {
	stream := w.view.Stream()
	for range decoyAttempts {
		anchorAt := max(0, near.position-1-w.decoyRNG.IntN(decoyScatter))
		anchor := stream.At(anchorAt)
		lastAt := min(stream.Len()-1, anchorAt+1+w.decoyRNG.IntN(decoyDelay))
		span := stream.At(lastAt).Time - anchor.Time
		decoy = sample{time: w.drawTime(anchor.Time, span), hindsight: near.hindsight, reviewed: near.reviewed}
		sources := w.view.Sources(anchor.Time + 1)
		targets := w.view.Targets(anchor.Time + 1)
		_, waits := w.underReview[anchor.Pair().Unordered()]
		if sources.Len() == 0 || targets.Len() == 0 || !waits && w.index.Visibility.Rejects(anchor.Seq, graph.Never) {
			continue
		}
		decoy.Src = sources.At(w.decoyRNG.IntN(sources.Len()))
		decoy.Dst = targets.At(w.decoyRNG.IntN(targets.Len()))
		if k == misdirected {
			depth := popularDepth >> w.decoyRNG.IntN(3)
			decoy.Src = w.maybeReverse(anchor.Pair()).Src
			earlier := stream.At(max(0, anchorAt-1-w.decoyRNG.IntN(depth)))
			decoy.Dst = w.maybeReverse(earlier.Pair()).Dst
		}
		decoy.sprayer = decoy.Src
		decoy.Pair = w.orient(decoy.Pair)
		decoy.position = stream.Count(decoy.time)
		if !w.wouldBeReviewed(&decoy) {
			continue
		}
		metAgain := w.meetsAgain(&decoy, decoy.time)
		*recurred = append(*recurred, metAgain)
		if metAgain || w.hasMetSince(decoy.Pair, decoy.time) {
			continue
		}
		if k == sprayed {
			w.addSiblings(&decoy, anchor.Time, span, targets)
		}
		return decoy, true
	}
	return sample{}, false
}

// countAnswer counts an event that runs the other way from its pair's first. Only a pair's early events are looked
// at, since the start of a long history may be on disk.
func (d *Denoiser) countAnswer(e *graph.Edge) {
	const earlyEvents = 4
	if e.First || d.view.TwoSided(graph.Never) {
		return
	}
	line := d.view.Pair(e.Pair())
	if line.Len() > 0 && line.Len() <= earlyEvents && line.At(0).Src != e.Src {
		d.training.Answers++
	}
}

// isOneWay reports whether the stream's pairs hardly ever occur both ways round.
func (d *Denoiser) isOneWay() bool { return 1000*d.training.Answers < d.classifier.HeldPairs }

// maybeReverse reverses a pair half of the time on a one-way stream, where the order of the ends does not say which
// one acted.
func (w *worker) maybeReverse(p graph.Pair) graph.Pair {
	if w.isOneWay() && !w.view.TwoSided(graph.Never) && w.decoyRNG.IntN(2) == 0 {
		return p.Reversed()
	}
	return p
}

// orient orders a made-up pair's ends as the stream would.
func (w *worker) orient(p graph.Pair) graph.Pair { return w.view.Oriented(w.maybeReverse(p)) }

// drawTime draws a time in [start, start+span], on the stream's own ticks.
func (w *worker) drawTime(start, span graph.Time) graph.Time {
	if span == 0 {
		return start
	}
	// Models that were saved before the stream had shown a gap have no tick.
	tick := cmp.Or(w.tick, span)
	return start + tick*graph.Time(w.decoyRNG.Int64N(int64(span/tick)+1))
}

// wouldBeReviewed reports whether a real event in the decoy's place would have opened a review.
func (d *Denoiser) wouldBeReviewed(decoy *sample) bool {
	if !d.view.MayLink(decoy.Pair, decoy.time+1) {
		return false
	}
	line := d.view.Pair(decoy.Pair)
	past := line.Before(decoy.time + 1)
	last, met := past.Last()
	if !met {
		return true
	}
	// The pair must have been dropped, in a review that had ended by then.
	isOld := last < d.view.Stream().At(max(0, decoy.position-decoy.hindsight)).Time
	return isOld && past.Len() == line.Len() && !d.Verdicts.Established(decoy.Pair)
}

// addSiblings makes up the rest of a decoy's spray, whose size is log-uniform.
func (w *worker) addSiblings(decoy *sample, start, span graph.Time, targets graph.Population) {
	size := int(minSpray * math.Pow(maxSpray/minSpray, w.decoyRNG.Float64()))
	newPairsOnly := w.decoyRNG.IntN(2) == 0
	for range size - 1 {
		target := targets.At(w.decoyRNG.IntN(targets.Len()))
		p := w.orient(graph.Pair{Src: decoy.sprayer, Dst: target})
		if target == decoy.Src || target == decoy.Dst || newPairsOnly && w.view.Pair(p).Count(start) > 0 {
			continue
		}
		decoy.siblings = append(decoy.siblings, graph.Edge{Src: p.Src, Dst: p.Dst, Time: w.drawTime(start, span)})
	}
	slices.SortStableFunc(decoy.siblings, byTime)
	w.sprayTargets.Reset(size)
	for i := range decoy.siblings {
		sibling := &decoy.siblings[i]
		_, isNew := w.sprayTargets.Add(sibling.Other(decoy.sprayer))
		sibling.First = isNew && w.view.Pair(sibling.Pair()).Count(sibling.Time) == 0
	}
}

func byTime(a, b graph.Edge) int { return cmp.Compare(a.Time, b.Time) }
