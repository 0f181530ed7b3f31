package predict

import (
	"math"
	"slices"
	"sync"

	"corvid/internal/nn"
	"corvid/internal/schedule"
	"corvid/storage/graph"
)

const (
	// shards is the number of gradients that a batch is summed in. It is fixed, and not the number of cores, so that
	// sums keep their order on any machine.
	shards       = 8
	historyBatch = 32
	walksBatch   = 16
	// replayDepth is how many of the latest events training examples are drawn from. A model that is about to be
	// saved must serve for longer, so it goes further back.
	replayDepth, fineTuneDepth = 16_000, 64_000
	// firstExample is the number of events before which there is too little to learn from.
	firstExample = 64
	// stepEvery is the number of events between the places in the stream at which a step may fall, and longestWait
	// the most events for which work that is due waits.
	stepEvery, longestWait = 32, 128

	// When a model that is older than oldEnoughToRelearn slumps, it learns as it did at relearningAge. Some streams
	// slump all the time, so these also bound what relearning costs.
	oldEnoughToRelearn, relearningAge = 2_000_000, 8000
)

// How much of each kind of work falls due with an event: batches of training, trials for the gate, and lists to
// calibrate on.
var (
	historySchedule     = newSchedule(1.0/3/historyBatch, 1.0/256/historyBatch, 20_000)
	walksOnlySchedule   = newSchedule(1.0/walksBatch, 1.0/256/walksBatch, 12_000)
	trialSchedule       = newSchedule(1.0/12, 1.0/4096, 1500)
	calibrationSchedule = newSchedule(1.0/16, 1.0/4096, 4000)
)

// qualityEvery is the most events between two that live quality is measured on.
const qualityEvery = 100

// startSchedule is the least that the history networks train while they are new, so that a short stream is enough.
var startSchedule = schedule.Decay{Peak: 1.0 / historyBatch, LinearFrom: 2500, SquareFrom: 8000}

// growthSchedule is the least that the history networks train for a first-time link. A graph's first few hundred
// thousand events change its degrees and its pace so much that weights from early on go stale.
var growthSchedule = schedule.Decay{Peak: 1.0 / 24 / historyBatch, LinearFrom: 250_000, SquareFrom: 250_000}

// newSchedule returns a rate that stays at its peak for some events, and then decays to its floor.
func newSchedule(peak, floor, eventsAtPeak float64) schedule.Decay {
	return schedule.Decay{Peak: peak, Floor: floor, LinearFrom: eventsAtPeak, SquareFrom: 8 * eventsAtPeak}
}

var (
	historyOptimiser = nn.Muon{Adam: nn.Adam{Rate: 4e-3, Decay: 0.1, Memory: 100}, MatrixRate: 1e-3}
	walksOptimiser   = nn.Muon{Adam: nn.Adam{Rate: 2e-3, Decay: 0.02, Memory: 100}}
	// Beside history, CAW-N has little to add, and large steps would make most of its correction noise.
	correctionOptimiser = nn.Muon{Adam: nn.Adam{Rate: 7e-4, Decay: 0.5, Memory: 300}}
)

// Progress is the learner's own state, which a checkpoint saves beside the model's.
type Progress struct {
	Due    WorkDue
	Batch  Batch
	Payoff Payoff
	// Seen counts the events observed. LastStep is what it was at the latest training step.
	Seen     int
	LastStep int
	// Position is the latest event's place in the stream, counting from 1.
	Position int
	// PendingEvals holds the events that the next step will evaluate, and Evals the results in QualityWindow.
	PendingEvals       []EvalEvent
	Evals              []EvalResult
	CalibrationSamples []CalibrationSample
}

// WorkDue is the work that has fallen due and is not yet done. Each event adds a fraction to each kind.
type WorkDue struct {
	// Batches counts those of training, Evals events to evaluate, and Calibrations lists to calibrate on.
	Batches, Evals, Calibrations float64
}

// Learner trains a model on the stream as it goes by. What it does depends on
// the events and the seed alone.
type Learner struct {
	Progress
	// Frozen stops all change to the model. Evaluation goes on.
	Frozen bool
	// SkipEval stops the evaluation of a frozen model too, which only reports on it.
	SkipEval bool
	// SkipQuality leaves out the evaluations that serve only live quality.
	SkipQuality bool
	// AlphaOnly stops all learning but that of the stream's time scale.
	AlphaOnly bool

	model *Model
	sums  [shards]shardSums
	// workers is a pool, so that each core tends to get the worker whose buffers are still in its cache.
	workers sync.Pool
}

