package dqn

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestADiverseBatchIsNotFloodedByOneTransition(t *testing.T) {
	var r Replay
	for i := range 1000 {
		r.add(Transition{Key: uint64(max(0, i-500))}, false, 0)
	}
	flooded := func(diverse bool) (count int) {
		for _, drawn := range r.sample(nil, 64, diverse, rand.New(rand.NewPCG(1, 1))) {
			if drawn.Key == 0 {
				count++
			}
		}
		return count
	}
	require.LessOrEqual(t, flooded(true), 1)
	require.Greater(t, flooded(false), 20)
}

func TestTheDelayedMemoryGrowsToHalf(t *testing.T) {
	for updates, want := range map[int]int{0: capacity / 9, 10_000: capacity / 2} {
		var r Replay
		for range capacity {
			r.add(Transition{}, true, updates)
		}
		require.Len(t, r.Delayed.Items, want)
	}
}
