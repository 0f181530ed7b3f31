package denoise

import (
	"math"
	"math/rand/v2"
	"os"
	"strconv"

	"corvid/internal/nn"
)

func knob(name string, v float64) float64 {
	if x, err := strconv.ParseFloat(os.Getenv("K_"+name), 64); err == nil {
		return x
	}
	return v
}

// Evidence is what has been learned about telling observed events from decoys.
type Evidence struct {
	Params *nn.Params
	// Examples holds the latest testimonies of each kind, a signed byte a cell.
	Examples [kinds][]byte
	// Odds holds the latest findings on each kind, all made before learning from them.
	Odds [kinds][]Odds
	// Shares estimates how much of the doubtful events is noise of each kind.
	Shares [decoyKinds]float32
	// Cases counts the cases settled, and Studied those learned from.
	Cases, Studied int
	// Marks holds the stream's length at every 64th of the latest cases.
	Marks []int
}

// Odds is the log of how much likelier a testimony is from each kind of decoy than from an observed event.
type Odds [decoyKinds]float32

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

var (
	examplesKept = int(knob("EK", 8192))
	oddsKept     = int(knob("OK", 2048))
	evidenceAdam = nn.Adam{Rate: float32(knob("ER", 2e-3)), Decay: float32(knob("ED", 0.1)), Memory: int(knob("EM", 300))}
)

const (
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

// weigh applies Bayes' rule: observed events are a mixture, so the chance of
// noise of one kind is that kind's share times its odds.
func (a *assessor) weigh(testimony []float32) finding {
	// A trace of each kind keeps the order of findings meaningful on a clean stream.
	const trace = 1e-4
	logits := a.net.Forward(a.Params.Average, &a.tape, nn.Matrix{Rows: 1, Cols: len(testimony), Data: testimony}).Data
	var f finding
	var sum, largest float64
	for k, share := range a.Shares {
		f.odds[k] = logits[k] - logits[observed]
		part := (float64(share) + trace) * math.Exp(float64(min(f.odds[k], 7)))
		if sum += part; part > largest {
			largest, f.likeliest = part, kind(k)
		}
	}
	// Errors in the odds can carry the sum past 1, so it is bent smoothly below it.
	f.noise = float32(sum / math.Pow(1+sum*sum*sum*sum, 0.25))
	return f
}

func (a *assessor) remember(k kind, testimony []float32, f finding) {
	examples := a.Examples[k]
	if len(examples) >= examplesKept*testimonyCells {
		examples = examples[testimonyCells:]
	}
	for _, cell := range testimony {
		examples = append(examples, byte(int8(math.Round(float64(min(max(cell*cellScale, -127), 127))))))
	}
	a.Examples[k] = examples
	a.Odds[k] = append(a.Odds[k][max(0, len(a.Odds[k])+1-oddsKept):], f.odds)
}

var dropout = knob("DROP", 0)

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
func (a *assessor) doubtfulShare() float32 {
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
