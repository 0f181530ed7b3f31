package denoise

import (
	"math"
	"slices"

	"corvid/internal/nn"
	"corvid/internal/schedule"
	"corvid/storage/graph"
)

// TrainQueue holds the training examples and delayed rewards that are not due yet.
type TrainQueue struct {
	// PendingRewards lists the agent's picks that wait for their delayed reward, oldest first.
	PendingRewards []PendingReward
	// Ready lists the reviewed pairs that wait for the next call of Train.
	Ready []Example
	// ExampleDue adds up the schedule's rate. An example falls due for each whole unit.
	ExampleDue float64
	// Answers counts the events that ran the other way from their pair's first.
	Answers int
}

// Example is a pair to learn from, with the hindsight that it had at the end of its review.
type Example struct {
	graph.Pair
	Time      graph.Time
	Hindsight int
}

// The share of the new pairs that is learned from. A stream that shows no sign of noise needs only a sample.
var (
	noisySchedule = schedule.Decay{Peak: 1, Floor: 1.0 / 32, LinearFrom: 30_000, SquareFrom: 30_000}
	cleanSchedule = schedule.Decay{Peak: 1, Floor: 1.0 / 64, LinearFrom: 4_000, SquareFrom: 30_000}
)

const (
	// decoyRate is how many decoys the agent meets for each noisy event thought to be in the stream.
	decoyRate = 2
	// trainingGap is the number of events between two calls of Train.
	trainingGap = 64
)

// countNewPair counts a pair whose review opens, and reports whether the schedule has it learned from.
func (d *Denoiser) countNewPair() (trains bool) {
	d.classifier.countHeldPair(d.view.Events())
	rate := cleanSchedule.Rate(d.classifier.HeldPairs)
	if d.proof.isDropping() || slices.Max(d.proof.Early.Evidence[:]) > provenEvidence {
		rate = noisySchedule.Rate(d.classifier.HeldPairs)
	}
	d.training.ExampleDue += rate
	return schedule.Take(&d.training.ExampleDue)
}

func (d *Denoiser) queueExample(r *Review) {
	s := d.sampleOf(r)
	d.training.Ready = append(d.training.Ready, Example{Pair: s.Pair, Time: s.time, Hindsight: s.hindsight})
}

// IsTrainingDue reports whether it is time to call Train.
func (d *Denoiser) IsTrainingDue() bool {
	return d.view.Events()%trainingGap == 0 && len(d.training.Ready) > 0
}

// Train does the learning that has fallen due. It changes nothing that others read, and only reads the graph. The
// next call must be to Judge.
func (d *Denoiser) Train() {
	d.seed(forTraining)
	// The queue is emptied first, so that an example on which a model fails does not come again.
	examples := d.training.Ready
	d.training.Ready = nil
	stream := d.view.Stream()
	if stream.Len() == 0 {
		return
	}
	reviewed := stream.Len() - (d.view.Events() - d.oldestArrival())
	seed := d.rng.Uint64()
	for part := range slices.Chunk(examples, 4*trainingGap) {
		d.described = nn.Resized(d.described, len(part))
		d.onAllCores(len(part), 2, func(w *worker, i int) {
			example := &part[i]
			s := sample{Pair: example.Pair, time: example.Time, hindsight: example.Hindsight, reviewed: reviewed}
			s.position = stream.Count(example.Time)
			w.generator.Seed(seed, graph.Mix(uint64(d.classifier.Trained+i)))
			w.describeExample(&d.described[i], s)
		})
		for i := range d.described {
			d.trainOn(&d.described[i])
		}
	}
	d.payRewards()
}

// describedExample is all that training reads from the graph for one example: the observed pair, and one decoy of
// each class that is placed near it.
type describedExample struct {
	observed describedSample
	// metAfterSpray is set if the pair met again after any spray around it had ended.
	metAgain, metAfterSpray bool
	decoys                  [decoyClasses]struct {
		describedSample
		made bool
		// recurred says of each pair that was tried whether it met again.
		recurred []bool
	}
}

func (w *worker) describeExample(dst *describedExample, observed sample) {
	// When a stream goes quiet, held events are settled early. So some examples get less hindsight too.
	hindsight := observed.hindsight
	if w.decoyRNG.IntN(8) == 0 {
		hindsight = int(float64(hindsight) * math.Pow(w.decoyRNG.Float64(), 2))
	}
	describe := func(dst *describedSample, s sample) {
		early := s
		early.hindsight = hindsight
		w.describe(dst, early)
		dst.sample = s
	}
	describe(&dst.observed, observed)
	dst.metAgain = w.meetsAgain(&observed, observed.time)
	dst.metAfterSpray = dst.metAgain && w.meetsAgain(&observed, w.timeAfter(&observed, 2*maxSpray))
	for k := range dst.decoys {
		decoy := &dst.decoys[k]
		decoy.recurred = decoy.recurred[:0]
		var s sample
		s, decoy.made = w.makeDecoy(class(k), &observed, &decoy.recurred)
		if decoy.made {
			describe(&decoy.describedSample, s)
		}
	}
}

func (d *Denoiser) trainOn(example *describedExample) {
	c := d.classifier
	// predict also keeps the prediction for the next estimate of the shares.
	predict := func(k class, s *describedSample) prediction {
		predicted := c.predict(&c.tape, s.features[:], 0)
		c.addPrediction(k, predicted)
		return predicted
	}
	// The agent has nothing to decide on a stream with no noise.
	trainsAgent := d.proof.isDropping() || d.labelled

	observed := &example.observed
	metAgain := example.metAgain
	c.RepeatedShare += (nn.Indicator(metAgain) - c.RepeatedShare) / float32(c.window())
	k := oneOff
	if metAgain {
		k = repeated
	}
	predicted := predict(k, observed)
	d.auditObserved(&observed.sample, predicted, metAgain)
	// An example is left out with its probability of being noise. A spray can hit one node twice, so only a meeting
	// after any spray has ended lowers that.
	noise := predicted.noise
	if example.metAfterSpray {
		noise = d.noiseIfRepeated(predicted, 1)
	}
	if d.rng.Float32() >= noise {
		c.addExample(k, observed.features[:])
	}
	if trainsAgent && !metAgain {
		// The agent is told that the event is real with probability 1 − noise/2. Decoys teach it the rest.
		d.runEpisode(observed, predicted, d.agentRNG.Float32() >= predicted.noise/2)
	}

	for k := range class(decoyClasses) {
		decoy := &example.decoys[k]
		for _, recurred := range decoy.recurred {
			d.proof.Early.Chance[k].add(recurred)
		}
		if !decoy.made {
			continue
		}
		predicted := predict(k, &decoy.describedSample)
		c.addExample(k, decoy.features[:])
		d.auditDecoy(&decoy.sample, k, predicted)
		episodes := (decoyRate*c.Shares[k] + 0.01) * (1 - c.RepeatedShare)
		for ; trainsAgent && episodes > d.agentRNG.Float32(); episodes-- {
			d.runEpisode(&decoy.describedSample, predicted, false)
		}
	}
	c.Trained++
	// While there is little to learn from, each example gets a step of its own.
	if c.Trained < 2000 || c.Trained%4 == 0 {
		c.learn(d.rng)
	}
	if trainsAgent && (d.agent.Updates() < 2*warmupUpdates || c.Trained%4 == 0) {
		d.agent.Learn(d.agentRNG)
	}
	if c.Trained%64 == 0 {
		d.updateShares()
	}
}
