package predict

import (
	"cmp"
	"slices"

	"corvid/internal/nn"
	"corvid/storage/graph"
	"corvid/walks"
	"corvid/walks/features"
)

// Source names what answered a query.
type Source string

// The sources.
const (
	ByModel Source = "model"
	// Until the model has beaten them, the best of these baselines answers. ByRecency lists last partners, and then the
	// nodes that were last active. ByPopularity stands in for them all if a node has had no event.
	ByRecency          Source = "recency"
	ByPopularity       Source = "popularity"
	ByCommonNeighbours Source = "common neighbours"
	ByTransitions      Source = "transitions"
)

// ranked is a candidate with its score.
type ranked struct {
	node  graph.NodeID
	facts features.Facts
	score float64
	// row is that of its inputs in the scorer, as they were gathered.
	row int
	// isFullLogit is set once the score is the model's whole logit.
	isFullLogit bool
}

// Predict returns up to q.K links, best first, and what chose them. A node that
// can only be a destination, such as an item, gets the nodes likely to link to it.
func (s *Scorer) Predict(q Query) ([]Prediction, Source) {
	s.gather(q)
	return s.rank(q.K)
}

// PredictWith is Predict with further candidates, of which the first MaxK count. It is for measuring
// other ways to find candidates.
func (s *Scorer) PredictWith(q Query, extra []graph.NodeID) ([]Prediction, Source) {
	s.findCandidates(q)
	for _, v := range extra[:min(len(extra), MaxK)] {
		s.candidates.offer(v)
	}
	s.describeCandidates()
	return s.rank(q.K)
}

// Suggest returns a node's likeliest new link by history alone, which is much
// cheaper than Predict. It has none until the model has beaten the baselines.
func (s *Scorer) Suggest(node graph.NodeID, t graph.Time) (Prediction, bool) {
	if !s.model.BeatsBaseline {
		return Prediction{}, false
	}
	s.gather(Query{Node: node, Time: t, Links: New})
	if s.candidates.reversed || len(s.ranked) == 0 {
		return Prediction{}, false
	}
	if s.model.Settings.UseHistory {
		s.rankByHistory()
	} else {
		s.rankByLogit()
	}
	return s.top(1, ByModel)[0], true
}

// gather fills s.ranked with a query's candidates, and s.rows with their inputs.
func (s *Scorer) gather(q Query) {
	s.findCandidates(q)
	s.describeCandidates()
}

func (s *Scorer) findCandidates(q Query) {
	s.ask(q)
	s.candidates.gather(&s.queried, q)
}

// ask moves the queried context to the source of a query.
func (s *Scorer) ask(q Query) {
	s.eventType = graph.TypeNamed(q.Type)
	if len(q.History) > 0 {
		s.queried.setVisitor(s.view, q.History, s.moment(q.Time))
	} else {
		s.queried.set(s.view, q.Node, s.moment(q.Time))
	}
}

func (s *Scorer) describeCandidates() {
	s.view.Warm(s.candidates.Nodes)
	s.ranked = s.ranked[:0]
	s.passedOver = nil
	s.rows.Resize(s.candidates.Len(), pairDim)
	for i, v := range s.candidates.Nodes {
		facts := s.queried.describe(s.rows.Row(i), v)
		s.ranked = append(s.ranked, ranked{node: v, facts: facts, row: i})
	}
}

// rank returns the best k of the gathered candidates, and what chose them.
func (s *Scorer) rank(k int) ([]Prediction, Source) {
	if s.model.BeatsBaseline {
		s.rankByModel(k)
		return s.top(k, ByModel), ByModel
	}
	method := s.model.Gate.baselineFor(s.candidates.query.Links)
	score := baselines[method]
	if s.queried.Past.Len() == 0 {
		method = popularityMethod
		score = newcomers
	}
	// Where a baseline has nothing to say of two nodes, the more popular comes first.
	s.scoreByBaseline(popularity)
	s.sortRanked()
	s.scoreByBaseline(score)
	slices.SortStableFunc(s.ranked, func(a, b ranked) int {
		lacksType := cmp.Compare(nn.Indicator(a.facts.LacksType), nn.Indicator(b.facts.LacksType))
		return cmp.Or(lacksType, cmp.Compare(b.score, a.score))
	})
	rankedBy := Source(Baselines[method])
	return s.top(k, rankedBy), rankedBy
}

