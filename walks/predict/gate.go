package predict

import (
	"math"

	"corvid/internal/nn"
)

// The gate decides what answers queries: the model, or the baseline that is doing best on this stream.
//
// It goes by a trial's gain, which is 1/log2(1+rank) of the real destination among the candidates. Unlike a hit in
// the top ten, that tells methods apart in nearly every trial.

const (
	// fewestTrials is how many trials the model needs before it may take over.
	fewestTrials = 40
	// longMemory and shortMemory are about how many trials the running means span.
	longMemory, shortMemory = 512, 48
)

// Gate holds running means of how each method has done in live trials.
type Gate struct {
	// Any is for lists of all links, and New for lists of first-time links.
	Any, New Standings
	// Lead is the model's mean lead over the best baselines, and LeadSquares its mean square.
	Lead, LeadSquares float64
	// RecentGain is the model's gain in the last few lists of all links, and GainSquares its mean square in many.
	RecentGain, GainSquares float64
	// Misses is how often the real destination was no candidate, for first-time links and for repeats.
	Misses [classCount]RunningMean
}

// Standings is each method's mean gain on one kind of list.
type Standings struct {
	Trials int
	Gains  [len(Baselines)]float64
}

// RunningMean is a mean that leans to the latest values.
type RunningMean struct {
	Count int
	Mean  float64
}

// weightOfNewest returns the n-th value's weight in a running mean. That spans about the last quarter of the values,
// so that what a model did before it had learned is soon forgotten.
func weightOfNewest(n int) float64 { return 1 / min(longMemory, 1+float64(n-1)/4) }

func (m *RunningMean) add(value float64) {
	m.Count++
	m.Mean += (value - m.Mean) * weightOfNewest(m.Count)
}

// gain is 1 for the first place, and falls slowly. A method that gave no rank is taken to have given a very low one.
func (l *Listing) gain(method int) float64 {
	const noRank = 1000
	rank := float64(l.Ranks[method])
	if rank == 0 {
		rank = noRank
	}
	return 1 / math.Log2(1+rank)
}

// add takes in a trial, and returns the model's lead in it over the baseline that was best before it.
func (s *Standings) add(listing *Listing) (lead float64) {
	lead = listing.gain(modelMethod) - listing.gain(s.bestBaseline())
	s.Trials++
	for method := range s.Gains {
		s.Gains[method] += (listing.gain(method) - s.Gains[method]) * weightOfNewest(s.Trials)
	}
	return lead
}

// bestBaseline returns the baseline that would answer. EdgeBank never does, since it gives no order.
func (s *Standings) bestBaseline() int {
	best := recencyMethod
	if s.Trials < fewestTrials/2 {
		return best
	}
	for _, method := range [...]int{popularityMethod, commonNeighboursMethod, transitionsMethod} {
		if s.Gains[method] > s.Gains[best] {
			best = method
		}
	}
	return best
}

// baselineFor returns the baseline that answers a query while the model does not.
func (g *Gate) baselineFor(links Links) int {
	switch links {
	case New:
		return g.New.bestBaseline()
	case Repeat, Unanswered:
		return recencyMethod
	}
	return g.Any.bestBaseline()
}

// add takes in a trial of an event of any type.
func (g *Gate) add(result *EvalResult) {
	c := repeat
	if result.First {
		c = firstTime
	}
	g.Misses[c].add(float64(nn.Indicator(!result.Own.Candidate)))
	if !result.Listable {
		return
	}
	lead := g.Any.add(&result.Any)
	if result.First {
		lead += g.New.add(&result.Own)
	}
	weight := weightOfNewest(g.Any.Trials)
	gain := result.Any.gain(modelMethod)
	g.Lead += (lead - g.Lead) * weight
	g.LeadSquares += (lead*lead - g.LeadSquares) * weight
	g.GainSquares += (gain*gain - g.GainSquares) * weight
	g.RecentGain += (gain - g.RecentGain) * max(weight, 1.0/shortMemory)
}

// standardError returns that of a running mean in which the newest value has some weight.
func standardError(mean, meanSquare, weight float64) float64 {
	return math.Sqrt(max(0, meanSquare-mean*mean) * weight / (2 - weight))
}

// favoursModel reports whether the model should answer. It takes over once it leads, and gives way only when it is
// clearly behind.
func (g *Gate) favoursModel(isAnswering bool) bool {
	const standardErrors = 2.5
	switch {
	case g.Any.Trials < fewestTrials:
		return isAnswering
	case isAnswering:
		return g.Lead >= -standardErrors*standardError(g.Lead, g.LeadSquares, weightOfNewest(g.Any.Trials))
	}
	return g.Lead > 0
}

// hasSlumped reports whether the model has lately done far worse than it used to, as it does when a stream changes.
func (g *Gate) hasSlumped() bool { return g.isBelowUsual(4) }

// mayBeSlumping reports whether there is a first sign of that.
func (g *Gate) mayBeSlumping() bool { return g.isBelowUsual(1.5) }

func (g *Gate) isBelowUsual(standardErrors float64) bool {
	usual := g.Any.Gains[modelMethod]
	return g.RecentGain < usual-standardErrors*standardError(usual, g.GainSquares, 1.0/shortMemory)
}
