package denoise

import (
	"math"
	"math/rand/v2"

	"corvid/internal/bounded"
	"corvid/internal/nn"
)

// ClassifierState is what has been learned about telling observed events from decoys.
type ClassifierState struct {
	Params *nn.Params
	// Examples holds the latest feature vectors of each class, with a signed byte for each feature.
	Examples [classes][]byte
	// LogOdds holds the latest predictions on each class. Each was made before its sample was learned from.
	LogOdds [classes][]LogOdds
	// Shares estimates the share of the one-off events that is noise of each class.
	Shares [decoyClasses]float32
	// RepeatedShare is the share of recently held pairs that met again.
	RepeatedShare float32
	// HeldPairs counts the pairs that have been held, and Trained those that have been learned from.
	HeldPairs, Trained int
	// Positions holds the stream's length at every 64th of the latest held pairs.
	Positions []int
}

// LogOdds holds, for each class but oneOff, log(p(features | class) / p(features | oneOff)).
type LogOdds [oneOff]float32

// prediction is the classifier's output on one sample.
type prediction struct {
	logOdds LogOdds
	// noise is the probability that the sample is noise, and likeliest the class of decoy that adds most to it.
	noise     float32
	likeliest class
	// noiseWeight is the term for noise in Bayes' rule.
	noiseWeight float64
}

// classifier turns a sample's features into its probability of being noise.
type classifier struct {
	ClassifierState
	net  nn.MLP
	grad []float32

	tape  nn.Tape
	batch nn.Matrix
}

var classifierAdam = nn.Adam{Rate: 2e-3, Decay: 0.1, Memory: 300}

const (
	// examplesKept and predictionsKept bound Examples and LogOdds, for each class.
	examplesKept    = 8192
	predictionsKept = 2048
	// batchPerClass is the number of examples of each class in one step of training.
	batchPerClass = 16
	// featureScale fits features between -5 and 5 into a byte.
	featureScale = 24
	// heldPairsPerPosition is the spacing of Positions.
	heldPairsPerPosition = 64
)

func newClassifier(seed uint64) *classifier {
	c := &classifier{ClassifierState: ClassifierState{Params: &nn.Params{}}}
	c.net = nn.NewMLP(c.Params, rand.New(rand.NewPCG(seed, 2)), featureDim, 64, 32, classes)
	c.grad = c.Params.NewGradient()
	return c
}

func (c *classifier) restore(saved ClassifierState) error {
	params := c.Params
	c.ClassifierState = saved
	c.Params = params
	return params.Restore(saved.Params)
}

// hasPositives reports whether enough pairs meet again to show what real ones look like.
func (c *classifier) hasPositives() bool {
	return len(c.LogOdds[repeated]) >= minPredictions && c.RepeatedShare > leastTrustedRate
}

// predict returns the probability that a sample is noise, given that its pair has not met again. Unseen is the
// share of the sample's hold that was cut short.
//
// The network is trained on equal numbers of each class, so its logits give the likelihood ratios
//
//	r[k] = p(x | k) / p(x | oneOff) = exp(logit[k] − logit[oneOff])
//
// Bayes' rule then weighs three explanations of the features x:
//
//	noise    = Σ (Shares[k] + minShare) · r[k] / (1 + r[k]/(maxRatio·likeReal)), over the classes of decoy
//	genuine  = (1 − Σ Shares[k]) · likeReal
//	tooEarly = unseen² · r[repeated] · RepeatedShare/(1.01 − RepeatedShare)
//
//	P(noise | x) = noise / (noise + genuine + tooEarly)
//
// Genuine is a real one-off event, and tooEarly a pair that would have met again in the rest of its hold.
//
// LikeReal is the likelihood ratio of a real one-off event. It would be 1 if the oneOff examples were all real,
// but noise that slips in among them teaches the network that such noise is usual. Noise seldom repeats, so the
// repeated class stays clean, and once it has enough examples it sets a cap:
//
//	likeReal = min(1, repeatedBound · r[repeated])
func (c *classifier) predict(tape *nn.Tape, features []float32, unseen float64) prediction {
	const (
		// minShare keeps the order of predictions meaningful on a clean stream, where every share is 0.
		minShare = 1e-4
		// maxRatio is a soft cap on r[k]/likeReal, so that minShare alone never makes noise likely.
		maxRatio = 1000
		// Real one-off events are taken to be at most this many times as dense as repeated ones anywhere.
		repeatedBound = 4
	)
	input := nn.Matrix{Rows: 1, Cols: len(features), Data: features}
	logits := c.net.Forward(c.Params.Average, tape, input).Data
	var p prediction
	for k := range p.logOdds {
		p.logOdds[k] = min(max(logits[k]-logits[oneOff], -20), 20)
	}
	likeRepeated := math.Exp(float64(p.logOdds[repeated]))
	likeReal := 1.0
	if c.hasPositives() {
		likeReal = min(1, repeatedBound*likeRepeated)
	}
	var noise, largest float64
	for k, share := range c.Shares {
		ratio := math.Exp(float64(p.logOdds[k]))
		term := (float64(share) + minShare) * ratio / (1 + ratio/(maxRatio*likeReal))
		noise += term
		if term > largest {
			largest = term
			p.likeliest = class(k)
		}
	}
	genuine := float64(1-c.oneOffNoiseShare()) * likeReal
	tooEarly := unseen * unseen * likeRepeated * float64(c.RepeatedShare/(1.01-c.RepeatedShare))
	p.noiseWeight = noise
	p.noise = float32(noise / (noise + genuine + tooEarly))
	return p
}

