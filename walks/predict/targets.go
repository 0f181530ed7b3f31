package predict

import (
	"iter"
	"slices"

	"corvid/internal/nn"
	"corvid/storage/graph"
	"corvid/walks"
)

// The methods in this file train the networks that choose a source's target: the rankers and CAW-N.

// How many negatives an example has. Near ones are drawn from the candidates, and far ones from all nodes.
const (
	rankerNear, rankerFar       = 40, 7
	walksOnlyNear, walksOnlyFar = 2, 3
	walksNegatives              = walksOnlyNear + walksOnlyFar
)

// mostPositives is how many of the links that a source made at one time are learned from together.
const mostPositives = 8

// example is one for a ranker. Its nodes, their inputs and their corrections are in the worker.
type example struct {
	class class
	// positives is how many of the nodes are real targets. They come first.
	positives int
}

// makeExample makes one from an event, and from those that its source made with it.
func (w *worker) makeExample(p graph.Pair, t graph.Time) (e example, made bool) {
	w.queried.set(w.view, p.Src, w.moment(t))
	links, c := w.classify(p.Dst)
	w.nodes = append(w.nodes[:0], p.Dst)
	w.addTiedTargets(c)
	e = example{class: c, positives: len(w.nodes)}
	return e, w.drawNegatives(links, rankerNear, rankerFar) && len(w.nodes) > e.positives
}

// appendRankerLogits appends the logit of each of the example's nodes, from a ranker with some weights.
func (w *worker) appendRankerLogits(dst []float32, c class, weights []float32) []float32 {
	for i, logit := range w.model.rankers[c].Forward(weights, &w.tape, w.rows).Data {
		dst = append(dst, w.corrections[i]+logit+classBase[c])
	}
	return dst
}

func (w *worker) addRankerGrad(e example) {
	w.logits = w.appendRankerLogits(w.logits[:0], e.class, w.model.History.Weights)
	w.lossGrad(e.positives)
	w.model.rankers[e.class].Backward(w.model.History, w.sums.History, &w.tape, nil, w.dLogits)
}

// addTiedTargets adds to w.nodes some other targets of a class that the queried node linked to at the same time, as
// in one basket. They have the same past, so each is a further example for the cost of one row.
func (w *worker) addTiedTargets(c class) {
	from := &w.queried
	events := w.view.Node(from.Node)
	first := from.Past.Len()
	tied := events.Count(from.Time+1) - first
	if tied < 2 {
		return
	}
	start := w.rng.IntN(tied)
	for i := 0; i < min(tied, 2*mostPositives) && len(w.nodes) < mostPositives; i++ {
		e := events.At(first + (start+i)%tied)
		target := e.Other(from.Node)
		isOwn := e.Src == from.Node || w.view.Undirected()
		if !isOwn || !w.eventType.Covers(e) || w.view.Hides(e.Seq, graph.Never) || slices.Contains(w.nodes, target) {
			continue
		}
		if _, ofTarget := w.classify(target); ofTarget == c {
			w.nodes = append(w.nodes, target)
		}
	}
}

// addCorrectionGrad trains CAW-N to tell an example's event from the negatives that the ranker finds as likely. They
// are drawn by the ranker's own chances, which therefore cancel out of their logits. The ranker's logits must be set.
func (w *worker) addCorrectionGrad(e example) {
	negatives := w.logits[e.positives:]
	base := logSumExp(negatives) - log32(walksNegatives)
	w.chances = append(w.chances[:0], negatives...)
	nn.Softmax(w.chances)
	w.places = append(w.places[:0], 0)
	for i := range w.drawByChances(walksNegatives) {
		w.places = append(w.places, e.positives+i)
	}
	w.logits = w.logits[:0]
	for i, place := range w.places {
		w.logits = append(w.logits, base+w.runWalks(i, w.nodes[place], w.rows.Row(place)))
	}
	// With no corrections, the logits would all be equal.
	w.sums.gains.Walks += float64(log32(float32(len(w.logits))) - softmaxLoss(w.logits, 1))
	w.backwardWalks()
}

