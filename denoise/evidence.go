package denoise

import (
	"math"
	"math/rand/v2"

	"corvid/internal/nn"
)

// Evidence is what has been learned about telling observed events from decoys.
type Evidence struct {
	Params *nn.Params
	// Examples holds the latest testimonies of each kind, a signed byte a cell.
	Examples [kinds][]byte
	// Odds holds the latest findings on each kind, all made before learning from them.
	Odds [kinds][]Odds
	// Shares estimates how much of the single events is noise of each kind.
	Shares [decoyKinds]float32
	// ProvenShare is the share of recent cases whose pair met again.
	ProvenShare float32
	// Cases counts the cases opened, and Studied those learned from.
	Cases, Studied int
	// Marks holds the stream's length at every 64th of the latest cases.
	Marks []int
}

// Odds is the log of how much likelier a testimony is from each other kind than from a real single event.
type Odds [single]float32

// finding is the evidence on one claim.
type finding struct {
	odds      Odds
	noise     float32
	likeliest kind
}

// assessor turns testimonies into probabilities of noise.
type assessor struct {
	Evidence
	net  nn.MLP
	grad []float32

	tape  nn.Tape
	batch nn.Matrix
}

var evidenceAdam = nn.Adam{Rate: 2e-3, Decay: 0.1, Memory: 300}

const (
	examplesKept    = 8192
	oddsKept        = 2048
	examplesPerKind = 16
	// cellScale fits cells between -5 and 5 into a byte.
	cellScale = 24
)

func newAssessor(seed uint64) *assessor {
	a := &assessor{Evidence: Evidence{Params: &nn.Params{}}}
	a.net = nn.NewMLP(a.Params, rand.New(rand.NewPCG(seed, 2)), testimonyCells, 64, 32, kinds)
	a.grad = a.Params.NewGradient()
	return a
}

func (a *assessor) restore(saved Evidence) error {
	params := a.Params
	a.Evidence = saved
	a.Params = params
	return params.Restore(saved.Params)
}

// hasAnchor reports whether enough pairs meet again to show what real ones look like.
func (a *assessor) hasAnchor() bool { return len(a.Odds[proven]) >= leastOdds && a.ProvenShare > 0.02 }

// weigh applies Bayes' rule to a claim that no meeting has followed, with some share of its wait unseen.
func (a *assessor) weigh(testimony []float32, unseen float64) finding {
	const (
		// A trace of each kind keeps the order of findings meaningful on a clean stream.
		trace = 1e-4
		// No testimony is trusted beyond this ratio, so a trace alone never makes noise likely.
		surest = 1000
		// Real single events are taken to be at most this many times as dense as proven ones anywhere.
		provenBound = 4
	)
	logits := a.net.Forward(a.Params.Average, &a.tape, nn.Matrix{Rows: 1, Cols: len(testimony), Data: testimony}).Data
	var f finding
	for k := range f.odds {
		f.odds[k] = min(max(logits[k]-logits[single], -20), 20)
	}
	// Noise that has been taken for real would teach the network that it is, but not that it ever repeats.
	likeReal, likeProven := 1.0, math.Exp(float64(f.odds[proven]))
	if a.hasAnchor() {
		likeReal = min(1, provenBound*likeProven)
	}
	var noise, largest float64
	for k, share := range a.Shares {
		part := (float64(share) + trace) * math.Exp(float64(f.odds[k]))
		part /= 1 + math.Exp(float64(f.odds[k]))/(surest*likeReal)
		if noise += part; part > largest {
			largest, f.likeliest = part, kind(k)
		}
	}
	yetToRepeat := unseen * unseen * likeProven * float64(a.ProvenShare/(1.01-a.ProvenShare))
	f.noise = float32(noise / (noise + float64(1-a.singleShare())*likeReal + yetToRepeat))
	return f
}

func (a *assessor) record(k kind, f finding) {
	a.Odds[k] = append(a.Odds[k][max(0, len(a.Odds[k])+1-oddsKept):], f.odds)
}

func (a *assessor) remember(k kind, testimony []float32) {
	examples := a.Examples[k]
	if len(examples) >= examplesKept*testimonyCells {
		examples = examples[testimonyCells:]
	}
	for _, cell := range testimony {
		examples = append(examples, byte(int8(math.Round(float64(min(max(cell*cellScale, -127), 127))))))
	}
	a.Examples[k] = examples
}

// learn takes one step on equal numbers of each kind.
func (a *assessor) learn(rng *rand.Rand) {
	a.batch.Resize(0, testimonyCells)
	var classes [kinds * examplesPerKind]int
	for k, examples := range a.Examples {
		count := len(examples) / testimonyCells
		for range min(count, examplesPerKind) {
			classes[a.batch.Rows] = k
			row := a.batch.AddRow()
			for i, cell := range examples[rng.IntN(count)*testimonyCells:][:testimonyCells] {
				row[i] = float32(int8(cell)) / cellScale
			}
		}
	}
	out := a.net.Forward(a.Params.Weights, &a.tape, a.batch)
	for i := range out.Rows {
		nn.Softmax(out.Row(i))
		out.Row(i)[classes[i]]--
	}
	a.net.Backward(a.Params, a.grad, &a.tape, nil, out)
	evidenceAdam.Update(a.Params, a.grad, out.Rows)
}

// doubtfulShare estimates how many of the doubtful events are noise.
func (a *assessor) doubtfulShare() float32 { return a.singleShare() * (1 - a.ProvenShare) }

func (a *assessor) singleShare() float32 {
	var sum float32
	for _, share := range a.Shares {
		sum += share
	}
	return sum
}

const casesPerMark = 64

func (a *assessor) count(streamLength int) {
	if a.Cases++; a.Cases%casesPerMark == 0 {
		a.Marks = append(a.Marks[max(0, len(a.Marks)+1-oddsKept/casesPerMark):], streamLength)
	}
}

func (a *assessor) casesPerEvent() float64 {
	if len(a.Marks) < 2 {
		return 0
	}
	return min(1, float64((len(a.Marks)-1)*casesPerMark)/float64(a.Marks[len(a.Marks)-1]-a.Marks[0]+1))
}
