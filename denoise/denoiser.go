// Package denoise judges each event as real or noise, with no labels, and
// keeps the clean graph.
//
// A pair is established once it has a kept event, and its later events are kept at once. A new pair is under review
// while the stream moves on. Meanwhile its events are kept, or held if the stream has shown noise. Two things can
// drop it when the review ends:
//
//   - It is part of a run in which one node links to strangers picked at random.
//   - A classifier finds it likely to be noise, and a NetRL agent agrees. The classifier learns by telling new pairs
//     from decoys: made-up noise that is placed in the same stretch of stream.
//
// Either has to prove itself against what happens afterwards. A drop removes nothing from the log, so what proves
// real is restored.
//
// Deciding and applying are separate. [Denoiser.Judge] and [Denoiser.Settle]
// return decisions, and the caller passes those, or the ones that it stored on
// an earlier run, to [Denoiser.Apply] before the next call.
package denoise

import (
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"corvid/denoise/netrl"
	"corvid/internal/dqn"
	"corvid/internal/nn"
	"corvid/storage/graph"
)

// Config holds a denoiser's settings.
type Config struct {
	Seed uint64
	// Settle is how long, in stream time, a doubtful event is held. If it is 0,
	// the hold is a number of events that grows with the graph.
	Settle time.Duration
	// Variant replaces the full agent, for ablations.
	Variant netrl.Variant
	// Shadow gives verdicts, but takes no dropped event out of the walks or the clean graph.
	Shadow bool
}

// Learned is what a checkpoint saves. The rest follows from the decisions.
type Learned struct {
	Classifier ClassifierState
	Agent      dqn.Learned
	TrainQueue TrainQueue
	Labelling  Labelling
	Reviews    ReviewQueue
	Runs       Runs
	Proof      Proof
	Sweeps     Sweeps
	// PairRules holds the rules of format 2, which kept them with the models.
	PairRules map[graph.Pair]graph.Verdict
	// Tick is the greatest common divisor of the gaps between events.
	Tick       graph.Time
	Membership Membership
	Clock      graph.AgreedClock
	// Events counts those judged, which a rebuilt index cannot tell once some have been erased. It is 0 if unknown.
	Events int
}

// Denoiser judges one stream. It belongs to one goroutine, and reads the graph on all cores within a call.
type Denoiser struct {
	Verdicts VerdictTable
	Rules    RuleSet
	// Attrs holds the labels and features that users gave, by node name.
	Attrs map[string]graph.NodeAttrs

	config Config
	index  *graph.Index
	view   graph.View
	guard  Guard
	member Membership

	reviews ReviewQueue
	// underReview holds the open reviews by their unordered pairs.
	underReview map[graph.Pair]Review
	runs        Runs
	proof       Proof
	sweeps      Sweeps

	// workers is a pool of them.
	workers    sync.Pool
	classifier *classifier
	agent      *netrl.Agent
	training   TrainQueue
	labelling  Labelling
	// labelled is set once any node has a label.
	labelled bool
	// attrFeatures counts the features in Attrs.
	attrFeatures int
	tick         graph.Time
	clock        graph.AgreedClock
	// noiseShare is a copy that others may read while Train changes its sources.
	noiseShare float64

	// The agent has a separate RNG, so that its choices do not change the classifier's examples.
	rng, agentRNG *rand.Rand
	generators    [2]rand.PCG
	// cause is the record whose turn it is. decisions and withdrawn hold what the turn has decided so far.
	cause     graph.Seq
	decisions []graph.Decision
	withdrawn map[graph.Pair]bool
	// These are buffers.
	pairEvents []graph.Edge
	evidence   []evidence
	described  []describedExample
}

// warmupEvents is the number of events before which every one is kept at once.
const warmupEvents = 500

// New returns a denoiser that reads the index's judged view, and hides the events that it drops from walks.
func New(config Config, index *graph.Index, guard Guard) *Denoiser {
	agentConfig := netrl.Config{NodeDim: nodeDim, EdgeDim: optionDim, Beta: 0.5, Variant: config.Variant}
	d := &Denoiser{
		Verdicts:    newVerdictTable(index, config.Shadow),
		Attrs:       map[string]graph.NodeAttrs{},
		config:      config,
		index:       index,
		view:        index.Judged(),
		guard:       guard,
		underReview: map[graph.Pair]Review{},
		withdrawn:   map[graph.Pair]bool{},
		runs:        Runs{}.clone(),
		classifier:  newClassifier(config.Seed),
		agent:       netrl.New(agentConfig, config.Seed),
	}
	d.workers.New = func() any { return d.newWorker() }
	d.rng = rand.New(&d.generators[0])
	d.agentRNG = rand.New(&d.generators[1])
	return d
}

// Learned returns what the denoiser has learned. Further judging leaves it as it is,
// since the slices that it aliases are queues, whose items are never changed in place.
func (d *Denoiser) Learned() Learned {
	classifier := d.classifier.ClassifierState
	classifier.Params = classifier.Params.Saved()
	reviews := d.reviews
	reviews.Closed = maps.Clone(reviews.Closed)
	return Learned{
		Classifier: classifier,
		Agent:      d.agent.Saved(),
		TrainQueue: d.training,
		Labelling:  d.labelling,
		Reviews:    reviews,
		Runs:       d.runs.clone(),
		Proof:      d.proof,
		Sweeps:     d.sweeps,
		Tick:       d.tick,
		Membership: d.member,
		Clock:      d.clock.Clone(),
		Events:     d.view.Events(),
	}
}

