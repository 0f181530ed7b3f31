package denoise

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"corvid/internal/nn"
	"corvid/storage/graph"
	"corvid/walks/features"
)

// withRatios returns a classifier whose network gives the same likelihood ratios for any features.
func withRatios(ratios [oneOff]float64) *classifier {
	c := newClassifier(0)
	weights := c.Params.Average
	clear(weights)
	// The last layer's biases come last.
	for k, ratio := range ratios {
		weights[len(weights)-classes+k] = float32(math.Log(ratio))
	}
	return c
}

func TestTheProbabilityOfNoiseFollowsBayesRule(t *testing.T) {
	x := make([]float32, featureDim)
	c := withRatios([oneOff]float64{random: 2, misdirected: 1, sprayed: 8, repeated: 0.125})
	require.Less(t, c.predict(&c.tape, x, 0).noise, float32(0.002), "a stream with no noise")

	c.Shares = [decoyClasses]float32{random: 0.2, sprayed: 0.1}
	const noise, genuine = 0.2*2 + 0.1*8, 1 - 0.2 - 0.1
	require.InDelta(t, noise/(noise+genuine), c.predict(&c.tape, x, 0).noise, 0.005)
	require.Equal(t, sprayed, c.predict(&c.tape, x, 0).likeliest)

	c.RepeatedShare = 0.8
	const tooEarly = 0.5 * 0.5 * 0.125 * 0.8 / 0.21
	require.InDelta(t, noise/(noise+genuine+tooEarly), c.predict(&c.tape, x, 0.5).noise, 0.005,
		"half the hold is unseen")

	c.LogOdds[repeated] = make([]LogOdds, minPredictions)
	require.InDelta(t, noise/(noise+genuine*4*0.125), c.predict(&c.tape, x, 0).noise, 0.005,
		"unlike the repeated pairs")
}

// sharesFound returns the estimate of a classifier that tells the classes apart well, when the one-off events hold
// some shares of noise.
func sharesFound(planted [decoyClasses]float32, rng *rand.Rand) [decoyClasses]float32 {
	draw := func(k class) (p prediction) {
		for other := range p.logOdds {
			p.logOdds[other] = float32(rng.NormFloat64()) - 3
		}
		if k < repeated {
			p.logOdds[k] += 6
		}
		return p
	}
	c := &classifier{}
	c.Trained = 3 * predictionsKept
	for k := range class(decoyClasses) {
		for range predictionsKept {
			c.addPrediction(k, draw(k))
		}
		for range int(planted[k] * predictionsKept) {
			c.addPrediction(oneOff, draw(k))
		}
	}
	for len(c.LogOdds[oneOff]) < predictionsKept {
		c.addPrediction(oneOff, draw(oneOff))
	}
	var shares [decoyClasses]float32
	for k, estimate := range c.estimateShares() {
		shares[k] = estimate.share
	}
	return shares
}

func TestTheSharesOfNoiseAreEstimatedCautiously(t *testing.T) {
	// One estimate has a standard error of about 0.03, so the test is on the mean of many.
	const runs = 20
	rng := rand.New(rand.NewPCG(1, 1))
	for _, planted := range [][decoyClasses]float32{
		{},
		{random: 0.02},
		{misdirected: 0.3},
		{random: 0.4, sprayed: 0.2},
	} {
		var mean [decoyClasses]float32
		for range runs {
			for k, share := range sharesFound(planted, rng) {
				mean[k] += share / runs
			}
		}
		for k, share := range planted {
			if share < shareFloor {
				require.Zero(t, mean[k], planted)
			} else {
				require.Less(t, mean[k], share, planted)
				require.Greater(t, mean[k], share-0.06, planted)
			}
		}
	}
}

func TestTheNewestExamplesAreKept(t *testing.T) {
	c := newClassifier(0)
	x := make([]float32, featureDim)
	for i := range examplesKept + 3 {
		x[0] = float32(i%100) / featureScale
		x[featureDim-1] = -1000
		c.addExample(random, x)
	}
	require.Len(t, c.Examples[random], examplesKept*featureDim)
	require.EqualValues(t, 3, c.Examples[random][0])
	require.EqualValues(t, -127, int8(c.Examples[random][featureDim-1]))
}

