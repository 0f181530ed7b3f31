package stored

import (
	"corvid/storage/graph"
	"corvid/walks/predict"
)

type learnerProgress struct {
	Due         workDue
	Seen        int
	LastSession int
	Summoned    []evalEvent
	Trials      []evalResult
	Probes      []calibrationSample
	// These are from format 3.
	Position int
	Payoff   payoff
	Batch    batch
}

type batch struct {
	Shards         int
	History, Walks []float32
}

func storeBatch(live predict.Batch) batch {
	return batch{Shards: live.Shards, History: live.History, Walks: live.Walks}
}

func loadBatch(saved batch) predict.Batch {
	return predict.Batch{Shards: saved.Shards, Gradient: predict.Gradient{History: saved.History, Walks: saved.Walks}}
}

type payoff struct {
	Earlier         []float32
	Gain, WalksGain float64
	Halvings        int
	WalksDidNotPay  bool
}

func storePayoff(live predict.Payoff) payoff {
	return payoff{
		Earlier:        live.Earlier,
		Gain:           live.Gains.History,
		WalksGain:      live.Gains.Walks,
		Halvings:       live.Halvings,
		WalksDidNotPay: live.WalksDidNotPay,
	}
}

func loadPayoff(saved payoff) predict.Payoff {
	return predict.Payoff{
		Earlier:        saved.Earlier,
		Gains:          predict.Gains{History: saved.Gain, Walks: saved.WalksGain},
		Halvings:       saved.Halvings,
		WalksDidNotPay: saved.WalksDidNotPay,
	}
}

func storeLearnerProgress(live predict.Progress) learnerProgress {
	return learnerProgress{
		Due:         storeWorkDue(live.Due),
		Seen:        live.Seen,
		LastSession: live.LastStep,
		Position:    live.Position,
		Payoff:      storePayoff(live.Payoff),
		Batch:       storeBatch(live.Batch),
		Summoned:    convertAll(live.PendingEvals, storeEvalEvent),
		Trials:      convertAll(live.Evals, storeEvalResult),
		Probes:      convertAll(live.CalibrationSamples, storeCalibrationSample),
	}
}

func loadLearnerProgress(saved learnerProgress) predict.Progress {
	return predict.Progress{
		Due:                loadWorkDue(saved.Due),
		Seen:               saved.Seen,
		LastStep:           saved.LastSession,
		Position:           saved.Position,
		Payoff:             loadPayoff(saved.Payoff),
		Batch:              loadBatch(saved.Batch),
		PendingEvals:       convertAll(saved.Summoned, loadEvalEvent),
		Evals:              convertAll(saved.Trials, loadEvalResult),
		CalibrationSamples: convertAll(saved.Probes, loadCalibrationSample),
	}
}

type workDue struct {
	// The batches that are due are the sum of these. Format 2 counted those of CAW-N apart.
	History, Walks float64
	Trials         float64
	Probes         float64
}

func storeWorkDue(live predict.WorkDue) workDue {
	return workDue{
		History: live.Batches,
		Trials:  live.Evals,
		Probes:  live.Calibrations,
	}
}

func loadWorkDue(saved workDue) predict.WorkDue {
	return predict.WorkDue{
		Batches:      saved.History + saved.Walks,
		Evals:        saved.Trials,
		Calibrations: saved.Probes,
	}
}

type evalEvent struct {
	Pair pair
	Time int64
	// These are from format 3.
	Type           string
	OnlyForQuality bool
}

func storeEvalEvent(live predict.EvalEvent) evalEvent {
	return evalEvent{
		Pair:           storePair(live.Pair),
		Time:           int64(live.Time),
		Type:           live.Type,
		OnlyForQuality: live.OnlyForQuality,
	}
}

func loadEvalEvent(saved evalEvent) predict.EvalEvent {
	return predict.EvalEvent{
		Pair:           loadPair(saved.Pair),
		Time:           graph.Time(saved.Time),
		Type:           saved.Type,
		OnlyForQuality: saved.OnlyForQuality,
	}
}

type evalResult struct {
	First    bool
	Unseen   bool
	Scores   [5][3]float64
	Listable bool
	Any      listing
	Own      listing
	// These are from format 3. Scores has no room for the transitions rule.
	TransitionScores [3]float64
	Type             string
	Seen             int
}

func storeEvalResult(live predict.EvalResult) evalResult {
	return evalResult{
		First:            live.First,
		Unseen:           live.Unseen,
		Scores:           [5][3]float64(live.Scores[:5]),
		TransitionScores: live.Scores[5],
		Type:             live.Type,
		Seen:             live.Seen,
		Listable:         live.Listable,
		Any:              storeListing(live.Any),
		Own:              storeListing(live.Own),
	}
}

func loadEvalResult(saved evalResult) predict.EvalResult {
	return predict.EvalResult{
		First:    saved.First,
		Unseen:   saved.Unseen,
		Scores:   [6][3]float64(append(saved.Scores[:], saved.TransitionScores)),
		Type:     saved.Type,
		Seen:     saved.Seen,
		Listable: saved.Listable,
		Any:      loadListing(saved.Any),
		Own:      loadListing(saved.Own),
	}
}

type listing struct {
	Candidate bool
	Ranks     [5]float32
	// TransitionRank is from format 3.
	TransitionRank float32
}

func storeListing(live predict.Listing) listing {
	return listing{
		Candidate:      live.Candidate,
		Ranks:          [5]float32(live.Ranks[:5]),
		TransitionRank: live.Ranks[5],
	}
}

func loadListing(saved listing) predict.Listing {
	return predict.Listing{
		Candidate: saved.Candidate,
		Ranks:     [6]float32(append(saved.Ranks[:], saved.TransitionRank)),
	}
}

type calibrationSample struct {
	Logit    float32
	Occurred bool
}

func storeCalibrationSample(live predict.CalibrationSample) calibrationSample {
	return calibrationSample{
		Logit:    live.Logit,
		Occurred: live.Occurred,
	}
}

func loadCalibrationSample(saved calibrationSample) predict.CalibrationSample {
	return predict.CalibrationSample{
		Logit:    saved.Logit,
		Occurred: saved.Occurred,
	}
}
