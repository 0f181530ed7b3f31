package core

import (
	"fmt"
	"runtime/debug"

	"corvid/storage/graph"
	"corvid/walks/predict"
)

// decisionsInStep bounds what one call of Step applies, so that a caller can let queries in between two calls.
const decisionsInStep = 2048

// Turn is one record's way through the state. Prepare starts it, and Step is called until it is complete.
type Turn struct {
	// Decisions are those that the record led to. They are valid until the next turn starts.
	Decisions []graph.Decision
	// Failure is set if a model failed on the record. The turn is complete all the same, with safe verdicts.
	Failure *ModelFailure

	record   *graph.Record
	training *predict.TrainStep
	// model is the one that the record brings, and trial holds the candidate's and the serving model's results on it.
	model *predict.Model
	trial *[2]predict.EvalResult
	// In a replay, stored holds the decisions that the record led to before, and learns says whether the models
	// have yet to see it.
	replay, learns bool
	stored         []graph.Decision

	started bool
	applied int
}

// ModelFailure is a panic in the link model or the denoiser.
type ModelFailure struct {
	Record graph.Seq
	Cause  any
	Stack  []byte
}

func (f *ModelFailure) Error() string {
	return fmt.Sprintf("a model failed on record %d: %v", f.Record, f.Cause)
}

// IsSlow reports whether Prepare has real work to do for a record that is next in turn.
func (s *State) IsSlow(r *graph.Record) bool {
	if r.Kind == graph.EventRecord {
		return s.learner.IsDue() || s.denoiser.IsTrainingDue() || s.denoiser.IsRefitDue() || s.isTrialDue()
	}
	return decidesAhead(r.Kind) || r.Kind == graph.ModelRecord
}

// decidesAhead reports whether Prepare makes all of a record's decisions. These kinds may touch many events.
func decidesAhead(kind graph.RecordKind) bool {
	switch kind {
	case graph.IdleRecord, graph.RuleRecord, graph.DeletionRecord, graph.ExpiryRecord, graph.RemoteRecord,
		graph.AssignmentRecord, graph.InferenceRecord:
		return true
	}
	return false
}

// Prepare starts the turn of the next record. It changes nothing that a View reads. It fails only if the archive does.
func (s *State) Prepare(r *graph.Record) (Turn, error) {
	turn := Turn{record: r, learns: true}
	err := s.prepare(&turn)
	return turn, err
}

// PrepareReplay starts the turn of a record that was judged before a restart, and has not been indexed since.
// The stored decisions stand, since they may have been published. With learn, the models go through the turn too.
func (s *State) PrepareReplay(r *graph.Record, stored []graph.Decision, learn bool) (Turn, error) {
	turn := Turn{record: r, replay: true, learns: learn, stored: stored}
	s.indexLive(r)
	err := s.prepare(&turn)
	return turn, err
}

func (s *State) prepare(turn *Turn) (err error) {
	// Queries of a running server read the live view's clock, and not this one.
	if turn.record.Kind == graph.DeletionRecord {
		advanceClock(s.index.Judged(), turn.record)
	}
	if !turn.learns || !s.IsSlow(turn.record) {
		return nil
	}
	if turn.record.Kind == graph.EventRecord {
		s.train(turn)
		return nil
	}
	if turn.record.Kind == graph.ModelRecord {
		s.guard(func() { s.loadModel(turn) })
		return nil
	}
	s.guard(func() { turn.Decisions, err = s.decideAhead(turn.record) })
	return err
}

// train does the learning that is due before an event.
func (s *State) train(turn *Turn) {
	if s.isTrialDue() {
		s.guard(func() { s.tryModels(turn) })
	}
	if s.denoiser.IsRefitDue() {
		s.guard(s.denoiser.Refit)
	}
	// The denoiser keeps its own schedule, so that no verdict depends on the link model.
	trainDenoiser := func() {
		if s.denoiser.IsTrainingDue() {
			s.denoiser.Train()
		}
	}
	if !s.learner.IsDue() {
		s.guard(trainDenoiser)
		return
	}
	training := s.learner.NextStep()
	if s.guard(func() { training.Run(s.index.Judged(), trainDenoiser) }) {
		turn.training = training
	} else {
		training.Discard()
	}
}

func (s *State) decideAhead(r *graph.Record) (decisions []graph.Decision, err error) {
	switch r.Kind {
	case graph.IdleRecord:
		decisions = s.denoiser.Settle(r.Seq)
	case graph.RuleRecord:
		decisions = s.denoiser.Overrule(r.Seq, *r.Rule)
	case graph.InferenceRecord:
		decisions = s.denoiser.Infer(r.Seq, r.Decisions)
	case graph.DeletionRecord:
		decisions = s.denoiser.Remove(r)
	case graph.ExpiryRecord:
		decisions = s.denoiser.Expire(r.Seq, r.Time)
	case graph.RemoteRecord:
		decisions = s.denoiser.ApplyRemote(r.Seq, r.Decisions)
	case graph.AssignmentRecord:
		return s.assign(r)
	}
	return decisions, nil
}

