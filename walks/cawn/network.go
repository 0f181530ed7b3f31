// Package cawn is the CAW-N network, which scores a pair of nodes from the
// anonymised causal walks that leave its two ends.
//
// A step is encoded by its node's position counts, the time since the step
// before, and any edge and node features. A GRU reads each walk, the walks are
// pooled by their mean or by self-attention, and an MLP gives a logit from the
// result and any side inputs that the caller gives.
//
// A [Network] is read-only and may be shared. A [Pass] belongs to one goroutine.
package cawn

import (
	"fmt"
	"math/rand/v2"

	"corvid/internal/nn"
	"corvid/storage/graph"
)

// Pool is a way to merge the walks' encodings.
type Pool string

// The pools.
const (
	Mean      Pool = "mean"
	Attention Pool = "attention"
)

// Shape sizes a network.
type Shape struct {
	// Walks is M, the number from each end; Hops is m, their greatest length.
	Walks int  `json:"walks"`
	Hops  int  `json:"hops"`
	Width int  `json:"width"`
	Pool  Pool `json:"pool"`
}

// Validate names the setting that is out of range, if one is.
func (s Shape) Validate() error {
	for _, limit := range []struct {
		flag             string
		value, low, high int
	}{
		{flag: "walks", value: s.Walks, low: 1, high: 512},
		{flag: "hops", value: s.Hops, low: 1, high: 8},
		{flag: "width", value: s.Width, low: 4, high: 512},
	} {
		if limit.value < limit.low || limit.value > limit.high {
			return fmt.Errorf("--%s is %d; give a number from %d to %d",
				limit.flag, limit.value, limit.low, limit.high)
		}
	}
	if s.Pool != Mean && s.Pool != Attention {
		return fmt.Errorf("--pool is %q; give %s or %s", s.Pool, Mean, Attention)
	}
	return nil
}

// A step's input is its role's code, then the encoding of its gap in time, then these extras.
const (
	extraSide         = 0 // -1 on a walk from the source, and 1 on one from the target
	extraDirection    = 1 // 1 if the hop ran along its event, -1 if against it, and 0 at the start
	extraEdgeFeatures = 2
	extraNodeFeatures = extraEdgeFeatures + len(graph.EdgeFeatures{})
	extraDim          = extraNodeFeatures + nodeFeatureDim
)

const (
	timeDim        = 16
	nodeFeatureDim = 6
	headWidth      = 64
)

// Network addresses CAW-N's layers within a set of weights.
type Network struct {
	Shape
	position  nn.MLP
	time      nn.Fourier
	gru       nn.GRU
	attention nn.Attention
	head      nn.MLP
}

// New adds a network to p. Its head takes that many side inputs after the pooled walks.
func New(p *nn.Params, rng *rand.Rand, shape Shape, sideInputs int) *Network {
	n := &Network{Shape: shape}
	n.position = nn.NewMLP(p, rng, shape.Hops+1, shape.Width, shape.Width)
	n.time = nn.NewFourier(p, timeDim/2, 0.1, 2)
	n.gru = nn.NewGRU(p, rng, shape.Width+timeDim+extraDim, shape.Width)
	if shape.Pool == Attention {
		n.attention = nn.NewAttention(p, rng, shape.Width)
	}
	n.head = nn.NewMLP(p, rng, shape.Width+sideInputs, headWidth, 1)
	if sideInputs > 0 {
		// The logit then corrects another, and must not start as noise.
		n.head[1].Silence(p)
	}
	return n
}

// MapSideInputs returns the map that restores weights which were saved with other side inputs. moved[i] is the
// present index of the saved side input i.
func (n *Network) MapSideInputs(moved []int) nn.InputMap {
	// The head reads the pooled walks first, and those stay where they are.
	inputs := nn.InputMap{Layer: n.head[0]}
	for i := range n.Width {
		inputs.Moved = append(inputs.Moved, i)
	}
	for _, i := range moved {
		inputs.Moved = append(inputs.Moved, n.Width+i)
	}
	return inputs
}
