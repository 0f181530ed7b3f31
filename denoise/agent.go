package denoise

import (
	"math"

	"corvid/denoise/netrl"
	"corvid/internal/nn"
	"corvid/storage/graph"
)

// PendingReward is a pick of the agent's that waits for its delayed reward.
type PendingReward struct {
	Pick netrl.Pick
	// Clock is the stream's when the pick was made. It is paid once the stream has had Due events.
	Clock graph.Time
	Due   int
	// OnSample is set if the edge picked was an observed event or a decoy. Class is the noise that it was most like.
	OnSample bool
	Class    int
}

const (
	episodeLength = 3
	// partnersShown bounds the options at each step of an episode after the first.
	partnersShown = 3

	// recentEvents is the stretch of stream in which a node's recent events are counted.
	recentEvents       = 1000
	mostPendingRewards = 4096

	// Until the agent has had this many updates, a threshold decides in its place.
	warmupUpdates = 500
)

// The agent's inputs on a node. Counts are on a log scale.
const (
	nodeEvents = iota
	nodePartners
	// nodeRecentEvents counts the node's among the stream's last recentEvents events.
	nodeRecentEvents
	// nodeIdle counts the stream's events since the node's last.
	nodeIdle
	// Flags on its last event.
	nodeLastIsOut
	nodeLastIsFirst

	nodeDim
)

// The agent's inputs on an option.
const (
	// One of these two flags is set. The unnamed inputs are always 0, and keep the places of stored weights.
	optionIsSample = iota
	_
	optionIsPartner
	// The classifier's probability that a sample is noise.
	optionNoise
	optionNoiseLogit
	_
	_
	// How well the labels of the two ends agree.
	optionAgreement

	optionDim
)

func sampleOption(to graph.NodeID, predicted prediction, isReal bool) netrl.Option {
	return netrl.Option{To: to, Given: isReal, Features: []float32{
		optionIsSample:   1,
		optionNoise:      6*predicted.noise - 3,
		optionNoiseLogit: squashedLogit(float64(predicted.noise)),
		optionAgreement:  0,
	}}
}

func partnerOption(to graph.NodeID) netrl.Option {
	return netrl.Option{To: to, Given: true, Features: []float32{optionIsPartner: 1, optionAgreement: 0}}
}

func squashedLogit(p float64) float32 { return float32(math.Log((p+0.01)/(1.01-p))) / 2 }

// wouldKeep reports whether the agent keeps a sample.
func (d *Denoiser) wouldKeep(p graph.Pair, cutoff graph.Time, predicted prediction) bool {
	if !d.agentDecides() {
		return predicted.noise < 0.5
	}
	return d.worldAt(cutoff).advantage(p.Src, sampleOption(p.Dst, predicted, true)) > 0
}

func (d *Denoiser) agentDecides() bool {
	return d.config.Variant != netrl.Threshold && d.agent.Updates() >= warmupUpdates
}

// runEpisode runs an episode that opens with a sample. The agent never decides on samples below minNoiseToDrop, so
// it trains on only one in eight of those that are far below.
func (d *Denoiser) runEpisode(s *describedSample, predicted prediction, isReal bool) {
	if predicted.noise > minNoiseToDrop/3 || d.agentRNG.IntN(8) == 0 {
		d.worldAt(s.cutoff).explore(s.Src, sampleOption(s.Dst, predicted, isReal), predicted.likeliest)
	}
}

// payRewards credits the picks that the late audit's time has passed on. Keeping a sample pays by how much more it
// went on to recur than decoys do. Any other edge pays if it recurred at all.
func (d *Denoiser) payRewards() {
	queue := &d.training
	for len(queue.PendingRewards) > 0 && queue.PendingRewards[0].Due <= d.view.Events() {
		due := &queue.PendingRewards[0]
		queue.PendingRewards = queue.PendingRewards[1:]
		recurred := d.hasMetSince(due.Pick.Pair, due.Clock)
		reward := nn.Indicator(recurred)
		if due.OnSample {
			reward = d.proof.keepReward(class(due.Class), recurred)
		}
		d.agent.Credit(due.Pick, reward+d.labelling.worth(due.Pick.Pair))
	}
}

// world is the graph that the agent moves in.
type world struct {
	*Denoiser
	// asOf is the time at which the nodes' inputs are read.
	asOf graph.Time
}

// worldAt returns the world at a sample's cutoff. That is earlier than the sample and any spray around it, since only
// observed events leave a trace there, which would give decoys away.
func (d *Denoiser) worldAt(cutoff graph.Time) world { return world{Denoiser: d, asOf: cutoff} }

// explore runs an episode whose first option is a sample, and queues its delayed rewards.
func (w world) explore(at graph.NodeID, first netrl.Option, likeliest class) {
	options := []netrl.Option{w.withLabels(at, first)}
	picks := w.agent.Explore(w, at, options, episodeLength, w.agentRNG)
	if len(w.training.PendingRewards) >= mostPendingRewards {
		return
	}
	for step, pick := range picks {
		w.training.PendingRewards = append(w.training.PendingRewards, PendingReward{
			Pick:     pick,
			Clock:    w.view.Clock(),
			Due:      w.view.Events() + lateHindsights*w.Hindsight(),
			OnSample: step == 0 && pick.Dst != graph.NoNode,
			Class:    int(likeliest),
		})
	}
}

// advantage is how much the agent prefers an edge to leaving it out.
func (w world) advantage(at graph.NodeID, option netrl.Option) float32 {
	return w.agent.Advantage(w, at, w.withLabels(at, option))
}

// Embed writes the agent's inputs on a node.
func (w world) Embed(dst []float32, v graph.NodeID) {
	clear(dst)
	line := w.view.Node(v)
	events := line.Count(w.asOf)
	if events == 0 {
		return
	}
	stream := w.view.Stream()
	now := stream.Count(w.asOf)
	last := line.At(events - 1)
	recent := events - line.Count(stream.At(max(0, now-recentEvents)).Time)
	dst[nodeEvents] = nn.LogCount(events) / 2
	dst[nodePartners] = nn.LogCount(len(w.Verdicts.partnersBefore(v, w.asOf))) / 2
	dst[nodeRecentEvents] = nn.LogCount(recent) / 2
	dst[nodeIdle] = nn.LogCount(now-stream.Count(last.Time)) / 4
	dst[nodeLastIsOut] = nn.Indicator(last.Src == v) / 2
	dst[nodeLastIsFirst] = nn.Indicator(last.First) / 2
}

// Options offers a node's latest partners.
func (w world) Options(dst []netrl.Option, at graph.NodeID) []netrl.Option {
	partners := w.Verdicts.partnersBefore(at, w.asOf)
	for _, p := range partners[max(0, len(partners)-partnersShown):] {
		dst = append(dst, w.withLabels(at, partnerOption(p.node)))
	}
	return dst
}
