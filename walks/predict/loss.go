package predict

import (
	"math"

	"corvid/internal/nn"
	"corvid/storage/graph"
	"corvid/walks/features"
)

// sourceNegatives is how many other nodes the real source is set against.
const sourceNegatives = 12

// classBase is added to a ranker's output. A new partner is one among all nodes, and a past one is one among few.
var classBase = [classCount]float32{firstTime: baseLogit}

// lossGrad returns the gradient of the loss with respect to w.logits, and leaves it in w.dLogits. The first logits are
// those of real events, each of which is set against all the negatives. The loss is the mean of a softmax
// cross-entropy, which teaches the order, and a binary one, which keeps the probabilities summing to one.
func (w *worker) lossGrad(positives int) []float32 {
	w.dLogits.Resize(len(w.logits), 1)
	grad := w.dLogits.Data
	copy(grad, w.logits)
	negatives := grad[positives:]
	logTotal := logSumExp(negatives)
	perPositive := 1 / float32(positives)
	var meanMiss float32
	for i, logit := range w.logits[:positives] {
		miss := nn.Probability(logTotal - logit)
		meanMiss += miss * perPositive
		grad[i] = -(miss + nn.Probability(-logit)) / 2 * perPositive
	}
	for i, logit := range negatives {
		negatives[i] = (meanMiss*nn.ExpOf(logit-logTotal) + nn.Probability(logit)) / 2
	}
	return grad
}

// softmaxLoss returns the cross-entropy of the first logit against the negatives, which follow the positives.
func softmaxLoss(logits []float32, positives int) float32 {
	return -nn.LogProbability(logits[0] - logSumExp(logits[positives:]))
}

// logSumExp returns the log of the sum of the exponentials, or a very low number if there are no values.
func logSumExp(values []float32) float32 {
	highest := float32(-80)
	for _, value := range values {
		highest = max(highest, value)
	}
	sum := float32(1e-9)
	for _, value := range values {
		sum += nn.ExpOf(value - highest)
	}
	return highest + log32(sum)
}

func log32(x float32) float32 { return float32(math.Log(float64(x))) }

// addSourceGrad trains the source network on one event: who acts next, and whether towards a new partner.
func (w *worker) addSourceGrad(p graph.Pair, t graph.Time) {
	w.other.valid = false
	stream := &w.other.StreamContext
	stream.Set(w.view, w.moment(t))
	if stream.Stream.Len() == 0 {
		return
	}
	w.drawSources(stream, p.Src)

	out := w.model.source.Forward(w.model.History.Weights, &w.tape, w.rows)
	for i := range w.logits {
		w.logits[i] += out.Row(i)[activityOutput]
	}
	isFirstTime := w.view.Pair(p).Count(t) == 0
	dNovelty := nn.Probability(out.Row(0)[noveltyOutput]) - nn.Indicator(isFirstTime)

	// The gradient takes the place of the output. Only the real source has a partner to learn novelty from.
	dOut := out
	for i, dLogit := range w.lossGrad(1) {
		dOut.Row(i)[activityOutput] = dLogit
		dOut.Row(i)[noveltyOutput] = 0
	}
	dOut.Row(0)[noveltyOutput] = dNovelty
	w.model.source.Backward(w.model.History, w.sums.History, &w.tape, nil, dOut)
}

// drawSources leaves the inputs of the real source and of some negatives in w.rows, and their corrections in w.logits.
// The negatives come in equal parts from the stream's latest 32 events, from its latest 1,024, and from all nodes.
func (w *worker) drawSources(c *features.StreamContext, src graph.NodeID) {
	const parts = 3
	total := c.Stream.Len()
	starts := [parts - 1]graph.Time{c.SpanStarts[features.Span32], c.SpanStarts[features.Span1024]}
	var lengths [len(starts)]int
	for part, start := range starts {
		lengths[part] = total - c.Stream.Count(start)
	}
	allNodes := newNegativeSampler(c, true)

	w.rows.Resize(1+sourceNegatives, sourceDim)
	w.logits = w.logits[:0]
	for i := range w.rows.Rows {
		var v graph.NodeID
		switch part := i % parts; {
		case i == 0:
			v = src
		case part < len(lengths):
			e := c.Stream.At(total - 1 - w.rng.IntN(lengths[part]))
			ends := [2]graph.NodeID{e.Src, e.Dst}
			v = ends[w.rng.IntN(2)]
		default:
			v = allNodes.draw(w.rng)
		}
		past := w.view.Node(v).Before(c.Time)
		w.edges = past.AppendRecent(w.edges[:0], features.NodeDepth)
		c.DescribeSource(w.rows.Row(i), v, &past, w.edges)

		chance := allNodes.chance(v)
		for part, length := range lengths {
			chance += float32(past.Len()-past.Count(starts[part])) / float32(2*length)
		}
		w.logits = append(w.logits, baseLogit-log32(chance*sourceNegatives/parts))
	}
}
