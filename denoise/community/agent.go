package community

import (
	"math"
	"math/rand/v2"
	"slices"

	"corvid/internal/dqn"
	"corvid/internal/nn"
)

// chooser picks one of a unit's moves, which are in order of their gain in modularity, or its home.
type chooser interface {
	choose(l *level, unit group, home option, moves []option) option
}

type greedy struct{}

func (greedy) choose(_ *level, _ group, _ option, moves []option) option { return moves[0] }

// agent learns as it moves. Its state is the part of the partition around the unit.
type agent struct {
	*dqn.Network
	rng     *rand.Rand
	rows    nn.Matrix
	last    *dqn.Transition
	choices int
}

const (
	actionCells = 12
	// Every choice is learned from at first, and one in so many later.
	eagerChoices, learnEvery = 1500, 64
	// apprenticeship is the number of updates before which it explores freely.
	apprenticeship = 200
)

func newAgent(seed uint64, rng *rand.Rand) *agent {
	return &agent{Network: dqn.New(actionCells, false, seed), rng: rng}
}

func (a *agent) choose(l *level, unit group, home option, moves []option) option {
	a.rows.Resize(0, actionCells)
	for _, move := range moves {
		describe(a.rows.AddRow(), l, unit, home, move)
	}
	// A cluster's moves are few and large, so it is only ever asked which, not whether.
	if unit.size == 1 {
		describe(a.rows.AddRow(), l, unit, home, home)
	}
	if a.last != nil {
		a.last.Next = slices.Clone(a.rows.Data)
		a.Remember(*a.last, false)
		a.Learn(a.rng)
	}
	chosen, to := a.Choose(a.rows, max(0, 0.5-0.5*float64(a.Updates())/apprenticeship), a.rng), home
	if chosen < len(moves) {
		to = moves[chosen]
	}
	if a.choices, a.last = a.choices+1, nil; a.choices < eagerChoices || a.choices%learnEvery == 0 {
		a.last = &dqn.Transition{Key: uint64(a.choices), Input: slices.Clone(a.rows.Row(chosen)), Reward: reward(l, unit, home, to)}
	}
	return to
}

// reward is the rise in modularity density, in units of the mean weight at a
// node, and squashed so that a few small communities do not drown the rest.
func reward(l *level, unit group, home, to option) float32 {
	worth := func(o option) float64 { return o.rest.joined(unit, o.weight).density() - o.rest.density() }
	return squash(100 * (worth(to) - worth(home)) * l.size / l.volume)
}

func squash(x float64) float32 { return float32(math.Copysign(math.Log1p(math.Abs(x)), x)) / 2 }

func describe(cells []float32, l *level, unit group, home, to option) {
	mean := l.volume / l.size
	cells[0], cells[1] = squash(unit.size), squash(unit.volume/unit.size/mean)
	cells[2] = squash(10 * (l.pull(unit, to) - l.pull(unit, home)) / unit.volume)
	for i, o := range [2]option{home, to} {
		own := cells[3+4*i:]
		own[0], own[1], own[2], own[3] = float32(2*o.weight/unit.volume), squash(o.rest.size), squash(4*o.rest.density()/mean), squash(4*o.weight/unit.size/mean)
	}
	if to.id == home.id {
		cells[11] = 1
	}
}
