package nn

import (
	"math"
	"math/rand/v2"
)

// Dense is the layer y = x·W + b.
type Dense struct {
	In, Out       int
	weights, bias Block
}

// NewDense adds a layer to p, with weights drawn by Glorot's rule.
func NewDense(p *Params, rng *rand.Rand, in, out int) Dense {
	d := Dense{In: in, Out: out}
	d.weights = p.Add(uniform(rng, in*out, math.Sqrt(6/float64(in+out))))
	d.bias = p.Add(make([]float32, out))
	p.layers = append(p.layers, d)
	p.Refresh()
	return d
}

// Silence zeroes a new layer's weights, so that its output is 0 until it has learned.
func (d Dense) Silence(p *Params) {
	clear(d.weights.Of(p.Weights))
	clear(d.weights.Of(p.Average))
	p.Refresh()
}

func (d Dense) matrix(w []float32) Matrix {
	return Matrix{Rows: d.In, Cols: d.Out, Data: d.weights.Of(w)}
}

// Forward sets y (n × Out) from x (n × In).
func (d Dense) Forward(w []float32, y *Matrix, x Matrix) {
	y.Resize(x.Rows, d.Out)
	Affine(*y, x, d.matrix(w), d.bias.Of(w))
}

// Backward adds to grad and, unless it is nil, to dx, which the caller shapes and zeroes.
func (d Dense) Backward(p *Params, grad []float32, dx *Matrix, dy, x Matrix) {
	AddTransposedProduct(d.matrix(grad), x, dy)
	bias := Matrix{Rows: 1, Cols: d.Out, Data: d.bias.Of(grad)}
	multiply(&product{c: bias, b: dy, a: one, start: bias.Data})
	if dx != nil {
		AddProduct(*dx, dy, Matrix{Rows: d.Out, Cols: d.In, Data: d.weights.Of(p.transposed)})
	}
}

// one, read with no stride, is a row of ones that sums a matrix's rows.
var one = []float32{1}

// MLP is a stack of dense layers with ReLU between them.
type MLP []Dense

// NewMLP adds a network to p. The widths run from its input to its output.
func NewMLP(p *Params, rng *rand.Rand, widths ...int) MLP {
	m := make(MLP, len(widths)-1)
	for i := range m {
		m[i] = NewDense(p, rng, widths[i], widths[i+1])
	}
	return m
}

// Tape records one pass through an MLP. The zero value is ready to use.
type Tape struct {
	in    Matrix
	out   []Matrix
	delta [2]Matrix
}

// Forward returns the network's output for x. Both must stay untouched until Backward.
func (m MLP) Forward(w []float32, t *Tape, x Matrix) Matrix {
	t.in, t.out = x, Resized(t.out, len(m))
	for i, layer := range m {
		layer.Forward(w, &t.out[i], x)
		x = t.out[i]
		if i < len(m)-1 {
			ReLU(x.Data)
		}
	}
	return x
}

// Backward adds to grad and, unless it is nil, to dx, which the caller shapes and zeroes.
func (m MLP) Backward(p *Params, grad []float32, t *Tape, dx *Matrix, dy Matrix) {
	for i := len(m) - 1; i > 0; i-- {
		below := &t.delta[i%2]
		below.Zero(dy.Rows, m[i].In)
		m[i].Backward(p, grad, below, dy, t.out[i-1])
		ReLUBackward(below.Data, t.out[i-1].Data)
		dy = *below
	}
	m[0].Backward(p, grad, dx, dy, t.in)
}
