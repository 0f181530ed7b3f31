package predict

import (
	"slices"

	"corvid/internal/nn"
)

// Training slows down when it stops paying. It pays as long as the weights that answer queries do better on new
// examples than they did some steps ago.

const (
	// stepsInReview is how many training steps one comparison spans.
	stepsInReview = 48
	// Training halves its rate if the loss on an example has fallen by less than poorGain. It doubles it again,
	// up to the schedule's, if the loss has fallen by more than goodGain.
	poorGain, goodGain = 0.002, 0.008
	mostHalvings       = 3
)

// Payoff compares the rankers' weights with earlier ones.
type Payoff struct {
	// Earlier holds the weights that answered queries at the last review. It is empty before the first.
	Earlier []float32
	// Gain sums how much lower the loss is than with those, on each example since.
	Gain float64
	// Halvings is how many times the rate of training has been halved.
	Halvings int
}

// slow returns what is left of a rate of training.
func (p *Payoff) slow(rate float64) float64 { return rate / float64(int(1)<<p.Halvings) }

// addStep takes in the gain on one step's examples, after the step has changed the weights.
func (p *Payoff) addStep(gain float64, history *nn.Params) {
	p.Gain += gain
	if history.Steps%stepsInReview != 0 {
		return
	}
	meanGain := p.Gain / (stepsInReview * historyBatch)
	switch {
	case len(p.Earlier) == 0:
	case meanGain < poorGain:
		p.Halvings = min(p.Halvings+1, mostHalvings)
	case meanGain > goodGain:
		p.Halvings = max(p.Halvings-1, 0)
	}
	p.Earlier = slices.Clone(history.Average)
	p.Gain = 0
}

// addPayoff adds the gain on the example in the worker to the shard's sum.
func (w *worker) addPayoff(e example) {
	if len(w.earlier) != len(w.model.History.Average) {
		return
	}
	loss := func(weights []float32) float32 {
		w.setRankerLogits(e.class, weights)
		return -nn.LogProbability(w.logits[0] - logSumExp(w.logits[e.positives:]))
	}
	w.sums.gain += float64(loss(w.earlier) - loss(w.model.History.Average))
}