// assign gives the denoiser the events whose verdicts it may have to take over from another instance.
func (s *State) assign(r *graph.Record) (decisions []graph.Decision, err error) {
	records := s.archive.Records(s.denoiser.Membership().Confirmed+1, r.Seq-1)
	decisions = s.denoiser.Assign(r.Seq, r.Assignment, func(yield func(graph.Edge) bool) {
		for earlier, readErr := range records {
			if readErr != nil {
				err = readErr
				return
			}
			if earlier.Kind == graph.EventRecord && !yield(earlier.Edge()) {
				return
			}
		}
	})
	return decisions, err
}

// Step does a bounded part of a turn, and reports whether the turn is complete. Most take one call.
func (s *State) Step(turn *Turn) (complete bool) {
	if !turn.started {
		turn.started = true
		s.start(turn)
	}
	end := min(len(turn.Decisions), turn.applied+decisionsInStep)
	s.apply(turn.Decisions[turn.applied:end], turn.replay)
	turn.applied = end
	if end < len(turn.Decisions) || !s.FollowAlpha() {
		return false
	}
	r := turn.record
	if r.Kind == graph.ExpiryRecord {
		s.index.Expire(r.Time, r.Seq)
		s.denoiser.ForgetExpired(r.Time)
		s.monitor.Expire(r.Time)
	}
	s.position.Through = r.Seq
	turn.Failure = s.failure
	s.failure = nil
	return true
}

// apply puts decisions into effect. New ones get their events' surprise first.
func (s *State) apply(decisions []graph.Decision, stored bool) {
	s.denoiser.Apply(decisions)
	for i := range decisions {
		d := &decisions[i]
		if !stored && d.Verdict.OnEvent() && d.Verdict != graph.Expire {
			d.Surprise = s.monitor.Surprise(d.Event)
		}
		s.monitor.ObserveDecision(d)
	}
}

// start shows the record to the judged view, and settles which decisions the turn applies.
func (s *State) start(turn *Turn) {
	switch r := turn.record; r.Kind {
	case graph.EventRecord:
		s.nodes.noteMet(r.Pair)
		s.judgeEvent(turn)
	case graph.AttrsRecord, graph.BlockRecord, graph.UnblockRecord:
		s.judgeNodeRecord(r)
	case graph.RuleRecord:
		s.denoiser.Rules.Set(*r.Rule, r.Seq)
	case graph.ModelRecord:
		s.changeModel(turn)
	case graph.AssignmentRecord:
		s.setLearning()
	case graph.FirstMeetingRecord:
		s.nodes.noteMet(r.Pair)
		s.index.Remember(r.Pair, r.Time, r.Seq, r.Trace)
		s.denoiser.Verdicts.Remember(r.Pair, r.Time, r.Verdict)
	}
	if turn.replay {
		turn.Decisions = turn.stored
	}
	s.position.Decisions += uint64(len(turn.Decisions))
}

func (s *State) judgeEvent(turn *Turn) {
	if turn.training != nil && !s.guard(turn.training.Finish) {
		turn.training.Discard()
	}
	edge := s.index.Admit(turn.record.Edge())
	s.denoiser.Verdicts.AddDetails(turn.record)
	s.guard(func() { s.monitor.Observe(&edge) })
	if !turn.learns {
		return
	}
	s.recordTrial(turn)
	s.learner.SkipQuality = s.config.Offline || s.isFarBehind()
	s.guard(func() { s.learner.Observe(s.index.Judged(), &edge, turn.record.Type) })
	if !s.guard(func() { turn.Decisions = s.denoiser.Judge(&edge) }) {
		turn.Decisions = s.denoiser.KeepUnjudged(&edge)
	}
}

// isFarBehind reports whether the event in turn will have left the window of live quality by the time that judging
// has caught up. The margin covers the wait for the learner's next step.
func (s *State) isFarBehind() bool {
	const margin = 1024
	return s.index.Waiting() > predict.QualityWindow+margin
}

// guard runs a model, and notes it for the turn if that panics.
func (s *State) guard(model func()) (succeeded bool) {
	defer func() {
		if cause := recover(); cause != nil {
			s.failure = &ModelFailure{Record: s.position.Through + 1, Cause: cause, Stack: debug.Stack()}
		}
	}()
	model()
	return true
}

// advanceClock moves the clock on to a delete's time, so that no read before then sees its effect.
func advanceClock(view graph.View, deletion *graph.Record) {
	if deletion.Time != graph.Never {
		view.Tick(deletion.Time)
	}
}
