package predict

import (
	"math"

	"corvid/internal/nn"
	"corvid/storage/graph"
	"corvid/walks"
	"corvid/walks/cawn"
	"corvid/walks/features"
)

const (
	// activityWeight scales down the log of the source's chance of acting this instant. A score looks Horizon events
	// ahead, and by then a burst of activity will have faded.
	activityWeight = 0.2
	// baseLogit is the log of the chance of one node among many. Networks that choose among all nodes learn only
	// their difference from it.
	baseLogit = -7
)

// The outputs of the source network.
const (
	activityOutput = iota // the log of the chance that the node is the next event's source, less baseLogit
	noveltyOutput         // the log-odds that its partner is then a new one
	sourceOutputs
)

// Scorer answers queries with a model. It belongs to one goroutine, and stops
// allocating for pairs once its buffers have grown.
type Scorer struct {
	model *Model
	view  graph.View
	// queried is the context of the node that a list is for, and other that of any other source.
	queried, other sourceContext
	candidates     candidates
	// passedOver holds the candidates that did not make the shortlist.
	ranked, passedOver []ranked
	// evaluated keeps the candidates of an event that is being evaluated.
	evaluated []ranked
	// eventType is the type of event that is being asked about.
	eventType graph.EventType

	sampler     walks.Sampler
	sourceWalks walks.Set
	targetWalks walks.Set
	pass        cawn.Pass
	joins       []walks.Join
	// rows holds the inputs of the pairs that are being scored, a row for each.
	rows nn.Matrix
	tape nn.Tape
}

// NewScorer returns a scorer. Call Use before asking it anything.
func NewScorer(m *Model) *Scorer {
	noReach := !m.Settings.UseReach
	return &Scorer{
		model:   m,
		sampler: m.Sampler(),
		queried: sourceContext{noReach: noReach},
		other:   sourceContext{noReach: noReach},
	}
}

// Use points the scorer at a view. Call it again whenever the graph or the model may have changed.
func (s *Scorer) Use(view graph.View) {
	s.view = view
	s.queried.valid = false
	s.other.valid = false
}

// Score returns the probability that the pair occurs within Horizon events of t. Until the model has beaten the
// baselines, it returns the recency baseline's score.
func (s *Scorer) Score(p graph.Pair, t graph.Time) float64 { return s.ScoreOfType(p, t, "") }

// ScoreOfType is Score for an event of one type, or of any if the name is empty. The recency baseline ignores the type.
func (s *Scorer) ScoreOfType(p graph.Pair, t graph.Time, eventType string) float64 {
	s.askPairs(graph.TypeNamed(eventType))
	if s.model.BeatsBaseline {
		return s.model.Calibration.probability(s.logit(p, t))
	}
	if s.view.Undirected() {
		return max(s.recencyScore(p, t), s.recencyScore(p.Reversed(), t))
	}
	return s.recencyScore(p, t)
}

func (s *Scorer) recencyScore(p graph.Pair, t graph.Time) float64 {
	facts := s.describe(s.contextOf(p.Src, t), p.Dst)
	return recency(&facts, t, s.model.TimeScale.Unit)
}

// Logit returns the log of the model's chance that an event at t is this pair.
func (s *Scorer) Logit(p graph.Pair, t graph.Time) float64 {
	s.askPairs(graph.AnyType)
	return s.logit(p, t)
}

// askPairs prepares for questions about pairs, in which NoNode is an unseen node and not the last query's visitor.
func (s *Scorer) askPairs(eventType graph.EventType) {
	s.eventType = eventType
	if s.queried.isVisitor {
		s.queried.valid = false
	}
}

// moment returns the moment at time t of the type of event that is being asked about.
func (s *Scorer) moment(t graph.Time) features.Moment {
	return features.Moment{Time: t, Type: s.eventType, Unit: s.model.TimeScale.Unit}
}

func (s *Scorer) logit(p graph.Pair, t graph.Time) float64 {
	forward := s.directedLogit(p, t, s.model.Settings.UseWalks)
	if !s.view.Undirected() {
		return forward
	}
	// The chances of the two directions add up: this is log(exp(forward) + exp(backward)).
	backward := s.directedLogit(p.Reversed(), t, s.model.Settings.UseWalks)
	return max(forward, backward) + math.Log1p(math.Exp(-math.Abs(forward-backward)))
}

