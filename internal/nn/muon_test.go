package nn

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

// The two inputs are nearly equal, and the answer lies in their small difference.
func TestMuonLearnsFromInputsThatAreMuchAlike(t *testing.T) {
	onBothPaths(t, func(t *testing.T, _ *rand.Rand) {
		lossAfter := func(optimiser Muon) (loss float64) {
			rng := rand.New(rand.NewPCG(1, 1))
			var p Params
			var tape Tape
			net := NewMLP(&p, rng, 16, 16, 1)
			grad := p.NewGradient()
			for range 150 {
				x := randomMatrix(rng, 64, 16)
				want := make([]float32, x.Rows)
				for i := range x.Rows {
					row := x.Row(i)
					want[i] = row[1] - row[2]
					for j := 1; j < len(row); j++ {
						row[j] = row[0] + row[j]/30
					}
				}
				missOf := func(weights []float32) Matrix {
					miss := net.Forward(weights, &tape, x)
					AddScaled(miss.Data, -1, want)
					return miss
				}
				loss = squaredNorm(missOf(p.Average).Data)
				miss := missOf(p.Weights)
				net.Backward(&p, grad, &tape, nil, miss)
				optimiser.Update(&p, grad, x.Rows)
			}
			return loss
		}
		adam := Adam{Rate: 1e-2, Memory: 10}
		require.Less(t, lossAfter(Muon{Adam: adam, MatrixRate: 1e-2}), 0.8*lossAfter(Muon{Adam: adam}))
	})
}

func TestMuonLeavesAMatrixThatHadNoExample(t *testing.T) {
	var p Params
	layer := NewDense(&p, rand.New(rand.NewPCG(1, 1)), 20, 16)
	optimiser := Muon{Adam: Adam{Rate: 1e-2, Decay: 1}, MatrixRate: 1e-2}
	start := slices.Clone(layer.weights.Of(p.Weights))
	grad := p.NewGradient()
	grad[0] = 1
	optimiser.Update(&p, grad, 1)
	moved := slices.Clone(layer.weights.Of(p.Weights))
	require.Less(t, moved[0], start[0]-1e-2)
	optimiser.Update(&p, grad, 1)
	require.Equal(t, moved, layer.weights.Of(p.Weights))
}
