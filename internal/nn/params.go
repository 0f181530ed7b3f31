package nn

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Params holds the weights of a set of layers, and their optimiser's state.
// Its exported fields are what a checkpoint saves.
type Params struct {
	// Weights are the ones in training.
	Weights []float32
	// Average trails Weights. It is less noisy, so it answers queries.
	Average []float32
	// Mean and Square are Adam's moments. For a matrix that Muon moves, Mean is the momentum.
	Mean, Square []float32
	// Steps counts updates.
	Steps int

	layers     []Dense
	transposed []float32
	muon       []muonScratch
}

// Block addresses a run of weights.
type Block struct{ at, size int }

// Of returns the block's part of a slice of weights or gradients.
func (b Block) Of(all []float32) []float32 { return all[b.at : b.at+b.size] }

// Add appends weights with the given first values.
func (p *Params) Add(values []float32) Block {
	block := Block{at: len(p.Weights), size: len(values)}
	zeros := make([]float32, len(values))
	p.Weights = append(p.Weights, values...)
	p.Average = append(p.Average, values...)
	p.Mean = append(p.Mean, zeros...)
	p.Square = append(p.Square, zeros...)
	p.transposed = append(p.transposed, zeros...)
	return block
}

// Saved returns a copy of what Restore takes.
func (p *Params) Saved() *Params {
	return &Params{
		Weights: slices.Clone(p.Weights),
		Average: slices.Clone(p.Average),
		Mean:    slices.Clone(p.Mean),
		Square:  slices.Clone(p.Square),
		Steps:   p.Steps,
	}
}

// NewGradient returns a zero gradient for all the weights.
func (p *Params) NewGradient() []float32 { return make([]float32, len(p.Weights)) }

// Restore takes over the state of saved, which must come from the same layers.
func (p *Params) Restore(saved *Params) error { return p.RestoreMapped(saved) }

// Refresh rebuilds what backward passes derive from Weights. Call it after
// changing them by any other means than Update or Restore.
func (p *Params) Refresh() {
	for _, layer := range p.layers {
		Transpose(&Matrix{Data: layer.weights.Of(p.transposed)}, layer.matrix(p.Weights))
	}
}

// Adam holds the settings of the AdamW optimiser.
type Adam struct {
	// Rate is the step size.
	Rate float32
	// Decay shrinks the weights by Rate·Decay a step.
	Decay float32
	// Memory is about how many steps Params.Average spans.
	Memory int
}

// adamStep holds the factors of one update. The assembly kernels rely on the order of its fields.
type adamStep struct {
	scale, floor           float32
	keepMean, takeMean     float32
	keepSquare, takeSquare float32
	rate, shrink, epsilon  float32
}

// Update takes one step against a gradient summed over that many examples, and clears it.
func (a Adam) Update(p *Params, grad []float32, examples int) {
	step := a.begin(p, grad, examples)
	step.apply(p, grad, Block{size: len(grad)})
	a.finish(p, grad)
}

// begin counts an update, and returns its factors.
func (a Adam) begin(p *Params, grad []float32, examples int) adamStep {
	const beta1, beta2 = 0.9, 0.995
	mustFit(len(grad) == len(p.Weights))
	p.Steps++
	n := float64(p.Steps)
	return adamStep{
		scale: 1 / float32(examples),
		// Idle weights would otherwise decay into denormal numbers, which are very slow.
		floor:      1e-15,
		keepMean:   beta1,
		takeMean:   1 - beta1,
		keepSquare: beta2,
		takeSquare: 1 - beta2,
		rate:       a.Rate * float32(math.Sqrt(1-math.Pow(beta2, n))/(1-math.Pow(beta1, n))),
		shrink:     1 - a.Rate*a.Decay,
		epsilon:    1e-7,
	}
}

// apply moves one block of the weights.
func (s *adamStep) apply(p *Params, grad []float32, b Block) {
	if assembly {
		adamAssembly(b.Of(p.Weights), b.Of(grad), b.Of(p.Mean), b.Of(p.Square), s)
	} else {
		adamGo(b.Of(p.Weights), b.Of(grad), b.Of(p.Mean), b.Of(p.Square), s)
	}
}

// finish brings all that follows from the weights up to date, and clears the gradient.
func (a Adam) finish(p *Params, grad []float32) {
	take := 1 / float32(max(1, min(a.Memory, p.Steps/4)))
	Blend(p.Average, 1-take, p.Weights, take)
	clear(grad)
	p.Refresh()
}

func adamGo(weights, grad, mean, square []float32, s *adamStep) {
	for i, g := range grad {
		g = g*s.scale + s.floor
		mean[i] = s.keepMean*mean[i] + s.takeMean*g
		square[i] = s.keepSquare*square[i] + s.takeSquare*g*g
		weights[i] = s.shrink*weights[i] - s.rate*mean[i]/(float32(math.Sqrt(float64(square[i])))+s.epsilon)
	}
}

func uniform(rng *rand.Rand, n int, bound float64) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32((2*rng.Float64() - 1) * bound)
	}
	return values
}