func (s *Scorer) directedLogit(p graph.Pair, t graph.Time, withWalks bool) float64 {
	if !s.model.Settings.UseHistory {
		s.sampler.Sample(&s.sourceWalks, s.view, p.Src, t)
		sets := [2]*walks.Set{&s.sourceWalks, &s.targetWalks}
		return float64(s.walkLogit(s.model.Walks.Average, &s.pass, sets, p.Dst, nil))
	}
	from := s.contextOf(p.Src, t)
	facts := s.describe(from, p.Dst)
	logit := s.historyLogit(from, classOf(&facts))
	if withWalks {
		sets := [2]*walks.Set{s.walksFrom(from), &s.targetWalks}
		logit += s.walkLogit(s.model.Walks.Average, &s.pass, sets, p.Dst, s.rows.Data)
	}
	return float64(logit)
}

// contextOf returns the context of a source at time t. It leaves that of the queried node as it is.
func (s *Scorer) contextOf(src graph.NodeID, t graph.Time) *sourceContext {
	if s.queried.holds(src, s.moment(t)) {
		return &s.queried
	}
	s.other.set(s.view, src, s.moment(t))
	return &s.other
}

// describe leaves one pair's inputs in s.rows.
func (s *Scorer) describe(from *sourceContext, target graph.NodeID) features.Facts {
	s.rows.Resize(1, pairDim)
	return from.describe(s.rows.Data, target)
}

// historyLogit scores the one pair in s.rows.
func (s *Scorer) historyLogit(from *sourceContext, c class) float32 {
	return s.sourceLogits(from)[c] + s.runRanker(c, s.rows)[0]
}

// runRanker returns the output of a class's ranker for each row. It is valid until the next pass through a network.
func (s *Scorer) runRanker(c class, rows nn.Matrix) []float32 {
	return s.model.rankers[c].Forward(s.model.History.Average, &s.tape, rows).Data
}

// sourceLogits returns, for each class, the log of the chance that the source acts and picks a partner of that class.
func (s *Scorer) sourceLogits(from *sourceContext) [classCount]float32 {
	if !from.hasLogits {
		inputs := nn.Matrix{Rows: 1, Cols: sourceDim, Data: from.Vector[:]}
		out := s.model.source.Forward(s.model.History.Average, &s.tape, inputs).Data
		activity := activityWeight*out[activityOutput] + baseLogit
		// The networks take the type of event as given.
		activity += log32(from.TypeFraction)
		novelty := out[noveltyOutput]
		from.logits[firstTime] = activity + nn.LogProbability(novelty) + baseLogit
		from.logits[repeat] = activity + nn.LogProbability(-novelty)
		from.hasLogits = true
	}
	return from.logits
}

func (s *Scorer) walksFrom(from *sourceContext) *walks.Set {
	if !from.hasWalks {
		s.sampler.Sample(&from.walks, s.view, from.Node, from.Time)
		from.hasWalks = true
	}
	return &from.walks
}

// walkLogit runs CAW-N on a pair. sets[0] must hold the source's walks, and the target's are sampled into sets[1].
// Inputs is the pair's vector, or nil for a model that reads walks alone.
func (s *Scorer) walkLogit(
	weights []float32, pass *cawn.Pass, sets [2]*walks.Set, target graph.NodeID, inputs []float32,
) float32 {
	t := sets[0].Steps[0].Time
	s.joins = s.joins[:0]
	if s.model.ReadsJoins && inputs != nil {
		s.findJoins(s.contextOf(sets[0].Steps[0].Node, t), target)
	}
	s.sampler.SampleWith(sets[1], s.view, target, t, s.joins)
	logit := s.model.cawn.Score(weights, pass, sets, s.model.TimeScale.Unit, inputs)
	if inputs == nil {
		return logit + baseLogit
	}
	return logit
}

// findJoins gives up to three quarters of a stranger's walks to those that lead to the source's partners. In a large
// graph, walks that are drawn from the two ends seldom meet, and so say little about the pair.
func (s *Scorer) findJoins(from *sourceContext, target graph.NodeID) {
	if !from.HasMet(target) {
		s.joins = from.AppendJoins(s.joins, target, s.model.Settings.Walks*3/4)
	}
}
