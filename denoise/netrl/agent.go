// Package netrl is the NetRL agent, which learns by Double DQN which edges a
// graph should have.
//
// The agent rebuilds a graph as sequences of edges: from the current node it
// picks the next among the options that a [World] offers. It is paid at once
// for edges of the given graph and for joining like nodes, and later for what
// its picks did for the task. An [Agent] belongs to one goroutine.
package netrl

import (
	"math/rand/v2"
	"slices"

	"corvid/internal/nn"
)

// Config shapes an agent.
type Config struct {
	// NodeCells is the width of a node's features and embedding; EdgeCells, of an option's evidence.
	NodeCells, EdgeCells int
	// Beta weighs staying with the given graph against joining like nodes.
	Beta float32
	// NoDelayedReward and NoDiversity switch those parts off, for ablations.
	NoDelayedReward, NoDiversity bool
}

// Learned is the part of an agent that a checkpoint saves.
type Learned struct {
	Params *nn.Params
	// Target is the copy of the weights that values next states.
	Target []float32
	Replay Replay
}

// Agent values edges.
type Agent struct {
	Learned
	config Config
	net    nn.MLP
	grad   []float32

	tape, probe   nn.Tape
	inputs, delta nn.Matrix
	batch         []*Transition
}

const (
	discount     = 0.1
	batchSize    = 32
	targetPeriod = 50
)

var adam = nn.Adam{Rate: 2e-3, Decay: 0.1, Memory: 200}

// New returns an untrained agent.
func New(config Config, seed uint64) *Agent {
	a := &Agent{config: config, Learned: Learned{Params: &nn.Params{}}}
	a.net = nn.NewMLP(a.Params, rand.New(rand.NewPCG(seed, 1)), a.inputCells(), 32, 16, 1)
	a.Target, a.grad = slices.Clone(a.Params.Weights), a.Params.NewGradient()
	return a
}

// Restore takes over what another agent of the same shape has learned.
func (a *Agent) Restore(saved Learned) error {
	if err := a.Params.Restore(saved.Params); err != nil {
		return err
	}
	a.Target, a.Replay = saved.Target, saved.Replay
	return nil
}

// The input is the state, [node; max and mean over the trail], then the action, [node; evidence; leave].
func (a *Agent) inputCells() int { return 4*a.config.NodeCells + a.config.EdgeCells + 1 }

// Updates returns how many batches the agent has learned from.
func (a *Agent) Updates() int { return a.Params.Steps }

// Learn takes one step on a batch from replay, if there is enough to draw from.
func (a *Agent) Learn(rng *rand.Rand) {
	if len(a.Replay.Immediate.Items) < batchSize {
		return
	}
	a.batch = a.Replay.sample(a.batch[:0], batchSize, !a.config.NoDiversity, rng)
	a.inputs.Resize(0, a.inputCells())
	a.delta.Resize(len(a.batch), 1)
	for i, t := range a.batch {
		copy(a.inputs.AddRow(), t.Input)
		a.delta.Data[i] = -(t.Reward + discount*a.nextValue(t))
	}
	nn.AddScaled(a.delta.Data, 1, a.net.Forward(a.Params.Weights, &a.tape, a.inputs).Data)
	a.net.Backward(a.Params, a.grad, &a.tape, nil, a.delta)
	adam.Update(a.Params, a.grad, len(a.batch))
	if a.Params.Steps%targetPeriod == 0 {
		copy(a.Target, a.Params.Weights)
	}
}

// nextValue is Double DQN's: the online weights choose the next action, and the target's value it.
func (a *Agent) nextValue(t *Transition) float32 {
	if len(t.Next) == 0 {
		return 0
	}
	next := nn.Matrix{Rows: len(t.Next) / a.inputCells(), Cols: a.inputCells(), Data: t.Next}
	chosen := argmax(a.net.Forward(a.Params.Weights, &a.probe, next).Data)
	return a.net.Forward(a.Target, &a.probe, next.Slice(chosen, chosen+1)).Data[0]
}

func argmax(values []float32) int { return slices.Index(values, slices.Max(values)) }
