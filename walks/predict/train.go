package predict

import (
	"runtime"

	"corvid/internal/nn"
	"corvid/internal/parallel"
	"corvid/internal/schedule"
	"corvid/storage/graph"
)

// TrainStep is the training, evaluation and calibration that have fallen due, gathered up so that they fill the cores.
//
// Run does the work, and only reads the graph and the model, so queries may go on meanwhile. Finish then changes the
// model. An event is therefore evaluated by weights that have not been trained on it.
type TrainStep struct {
	learner *Learner
	// trainHistory and trainWalks are set if those networks train on a batch.
	trainHistory, trainWalks bool
	// rateScale multiplies the learning rate.
	rateScale float32
	// depth is how many of the latest events examples are drawn from.
	depth int
	// calibrations is the number of lists to calibrate on.
	calibrations int
	evalEvents   []EvalEvent

	// Run leaves these for Finish. evals has the results of each of evalEvents.
	evals              [][]EvalResult
	calibrationSamples []CalibrationSample
}

// IsDue reports whether it is time for a step. That is when a batch is due for the model's main network. It is also
// after a longest gap, which grows with the stream, so that evaluation and the caller's own job never wait long.
// Steps fall only on every 32nd event of the stream, so that other periodic work can share their pause.
func (l *Learner) IsDue() bool {
	gap := l.Seen - l.LastStep
	if gap == 0 || l.Position%stepEvery != 0 {
		return false
	}
	longestGap := min(512, historyBatch+l.Seen/256)
	if gap >= longestGap {
		return true
	}
	batchIsDue := l.Due.History >= 1 || l.Due.Walks >= 1 && !l.model.Settings.UseHistory
	return batchIsDue && !l.Frozen
}

// NextStep takes on what is due.
func (l *Learner) NextStep() *TrainStep {
	s := &TrainStep{learner: l, rateScale: 1, depth: replayDepth, evalEvents: l.PendingEvals}
	l.PendingEvals = nil
	l.LastStep = l.Seen
	if l.Frozen {
		return s
	}
	s.trainHistory = schedule.Take(&l.Due.History)
	if s.trainHistory || !l.model.Settings.UseHistory {
		s.trainWalks = schedule.Take(&l.Due.Walks)
	}
	for schedule.Take(&l.Due.Calibrations) {
		s.calibrations++
	}
	return s
}

// Run does the step's work on all cores, along with a job of the caller's.
func (s *TrainStep) Run(view graph.View, alongside func()) {
	l := s.learner
	historySteps := uint64(l.model.History.Steps)
	walksSteps := uint64(l.model.Walks.Steps)

	// The jobs that cannot be divided start first, and the shards fill in around them.
	jobs := []func(){alongside}
	// A job's random numbers depend on its seed, its shard and the position in the stream, never on its worker.
	addJob := func(work func(*worker), shard int, seed uint64) {
		jobs = append(jobs, func() {
			w := l.workers.Get().(*worker)
			w.Use(view)
			w.pcg.Seed(seed, graph.Mix(l.model.seed, uint64(shard), uint64(l.Seen)))
			w.sums = &l.sums[shard]
			w.depth = s.depth
			w.earlier = l.Payoff.Earlier
			work(w)
			// A worker that panicked is not put back, since its buffers may be in any state.
			l.workers.Put(w)
		})
	}
	if s.calibrations > 0 {
		addJob(s.sampleForCalibration, 0, graph.Mix(historySteps, walksSteps))
	}
	s.evals = make([][]EvalResult, len(s.evalEvents))
	for i, event := range s.evalEvents {
		addJob(func(w *worker) { s.evals[i] = w.evaluate(event) }, 0, graph.Mix(uint64(event.Src), uint64(event.Time)))
	}
	for shard := range shards {
		if s.trainHistory {
			addJob(func(w *worker) { w.trainHistoryShard(s.trainWalks) }, shard, graph.Mix(historySteps, historyBatch))
		} else if s.trainWalks {
			addJob((*worker).trainWalksOnlyShard, shard, graph.Mix(walksSteps, walksBatch))
		}
	}
	parallel.For(len(jobs), func(i int) {
		jobs[i]()
		// Requests would otherwise wait for the scheduler to take a core away.
		runtime.Gosched()
	})
}

func (s *TrainStep) sampleForCalibration(w *worker) {
	for range s.calibrations {
		s.calibrationSamples = w.appendCalibrationSamples(s.calibrationSamples)
	}
}

// Finish applies what Run has computed to the model.
func (s *TrainStep) Finish() {
	l := s.learner
	if s.trainHistory {
		s.update(l.model.History, func(g *shardSums) []float32 { return g.history }, historyOptimiser, historyBatch)
		l.Payoff.addStep(l.takeGain(), l.model.History)
	}
	if s.trainWalks {
		optimiser := walksOptimiser
		if l.model.Settings.UseHistory {
			optimiser = correctionOptimiser
		}
		s.update(l.model.Walks, func(g *shardSums) []float32 { return g.walks }, optimiser, walksBatch)
	}
	if len(s.calibrationSamples) > 0 {
		l.calibrate(s.calibrationSamples)
	}
	for i, results := range s.evals {
		l.recordEvals(results)
		if !s.evalEvents[i].OnlyForQuality && !l.Frozen {
			l.updateGate(&results[0])
		}
	}
}

// update moves some weights against the sum of the shards' gradients, and clears those.
func (s *TrainStep) update(params *nn.Params, partOf func(*shardSums) []float32, optimiser nn.Muon, batch int) {
	sum := partOf(&s.learner.sums[0])
	for shard := 1; shard < shards; shard++ {
		grad := partOf(&s.learner.sums[shard])
		nn.AddScaled(sum, 1, grad)
		clear(grad)
	}
	optimiser.Rate *= s.rateScale
	optimiser.MatrixRate *= s.rateScale
	optimiser.Update(params, sum, batch)
}

// Discard throws away the gradients of a step that has failed.
func (s *TrainStep) Discard() {
	for _, sums := range s.learner.sums {
		clear(sums.history)
		clear(sums.walks)
	}
	s.learner.takeGain()
}

// takeGain returns the sum of the shards' gains, and clears those.
func (l *Learner) takeGain() (gain float64) {
	for i := range l.sums {
		gain += l.sums[i].gain
		l.sums[i].gain = 0
	}
	return gain
}
