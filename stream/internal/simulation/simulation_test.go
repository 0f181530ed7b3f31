package simulation

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"corvid/ingest"
	"corvid/ingest/kafka"
	"corvid/internal/broker"
)

var (
	seeds      = flag.Uint64("seeds", 40, "how many seeds to run")
	firstSeed  = flag.Uint64("first-seed", 0, "the seed to start from")
	memory     = flag.Int64("memory", 0, "the engine's budget in bytes; 0 is no limit")
	shrinkTime = flag.Duration("shrink", 2*time.Minute, "how long to look for the shortest run that shows a failure")
)

// longestRun only keeps a broken run from hanging.
const longestRun = 5 * time.Minute

// play carries out a run. With no cluster it leaves out the interruptions and the topics.
func play(ctx context.Context, chosen settings, steps []step, cluster *kafka.Cluster) results {
	dir := must(os.MkdirTemp("", "corvid-simulation-"))
	defer os.RemoveAll(dir)
	s := newServer(ctx, dir, chosen, cluster)
	defer s.kill()
	for _, next := range steps {
		s.apply(next)
	}
	for _, last := range []op{opCheck, opRewrite, opIdle, opCheck} {
		s.apply(step{op: last})
	}
	concluded := s.results()
	if cluster != nil {
		s.publish()
		s.checkTopics()
	}
	if len(s.model.erasedUpTo) > 0 {
		s.stop()
		s.checkFiles()
	}
	return concluded
}

// try plays a run with and without its interruptions, and returns the first thing that is wrong.
func try(ctx context.Context, chosen settings, steps []step) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case interface{ RuntimeError() }:
			err = fmt.Errorf("%v\n%s", cause, debug.Stack())
		default:
			err = fmt.Errorf("%v", cause)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, longestRun)
	defer cancel()
	embedded := must(broker.Start("127.0.0.1:0", ""))
	defer embedded.Close()
	cluster := kafka.Connect([]string{embedded.Address()}, kafka.Security{})
	defer cluster.Close()
	interrupted := play(ctx, chosen, steps, cluster)
	requireEqual("the results without and with interruptions", play(ctx, chosen, steps, nil), interrupted)
	return nil
}

// without returns the shortest list that still fails, as far as leaving out runs of elements can find it.
func without[T any](list []T, fails func([]T) bool) []T {
	for size := (len(list) + 1) / 2; size > 0; size /= 2 {
		for start := 0; start < len(list); {
			shorter := slices.Concat(list[:start], list[min(len(list), start+size):])
			if fails(shorter) {
				list = shorter
			} else {
				start += size
			}
		}
	}
	return list
}

func shrink(steps []step, fails func([]step) bool) []step {
	const mostItems = 64
	steps = without(steps, fails)
	for i := range steps {
		// A large batch is mostly needed whole, to get past the denoiser's warm-up.
		if len(steps[i].items) <= mostItems {
			steps[i].items = without(steps[i].items, func(items []ingest.Item) bool {
				trial := slices.Clone(steps)
				trial[i].items = items
				return fails(trial)
			})
		}
	}
	return without(steps, fails)
}

func TestRandomRunsAgreeWithTheModel(t *testing.T) {
	// A run spends much of its time waiting for the disk and the broker.
	const runsAtOnce, mostFailures = 12, 3
	var runs errgroup.Group
	runs.SetLimit(runsAtOnce)
	var failures atomic.Int32
	for seed := *firstSeed; seed < *firstSeed+*seeds && failures.Load() < mostFailures; seed++ {
		runs.Go(func() error {
			chosen, steps := generate(seed)
			err := try(t.Context(), chosen, steps)
			if err == nil || failures.Add(1) > mostFailures {
				return nil
			}
			deadline := time.Now().Add(*shrinkTime)
			steps = shrink(steps, func(shorter []step) bool {
				if time.Now().After(deadline) {
					return false
				}
				failure := try(t.Context(), chosen, shorter)
				err = cmp.Or(failure, err)
				return failure != nil
			})
			var run strings.Builder
			for _, s := range steps {
				fmt.Fprintf(&run, "\n  %s", s)
			}
			t.Errorf("seed %d, with %+v: %v\nThe shortest run that shows it:%s", seed, chosen, err, run.String())
			return nil
		})
	}
	check(runs.Wait())
}

// Few seeds have a labelled node that loses its events, or a late event that is deleted and then expires.
func TestRareRunsAgreeWithTheModel(t *testing.T) {
	for _, seed := range []uint64{720, 2697, 2985, 3371, 8230} {
		chosen, steps := generate(seed)
		require.NoError(t, try(t.Context(), chosen, steps), "seed %d", seed)
	}
}

func TestShrinkingFindsTheStepsThatMatter(t *testing.T) {
	_, steps := generate(1)
	needed := []step{{op: opErase, node: "x"}, {op: opErase, node: "y"}}
	steps = slices.Concat(steps[:3], needed[:1], steps[3:], needed[1:])
	shortest := shrink(steps, func(shorter []step) bool {
		has := func(node string) bool {
			return slices.ContainsFunc(shorter, func(s step) bool { return s.node == node })
		}
		return has("x") && has("y")
	})
	require.Equal(t, needed, shortest)
}
