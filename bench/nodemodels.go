package main

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

// The models in this file have weights for each node, which Corvid's link model has not. They are for an ablation.

const (
	vectorWidth = 32
	// attended is how many of a source's latest partners attention reads.
	attended = 16
)

// vector is some weights, with the sum of their squared gradients for Adagrad.
type vector struct {
	weights [vectorWidth]float64
	squares float64
}

func randomVectors(rng *rand.Rand, n int) []vector {
	vectors := make([]vector, n)
	for i := range vectors {
		for j := range vectorWidth {
			vectors[i].weights[j] = 0.05 * rng.NormFloat64()
		}
	}
	return vectors
}

func (v *vector) dot(other *[vectorWidth]float64) float64 { return floats.Dot(v.weights[:], other[:]) }

// descend takes a step against the gradient scale·direction.
func (v *vector) descend(scale float64, direction *[vectorWidth]float64) {
	const rate, startingSquares = 0.3, 0.01
	v.squares += scale * scale * floats.Dot(direction[:], direction[:])
	floats.AddScaled(v.weights[:], -rate*scale/math.Sqrt(v.squares+startingSquares), direction[:])
}

// nodeEvent is an event between numbered nodes, with the source's latest earlier partners, oldest first.
type nodeEvent struct {
	src, dst int
	partners []int
}

// sourceEncoder gives the vector that a source's targets are compared with.
type sourceEncoder interface {
	encode(e *nodeEvent) [vectorWidth]float64
	// learn takes the gradient of the vector that was last encoded.
	learn(e *nodeEvent, grad *[vectorWidth]float64)
}

// ownVectors gives each source a vector of its own.
type ownVectors []vector

func (o ownVectors) encode(e *nodeEvent) [vectorWidth]float64 { return o[e.src].weights }

func (o ownVectors) learn(e *nodeEvent, grad *[vectorWidth]float64) { o[e.src].descend(1, grad) }

// partnerAttention describes a source by a weighted mean of the vectors of its latest partners. A partner's weight
// depends on its rank, on its vector, and on how alike that is to the last partner's.
type partnerAttention struct {
	partners []vector
	// byRank has a logit for each rank.
	byRank, query vector
	// These are from the last encoding.
	chances []float64
	mean    [vectorWidth]float64
}

func (a *partnerAttention) encode(e *nodeEvent) [vectorWidth]float64 {
	a.mean = [vectorWidth]float64{}
	a.chances = a.chances[:0]
	if len(e.partners) == 0 {
		return a.mean
	}
	last := len(e.partners) - 1
	query := a.query.weights
	floats.AddScaled(query[:], 1/math.Sqrt(vectorWidth), a.partners[e.partners[last]].weights[:])
	for i, partner := range e.partners {
		a.chances = append(a.chances, a.byRank.weights[last-i]+a.partners[partner].dot(&query))
	}
	softmax(a.chances)
	for i, partner := range e.partners {
		floats.AddScaled(a.mean[:], a.chances[i], a.partners[partner].weights[:])
	}
	return a.mean
}

// learn leaves out the gradient that reaches a partner's vector through the weights of the mean.
func (a *partnerAttention) learn(e *nodeEvent, grad *[vectorWidth]float64) {
	var dByRank, dQuery [vectorWidth]float64
	ofMean := floats.Dot(a.mean[:], grad[:])
	for i, partner := range e.partners {
		v := &a.partners[partner]
		dLogit := a.chances[i] * (v.dot(grad) - ofMean)
		dByRank[len(e.partners)-1-i] = dLogit
		floats.AddScaled(dQuery[:], dLogit, v.weights[:])
		v.descend(a.chances[i], grad)
	}
	a.byRank.descend(1, &dByRank)
	a.query.descend(1, &dQuery)
}

func softmax(logits []float64) {
	total := floats.LogSumExp(logits)
	for i, logit := range logits {
		logits[i] = math.Exp(logit - total)
	}
}

// nodeModel scores a pair by the product of the source's vector and the target's.
type nodeModel struct {
	source  sourceEncoder
	targets []vector
	rng     *rand.Rand
}

// observe learns from the last of some events, and again from a few of the earlier ones.
func (m *nodeModel) observe(events []nodeEvent) {
	const replays, replayDepth = 3, 64_000
	last := len(events) - 1
	m.train(events, last)
	for range replays {
		m.train(events, last-m.rng.IntN(min(len(events), replayDepth)))
	}
}

// train sets an event's target against those of events shortly before it. A score then says what popularity does not.
func (m *nodeModel) train(events []nodeEvent, at int) {
	const negatives, negativesDepth = 8, 8192
	e := &events[at]
	source := m.source.encode(e)
	var targets [1 + negatives]*vector
	var dLogits [1 + negatives]float64
	for i := range targets {
		targets[i] = &m.targets[e.dst]
		if i > 0 {
			targets[i] = &m.targets[events[at-m.rng.IntN(min(at+1, negativesDepth))].dst]
		}
		dLogits[i] = targets[i].dot(&source)
	}
	softmax(dLogits[:])
	dLogits[0]--
	var dSource [vectorWidth]float64
	for i, target := range targets {
		floats.AddScaled(dSource[:], dLogits[i], target.weights[:])
		target.descend(dLogits[i], &source)
	}
	m.source.learn(e, &dSource)
}
