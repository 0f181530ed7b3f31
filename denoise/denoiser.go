// Package denoise judges each event as real or noise, with no labels, and
// keeps the clean graph.
//
// An event on an established pair is kept at once. Any other is held while the
// stream moves on, and then weighed against decoys: made-up noise that is
// placed in the same stretch of stream. That evidence gives the probability of
// noise, and a NetRL agent gives the verdict. A verdict is only a mark: a
// dropped pair that later proves real is restored.
//
// Deciding and applying are separate. [Denoiser.Judge] and [Denoiser.Settle]
// return decisions, and the caller passes those, or the ones that it stored on
// an earlier run, to [Denoiser.Apply] before the next call.
package denoise

import (
	"errors"
	"math/rand/v2"
	"time"

	"corvid/denoise/netrl"
	"corvid/storage/graph"
)

// Config holds a denoiser's settings.
type Config struct {
	Seed uint64
	// Settle is how long, in stream time, a doubtful event is held. If it is 0,
	// the hold is a number of events that grows with the graph.
	Settle time.Duration
	// Judge replaces the full agent, for ablations.
	Judge Judge
}

// Judge names what turns evidence into verdicts.
type Judge string

// The judges. The zero value is the full agent.
const (
	FullAgent   Judge = "agent"
	NoDelayed   Judge = "no-delayed-reward"
	NoDiversity Judge = "no-diversity"
	Threshold   Judge = "threshold"
)

// Hunch returns a node's likeliest new link and its probability of occurring soon.
type Hunch func(node graph.NodeID, t graph.Time) (to graph.NodeID, probability float64, found bool)

// Learned is what a checkpoint saves. The rest is rebuilt by applying the stored decisions.
type Learned struct {
	Evidence Evidence
	Agent    netrl.Learned
	Practice Practice
	// Tick is the greatest common divisor of the gaps between events.
	Tick graph.Time
}

// Denoiser judges one stream. It belongs to one goroutine.
type Denoiser struct {
	Ledger Ledger

	config Config
	index  *graph.Index
	view   graph.View
	hunch  Hunch
	docket docket

	witness  witness
	assessor *assessor
	agent    *netrl.Agent
	practice Practice
	tick     graph.Time

	source    rand.PCG
	rng       *rand.Rand
	cause     graph.Seq
	decisions []graph.Decision
	withdrawn []graph.Pair
	sprayed   graph.Numbering
}

const (
	// warmUp is the number of events before which every one is kept at once.
	warmUp = 500
	// guard is the noise below which the agent may not drop an event.
	guard = 0.2
)

// New returns a denoiser that reads the index's judged view, and marks its dropped events.
func New(config Config, index *graph.Index, hunch Hunch) *Denoiser {
	d := &Denoiser{config: config, index: index, view: index.Judged(), hunch: hunch, docket: newDocket(), assessor: newAssessor(config.Seed)}
	d.witness = witness{view: d.view, ledger: &d.Ledger}
	d.agent = netrl.New(netrl.Config{
		NodeCells: embeddingCells, EdgeCells: optionCells, Beta: 0.5,
		NoDelayedReward: config.Judge == NoDelayed, NoDiversity: config.Judge == NoDiversity,
	}, config.Seed)
	d.rng = rand.New(&d.source)
	return d
}

// Learned returns what the denoiser has learned. It shares the denoiser's memory.
func (d *Denoiser) Learned() Learned {
	return Learned{d.assessor.Evidence, d.agent.Learned, d.practice, d.tick}
}

// Restore takes over what was learned before a restart.
func (d *Denoiser) Restore(saved Learned) error {
	d.practice, d.tick = saved.Practice, saved.Tick
	return errors.Join(d.assessor.restore(saved.Evidence), d.agent.Restore(saved.Agent))
}

// Apply puts decisions into effect.
func (d *Denoiser) Apply(decisions []graph.Decision) {
	for i := range decisions {
		decision := &decisions[i]
		was := d.docket.apply(decision)
		d.Ledger.apply(decision, was)
		if decision.Verdict == graph.Drop {
			d.index.Drop(decision.Event, decision.Decided)
		} else if was == graph.Drop {
			d.index.Restore(decision.Event, decision.Decided)
		}
	}
}

