package predict

import (
	"math"
	"math/rand/v2"
	"slices"

	"corvid/internal/nn"
	"corvid/storage/graph"
	"corvid/walks"
	"corvid/walks/cawn"
)

// worker does one job of a training step at a time. It reads the model, and writes only to its own buffers and to
// the sums that it was given.
//
// A training example sets a real event against negatives that are drawn with known chances. The log of a node's
// expected number of draws is taken off its logit, as in sampled softmax. The networks then estimate true
// probabilities, however the negatives were chosen.
type worker struct {
	*Scorer
	pcg  rand.PCG
	rng  *rand.Rand
	sums *shardSums
	// depth is how many of the latest events examples are drawn from.
	depth int
	// earlier is [Payoff.Earlier], and earlierLogits a buffer for what those weights give.
	earlier, earlierLogits []float32

	// nodes holds an example's real targets and then its negatives. The next three have a value for each.
	nodes       []graph.NodeID
	corrections []float32
	logits      []float32
	dLogits     nn.Matrix
	// chances holds each candidate's chance of being drawn as a negative.
	chances []float32
	// places holds those in nodes of the targets that CAW-N reads.
	places []int

	// CAW-N keeps a pass and a set of walks for each of the nodes, until the backward pass.
	passes    [1 + walksNegatives]cawn.Pass
	nodeWalks [1 + walksNegatives]walks.Set
	edges     []*graph.Edge
}

func newWorker(m *Model) *worker {
	w := &worker{Scorer: NewScorer(m)}
	w.rng = rand.New(&w.pcg)
	return w
}

// shardSums is what one shard of a batch adds up.
type shardSums struct {
	Gradient
	gains Gains
}

func (s *shardSums) clear() {
	clear(s.History)
	clear(s.Walks)
	s.gains = Gains{}
}

// trainHistoryShard adds the gradient of one shard of a batch for the source network and the rankers. With
// withWalks, CAW-N learns from some of the same examples, since making one is most of the cost.
func (w *worker) trainHistoryShard(withWalks bool) {
	// All but the second example lean to first-time links. The first, and the second or the third,
	// also measure the payoff and teach CAW-N.
	tested := [testedInShard]int{0, 1 + w.rng.IntN(2)}
	for i := range historyBatch / shards {
		pair, t, found := w.drawEvent(false)
		if found {
			w.addSourceGrad(pair, t)
		}
		pair, t, found = w.drawEvent(i != 1)
		if !found {
			continue
		}
		e, made := w.makeExample(pair, t)
		if !made {
			continue
		}
		w.addRankerGrad(e)
		if slices.Contains(tested[:], i) {
			w.logits = w.appendRankerLogits(w.logits[:0], e.class, w.model.History.Average)
			w.addHistoryGain(e)
			if withWalks {
				w.addCorrectionGrad(e)
			}
		}
	}
}

// trainWalksOnlyShard adds the gradient of one shard of a batch for a model that has only CAW-N.
func (w *worker) trainWalksOnlyShard() {
	for range walksBatch / shards {
		pair, t, found := w.drawEvent(false)
		if found {
			w.addWalksOnlyGrad(pair, t)
		}
	}
}

// drawEvent draws an event to learn from, and sets w.eventType. On a stream of several types, half of the events are
// asked for by type. Those lean to the rarer types, which would otherwise get few examples.
func (w *worker) drawEvent(preferFirstTime bool) (graph.Pair, graph.Time, bool) {
	const drawsForRareType = 3
	e := w.drawPastEvent(preferFirstTime)
	if e == nil {
		return graph.Pair{}, 0, false
	}
	w.eventType = graph.AnyType
	if w.hasTypes() && w.rng.IntN(2) == 0 {
		for range drawsForRareType {
			other := w.drawPastEvent(preferFirstTime)
			if other != nil && other.Features.Type() != e.Features.Type() {
				e = other
				break
			}
		}
		w.eventType = e.Features.Type()
	}
	if w.view.Undirected() && w.rng.IntN(2) == 0 {
		return e.Pair().Reversed(), e.Time, true
	}
	return e.Pair(), e.Time, true
}

// hasTypes reports whether the stream's latest events are of more than one type.
func (w *worker) hasTypes() bool {
	const eventsRead = 256
	stream := w.view.Stream()
	n := stream.Len()
	latest := stream.At(n - 1).Features.Type()
	for i := max(0, n-eventsRead); i < n; i++ {
		if !latest.Covers(stream.At(i)) {
			return true
		}
	}
	return false
}

// drawPastEvent draws an event that has not been dropped, leaning to recent ones, or nil. First-time links are few
// and matter most, so with preferFirstTime it passes over repeats on all but its last try.
func (w *worker) drawPastEvent(preferFirstTime bool) *graph.Edge {
	stream := w.view.Stream()
	n := stream.Len()
	if n == 0 {
		return nil
	}
	depth := min(n, w.depth, w.model.age())
	tries := 4
	if preferFirstTime {
		tries = 8
	}
	for try := range tries {
		u := w.rng.Float64()
		age := int(u * math.Sqrt(u) * float64(depth))
		e := stream.At(n - 1 - age)
		if w.view.Hides(e.Seq, graph.Never) {
			continue
		}
		if preferFirstTime && !e.First && try < tries-1 {
			continue
		}
		return e
	}
	return nil
}
