package denoise

import (
	"math"
	"slices"

	"corvid/denoise/netrl"
	"corvid/storage/graph"
)

// Practice is the agent's unfinished business.
type Practice struct {
	// Owed lists the picks that wait for their delayed reward, oldest first.
	Owed []Owed
	// StudyDue and HunchDue accumulate fractions of a turn.
	StudyDue, HunchDue float64
}

// Owed is a pick, with the stream's clock and length when it was made.
type Owed struct {
	Pick   netrl.Pick
	Clock  graph.Time
	Length int
}

const (
	embeddingCells = 6
	optionCells    = 7
	episodeLength  = 3
	partnersShown  = 3

	// The task is to foresee the stream's next events. A pick whose pair occurs within taskHorizon earns taskReward.
	taskHorizon = 1000

	// The agent decides nothing until it has had this many updates.
	apprenticeship = 100
)

var (
	taskReward = float32(knob("TR", 6))
	// decoyRate is how many decoys the agent meets for each noisy event thought to be in the stream.
	decoyRate  = float32(knob("DR", 3))
	learnEvery = int(knob("LE", 4))
)

// study learns from a settled claim and from decoys set against it: from every
// case while there have been few, and from a sample later.
func (d *Denoiser) study(real *claim, f finding) {
	const young, floor = 30_000, 1.0 / 16
	a := d.assessor
	a.count(d.view.Stream().Len())
	if d.practice.StudyDue += max(floor, min(1, young/float64(a.Cases))); d.practice.StudyDue < 1 {
		return
	}
	d.practice.StudyDue--
	a.remember(observed, d.witness.cells[:], f)
	d.rehearse(real.Pair, f, true)
	for k := range kind(decoyKinds) {
		decoy, made := d.decoy(k, real)
		if !made {
			continue
		}
		testimony := d.witness.testify(&decoy)
		f := a.weigh(testimony)
		a.remember(k, testimony, f)
		// The slight floor keeps the agent ready for noise on a stream that has none.
		for due := decoyRate*a.Shares[k] + 0.01; due > d.rng.Float32(); due-- {
			d.rehearse(decoy.Pair, f, false)
		}
	}
	a.Studied++
	if a.Studied%learnEvery == 0 {
		a.learn(d.rng)
	}
	if a.Studied%4 == 0 {
		d.agent.Learn(d.rng)
	}
	if a.Studied%64 == 0 {
		a.estimateShares()
	}
}

// rehearse runs an episode that opens with a claim. Claims far below the guard
// are never put to the agent, so it practises on few of them.
func (d *Denoiser) rehearse(p graph.Pair, f finding, given bool) {
	if f.noise > guard/3 || d.rng.IntN(8) == 0 {
		d.explore(p.Src, claimOption(p.Dst, f, given))
	}
}

func (d *Denoiser) explore(at graph.NodeID, opening netrl.Option) {
	for _, pick := range d.agent.Explore(world{d}, at, []netrl.Option{opening}, episodeLength, d.rng) {
		d.practice.Owed = append(d.practice.Owed, Owed{pick, d.view.Clock(), d.view.Stream().Len()})
	}
}

func (d *Denoiser) creditPicks() {
	for owed := &d.practice.Owed; len(*owed) > 0 && (*owed)[0].Length+taskHorizon <= d.view.Stream().Len(); *owed = (*owed)[1:] {
		o := &(*owed)[0]
		line := d.view.Pair(o.Pick.Pair)
		d.agent.Credit(o.Pick, taskReward*flag(line.Count(o.Clock+1) < line.Len()))
	}
}

func (d *Denoiser) wouldKeep(p graph.Pair, f finding) bool {
	if d.config.Judge == Threshold {
		return f.noise < 0.5
	}
	return d.agent.Updates() < apprenticeship || d.value(p.Src, claimOption(p.Dst, f, true)) > 0
}

// value is how much the agent prefers an edge to leaving it out.
func (d *Denoiser) value(at graph.NodeID, option netrl.Option) float32 {
	return d.agent.Values(world{d}, at, []netrl.Option{option})[0]
}

// An option's evidence is three flags for its sort, then two cells for a claim's noise and two for a hunch's probability.

func claimOption(to graph.NodeID, f finding, given bool) netrl.Option {
	return netrl.Option{To: to, Given: given, Evidence: []float32{1, 0, 0, 6*f.noise - 3, squashedLogit(float64(f.noise)), 0, 0}}
}

func hunchOption(to graph.NodeID, probability float64) netrl.Option {
	return netrl.Option{To: to, Evidence: []float32{0, 1, 0, 0, 0, 6 * float32(probability), squashedLogit(probability)}}
}

var partnerEvidence = []float32{0, 0, 1, 0, 0, 0, 0}

func squashedLogit(p float64) float32 { return float32(math.Log((p+0.01)/(1.01-p))) / 2 }

// world is the neighbourhood of the stream's present, as the agent moves in it.
type world struct{ *Denoiser }

// Embed describes a node by its part in the stream.
func (w world) Embed(dst []float32, v graph.NodeID) {
	line, stream := w.view.Node(v), w.view.Stream()
	last := line.At(line.Len() - 1)
	lately := line.Len() - line.Count(stream.At(max(0, stream.Len()-taskHorizon)).Time)
	dst[0], dst[1], dst[2] = size(line.Len())/2, size(len(w.Ledger.partnersOf(v)))/2, size(lately)/2
	dst[3], dst[4], dst[5] = size(max(0, int(w.cause)-int(last.Seq)))/4, flag(last.Src == v)/2, flag(last.First)/2
}

// Options offers a node's latest established partners.
func (w world) Options(dst []netrl.Option, at graph.NodeID) []netrl.Option {
	line := w.view.Node(at)
	for i := line.Len() - 1; i >= max(0, line.Len()-4*partnersShown) && len(dst) < partnersShown; i-- {
		e := line.At(i)
		to := e.Other(at)
		if to != at && !slices.ContainsFunc(dst, func(o netrl.Option) bool { return o.To == to }) && w.Ledger.established(e.Pair()) {
			dst = append(dst, netrl.Option{To: to, Given: true, Evidence: partnerEvidence})
		}
	}
	return dst
}