// Judge gives the event just admitted its first verdict, and settles the cases
// that have waited long enough. The result is valid until the next call.
func (d *Denoiser) Judge(e *graph.Edge) []graph.Decision {
	d.begin(e.Seq)
	d.tick = gcd(d.tick, e.Time-d.view.Stream().At(0).Time)
	d.firstVerdict(e)
	d.studyRipe()
	own := e.Pair().Unordered()
	for _, c := range d.docket.queue {
		// The event's own case is left for the next turn, when it will have joined it.
		if !d.ripe(&c.opening) || c.opening.Unordered() == own {
			break
		}
		d.settle(c)
	}
	d.infer(e)
	d.creditPicks()
	return d.decisions
}

// Settle decides every open case with the hindsight there is. It is for a
// stream that has ended or gone quiet. The result is valid until the next call.
func (d *Denoiser) Settle(cause graph.Seq) []graph.Decision {
	d.begin(cause)
	for _, c := range d.docket.queue {
		d.settle(c)
	}
	return d.decisions
}

func (d *Denoiser) begin(cause graph.Seq) {
	d.cause, d.decisions, d.withdrawn = cause, d.decisions[:0], d.withdrawn[:0]
	d.source.Seed(graph.Mix(d.config.Seed), graph.Mix(uint64(d.view.Stream().Len())))
}

// decide gives an event its next verdict.
func (d *Denoiser) decide(was graph.Decision, verdict graph.Verdict, reason graph.Reason, noise float32) {
	was.Verdict, was.Reason, was.Noise = verdict, reason, noise
	was.Revision, was.Cause, was.Decided = was.Revision+1, d.cause, d.view.Clock()
	d.decisions = append(d.decisions, was)
	if verdict == graph.Keep {
		d.retireInference(was.Pair, graph.Observed)
	}
}

func (d *Denoiser) firstVerdict(e *graph.Edge) {
	event := graph.Decision{Event: e.Seq, Pair: e.Pair(), Time: e.Time, Decided: d.view.Clock()}
	switch c := d.docket.cases[event.Unordered()]; {
	case e.Src == e.Dst:
		d.decide(event, graph.Keep, graph.SelfLoop, 0)
	case d.Ledger.established(event.Pair):
		d.decide(event, graph.Keep, graph.Established, 0)
	case d.view.Stream().Len() <= warmUp:
		d.decide(event, graph.Keep, graph.TooEarly, 0)
	case c != nil && c.opening.Time != e.Time:
		d.keep(c, graph.Repeated, 0)
		d.decide(event, graph.Keep, graph.Repeated, 0)
	default:
		d.decide(event, graph.Hold, graph.Doubtful, d.assessor.doubtfulShare())
		if c == nil {
			d.enrol(event)
		}
	}
}

// Hindsight returns the number of events for which a doubtful one is held, unless Settle is set.
func (d *Denoiser) Hindsight() int {
	return min(max(2000, 2*d.view.Nodes()), d.view.Stream().Len()/8, 500_000)
}

func (d *Denoiser) ripe(opening *graph.Decision) bool { return d.unseenShare(opening) == 0 }

// unseenShare is how much of its wait a case has been spared, by a stream that went quiet.
func (d *Denoiser) unseenShare(opening *graph.Decision) float64 {
	if d.config.Settle > 0 {
		return max(0, 1-float64(d.view.Clock()-opening.Decided)/float64(d.config.Settle))
	}
	return max(0, 1-float64(d.cause-opening.Event)/float64(d.Hindsight()))
}

func (d *Denoiser) settle(c *doubt) {
	if len(c.held) == 0 {
		return
	}
	claim := d.claimOf(&c.opening)
	finding := d.assessor.weigh(d.witness.testify(&claim), d.unseenShare(&c.opening))
	switch {
	case finding.noise < guard:
		d.keep(c, graph.LooksReal, finding.noise)
	case d.wouldKeep(claim.Pair, finding):
		d.keep(c, graph.AgentKept, finding.noise)
	default:
		for _, held := range c.held {
			d.decide(held, graph.Drop, finding.likeliest.reason(), finding.noise)
		}
	}
}

// keep closes a case in the pair's favour, which also restores its dropped events.
func (d *Denoiser) keep(c *doubt, reason graph.Reason, noise float32) {
	for _, held := range c.held {
		d.decide(held, graph.Keep, reason, noise)
	}
	for _, dropped := range d.docket.dropped[c.opening.Unordered()] {
		d.decide(dropped, graph.Keep, graph.Restored, noise)
	}
}

// NoiseShare estimates the share of recent events that are noise.
func (d *Denoiser) NoiseShare() float64 {
	return float64(d.assessor.doubtfulShare()) * d.assessor.casesPerEvent()
}

func gcd(a, b graph.Time) graph.Time {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}
