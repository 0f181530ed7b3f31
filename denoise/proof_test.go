package denoise

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"corvid/ingest/synthetic"
	"corvid/storage/graph"
)

func (h *harness) standing() (verdicts []graph.Verdict) {
	for _, event := range h.events {
		verdicts = append(verdicts, h.Verdicts.Of(event.Event).Verdict())
	}
	return verdicts
}

func (h *harness) countFirst(verdict graph.Verdict) (count int) {
	for _, event := range h.events {
		if event.Verdict == verdict {
			count++
		}
	}
	return count
}

func TestOnACleanStreamEachEventIsKeptAtOnce(t *testing.T) {
	h := newHarness(Config{})
	decisions := 0
	for e := range (synthetic.Network{Events: 10_000, People: 1000, Seed: 4}).All {
		decisions += len(h.eventAt(e.Src.Name, e.Dst.Name, e.Time))
	}
	require.Equal(t, len(h.events), h.countFirst(graph.Keep))
	require.Equal(t, len(h.events), decisions, "and gets no second verdict")
}

func TestPausesChangeNoVerdictThatStandsInTheEnd(t *testing.T) {
	events := synthetic.Network{Events: 7000, People: 500, Noise: 0.2, Seed: 2}.Generate()
	rng := rand.New(rand.NewPCG(1, 1))
	// Some events come a little late, and some a great deal.
	for i := 1000; i < len(events); i += 7 {
		events[i].Time = events[i-1-rng.IntN(400)].Time
	}
	run := func(pausesAfter func() bool) *harness {
		h := newHarness(Config{Seed: 1})
		for _, e := range events {
			h.eventAt(e.Src.Name, e.Dst.Name, e.Time)
			if pausesAfter() {
				h.settleAll()
				require.Zero(t, h.Verdicts.Totals.Held)
			}
		}
		h.fill(2 * h.Hindsight())
		return h
	}
	steady := run(func() bool { return false })
	paused := run(func() bool { return rng.IntN(100) == 0 })
	require.Greater(t, steady.Verdicts.Totals.Dropped, 500)
	require.Equal(t, steady.standing(), paused.standing())
	require.Equal(t, steady.classifier.Params.Weights, paused.classifier.Params.Weights)
}

// teamEvent has two people of one team of ten meet or, with some chance, any two.
func (h *harness) teamEvent(rng *rand.Rand, people int, strangers float64) (src, dst string, isStranger bool) {
	u := rng.IntN(people)
	v := u/10*10 + (u+1+rng.IntN(9))%10
	if isStranger = rng.Float64() < strangers; isStranger {
		v = (u + 10 + rng.IntN(people-20)) % people
	}
	src, dst = fmt.Sprint(u), fmt.Sprint(v)
	h.event(src, dst)
	return src, dst, isStranger
}

func TestNoiseIsDroppedOnceAllRealPairsHaveMet(t *testing.T) {
	h := newHarness(Config{})
	rng := rand.New(rand.NewPCG(2, 2))
	var isNoise []bool
	for range 14_000 {
		_, _, isStranger := h.teamEvent(rng, 300, 0.1)
		isNoise = append(isNoise, isStranger)
	}
	h.settleAll()
	var noise, caught, lost float64
	for i, verdict := range h.standing()[7000:] {
		switch {
		case isNoise[7000+i] && verdict == graph.Drop:
			caught++
			noise++
		case isNoise[7000+i]:
			noise++
		case verdict == graph.Drop:
			lost++
		}
	}
	require.Greater(t, caught/noise, 0.85)
	require.Less(t, lost, 10.0)
}

func TestDropsAreRestoredIfEventsLikeThemGoOnToRecur(t *testing.T) {
	// Strangers look just like noise for as long as a review lasts. But two in three of them meet again after that.
	h := newHarness(Config{})
	rng := rand.New(rand.NewPCG(3, 3))
	returning := map[int][2]string{}
	mostDropped := 0
	for i := range 16_000 {
		if src, dst, isStranger := h.teamEvent(rng, 500, 0.1); isStranger && rng.IntN(3) > 0 {
			returning[i+2*h.Hindsight()] = [2]string{src, dst}
		}
		if pair, due := returning[i]; due {
			h.event(pair[0], pair[1])
			h.event(pair[1], pair[0])
		}
		mostDropped = max(mostDropped, h.Verdicts.Totals.Dropped)
	}
	h.settleAll()
	require.Greater(t, mostDropped, 50)
	require.True(t, h.proof.Classes[random].Barred)
	require.Zero(t, h.Verdicts.Totals.Dropped, "those that never met again are restored too")
}