// NewLearner returns a learner for the model.
func NewLearner(m *Model) *Learner {
	l := &Learner{model: m}
	l.workers.New = func() any { return newWorker(m) }
	for i := range shards {
		l.sums[i].Gradient = newGradient(m)
	}
	l.Batch.Gradient = newGradient(m)
	return l
}

// Saved returns a copy of the learner's progress, which later steps leave as it is.
func (l *Learner) Saved() Progress {
	saved := l.Progress
	saved.Batch = Batch{}
	if l.Batch.Shards > 0 {
		saved.Batch.Shards = l.Batch.Shards
		saved.Batch.History = slices.Clone(l.Batch.History)
		saved.Batch.Walks = slices.Clone(l.Batch.Walks)
	}
	return saved
}

// Resume has a new learner go on from some progress. It leaves out a batch that was begun for other networks.
func (l *Learner) Resume(saved Progress) {
	batch := l.Batch
	if len(saved.Batch.History) == len(batch.History) && len(saved.Batch.Walks) == len(batch.Walks) {
		batch.Shards = saved.Batch.Shards
		batch.add(saved.Batch.Gradient)
	}
	l.Progress = saved
	l.Batch = batch
}

// Observe takes in the event that the view has just admitted, and notes the work that falls due
// for the next step. Afterwards the model's Alpha may have changed. An edge lacks the name of its
// type, by which live quality is split.
func (l *Learner) Observe(view graph.View, e *graph.Edge, eventType string) {
	l.Seen++
	l.Position = view.Events()
	if l.Frozen && l.SkipEval {
		return
	}
	l.scheduleEval(EvalEvent{Pair: e.Pair(), Time: e.Time, Type: eventType})
	if l.Frozen {
		return
	}

	m := l.model
	m.Events++
	m.Sample = m.Sample.with(EventHash(view.Names().Hash(e.Src), view.Names().Hash(e.Dst), e.Time))
	m.TimeScale.Observe(view, e, m.Events)
	if l.Seen >= firstExample && !l.AlphaOnly {
		l.scheduleTraining(e)
	}
}

// scheduleEval queues an event if it is due to be evaluated. The gate needs many trials only while it is in doubt.
func (l *Learner) scheduleEval(event EvalEvent) {
	rate := trialSchedule.Rate(l.Seen)
	if !l.Frozen && (!l.model.BeatsBaseline || l.model.Gate.mayBeSlumping()) {
		rate = max(rate, 1.0/qualityEvery)
	}
	l.Due.Evals += rate
	isTrial := schedule.Take(&l.Due.Evals)
	event.OnlyForQuality = !isTrial && !l.SkipQuality && rate < 1.0/qualityEvery && l.Seen%qualityEvery == 0
	if (isTrial || event.OnlyForQuality) && l.Seen > firstExample && !l.AlphaOnly {
		l.PendingEvals = append(l.PendingEvals, event)
	}
}

func (l *Learner) scheduleTraining(e *graph.Edge) {
	m := l.model
	l.Due.Calibrations += calibrationSchedule.Rate(m.age())
	if !m.Settings.UseHistory {
		l.Due.Batches += walksOnlySchedule.Rate(m.age())
		return
	}
	rate := max(historySchedule.Rate(m.age()), startSchedule.Rate(m.Events))
	if e.First {
		rate = max(rate, growthSchedule.Rate(m.Events))
	}
	l.Due.Batches += max(historySchedule.Floor/4, l.Payoff.slow(rate))
}

// FineTune goes over the events seen once more, with a learning rate that falls along a cosine, to
// settle a model that is about to be saved. It calls progress after each batch.
func (l *Learner) FineTune(view graph.View, progress func(done, batches int) error) error {
	const eventsPerBatch, batchesPerCalibration = 64, 4
	if l.Seen < firstExample {
		return nil
	}
	batches := min(l.Seen, fineTuneDepth) / eventsPerBatch
	for batch := range batches {
		step := l.newStep(shards - l.Batch.Shards)
		step.rateScale = float32(1+math.Cos(math.Pi*float64(batch)/float64(batches))) / 2
		step.depth = fineTuneDepth
		if batch%batchesPerCalibration == 0 {
			step.calibrations = 1
		}
		step.Run(view, func() {})
		step.Finish()
		if err := progress(batch+1, batches); err != nil {
			return err
		}
	}
	return nil
}
