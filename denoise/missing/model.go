package missing

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"corvid/denoise/netrl"
	"corvid/internal/metrics"
	"corvid/internal/nn"
	"corvid/storage/graph"
)

// model gives a candidate's probability. Its logits are those of being a hidden pair, among the examples.
type model struct {
	params nn.Params
	net    nn.MLP
	// agent is nil unless it has done better than the classifier alone.
	agent *netrl.Agent
	// highest is about the highest probability that the practice has seen.
	highest float32
}

// learn returns nil if too few hidden links were among the candidates.
func learn(practice [][]example, options Options, rng *rand.Rand) *model {
	const fewestHidden = 30
	// The last fold tests the agent.
	training, test := slices.Concat(practice[:folds-1]...), practice[folds-1]
	hidden := 0
	for i := range training {
		hidden += int(nn.Indicator(training[i].hidden))
	}
	if hidden < fewestHidden {
		return nil
	}
	m := new(model)
	m.net = nn.NewMLP(&m.params, rng, featureDim, 32, 16, 1)
	m.fit(training, rng)
	best := m.bestOffers(training, 4*hidden)
	m.highest = m.probability(&best[0].offer)
	if options.Variant == netrl.Threshold || m.highest < options.MinProbability {
		return m
	}
	tested := m.bestOffers(test, 4*hidden/(folds-1))
	alone := m.precisionOn(tested)
	m.agent = trainAgent(best, options, rng)
	if m.precisionOn(tested) <= alone {
		m.agent = nil
	}
	return m
}

func (m *model) fit(examples []example, rng *rand.Rand) {
	const mostSteps, batchSize, passes = 2000, 128, 12
	steps := min(mostSteps, max(200, passes*len(examples)/batchSize))
	grad := m.params.NewGradient()
	var batch nn.Matrix
	var tape nn.Tape
	var labels [batchSize]float32
	for step := range steps {
		batch.Resize(0, featureDim)
		for i := range labels {
			e := &examples[rng.IntN(len(examples))]
			copy(batch.AddRow(), e.features[:])
			labels[i] = nn.Indicator(e.hidden)
		}
		out := m.net.Forward(m.params.Weights, &tape, batch)
		for i, logit := range out.Data {
			out.Data[i] = nn.Probability(logit) - labels[i]
		}
		m.net.Backward(&m.params, grad, &tape, nil, out)
		rate := 0.01 * (1.05 - float32(step)/float32(steps))
		nn.Adam{Rate: rate, Decay: 0.05, Memory: 200}.Update(&m.params, grad, batchSize)
	}
}

func (m *model) logits(tape *nn.Tape, features nn.Matrix) []float32 {
	if features.Rows == 0 {
		return nil
	}
	return m.net.Forward(m.params.Average, tape, features).Data
}

// labelled is an offer of the practice.
type labelled struct {
	offer
	hidden bool
}

// bestOffers returns the n examples that the classifier finds likeliest.
func (m *model) bestOffers(examples []example, n int) []labelled {
	var tape nn.Tape
	var batch nn.Matrix
	offers := make([]labelled, 0, len(examples))
	for part := range slices.Chunk(examples, 256) {
		batch.Resize(0, featureDim)
		for i := range part {
			copy(batch.AddRow(), part[i].features[:])
		}
		for i, logit := range m.logits(&tape, batch) {
			e := &part[i]
			offers = append(offers, labelled{offer: offer{u: e.u, v: e.v, logit: logit, features: &e.features},
				hidden: e.hidden})
		}
	}
	slices.SortStableFunc(offers, func(a, b labelled) int { return cmp.Compare(b.logit, a.logit) })
	return offers[:min(n, len(offers))]
}

// precisionOn returns the average precision with which the hidden links are ranked.
func (m *model) precisionOn(offers []labelled) float64 {
	var hidden, absent []float64
	for i := range offers {
		if probability := float64(m.probability(&offers[i].offer)); offers[i].hidden {
			hidden = append(hidden, probability)
		} else {
			absent = append(absent, probability)
		}
	}
	if len(hidden) == 0 || len(absent) == 0 {
		return 0
	}
	return metrics.AP(hidden, absent)
}

// probability returns the share of the pairs like this one that are linked. For each hidden link there are folds in
// all, and for each absent example absentOneIn.
func (m *model) probability(o *offer) float32 {
	hidden := nn.Probability(o.logit)
	if m.agent != nil {
		// The agent earns 1 for putting back a hidden link, and loses 1 for any other.
		byAgent := (m.agent.Advantage(ends{o}, graph.NodeID(o.u), o.option(false)) + 1) / 2
		hidden = (hidden + min(max(byAgent, 0), 1)) / 2
	}
	return folds * hidden / (folds*hidden + absentOneIn*(1-hidden))
}

// The agent's inputs on an option are the classifier's on the pair, and then its verdict.
const (
	optionLogit = featureDim - 2*endDim + iota
	optionProbability
	optionDim
)

func (o *offer) option(hidden bool) netrl.Option {
	features := make([]float32, optionDim)
	copy(features, o.features[2*endDim:])
	features[optionLogit] = o.logit / 2
	features[optionProbability] = 4*nn.Probability(o.logit) - 2
	// A hidden link is an edge of the given graph, which the agent is paid for and does not see.
	return netrl.Option{To: graph.NodeID(o.v), Features: features, Given: hidden}
}

// ends is the agent's world for one offer.
type ends struct{ *offer }

func (w ends) Embed(dst []float32, v graph.NodeID) {
	if v == graph.NodeID(w.u) {
		copy(dst, w.features[:endDim])
	} else {
		copy(dst, w.features[endDim:2*endDim])
	}
}

func (ends) Options(dst []netrl.Option, _ graph.NodeID) []netrl.Option { return dst }

func trainAgent(offers []labelled, options Options, rng *rand.Rand) *netrl.Agent {
	const episodes, episodesInUpdate = 16_000, 8
	agent := netrl.New(netrl.Config{NodeDim: endDim, EdgeDim: optionDim, Beta: 1, Variant: options.Variant},
		options.Seed)
	for episode := range episodes {
		o := &offers[rng.IntN(len(offers))]
		agent.Explore(ends{&o.offer}, graph.NodeID(o.u), []netrl.Option{o.option(o.hidden)}, 1, rng)
		if episode%episodesInUpdate == 0 {
			agent.Learn(rng)
		}
	}
	return agent
}