// sprayedStream returns a denoiser on a clean stream in which a newcomer has written, some times over, to 60 people.
func sprayedStream(copies int, afterwards func(h *harness, targets []string)) (h *harness, spray []graph.Decision) {
	h = newHarness(Config{})
	rng := rand.New(rand.NewPCG(5, 5))
	var targets []string
	for e := range (synthetic.Network{Events: 12_000, People: 3000, Active: 400, Seed: 4}).All {
		h.eventAt(e.Src.Name, e.Dst.Name, e.Time)
		for len(h.events) >= 9000 && len(targets) < 60 {
			known := h.view.Targets(graph.Never)
			targets = append(targets, h.index.Names.Name(known.At(rng.IntN(known.Len()))))
			for range copies {
				h.event("spammer", targets[len(targets)-1])
				spray = append(spray, h.events[len(h.events)-1])
			}
		}
	}
	afterwards(h, targets)
	h.settleAll()
	return h, spray
}

func TestASprayIsDroppedThoughItIsATinyShareOfTheStream(t *testing.T) {
	for copies := 1; copies <= 2; copies++ {
		h, spray := sprayedStream(copies, func(*harness, []string) {})
		dropped := 0
		for _, event := range spray {
			if h.Verdicts.Of(event.Event).Reason() == graph.InRun {
				dropped++
			}
		}
		require.Greater(t, dropped, len(spray)*8/10)
		require.Equal(t, dropped, h.Verdicts.Totals.Dropped, "nothing else is")
		require.Equal(t, graph.Hold, spray[len(spray)-1].Verdict, "its end never enters the clean graph")
	}
}

func TestALongSprayIsNotClearedByTheTargetsThatItPicksTwice(t *testing.T) {
	h := newHarness(Config{})
	rng := rand.New(rand.NewPCG(5, 5))
	sprayed := 0
	for e := range (synthetic.Network{Events: 12_000, People: 3000, Active: 400, Seed: 4}).All {
		h.eventAt(e.Src.Name, e.Dst.Name, e.Time)
		if len(h.events) >= 9000 && sprayed < 800 {
			known := h.view.Targets(graph.Never)
			h.event("spammer", h.index.Names.Name(known.At(rng.IntN(known.Len()))))
			sprayed++
		}
	}
	h.settleAll()
	require.InDelta(t, sprayed, h.Verdicts.Totals.Dropped, 40)
}

func TestASprayThatIsAnsweredIsRestored(t *testing.T) {
	h, _ := sprayedStream(1, func(h *harness, targets []string) {
		require.Positive(t, h.Verdicts.Totals.Dropped)
		for _, target := range targets[10:25] {
			h.event(target, "spammer")
		}
	})
	require.Zero(t, h.Verdicts.Totals.Dropped)
}

func TestAStreamIsNoLongerOneWayOncePairsAreAnsweredHoweverLate(t *testing.T) {
	h := newHarness(Config{})
	const people = 3000
	for i := range people {
		h.event(fmt.Sprint(i), fmt.Sprint(i+1))
	}
	h.fill(2 * h.Hindsight())
	require.True(t, h.isOneWay())
	for i := 0; i < people; i += 100 {
		h.event(fmt.Sprint(i+1), fmt.Sprint(i))
	}
	require.False(t, h.isOneWay())
}

func TestTheSuspectsHoldAGoodPartOfTheNoiseThatWasFound(t *testing.T) {
	var tails tailCounts
	tails.totals[oneOff] = 100
	tails.within[oneOff] = [...]int{0, 1, 2, 3, 20, 30, 40, 50}
	tails.starts = [...]float32{8, 7, 6, 5, 4, 3, 2, 1}
	suspectFrom, trustedBelow := tails.groupLimits(0.02)
	require.Equal(t, [2]float32{7, 4}, [2]float32{suspectFrom, trustedBelow})
	suspectFrom, trustedBelow = tails.groupLimits(0.4)
	require.Equal(t, [2]float32{4, 3}, [2]float32{suspectFrom, trustedBelow}, "the noise is like the untypical decoys")
}

func TestVerdictsDoNotDependOnTheNumberOfCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	judge := func() (standing []PackedVerdict) {
		h := noisyStream(20_000)
		h.apply(h.Settle(h.seq + 1))
		require.Greater(t, h.Verdicts.Totals.Dropped, 1000)
		for _, first := range h.events {
			standing = append(standing, h.Verdicts.Of(first.Event))
		}
		return standing
	}
	onOne := judge()
	runtime.GOMAXPROCS(7)
	require.Equal(t, onOne, judge())
}
