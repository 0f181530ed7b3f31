package predict

import (
	"math/rand/v2"
	"slices"

	"corvid/internal/nn"
	"corvid/storage/graph"
	"corvid/walks/features"
)

const (
	// listLength is the length of the lists that are evaluated, and that scores are calibrated on.
	listLength = 10
	// QualityWindow is how many of the stream's latest events live quality is measured on, by a sample of them.
	QualityWindow = 10_000
)

// The pairs that are scored for each event, as indexes into a method's EvalResult.Scores.
const (
	realPair = iota
	randomNegative
	historicalNegative
	evalPairCount
)

// EvalEvent is a live event that is waiting to be evaluated.
type EvalEvent struct {
	graph.Pair
	Time graph.Time
	// Type is the event's type, if it has one and that is known.
	Type string
	// OnlyForQuality is set if the result must not reach the gate, since a replay may skip the event.
	OnlyForQuality bool
}

// EvalResult is how each method did on one real event, from the events before it.
type EvalResult struct {
	// Type is set if the methods were asked for an event of this type. First then goes by that type alone.
	Type string
	// Seen is how many events the learner had seen, if this was a live trial.
	Seen int
	// First is set for a first-time link, and Unseen if an end is new to the model.
	First, Unseen bool
	// Scores holds each method's score for the event, for the same source with
	// a random destination, and for a pair that has met before.
	Scores [len(Baselines)][evalPairCount]float64
	// Listable is set if a list could have held the event: its ends are distinct and known.
	Listable bool
	// Any is the list of all links. Own is the list of the event's class alone.
	Any, Own Listing
}

// Class returns the event's class, which is New or Repeat.
func (r *EvalResult) Class() Links {
	if r.First {
		return New
	}
	return Repeat
}

// Listing is where each method put the real destination among the candidates.
type Listing struct {
	// Candidate is set if the real destination was among the model's candidates.
	Candidate bool
	// Ranks count from 1, with ties counting half. It is 0 when there is no rank. Every method ranks the real
	// destination even if it is no candidate, but the model gets no credit for that.
	Ranks [len(Baselines)]float32
}

// ReciprocalRank returns 1/rank within the top ten, and 0 outside it.
func (l *Listing) ReciprocalRank(method int) float64 {
	if method == modelMethod && !l.Candidate {
		return 0
	}
	if rank := l.Ranks[method]; rank > 0 && rank <= listLength {
		return 1 / float64(rank)
	}
	return 0
}

// Evaluate tests every method on one event. The seed chooses its negatives.
func (s *Scorer) Evaluate(p graph.Pair, t graph.Time, seed uint64) EvalResult {
	return s.EvaluateOfType(EvalEvent{Pair: p, Time: t}, seed)
}

// EvaluateOfType is Evaluate with the methods told the event's type, if it has one.
func (s *Scorer) EvaluateOfType(e EvalEvent, seed uint64) EvalResult {
	result := s.evaluateScores(e, seed)
	if !result.Listable {
		return result
	}
	// The list of one class is a part of the list of all links, so the candidates are described only once.
	isCandidate := s.gatherWith(e.Dst, Query{Node: e.Src, Time: e.Time, Type: e.Type, K: listLength, Links: Any})
	s.evaluated = append(s.evaluated[:0], s.ranked...)
	result.Any = s.findRanks(e.Dst, isCandidate)
	// The full logits serve the second list too.
	for _, rescored := range s.ranked {
		if rescored.isFullLogit {
			at := slices.IndexFunc(s.evaluated, func(r ranked) bool { return r.node == rescored.node })
			s.evaluated[at] = rescored
		}
	}
	s.ranked = s.ranked[:0]
	for _, r := range s.evaluated {
		isNew := classOf(&r.facts) == firstTime || !s.queried.HasHad(r.node, s.eventType)
		if isNew == result.First {
			s.ranked = append(s.ranked, r)
		}
	}
	if len(s.ranked) == len(s.evaluated) {
		result.Own = result.Any
	} else {
		result.Own = s.findRanks(e.Dst, isCandidate)
	}
	return result
}

// EvaluateScores is Evaluate without the lists, which cost far more than the scores.
func (s *Scorer) EvaluateScores(p graph.Pair, t graph.Time, seed uint64) EvalResult {
	return s.evaluateScores(EvalEvent{Pair: p, Time: t}, seed)
}

func (s *Scorer) evaluateScores(e EvalEvent, seed uint64) EvalResult {
	p, t := e.Pair, e.Time
	unit := s.model.TimeScale.Unit
	s.ask(Query{Node: p.Src, Time: t, Type: e.Type})
	known := s.view.Knows(p.Src, t) && s.view.Knows(p.Dst, t)
	result := EvalResult{
		Type:     e.Type,
		First:    !s.queried.HasHad(p.Dst, s.eventType),
		Unseen:   !known,
		Listable: known && p.Src != p.Dst,
	}
	rng := rand.New(rand.NewPCG(seed, uint64(t)))
	for i, pair := range s.evalPairs(p, t, rng) {
		result.Scores[modelMethod][i] = s.logit(pair, t)
		facts := s.describe(s.contextOf(pair.Src, t), pair.Dst)
		for method := firstBaseline; method < len(Baselines); method++ {
			result.Scores[method][i] = baselines[method].of(&facts, t, unit)
		}
	}
	return result
}

