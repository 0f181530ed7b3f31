package predict

import (
	"runtime"

	"corvid/internal/nn"
	"corvid/internal/parallel"
	"corvid/internal/schedule"
	"corvid/storage/graph"
)

// Gradient is one for a model's two sets of weights.
type Gradient struct{ History, Walks []float32 }

func newGradient(m *Model) Gradient {
	return Gradient{History: m.History.NewGradient(), Walks: m.Walks.NewGradient()}
}

func (g Gradient) add(other Gradient) {
	nn.AddScaled(g.History, 1, other.History)
	nn.AddScaled(g.Walks, 1, other.Walks)
}

// Batch is the batch of training that is under way. Once batches are far apart, each is spread over several steps,
// so that no event waits for a whole one.
type Batch struct {
	// Shards counts those that are done, and Gradient sums theirs.
	Shards int
	Gradient
}

// TrainStep is the training, evaluation and calibration that have fallen due, gathered up so that they fill the cores.
//
// Run does the work, and only reads the graph and the model, so queries may go on meanwhile. Finish then changes the
// model. An event is therefore evaluated by weights that have not been trained on it.
type TrainStep struct {
	learner *Learner
	// shards is how many of the batch's shards the step trains on. trainWalks is set if CAW-N learns from the batch.
	shards     int
	trainWalks bool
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

// IsDue reports whether it is time for a step. That is when the rest of the batch is due, or when other work has
// waited long enough. Steps fall only on every 32nd event of the stream, so that other periodic work can share
// their pause.
func (l *Learner) IsDue() bool {
	gap := l.Seen - l.LastStep
	if gap == 0 || l.Position%stepEvery != 0 {
		return false
	}
	due := l.shardsDue()
	if l.Batch.Shards+due == shards {
		return true
	}
	hasWork := due > 0 || len(l.PendingEvals) > 0 || l.Due.Calibrations >= 1 && !l.Frozen
	return hasWork && gap >= min(longestWait, stepEvery+l.Seen/256)
}

// shardsDue returns how many of the batch's shards have fallen due. They go in twos, which keep two cores busy.
func (l *Learner) shardsDue() int {
	if l.Frozen {
		return 0
	}
	due := int(l.Due.Batches * shards)
	return min(due-due%2, shards-l.Batch.Shards)
}

// NextStep takes on what is due.
func (l *Learner) NextStep() *TrainStep {
	s := l.newStep(l.shardsDue())
	l.Due.Batches -= float64(s.shards) / shards
	s.evalEvents = l.PendingEvals
	l.PendingEvals = nil
	l.LastStep = l.Seen
	for !l.Frozen && schedule.Take(&l.Due.Calibrations) {
		s.calibrations++
	}
	return s
}

func (l *Learner) newStep(shards int) *TrainStep {
	m := l.model
	trainWalks := m.Settings.UseWalks && (!m.Settings.UseHistory || m.History.Steps%l.Payoff.walksEvery() == 0)
	return &TrainStep{learner: l, shards: shards, trainWalks: trainWalks, rateScale: 1, depth: replayDepth}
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
	for shard := l.Batch.Shards; shard < l.Batch.Shards+s.shards; shard++ {
		if l.model.Settings.UseHistory {
			addJob(func(w *worker) { w.trainHistoryShard(s.trainWalks) }, shard, graph.Mix(historySteps, historyBatch))
		} else {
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
	for range s.shards {
		sums := &l.sums[l.Batch.Shards]
		l.Batch.add(sums.Gradient)
		l.Payoff.add(sums.gains)
		sums.clear()
		l.Batch.Shards++
	}
	if l.Batch.Shards == shards {
		s.finishBatch()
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

// finishBatch moves the weights against the batch's gradient, which that clears.
func (s *TrainStep) finishBatch() {
	l := s.learner
	update := func(optimiser nn.Muon, params *nn.Params, gradient []float32, examples int) {
		optimiser.Rate *= s.rateScale
		optimiser.MatrixRate *= s.rateScale
		optimiser.Update(params, gradient, examples)
	}
	l.Batch.Shards = 0
	if !l.model.Settings.UseHistory {
		update(walksOptimiser, l.model.Walks, l.Batch.Walks, walksBatch)
		return
	}
	if s.trainWalks {
		update(correctionOptimiser, l.model.Walks, l.Batch.Walks, walksBatch)
	}
	update(historyOptimiser, l.model.History, l.Batch.History, historyBatch)
	l.Payoff.compareIfDue(l.model.History)
}

// Discard throws away the batch of a step that has failed.
func (s *TrainStep) Discard() {
	l := s.learner
	for i := range l.sums {
		l.sums[i].clear()
	}
	l.Batch = Batch{Gradient: newGradient(l.model)}
}
