package predict

import (
	"corvid/internal/nn"
	"corvid/storage/graph"
	"corvid/walks/features"
)

// Baselines names the methods that are evaluated: the model, and then the baselines that it is compared with.
var Baselines = [...]string{"model", "recency", "edgebank", "popularity", "common neighbours", "transitions"}

// Indexes into Baselines.
const (
	modelMethod = iota
	recencyMethod
	_
	popularityMethod
	commonNeighboursMethod
	transitionsMethod

	firstBaseline = recencyMethod
)

// baselines holds the function of each baseline. The model has none.
var baselines = [len(Baselines)]baseline{nil, recency, edgeBank, popularity, commonNeighbours, transitions}

// baseline scores a pair at time t between 0 and 1, with no learning. Unit is the model's [TimeScale.Unit].
type baseline func(facts *features.Facts, t, unit graph.Time) float64

// of returns the baseline's score, or 0 for a stranger that has shown no sign of the type of event asked about.
func (b baseline) of(facts *features.Facts, t, unit graph.Time) float64 {
	if facts.LacksType {
		return 0
	}
	return b(facts, t, unit)
}

// recency puts past partners first, by when they last met, and then others, by when they were last active.
func recency(facts *features.Facts, t, unit graph.Time) float64 {
	freshness := func(then graph.Time) float64 { return 0.5 / (1 + float64(t-then)/float64(unit)/256) }
	switch {
	case facts.Meetings > 0:
		return 0.5 + freshness(facts.LastMet)
	case facts.Active:
		return freshness(facts.LastActive)
	}
	return 0
}

// popularity counts the target's events among the stream's latest.
func popularity(facts *features.Facts, _, _ graph.Time) float64 {
	return float64(facts.Popularity) / float64(facts.Popularity+features.PopularityWindow/64)
}

// edgeBank remembers whether the pair has occurred.
func edgeBank(facts *features.Facts, _, _ graph.Time) float64 {
	return float64(nn.Indicator(facts.Forward))
}

// commonNeighbours counts the recent partners that the two share.
func commonNeighbours(facts *features.Facts, _, _ graph.Time) float64 {
	return float64(facts.Common) / float64(facts.Common+1)
}

// transitions goes by "those who met my latest partners met this one around then". It scores only strangers.
func transitions(facts *features.Facts, _, _ graph.Time) float64 {
	return float64(facts.Transitions) / float64(facts.Transitions+1)
}

// newcomers goes by what other nodes chose first, and then by popularity. It is for a source with no events.
func newcomers(facts *features.Facts, t, unit graph.Time) float64 {
	return (float64(facts.Newcomers)/float64(facts.Newcomers+0.05) + popularity(facts, t, unit)) / 2
}