// evalPairs returns the real pair, its source with a random destination, and a random pair from the past.
func (s *Scorer) evalPairs(p graph.Pair, t graph.Time, rng *rand.Rand) [evalPairCount]graph.Pair {
	const mostDraws = 256
	pairs := [evalPairCount]graph.Pair{
		realPair:           p,
		randomNegative:     {Src: p.Src, Dst: graph.NoNode},
		historicalNegative: {Src: p.Src, Dst: graph.NoNode},
	}
	if targets := s.view.Targets(t); targets.Len() > 0 {
		pairs[randomNegative].Dst = targets.At(rng.IntN(targets.Len()))
	}
	// Every pair has one first event, so drawing until one comes up makes all pairs equally likely.
	stream := &s.queried.Stream
	for draw := 0; draw < mostDraws && stream.Len() > 0; draw++ {
		e := stream.At(rng.IntN(stream.Len()))
		if e.Pair() == p {
			continue
		}
		pairs[historicalNegative] = e.Pair()
		if e.First {
			break
		}
	}
	return pairs
}

// EvaluateList finds where each method ranks an event's destination in a list for its source.
func (s *Scorer) EvaluateList(p graph.Pair, t graph.Time, links Links) Listing {
	isCandidate := s.gatherWith(p.Dst, Query{Node: p.Src, Time: t, K: listLength, Links: links})
	return s.findRanks(p.Dst, isCandidate)
}

// gatherWith fills s.ranked with a query's candidates and the real destination, scored by history if the model reads
// that. It reports whether the destination was a candidate already.
func (s *Scorer) gatherWith(dst graph.NodeID, q Query) (isCandidate bool) {
	s.ask(q)
	s.candidates.gatherAsSource(&s.queried, q)
	isCandidate = s.candidates.Find(dst) >= 0
	s.candidates.add(dst, 0)
	s.describeCandidates()
	if s.model.Settings.UseHistory {
		s.rankByHistory()
	}
	return isCandidate
}

// findRanks returns where each method puts the real destination in s.ranked, which is as gatherWith leaves it.
func (s *Scorer) findRanks(dst graph.NodeID, isCandidate bool) Listing {
	listing := Listing{Candidate: isCandidate}
	place := func() int { return slices.IndexFunc(s.ranked, func(r ranked) bool { return r.node == dst }) }
	if place() < 0 {
		return listing
	}
	t := s.queried.Time
	unit := s.model.TimeScale.Unit
	for method := firstBaseline; method < len(Baselines); method++ {
		score := func(r *ranked) float64 { return baselines[method].of(&r.facts, t, unit) }
		if score(&s.ranked[place()]) > 0 {
			listing.Ranks[method] = s.rankOf(place(), score)
		}
	}

	switch {
	case !s.model.Settings.UseHistory:
		s.rankByLogit()
	case place() < s.model.shortlist():
		// Rescoring cannot move a node that is not on the shortlist.
		s.rescoreBest(listLength)
	}
	listing.Ranks[modelMethod] = s.rankOf(place(), func(r *ranked) float64 { return r.score })
	return listing
}

// rankOf returns the rank by some score of the candidate at one place in s.ranked.
func (s *Scorer) rankOf(place int, score func(*ranked) float64) float32 {
	own := score(&s.ranked[place])
	// The candidate ties with itself, which makes up the other half.
	rank := float32(0.5)
	for i := range s.ranked {
		other := score(&s.ranked[i])
		rank += nn.Indicator(other > own) + nn.Indicator(other == own)/2
	}
	return rank
}

// evaluate tests the methods on an event, and again with its type if the stream has lately had others too.
func (w *worker) evaluate(e EvalEvent) []EvalResult {
	seed := w.rng.Uint64()
	results := []EvalResult{w.Evaluate(e.Pair, e.Time, seed)}
	if w.HasOtherTypes(e.Type, e.Time) {
		results = append(results, w.EvaluateOfType(e, seed))
	}
	return results
}

// HasOtherTypes reports whether a type is named, and the stream's latest events before t are not all of it.
func (s *Scorer) HasOtherTypes(eventType string, t graph.Time) bool {
	if eventType == "" {
		return false
	}
	var stream features.StreamContext
	stream.Set(s.view, features.Moment{Time: t, Type: graph.TypeNamed(eventType), Unit: 1})
	return stream.TypeFraction < 1
}

// recordEvals keeps some results for live quality.
func (l *Learner) recordEvals(results []EvalResult) {
	for _, result := range results {
		result.Seen = l.Seen
		l.Evals = append(l.Evals, result)
	}
	for l.Evals[0].Seen <= l.Seen-QualityWindow {
		l.Evals = l.Evals[1:]
	}
}

// updateGate takes in a trial, and decides whether the model or a baseline should answer queries.
func (l *Learner) updateGate(trial *EvalResult) {
	m := l.model
	m.Gate.add(trial)
	m.BeatsBaseline = m.Gate.favoursModel(m.BeatsBaseline)
	if m.age() > oldEnoughToRelearn && m.Gate.hasSlumped() {
		m.Outdated = m.Events - relearningAge
		l.Payoff.Halvings = 0
	}
}