func TestInputsHoldWhatTheirNamesSay(t *testing.T) {
	require.Equal(t, 107, featureDim, "checkpoints hold weights by position")
	h := newHarness(Config{})
	// The two ends get the common partners p and q, and the path a-r-s-b.
	for _, link := range []string{"ap", "bp", "qa", "qb", "ar", "rs", "sb", "bt"} {
		h.event(link[:1], link[1:])
	}
	h.fill(600)
	held := h.event("a", "b")[0]
	h.event("p", "a")
	h.fill(20)
	s := h.sampleOfEvent(held)
	x := h.newWorker().featurizer.extract(&s)
	src := x[:endDim]
	dst := x[endDim : 2*endDim]
	pair := x[2*endDim:]

	require.Equal(t, nn.LogCount(3)-1, src[endPartners])
	require.Equal(t, nn.LogCount(4)-1, dst[endPartners])
	require.Equal(t, nn.LogCount(3), src[endBefore+sideEvents])
	require.Equal(t, float32(1), src[endBefore+sideNearestIsOut])
	require.EqualValues(t, features.Never, src[endBefore+sideRecency4])
	require.Equal(t, nn.LogCount(1), src[endEventsInHindsight])
	require.Greater(t, src[endAfter+sideRepeatIn], float32(2))
	require.EqualValues(t, features.Never, src[endAfter+sideFirstIn])
	require.EqualValues(t, features.Never, src[endAfter+sideRepeatOut])
	require.Zero(t, dst[endAfter+sideEvents])

	require.EqualValues(t, features.Never, pair[pairLastEvent])
	require.Equal(t, 2*nn.LogCount(2), pair[pairContacts])
	require.Greater(t, pair[pairContactSrc], pair[pairContactDst])
	require.Equal(t, 2*nn.LogCount(2), pair[pairCommonPartners])
	require.Equal(t, nn.LogCount(1), pair[pairPathsFromSrc+pathCount])
	require.Equal(t, float32(3)/4, pair[pairPathsFromSrc+pathPartnerShare])
	require.Equal(t, float32(3)/5, pair[pairPathsFromDst+pathPartnerShare])
	require.Equal(t, nn.LogCount(21)-3, pair[pairHindsight])
}

func TestADecoyCouldHaveBeenAHeldEvent(t *testing.T) {
	h := noisyStream(1500)
	near := h.sampleOfEvent(h.events[1200])
	w := h.newWorker()
	for k := range class(decoyClasses) {
		decoys := 0
		for range 100 {
			decoy, made := w.makeDecoy(k, &near, new([]bool))
			if !made {
				continue
			}
			decoys++
			require.NotEqual(t, decoy.Src, decoy.Dst)
			require.False(t, h.Verdicts.Established(decoy.Pair))
			require.True(t, h.view.Knows(decoy.Src, decoy.time+1) && h.view.Knows(decoy.Dst, decoy.time+1))
			require.Zero(t, (decoy.time-near.time)%h.tick, "a time off the stream's ticks would give it away")
			require.Equal(t, near.hindsight, decoy.hindsight)
			require.Equal(t, k == sprayed, len(decoy.siblings) > 0)
			require.True(t, slices.IsSortedFunc(decoy.siblings, byTime))
		}
		require.Greater(t, decoys, 90)
	}
}

func TestAClassifierThatFailsKeepsTheEvent(t *testing.T) {
	for name, damage := range map[string]func(*classifier){
		"a panic":      func(c *classifier) { c.Params.Average = nil },
		"not a number": func(c *classifier) { c.Shares[random] = float32(math.NaN()) },
	} {
		h := newHarness(Config{})
		h.fill(warmupEvents)
		h.assumeNoise()
		h.event("a", "b")
		h.event("c", "d")
		h.recovers = true
		damage(h.classifier)
		decisions := h.settleAll()
		require.Len(t, decisions, 2, name)
		require.Len(t, h.panics, 2, name)
		for _, d := range decisions {
			require.Equal(t, graph.Keep, d.Verdict, name)
			require.Equal(t, graph.ModelFailed, d.Reason, name)
			require.Zero(t, d.Noise, name)
		}
		require.False(t, h.NeedsSettling(), name)
	}
}