// addWalksOnlyGrad trains CAW-N on one event, for a model that has no rankers.
func (w *worker) addWalksOnlyGrad(p graph.Pair, t graph.Time) {
	w.queried.set(w.view, p.Src, w.moment(t))
	w.nodes = append(w.nodes[:0], p.Dst)
	if !w.drawNegatives(Any, walksOnlyNear, walksOnlyFar) {
		return
	}
	w.logits = w.logits[:0]
	for i, v := range w.nodes {
		w.logits = append(w.logits, w.corrections[i]+w.runWalks(i, v, nil))
	}
	w.backwardWalks()
}

// runWalks returns CAW-N's logit for an example's i-th target, and keeps the pass for backwardWalks.
func (w *worker) runWalks(i int, target graph.NodeID, inputs []float32) float32 {
	sets := [2]*walks.Set{w.walksFrom(&w.queried), &w.nodeWalks[i]}
	return w.walkLogit(w.model.Walks.Weights, &w.passes[i], sets, target, inputs)
}

func (w *worker) backwardWalks() {
	// A backward pass is skipped if its logit's gradient is no larger than this.
	const negligible = 1e-3
	for i, dLogit := range w.lossGrad(1) {
		if dLogit > negligible || dLogit < -negligible {
			w.model.cawn.Backward(w.model.Walks, w.sums.Walks, &w.passes[i], dLogit)
		}
	}
}

// classify returns the class of a link from the queried node to a target, and the filter that lists such links.
func (w *worker) classify(target graph.NodeID) (Links, class) {
	if w.queried.HasMet(target) {
		return Repeat, repeat
	}
	return New, firstTime
}

// setChancesByPrior leans to the candidates that came first by some measure, since they are the hardest to rule out.
func (w *worker) setChancesByPrior() {
	w.chances = append(w.chances[:0], w.candidates.priors...)
	var total float32
	for _, prior := range w.chances {
		total += prior
	}
	nn.Blend(w.chances, 1/total, w.chances, 0)
}

// drawByChances yields up to n indexes into w.chances. Systematic sampling gives the same expected draws as
// independent sampling, with less noise.
func (w *worker) drawByChances(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		left := n
		untilNext := w.rng.Float32()
		for i, chance := range w.chances {
			untilNext -= chance * float32(n)
			for ; untilNext < 0 && left > 0; left-- {
				if !yield(i) {
					return
				}
				untilNext++
			}
		}
	}
}

// drawNegatives adds negatives to the real targets in w.nodes: near ones from the candidates, and far ones from all
// nodes of the class. It leaves the inputs of them all in w.rows and their corrections in w.corrections. It returns
// false if there is nothing to draw from.
func (w *worker) drawNegatives(links Links, near, far int) bool {
	from := &w.queried
	if from.Stream.Len() == 0 || links == Repeat && from.Past.Len() == 0 {
		return false
	}
	w.candidates.gatherClass(from, links)
	w.setChancesByPrior()
	for i := range w.drawByChances(near) {
		w.nodes = append(w.nodes, w.candidates.Nodes[i])
	}

	allNodes := newNegativeSampler(&from.StreamContext, false)
	for range far {
		if links == Repeat {
			e := from.Past.At(w.rng.IntN(from.Past.Len()))
			w.nodes = append(w.nodes, e.Other(from.Node))
			continue
		}
		v := allNodes.draw(w.rng)
		if links == Any || !from.HasMet(v) {
			w.nodes = append(w.nodes, v)
		}
	}

	w.view.Warm(w.nodes)
	w.rows.Resize(len(w.nodes), pairDim)
	w.corrections = w.corrections[:0]
	for i, v := range w.nodes {
		facts := from.describe(w.rows.Row(i), v)
		expectedDraws := float32(far) * allNodes.chance(v)
		if links == Repeat {
			expectedDraws = float32(far*facts.Meetings) / float32(from.Past.Len())
		}
		if at := w.candidates.Find(v); at >= 0 {
			expectedDraws += float32(near) * w.chances[at]
		}
		w.corrections = append(w.corrections, -log32(expectedDraws))
	}
	return true
}
