package netrl

import (
	"math/rand/v2"
	"slices"

	"corvid/internal/nn"
	"corvid/storage/graph"
)

// World is the graph that the agent moves in.
type World interface {
	// Embed writes a node's features and embedding.
	Embed(dst []float32, v graph.NodeID)
	// Options appends the edges on offer at a node. Leaving them all out is always on offer too.
	Options(dst []Option, at graph.NodeID) []Option
}

// Option is an edge that the agent may pick.
type Option struct {
	To       graph.NodeID
	Evidence []float32
	// Given is set for an edge of the given graph. The agent is paid by it, but never sees it.
	Given bool
	// Agreement is +1 for equal labels, -1 for different ones, and 0 if either is unknown.
	Agreement float32
}

// Pick is one step of an episode. Its pair ends at NoNode if the agent left every edge out.
type Pick struct {
	graph.Pair
	Transition Transition
}

// trailLength is T, the number of nodes that the state pools.
const trailLength = 10

// Values returns how much more the agent values each option than leaving it
// out, at the start of a sequence. The result is valid until the agent's next call.
func (a *Agent) Values(world World, at graph.NodeID, options []Option) []float32 {
	trail := nn.Matrix{Cols: a.config.NodeCells}
	world.Embed(trail.AddRow(), at)
	values := a.net.Forward(a.Params.Average, &a.probe, a.describe(world, trail, options)).Data
	for i := range options {
		values[i] -= values[len(options)]
	}
	return values[:len(options)]
}

// describe returns a new matrix of the input for each option, and last for leaving them out.
func (a *Agent) describe(world World, trail nn.Matrix, options []Option) nn.Matrix {
	n := a.config.NodeCells
	var inputs nn.Matrix
	inputs.Zero(len(options)+1, a.inputCells())
	leave := inputs.Row(len(options))
	copy(leave, trail.Row(trail.Rows-1))
	copy(leave[n:], leave[:n])
	pooled := trail.Slice(max(0, trail.Rows-trailLength), trail.Rows)
	for i := range pooled.Rows {
		for c, x := range pooled.Row(i) {
			leave[n+c] = max(leave[n+c], x)
			leave[2*n+c] += x / float32(pooled.Rows)
		}
	}
	for i, option := range options {
		row := inputs.Row(i)
		copy(row, leave)
		world.Embed(row[3*n:4*n], option.To)
		copy(row[4*n:], option.Evidence)
	}
	if len(options) > 0 {
		copy(leave, inputs.Row(0))
	}
	leave[len(leave)-1] = 1
	return inputs
}

// Explore runs one ε-greedy sequence from a node, where the first options are
// given, and remembers its immediate rewards. The caller owes each pick a Credit.
func (a *Agent) Explore(world World, at graph.NodeID, options []Option, length int, rng *rand.Rand) []Pick {
	epsilon := max(0.3, 1-float64(a.Updates())/1000)
	trail := nn.Matrix{Cols: a.config.NodeCells}
	world.Embed(trail.AddRow(), at)
	inputs := a.describe(world, trail, options)
	picks := make([]Pick, 0, length)
	for step := range length {
		chosen := rng.IntN(inputs.Rows)
		if rng.Float64() >= epsilon {
			chosen = argmax(a.net.Forward(a.Params.Weights, &a.probe, inputs).Data)
		}
		pick := Pick{Pair: graph.Pair{Src: at, Dst: graph.NoNode}, Transition: Transition{Input: slices.Clone(inputs.Row(chosen))}}
		if chosen < len(options) {
			pick.Dst = options[chosen].To
			pick.Transition.Reward = a.pay(options[chosen])
		}
		// Leaving an edge out still moves on along it, or the agent would keep any edge that leads somewhere rich.
		if len(options) > 0 {
			at = options[chosen%len(options)].To
			world.Embed(trail.AddRow(), at)
		}
		pick.Transition.Key = graph.Mix(uint64(pick.Src), uint64(pick.Dst))
		picks = append(picks, pick)
		if step < length-1 {
			// An edge that the sequence has used would only be penalised, so it is not offered again.
			options = slices.DeleteFunc(world.Options(nil, at), func(o Option) bool {
				edge := graph.Pair{Src: at, Dst: o.To}.Unordered()
				return slices.ContainsFunc(picks, func(p Pick) bool { return p.Unordered() == edge })
			})
			inputs = a.describe(world, trail, options)
			picks[step].Transition.Next = inputs.Data
		}
		a.Replay.add(picks[step].Transition, false, a.Updates())
	}
	return picks
}

func (a *Agent) pay(o Option) float32 {
	given := float32(-1)
	if o.Given {
		given = 1
	}
	return a.config.Beta*given + (1-a.config.Beta)*o.Agreement
}

// Credit remembers a pick again, with the delayed reward that it earned on the task.
func (a *Agent) Credit(pick Pick, reward float32) {
	if !a.config.NoDelayedReward {
		pick.Transition.Reward += reward
		a.Replay.add(pick.Transition, true, a.Updates())
	}
}
