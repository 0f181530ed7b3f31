package nn

import (
	"math"
	"math/rand/v2"
)

// Attention pools a set of rows into one: each row eᵢ becomes
// Σⱼ softmaxⱼ((eᵢ·Q₁)·eⱼ/√width)·eⱼ, and their mean passes through Q₂.
//
// Each row has a share, and the shares sum to one. A row with twice the share
// acts as two equal rows, so repeats need to be encoded only once.
type Attention struct{ query, value Dense }

// NewAttention adds a pooling layer to p.
func NewAttention(p *Params, rng *rand.Rand, width int) Attention {
	return Attention{query: NewDense(p, rng, width, width), value: NewDense(p, rng, width, width)}
}

// AttentionTape records one pooling. The zero value is ready to use.
type AttentionTape struct {
	rows, shares                  Matrix
	keys, queries, focus, weights Matrix
	mixed, out                    Matrix
	dMixed, dWeights, dQueries    Matrix
}

// Forward returns the pooled row.
func (a Attention) Forward(w []float32, t *AttentionTape, rows Matrix, shares []float32) Matrix {
	n, width := rows.Rows, rows.Cols
	t.rows, t.shares = rows, Matrix{Rows: 1, Cols: n, Data: shares}
	// Zero columns pad the keys to whole kernel tiles.
	padded := (n + 15) &^ 15
	scale := attentionScale(width)
	t.keys.Zero(width, padded)
	for j := range n {
		for k, x := range rows.Row(j) {
			t.keys.Data[k*padded+j] = x * scale
		}
	}
	a.query.Forward(w, &t.queries, rows)
	t.focus.Zero(n, padded)
	AddProduct(t.focus, t.queries, t.keys)
	for i := range n {
		focus := t.focus.Row(i)[:n]
		Softmax(focus)
		var sum float32
		for j, share := range shares {
			focus[j] *= share
			sum += focus[j]
		}
		Blend(focus, 1/sum, focus, 0)
	}
	t.weights.Zero(1, padded)
	AddProduct(t.weights, t.shares, t.focus)
	t.weights.Resize(1, n)
	t.mixed.Zero(1, width)
	AddProduct(t.mixed, t.weights, rows)
	a.value.Forward(w, &t.out, t.mixed)
	return t.out
}

// Backward adds to grad and dRows. It uses the tape up.
func (a Attention) Backward(p *Params, grad []float32, t *AttentionTape, dRows *Matrix, dy Matrix) {
	n, width := t.rows.Rows, t.rows.Cols
	t.dMixed.Zero(1, width)
	a.value.Backward(p, grad, &t.dMixed, dy, t.mixed)
	AddTransposedProduct(*dRows, t.weights, t.dMixed)
	t.dWeights.Zero(n, 1)
	AddProduct(t.dWeights, t.rows, Matrix{Rows: width, Cols: 1, Data: t.dMixed.Data})

	// The logits' gradient overwrites the focus, packed to n columns.
	dLogits := Matrix{Rows: n, Cols: n, Data: t.focus.Data[:n*n]}
	for i, share := range t.shares.Data {
		focus, out := t.focus.Row(i)[:n], dLogits.Row(i)
		var expected float32
		for j, f := range focus {
			expected += f * t.dWeights.Data[j]
		}
		share *= attentionScale(width)
		for j, f := range focus {
			out[j] = share * f * (t.dWeights.Data[j] - expected)
		}
	}
	AddTransposedProduct(*dRows, dLogits, t.queries)
	t.dQueries.Zero(n, width)
	AddProduct(t.dQueries, dLogits, t.rows)
	a.query.Backward(p, grad, dRows, t.dQueries, t.rows)
}

func attentionScale(width int) float32 { return float32(1 / math.Sqrt(float64(width))) }
