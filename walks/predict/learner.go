package predict

import (
	"math"

	"corvid/internal/nn"
	"corvid/internal/parallel"
	"corvid/storage/graph"
)

// course is how often one kind of work is due: densely while the model is
// young, then ever more rarely, down to a floor.
type course struct {
	// At most peak times an event, until young events have passed.
	peak, young, floor float64
}

// isDue adds one event's share of a turn to those owed, and takes a whole one if there is one.
func (c course) isDue(owed *float64, events int) bool {
	if *owed += max(c.floor, c.peak*min(1, c.young/float64(events))); *owed < 1 {
		return false
	}
	*owed--
	return true
}

// Rates are in batches, trials and probes for each event.
var (
	historyCourse = course{peak: 1.0 / historyBatch, young: 20000, floor: 1.0 / 32 / historyBatch}
	walksCourse   = course{peak: 0.125 / walksBatch, young: 20000, floor: 1.0 / 512 / walksBatch}
	trialCourse   = course{peak: 1.0 / 12, young: 2400, floor: 1.0 / 2048}
	probeCourse   = course{peak: 1.0 / 16, young: 2000, floor: 1.0 / 2048}

	historyAdam = nn.Adam{Rate: 2e-3, Decay: 0.05, Memory: 200}
	walksAdam   = nn.Adam{Rate: 2e-3, Decay: 0.02, Memory: 100}
)

const (
	// lanes is fixed, not the number of cores, so that sums keep their order on any machine.
	lanes        = 8
	historyBatch = 32
	walksBatch   = 16
	// replayDepth is how far back lessons are drawn from.
	replayDepth = 200_000
	// firstLesson is the number of events before which there is too little to learn from.
	firstLesson = 64
)

// Progress is the learner's own state, which a checkpoint saves beside the model's.
type Progress struct {
	// Due accumulates fractions of history batches, walks batches, trials and probes.
	Due    struct{ History, Walks, Trials, Probes float64 }
	Seen   int
	Trials []Trial
	Probes []Probe
}

// Learner trains a model on the stream as it goes by. What it does depends on
// the events and the seed alone.
type Learner struct {
	Progress
	// Frozen stops all change to the model. Trials go on.
	Frozen bool
	// Unwatched skips the trials of a frozen model, which only report on it.
	Unwatched bool

	model *Model
	lanes [lanes]*lane
}

// NewLearner returns a learner for the model.
func NewLearner(m *Model) *Learner {
	l := &Learner{model: m}
	for i := range l.lanes {
		l.lanes[i] = newLane(m)
	}
	return l
}

// Observe takes in the event that the view has just admitted. An event that is
// put on trial is scored before anything is learned from it. Afterwards the
// model's Alpha may have changed.
func (l *Learner) Observe(view graph.View, e *graph.Edge) {
	if l.Seen++; l.Frozen && l.Unwatched {
		return
	}
	if trialCourse.isDue(&l.Due.Trials, l.Seen) && l.Seen > firstLesson {
		l.try(view, e)
	}
	if l.Frozen {
		return
	}
	m := l.model
	m.Events++
	m.Tempo.Observe(view, e, m.Events)
	if l.Seen < firstLesson {
		return
	}
	age := m.Events
	if m.Settings.UseHistory && historyCourse.isDue(&l.Due.History, age) {
		l.historyStep(view, 1)
	}
	walks := walksCourse
	if !m.Settings.UseHistory {
		walks.peak *= 4
	}
	if m.Settings.UseWalks && walks.isDue(&l.Due.Walks, age) {
		l.walksStep(view, 1)
	}
	if probeCourse.isDue(&l.Due.Probes, age) {
		l.probe(view)
	}
}

// Revise goes over the events seen once more, with a falling step size, to
// settle a model that is about to be saved. It calls progress after each round.
func (l *Learner) Revise(view graph.View, progress func(done, rounds int) error) error {
	if l.Seen < firstLesson {
		return nil
	}
	rounds := min(l.Seen, replayDepth/3) / 64
	for round := range rounds {
		rate := float32(1+math.Cos(math.Pi*float64(round)/float64(rounds))) / 2
		for i := 0; i < 3 && l.model.Settings.UseHistory; i++ {
			l.historyStep(view, rate)
		}
		// Beside history, CAW-N has only a correction to learn.
		if l.model.Settings.UseWalks && (round%2 == 0 || !l.model.Settings.UseHistory) {
			l.walksStep(view, rate)
		}
		if round%4 == 0 {
			l.probe(view)
		}
		if err := progress(round+1, rounds); err != nil {
			return err
		}
	}
	return nil
}

func (l *Learner) historyStep(view graph.View, rate float32) {
	l.step(view, l.model.History, historyAdam, rate, historyBatch, func(n *lane) []float32 {
		for i := range historyBatch / lanes {
			if p, t, found := n.pick(false); found {
				n.learnSource(p, t)
			}
			if p, t, found := n.pick(i%2 == 0); found {
				n.learnHistory(p, t)
			}
		}
		return n.historyGrad
	})
}

func (l *Learner) walksStep(view graph.View, rate float32) {
	l.step(view, l.model.Walks, walksAdam, rate, walksBatch, func(n *lane) []float32 {
		for i := range walksBatch / lanes {
			if p, t, found := n.pick(l.model.Settings.UseHistory && (i > 0 || n.rng.IntN(2) == 0)); found {
				n.learnWalks(p, t)
			}
		}
		return n.walksGrad
	})
}

// step has every lane work out a gradient, and applies their sum.
func (l *Learner) step(view graph.View, params *nn.Params, adam nn.Adam, rate float32, batch int, lessons func(*lane) []float32) {
	var grads [lanes][]float32
	parallel.For(lanes, func(i int) {
		grads[i] = lessons(l.lane(view, i, uint64(params.Steps), uint64(batch)))
	})
	for _, grad := range grads[1:] {
		nn.AddScaled(grads[0], 1, grad)
		clear(grad)
	}
	adam.Rate *= rate
	adam.Update(params, grads[0], batch)
}

// lane readies lane i, seeded for one occasion.
func (l *Learner) lane(view graph.View, i int, occasion ...uint64) *lane {
	n := l.lanes[i]
	n.Use(view)
	n.source.Seed(graph.Mix(occasion...), graph.Mix(l.model.seed, uint64(i), uint64(l.Seen)))
	return n
}

// pick draws a past event that has not been dropped, leaning to recent ones.
// First-time links are few and matter most, so a lesson may ask for one.
func (l *lane) pick(firstTime bool) (graph.Pair, graph.Time, bool) {
	stream := l.view.Stream()
	n := stream.Len()
	tries := 4
	if firstTime {
		tries = 8
	}
	for try := range tries {
		back := l.rng.Float64()
		e := stream.At(n - 1 - int(back*math.Sqrt(back)*float64(min(n, replayDepth))))
		if l.view.Hides(e.Seq, graph.Never) || firstTime && !e.First && try < tries-1 {
			continue
		}
		if l.view.Undirected() && l.rng.IntN(2) == 0 {
			return e.Pair().Reversed(), e.Time, true
		}
		return e.Pair(), e.Time, true
	}
	return graph.Pair{}, 0, false
}