// addPrediction keeps a prediction for the next estimate of Shares.
func (c *classifier) addPrediction(k class, p prediction) {
	c.LogOdds[k] = bounded.Append(c.LogOdds[k], predictionsKept, p.logOdds)
}

// addExample keeps a feature vector to train on.
func (c *classifier) addExample(k class, features []float32) {
	var quantised [featureDim]byte
	for i, x := range features {
		quantised[i] = byte(int8(math.Round(float64(min(max(x*featureScale, -127), 127)))))
	}
	c.Examples[k] = bounded.Append(c.Examples[k], examplesKept*featureDim, quantised[:]...)
}

// learn takes one step down the cross-entropy, on equal numbers of each class.
func (c *classifier) learn(rng *rand.Rand) {
	c.batch.Resize(0, featureDim)
	var targets [classes * batchPerClass]int
	for k, examples := range c.Examples {
		count := len(examples) / featureDim
		for range min(count, batchPerClass) {
			targets[c.batch.Rows] = k
			row := c.batch.AddRow()
			for i, quantised := range examples[rng.IntN(count)*featureDim:][:featureDim] {
				row[i] = float32(int8(quantised)) / featureScale
			}
		}
	}
	if c.batch.Rows == 0 {
		return
	}
	out := c.net.Forward(c.Params.Weights, &c.tape, c.batch)
	for i := range out.Rows {
		nn.Softmax(out.Row(i))
		out.Row(i)[targets[i]]--
	}
	c.net.Backward(c.Params, c.grad, &c.tape, nil, out)
	classifierAdam.Update(c.Params, c.grad, out.Rows)
}

// window returns how many of the latest predictions the estimates rest on. A young stream changes quickly.
func (c *classifier) window() int {
	return min(max(c.Trained/3, min(c.Trained+1, minPredictions)), predictionsKept)
}

// eventsInWindow returns about how many of the stream's events those span.
func (c *classifier) eventsInWindow(events int) int { return events * c.window() / max(1, c.Trained) }

// noiseShare estimates the share of all events that is noise.
func (c *classifier) noiseShare() float64 { return float64(c.heldNoiseShare()) * c.heldPairsPerEvent() }

// heldNoiseShare estimates the share of the held events that is noise.
func (c *classifier) heldNoiseShare() float32 { return c.oneOffNoiseShare() * (1 - c.RepeatedShare) }

// oneOffNoiseShare estimates the share of the one-off events that is noise.
func (c *classifier) oneOffNoiseShare() float32 {
	var sum float32
	for _, share := range c.Shares {
		sum += share
	}
	return sum
}

// countHeldPair notes that a new pair has been held.
func (c *classifier) countHeldPair(streamLength int) {
	c.HeldPairs++
	if c.HeldPairs%heldPairsPerPosition == 0 {
		c.Positions = bounded.Append(c.Positions, predictionsKept/heldPairsPerPosition, streamLength)
	}
}

// heldPairsPerEvent returns the share of recent events with which a new pair was held.
func (c *classifier) heldPairsPerEvent() float64 {
	last := len(c.Positions) - 1
	if last < 1 {
		return 0
	}
	events := c.Positions[last] - c.Positions[0] + 1
	return min(1, float64(last*heldPairsPerPosition)/float64(events))
}
