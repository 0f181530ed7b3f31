package denoise

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"corvid/denoise/netrl"
	"corvid/internal/nn"
	"corvid/storage/graph"
)

// doubtfulEvent returns a settled event that the classifier could not make up its mind about.
func (h *harness) doubtfulEvent(t *testing.T) graph.Decision {
	for _, event := range slices.Backward(h.events) {
		verdict := h.Verdicts.Of(event.Event)
		if verdict.Verdict() == graph.Hold || verdict.Noise() == 0 {
			continue
		}
		s := h.sampleOfEvent(event)
		s.hindsight = min(s.hindsight, h.Hindsight())
		features := h.newWorker().featurizer.extract(&s)
		if noise := h.classifier.predict(new(nn.Tape), features, 0).noise; noise > 0.45 && noise < 0.55 {
			return event
		}
	}
	t.Fatal("no event is in doubt")
	return graph.Decision{}
}

func TestFeedbackMovesTheModelsTowardsTheUsersVerdict(t *testing.T) {
	// after returns an event's probability of noise after feedback and further training, and the agent's immediate
	// rewards for picking it.
	after := func(verdict graph.Verdict) (noise float32, rewards []float32) {
		h := noisyStream(3000)
		event := h.doubtfulEvent(t)
		pending := len(h.training.PendingRewards)
		if verdict != graph.Unjudged {
			h.feedback(event, verdict)
		}
		for _, p := range h.training.PendingRewards[pending:] {
			if p.OnSample {
				require.Equal(t, event.Pair, p.Pick.Pair)
				rewards = append(rewards, p.Pick.Transition.Reward)
			}
		}
		for range 300 {
			h.classifier.learn(h.rng)
		}
		s := h.sampleOfEvent(event)
		s.hindsight = min(s.hindsight, h.Hindsight())
		return h.classifier.predict(new(nn.Tape), h.newWorker().featurizer.extract(&s), 0).noise, rewards
	}
	untold, _ := after(graph.Unjudged)
	kept, keptRewards := after(graph.Keep)
	dropped, droppedRewards := after(graph.Drop)
	require.Less(t, kept, untold-0.05)
	require.Greater(t, dropped, untold+0.05)
	require.Positive(t, slices.Min(keptRewards))
	require.Negative(t, slices.Max(droppedRewards))
}

func TestLabelsFavourEdgesBetweenLikeNodes(t *testing.T) {
	const nodes, groups = 300, 3
	h := newHarness(Config{})
	for v := range nodes {
		// Two thirds of the nodes show their group.
		if v/groups%3 > 0 {
			h.SetAttrs(graph.NodeAttrs{Node: fmt.Sprint(v), Label: fmt.Sprint(v % groups)})
		}
	}
	rng := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		u := rng.IntN(nodes)
		v := rng.IntN(nodes)
		if rng.IntN(4) > 0 {
			v += u%groups - v%groups
		}
		h.event(fmt.Sprint(u), fmt.Sprint(v))
	}
	require.Positive(t, h.labelling.HeldOut)

	// meansAt averages what labels make of the pairs whose numbers are some way apart.
	meansAt := func(apart int) (agreement, worth, advantage float32) {
		for u := range nodes {
			p := h.pair(fmt.Sprint(u), fmt.Sprint((u+apart)%nodes))
			agreement += h.withLabels(p.Src, netrl.Option{To: p.Dst, Features: make([]float32, optionDim)}).Agreement
			worth += h.labelling.worth(p)
			advantage += world{Denoiser: h.Denoiser, asOf: graph.Never}.advantage(p.Src,
				sampleOption(p.Dst, prediction{noise: 0.5}, true))
		}
		return agreement / nodes, worth / nodes, advantage / nodes
	}
	likeAgreement, likeWorth, likeAdvantage := meansAt(groups)
	unlikeAgreement, unlikeWorth, unlikeAdvantage := meansAt(groups + 1)
	require.Greater(t, likeAgreement, float32(0.5))
	require.Less(t, unlikeAgreement, float32(-0.5))
	require.Positive(t, likeWorth)
	require.Negative(t, unlikeWorth)
	require.Greater(t, likeAdvantage, unlikeAdvantage+0.3)
}

func TestTheGCNHasAtMost256Classes(t *testing.T) {
	h := newHarness(Config{})
	for v := range 300 {
		h.SetAttrs(graph.NodeAttrs{Node: fmt.Sprint(v), Label: fmt.Sprint("label", v)})
		h.event(fmt.Sprint(v), fmt.Sprint(v+1))
	}
	h.Refit()
	require.Equal(t, 256, h.labelling.Pass.LabelProbs.Cols)
}

func TestWhatWasLearnedIsNotChangedByLaterJudging(t *testing.T) {
	h := noisyStream(1200)
	// Printing follows the two pointers only if they are passed alone.
	text := func(l Learned, s Snapshot) string { return fmt.Sprint(l, *l.Classifier.Params, *l.Agent.Params, s) }
	learned := h.Learned()
	snapshot := h.Snapshot()
	want := text(learned, snapshot)
	for i := range 500 {
		h.event(fmt.Sprint("new", i%150), fmt.Sprint("new", i%70))
	}
	h.apply(h.Expire(h.seq+1, h.now))
	require.Greater(t, h.classifier.Trained, learned.Classifier.Trained)
	require.True(t, want == text(learned, snapshot))
}

func TestAnErasedNodeLeavesNoTraceInTheQueues(t *testing.T) {
	const erased = 7
	from := graph.Pair{Src: erased, Dst: 1}
	to := from.Reversed()
	other := graph.Pair{Src: 1, Dst: 2}
	learnedOn := func(pairs ...graph.Pair) Learned {
		l := Learned{Runs: Runs{}.clone()}
		queue := &l.TrainQueue
		for _, p := range pairs {
			v := max(p.Src, p.Dst)
			l.Reviews.Items = append(l.Reviews.Items, Review{Pair: p})
			l.Proof.Checks = append(l.Proof.Checks, Check{Pair: p})
			l.Proof.LastSources = append(l.Proof.LastSources, v)
			l.Runs.Open[v] = Run{}
			l.Runs.Suspects[v] = []Run{{}}
			queue.Ready = append(queue.Ready, Example{Pair: p})
			queue.PendingRewards = append(queue.PendingRewards, PendingReward{Pick: netrl.Pick{Pair: p}})
		}
		return l
	}
	all := learnedOn(from, other, to)
	labelled := all
	labelled.Labelling.Rows = map[graph.NodeID]int{erased: 0}
	require.Equal(t, learnedOn(other), labelled.Without(func(v graph.NodeID) bool { return v == erased }))
	require.Equal(t, learnedOn(from, other, to), all, "the original is left as it was")
}