// Restore takes over what was learned before a restart. It comes before Reopen.
func (d *Denoiser) Restore(saved Learned) error {
	d.training = saved.TrainQueue
	d.labelling = saved.Labelling
	d.tick = saved.Tick
	d.member = saved.Membership
	d.clock = saved.Clock.Clone()
	d.reviews = saved.Reviews
	d.reviews.Closed = maps.Clone(saved.Reviews.Closed)
	d.indexReviews()
	d.runs = saved.Runs.clone()
	d.proof = saved.Proof
	d.sweeps = saved.Sweeps
	for p, verdict := range saved.PairRules {
		d.Rules.Set(graph.PairRule(p, graph.Never, verdict), 0)
	}
	err := errors.Join(d.classifier.restore(saved.Classifier), d.agent.Restore(saved.Agent))
	for k, proof := range d.proof.Classes {
		// Format 2 had shares with no proof.
		d.classifier.Shares[k] *= nn.Indicator(proof.Dropping)
	}
	d.noiseShare = d.classifier.noiseShare()
	return err
}

// Apply puts decisions into effect.
func (d *Denoiser) Apply(decisions []graph.Decision) {
	var shrunk []graph.Pair
	for i := range decisions {
		decision := &decisions[i]
		if decision.Verdict == graph.Unjudged {
			continue
		}
		lostKeptEvent := d.Verdicts.apply(decision)
		if lostKeptEvent {
			shrunk = append(shrunk, decision.Pair)
		}
		if decision.Verdict.OnEvent() && decision.Verdict != graph.Expire {
			d.index.Visibility.Set(decision.Event, decision.Verdict, decision.Decided)
		}
	}
	for _, p := range slices.Compact(shrunk) {
		d.Verdicts.shrinkSpan(p)
		d.Verdicts.reestablish(p)
	}
}

// Judge gives the event just admitted its first verdict, and ends the reviews that have had their hindsight. The
// result is valid until the next call.
func (d *Denoiser) Judge(e *graph.Edge) []graph.Decision {
	const forgetEvery, suspectHindsights = 1024, 8
	d.begin(e.Seq)
	d.clock.Observe(e.Time)
	// If events come newest first, each is the stream's start when it arrives. So the gap to the clock counts too.
	d.tick = gcd(gcd(d.tick, e.Time-d.view.Stream().Start()), d.view.Clock()-e.Time)
	d.reviews.UpToDate = false
	d.firstVerdict(e)
	d.finishDueReviews(e.Pair())
	d.runLateAudit()
	d.continueSweeps()
	if d.view.Events()%forgetEvery == 0 {
		d.runs.forgetSuspects(d.oldestArrival() - suspectHindsights*d.Hindsight())
	}
	d.noiseShare = d.classifier.noiseShare()
	return d.decisions
}

// NoiseShare estimates the share of recent events that are noise of a class that has been proved.
func (d *Denoiser) NoiseShare() float64 { return d.noiseShare }

// begin starts a record's turn.
func (d *Denoiser) begin(cause graph.Seq) {
	d.cause = cause
	d.decisions = d.decisions[:0]
	clear(d.withdrawn)
	d.seed(forDeciding)
}

// The uses of the RNGs, which get different seeds.
const (
	forDeciding = iota
	forTraining
)

// seed sets the RNGs from the number of events judged, so that a restart does not change what they draw.
func (d *Denoiser) seed(use uint64) {
	for i := range d.generators {
		d.generators[i].Seed(graph.Mix(d.config.Seed, uint64(i), use), graph.Mix(uint64(d.view.Events())))
	}
}

// decide adds to the turn a decision that follows the latest one on an event or an inferred pair.
func (d *Denoiser) decide(latest graph.Decision, verdict graph.Verdict, reason graph.Reason, noise float32) {
	next := graph.Decision{
		Event:    latest.Event,
		Pair:     latest.Pair,
		Time:     latest.Time,
		Verdict:  verdict,
		Was:      latest.Verdict,
		Reason:   reason,
		Noise:    noise,
		Revision: d.nextRevision(latest.Revision, verdict),
		Cause:    d.cause,
		Decided:  d.view.Clock(),
	}
	if verdict == graph.Hold {
		// The hold is timed from here, so it must not start from another event's wrong time.
		next.Decided = max(d.clock.Now(), next.Time)
	}
	d.decisions = append(d.decisions, next)
	if verdict == graph.Keep {
		d.withdraw(next.Pair, graph.Observed)
		d.withdraw(next.Reversed(), graph.Observed)
	}
}

// hasDecided reports whether the turn has a decision on an event already. A second would not know of the first.
func (d *Denoiser) hasDecided(event graph.Seq) bool {
	return slices.ContainsFunc(d.decisions, func(decision graph.Decision) bool { return decision.Event == event })
}

// AgreedTime returns the time that the judged events agree on, or MinTime.
func (d *Denoiser) AgreedTime() graph.Time { return d.clock.Now() }

// Upgrade gives the models of format 2 what they lack: a clock, and a review for each held event.
func (d *Denoiser) Upgrade() {
	if d.clock.Events > 0 {
		return
	}
	stream := d.view.Stream()
	for _, e := range stream.AppendRange(nil, stream.Len()-4*graph.ClockQuorum, stream.Len()) {
		d.clock.Observe(e.Time)
	}
	d.adoptHeld()
}

func gcd(a, b graph.Time) graph.Time {
	for b != 0 {
		a, b = b, a%b
	}
	return max(a, -a)
}
