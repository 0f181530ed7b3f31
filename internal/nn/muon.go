package nn

import (
	"math"

	"corvid/internal/parallel"
)

// Muon holds the settings of the Muon optimiser (Jordan et al., 2024). It moves a layer's matrix along its momentum
// with the singular values made about equal, so that weak directions are learned as fast as strong ones. Where inputs
// are much alike, it needs far fewer examples than Adam. Biases and narrow layers are left to Adam.
type Muon struct {
	Adam
	// MatrixRate is about how far a step moves each weight of a matrix.
	MatrixRate float32
}

// narrowestMatrix is the fewest outputs of a layer that Muon moves.
const narrowestMatrix = 16

// Update takes one step against a gradient summed over that many examples, and clears it.
func (m Muon) Update(p *Params, grad []float32, examples int) {
	step := m.begin(p, grad, examples)
	p.muon = Resized(p.muon, len(p.layers))
	var matrices []int
	next := 0
	for i, layer := range p.layers {
		if m.MatrixRate > 0 && layer.Out >= narrowestMatrix {
			matrices = append(matrices, i)
			step.apply(p, grad, Block{at: next, size: layer.weights.at - next})
			next = layer.weights.at + layer.weights.size
		}
	}
	step.apply(p, grad, Block{at: next, size: len(grad) - next})
	parallel.For(len(matrices), func(i int) { m.moveMatrix(p, matrices[i], grad, &step) })
	m.finish(p, grad)
}

func (m Muon) moveMatrix(p *Params, number int, grad []float32, step *adamStep) {
	const keep = 0.95
	// Below this, an idle weight's momentum is set to zero. Products of it would be denormal, which is very slow.
	const negligible = 1e-12

	layer := p.layers[number]
	direction := layer.matrix(grad)
	if squaredNorm(direction.Data) == 0 {
		// The layer had no example. Every step is of one size, so its old momentum would move it without end.
		return
	}
	momentum := layer.weights.Of(p.Mean)
	Blend(momentum, keep, direction.Data, (1-keep)*step.scale)
	for i, value := range momentum {
		if value*value < negligible*negligible {
			momentum[i] = 0
		}
	}
	// This is Nesterov's momentum, which counts the newest gradient twice.
	Blend(direction.Data, (1-keep)*step.scale, momentum, keep)
	p.muon[number].orthogonalise(direction)
	rate := m.MatrixRate * float32(math.Sqrt(float64(max(layer.In, layer.Out))))
	Blend(layer.weights.Of(p.Weights), step.shrink, direction.Data, -rate)
}

// muonScratch holds the buffers of one layer's step.
type muonScratch struct{ gram, factor, product Matrix }

// orthogonalise brings the singular values of x near 1, unless they are very small beside the largest. Each round of
// this Newton-Schulz iteration takes a singular value s to a·s + b·s³ + c·s⁵.
func (s *muonScratch) orthogonalise(x Matrix) {
	const rounds = 3
	const a, b, c = 3.4445, -4.775, 2.0315
	Blend(x.Data, float32(1/(math.Sqrt(squaredNorm(x.Data))+1e-12)), x.Data, 0)
	for range rounds {
		s.gram.Zero(x.Cols, x.Cols)
		AddTransposedProduct(s.gram, x, x)
		s.factor.Zero(x.Cols, x.Cols)
		AddProduct(s.factor, s.gram, s.gram)
		Blend(s.factor.Data, c, s.gram.Data, b)
		for i := range x.Cols {
			s.factor.Row(i)[i] += a
		}
		s.product.Zero(x.Rows, x.Cols)
		AddProduct(s.product, x, s.factor)
		copy(x.Data, s.product.Data)
	}
}

func squaredNorm(values []float32) (sum float64) {
	for _, value := range values {
		sum += float64(value) * float64(value)
	}
	return sum
}
