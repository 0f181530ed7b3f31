package predict

import "math"

// setShares gives the first of the ranked candidates their shares. The candidates' chances are scaled to leave room
// for the links that no candidate stands for, by how often live trials have found those.
func (s *Scorer) setShares(top []Prediction, rankedBy Source) {
	if len(top) == 0 {
		return
	}
	// A baseline's scores are not chances, so its shares fall as 1/rank.
	weight := func(rank int, _ *ranked) float64 { return 1 / float64(rank+1) }
	if rankedBy == ByModel {
		weight = func(_ int, r *ranked) float64 { return math.Exp(r.score - s.ranked[0].score) }
	}
	var total float64
	for i := range s.ranked {
		total += weight(i, &s.ranked[i]) / s.recall(&s.ranked[i])
	}
	for i := range s.passedOver {
		total += weight(len(s.ranked)+i, &s.passedOver[i]) / s.recall(&s.passedOver[i])
	}
	for i := range top {
		top[i].Share = weight(i, &s.ranked[i]) / total
	}
}

// recall returns the chance that the next link is among the candidates, if it is of the same class as one of them.
func (s *Scorer) recall(r *ranked) float64 {
	const lowest = 0.02
	q := &s.candidates.query
	if q.Among != nil || q.Eligible != nil && len(q.Eligible) <= maxEligible {
		return 1
	}
	return max(lowest, 1-s.model.Gate.Misses[classOf(&r.facts)].Mean)
}
