package predict

import (
	"slices"

	"corvid/internal/nn"
)

// Training slows down when it stops paying. The rankers' pays as long as the weights that answer queries do better on
// new examples than they did some batches ago. CAW-N's pays as long as its corrections lower the rankers' loss.

const (
	// batchesCompared is how many batches one comparison spans.
	batchesCompared = 48
	// testedInShard is how many of a shard's examples the models are compared on.
	testedInShard = 2
	// Training halves its rate if the loss on an example has fallen by less than poorGain. It doubles it again,
	// up to the schedule's, if the loss has fallen by more than goodGain.
	poorGain, goodGain = 0.002, 0.008
	mostHalvings       = 3
	// CAW-N learns from one batch in walksOften while it lowers the loss by goodGain, and else from one in walksSeldom.
	walksOften, walksSeldom = 2, 8
)

// Payoff compares the model with an earlier one, and with one that has no CAW-N.
type Payoff struct {
	// Earlier holds the weights that answered queries when the last comparison ended. It is empty before the first.
	Earlier []float32
	// Gains are those since then.
	Gains Gains
	// Halvings is how many times the rate of training has been halved.
	Halvings int
	// WalksDidNotPay is what the last comparison found.
	WalksDidNotPay bool
}

// Gains sums by how much the loss on some examples is lower: than with the earlier weights, and than without CAW-N.
type Gains struct{ History, Walks float64 }

// slow returns what is left of a rate of training.
func (p *Payoff) slow(rate float64) float64 { return rate / float64(int(1)<<p.Halvings) }

// walksEvery returns the number of batches of which CAW-N learns from one.
func (p *Payoff) walksEvery() int {
	if p.WalksDidNotPay {
		return walksSeldom
	}
	return walksOften
}

func (p *Payoff) add(gains Gains) {
	p.Gains.History += gains.History
	p.Gains.Walks += gains.Walks
}

// compareIfDue follows each change of the weights.
func (p *Payoff) compareIfDue(history *nn.Params) {
	const examples = batchesCompared * shards * testedInShard
	if history.Steps%batchesCompared != 0 {
		return
	}
	meanGain := p.Gains.History / examples
	switch {
	case len(p.Earlier) == 0:
	case meanGain < poorGain:
		p.Halvings = min(p.Halvings+1, mostHalvings)
	case meanGain > goodGain:
		p.Halvings = max(p.Halvings-1, 0)
	}
	p.WalksDidNotPay = p.Gains.Walks/float64(examples/p.walksEvery()) < goodGain
	p.Earlier = slices.Clone(history.Average)
	p.Gains = Gains{}
}

// addHistoryGain adds the gain on the example in the worker to the shard's sum. The logits must be those of the
// weights that answer queries.
func (w *worker) addHistoryGain(e example) {
	if len(w.earlier) != len(w.model.History.Average) {
		return
	}
	w.earlierLogits = w.appendRankerLogits(w.earlierLogits[:0], e.class, w.earlier)
	w.sums.gains.History += float64(softmaxLoss(w.earlierLogits, e.positives) - softmaxLoss(w.logits, e.positives))
}
