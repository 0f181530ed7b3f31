package predict

import (
	"math"

	"corvid/internal/bounded"
	"corvid/internal/nn"
)

// Horizon is the number of events, over the whole stream, that a score looks ahead.
const Horizon = 1000

// calibrationSamplesKept is how many of the latest samples a calibration is fitted to.
const calibrationSamplesKept = 5000

// Calibration turns a logit into the probability that the pair occurs within
// Horizon events. It always rises, so it never changes an order.
type Calibration struct {
	// Slope and Shift give log-odds along a straight line.
	Slope, Shift float64
	// Bends are added to those log-odds at evenly spaced knots, and interpolated between them.
	Bends [knots]float64
}

// The knots of a calibration, in log-odds.
const knots, firstKnot, knotSpacing = 8, -7.5, 1.5

func (c *Calibration) probability(logit float64) float64 {
	straight := c.Slope*logit + c.Shift
	knot, past := knotBefore(straight)
	return sigmoid(straight + (1-past)*c.Bends[knot] + past*c.Bends[knot+1])
}

// knotBefore returns the knot at or below some log-odds, and how far they are on the way to the next, from 0 to 1.
func knotBefore(logOdds float64) (knot int, past float64) {
	place := (logOdds - firstKnot) / knotSpacing
	if !(place > 0) {
		return 0, 0
	}
	knot = int(min(place, knots-2))
	return knot, min(1, place-float64(knot))
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// CalibrationSample is a link that was predicted, and whether it came about.
type CalibrationSample struct {
	Logit    float32
	Occurred bool
}

// appendCalibrationSamples predicts a list as of a time at least Horizon events ago, for a node that was active
// shortly before. It appends each link in the list, with whether it occurred in the Horizon events that followed.
func (w *worker) appendCalibrationSamples(samples []CalibrationSample) []CalibrationSample {
	const lookBack = 2 * Horizon
	stream := w.view.Stream()
	newest := stream.Len() - 1 - Horizon
	if newest < firstExample {
		return samples
	}
	at := newest - w.rng.IntN(stepEvery)
	start := stream.At(at).Time
	end := stream.At(at + Horizon).Time
	// A node that has acted this moment links again far more often than its logits say. If many of the samples were
	// of such nodes, the high scores of all others would be too high.
	node := stream.At(at - 1 - w.rng.IntN(min(at, lookBack))).Src
	links := Any
	if w.rng.IntN(2) == 1 {
		links = New
	}

	w.gather(Query{Node: node, Time: start, Links: links})
	w.rankByModel(listLength)
	for _, r := range w.ranked[:min(listLength, len(w.ranked))] {
		occurred := w.view.Occurs(w.candidates.pair(r.node), start, end)
		samples = append(samples, CalibrationSample{Logit: float32(r.score), Occurred: occurred})
	}
	return samples
}

// calibrate keeps some new samples, and improves the calibration.
func (l *Learner) calibrate(samples []CalibrationSample) {
	l.CalibrationSamples = bounded.Append(l.CalibrationSamples, calibrationSamplesKept, samples...)
	l.model.Calibration.improve(l.CalibrationSamples)
}

// sampleWeight leans to the latest of some samples, since both the model and the stream move on. In a graph that
// grows, each pair's chance falls, so older samples would make the scores too high.
func sampleWeight(n, samples int) float64 {
	place := float64(n+1) / float64(samples)
	cube := place * place * place
	return cube * cube
}

// improve moves the line towards some samples, and then the bends towards what the line leaves unexplained.
func (c *Calibration) improve(samples []CalibrationSample) {
	c.improveLine(samples)
	c.improveBends(samples)
}

// improveBends takes one Newton step for each bend, with a penalty that keeps it near 0 while it has few samples.
func (c *Calibration) improveBends(samples []CalibrationSample) {
	const penalty = 4
	var gradient, curvature [knots]float64
	for n, sample := range samples {
		p := c.probability(float64(sample.Logit))
		miss := p - float64(nn.Indicator(sample.Occurred))
		knot, past := knotBefore(c.Slope*float64(sample.Logit) + c.Shift)
		for i, part := range [2]float64{1 - past, past} {
			part *= sampleWeight(n, len(samples))
			gradient[knot+i] += part * miss
			curvature[knot+i] += part * p * (1 - p)
		}
	}
	for knot := range c.Bends {
		step := (gradient[knot] + penalty*c.Bends[knot]) / (curvature[knot] + penalty)
		c.Bends[knot] -= min(max(step, -0.5), 0.5)
		if knot > 0 {
			// A bend may flatten the line, but not turn it down.
			c.Bends[knot] = max(c.Bends[knot], c.Bends[knot-1]-0.8*knotSpacing)
		}
	}
}

// improveLine takes one damped Newton step of logistic regression.
func (c *Calibration) improveLine(samples []CalibrationSample) {
	const damping = 5
	const minSlope, maxSlope = 0.1, 3

	// The gradient of the log loss is (dSlope, dShift), and its Hessian is [hSlope hCross; hCross hShift].
	var dSlope, dShift, hCross float64
	hSlope := float64(damping)
	hShift := float64(damping)
	for n, sample := range samples {
		x := float64(sample.Logit)
		p := sigmoid(c.Slope*x + c.Shift)
		miss := p - float64(nn.Indicator(sample.Occurred))
		miss *= sampleWeight(n, len(samples))
		dSlope += miss * x
		dShift += miss
		weight := p * (1 - p) * sampleWeight(n, len(samples))
		hSlope += weight * x * x
		hCross += weight * x
		hShift += weight
	}
	determinant := hSlope*hShift - hCross*hCross
	slopeStep := (hShift*dSlope - hCross*dShift) / determinant
	shiftStep := (hSlope*dShift - hCross*dSlope) / determinant

	// One step moves the slope by at most 1/4, and the shift by at most 1.
	scale := 1 / max(1, 4*math.Abs(slopeStep), math.Abs(shiftStep))
	c.Slope = min(max(c.Slope-scale*slopeStep, minSlope), maxSlope)
	c.Shift -= scale * shiftStep
}