func (s *Scorer) top(k int, rankedBy Source) []Prediction {
	top := make([]Prediction, min(k, len(s.ranked)))
	s.setShares(top, rankedBy)
	for i := range top {
		r := &s.ranked[i]
		top[i].Node = r.node
		top[i].Pair = s.candidates.pair(r.node)
		top[i].Score = r.score
		top[i].New = classOf(&r.facts) == firstTime || !s.queried.HasHad(r.node, s.eventType)
		if rankedBy == ByModel {
			top[i].Score = s.model.Calibration.probability(r.score)
		}
	}
	return top
}

func (s *Scorer) scoreByBaseline(score baseline) {
	for i := range s.ranked {
		s.ranked[i].score = score.of(&s.ranked[i].facts, s.queried.Time, s.model.TimeScale.Unit)
	}
}

// rankByModel orders the gathered candidates by their logits, for a list of k.
func (s *Scorer) rankByModel(k int) {
	if s.model.Settings.UseHistory {
		s.rankByHistory()
		s.rescoreBest(k)
	} else {
		s.rankByLogit()
	}
}

// rescoreBest takes candidates that are ranked by history. Where the full logit needs more than that, it scores the
// best of them in full, and passes over the rest.
func (s *Scorer) rescoreBest(k int) {
	if !s.model.Settings.UseWalks && !s.view.Undirected() {
		return
	}
	n := min(max(k, s.model.shortlist()), len(s.ranked))
	s.ranked, s.passedOver = s.ranked[:n], s.ranked[n:]
	if s.view.Undirected() || s.candidates.reversed {
		s.rankByLogit()
	} else {
		s.rankWithCorrections()
	}
}

// rankWithCorrections adds CAW-N's logit to each score by history. The gathered rows serve it too.
func (s *Scorer) rankWithCorrections() {
	sets := [2]*walks.Set{s.walksFrom(&s.queried), &s.targetWalks}
	for i := range s.ranked {
		if r := &s.ranked[i]; !r.isFullLogit {
			correction := s.walkLogit(s.model.Walks.Average, &s.pass, sets, r.node, s.rows.Row(r.row))
			r.score = float64(float32(r.score) + correction)
			r.isFullLogit = true
		}
	}
	s.sortRanked()
}

func (s *Scorer) rankByLogit() {
	for i := range s.ranked {
		r := &s.ranked[i]
		if !r.isFullLogit {
			r.score = s.logit(s.candidates.pair(r.node), s.queried.Time)
			r.isFullLogit = true
		}
	}
	s.sortRanked()
}

func (s *Scorer) rankByHistory() {
	if s.candidates.reversed {
		// Each candidate is the source of its pair, so the gathered rows do not apply.
		s.keepLikeliestStrangers()
		for i := range s.ranked {
			r := &s.ranked[i]
			r.score = s.directedLogit(s.candidates.pair(r.node), s.queried.Time, false)
		}
	} else {
		s.scoreAllRows()
	}
	s.sortRanked()
}

// keepLikeliestStrangers cuts the gathered strangers down by their priors, for a list in which each costs as much as
// a query. The nodes of Among are all kept, since they have no priors to go by.
func (s *Scorer) keepLikeliestStrangers() {
	const most = 32
	c := &s.candidates
	if c.query.Among != nil {
		return
	}
	prior := func(r ranked) float32 { return c.priors[c.Find(r.node)] }
	slices.SortStableFunc(s.ranked, func(a, b ranked) int { return cmp.Compare(prior(b), prior(a)) })
	kept := s.ranked[:0]
	strangers := 0
	for _, r := range s.ranked {
		if classOf(&r.facts) == firstTime {
			strangers++
		}
		if classOf(&r.facts) == repeat || strangers <= max(most, c.query.K) {
			kept = append(kept, r)
		}
	}
	s.ranked = kept
}

// scoreAllRows scores each run of candidates of one class. Past partners are gathered first, so runs are few.
func (s *Scorer) scoreAllRows() {
	for start := 0; start < len(s.ranked); {
		c := classOf(&s.ranked[start].facts)
		end := start + 1
		for end < len(s.ranked) && classOf(&s.ranked[end].facts) == c {
			end++
		}
		s.scoreRows(c, start, end)
		start = end
	}
}

// scoreRows scores the candidates in [start, end), which are all of one class, by history.
func (s *Scorer) scoreRows(c class, start, end int) {
	sourceLogit := s.sourceLogits(&s.queried)[c]
	for i, logit := range s.runRanker(c, s.rows.Slice(start, end)) {
		s.ranked[start+i].score = float64(sourceLogit + logit)
	}
}

// sortRanked puts the highest score first. It breaks ties by name, since a node's number depends on arrival order.
func (s *Scorer) sortRanked() {
	names := s.view.Names()
	slices.SortFunc(s.ranked, func(a, b ranked) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return cmp.Compare(names.Name(a.node), names.Name(b.node))
	})
}
