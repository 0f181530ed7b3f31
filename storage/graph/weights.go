package graph

import "math"

// timeBias is α, the time bias of draws, in 1/ns.
type timeBias float64

// decay is how much the log of a weight falls over a gap.
func (b timeBias) decay(gap Time) float64 { return float64(b) * float64(gap) }

// biasChange is a change of α. It goes through the nodes in the order of their numbers.
type biasChange struct {
	old timeBias
	// The nodes from next on still have the old α, if the change is under way.
	next     NodeID
	underWay bool
}

// biasOf returns the α that a timeline is weighed with.
func (ix *Index) biasOf(key timelineKey) timeBias {
	if ix.biasChange.underWay && key.A >= ix.biasChange.next {
		return ix.biasChange.old
	}
	return ix.bias
}

// SetAlpha sets α, in 1/s, all at once.
func (ix *Index) SetAlpha(perSecond float64) {
	for done := false; !done; {
		done = ix.MoveAlpha(perSecond)
	}
}

// MoveAlpha does a bounded part of a change of α, and reports whether that is complete. Between two calls, each
// node's draws follow either the old α or the new. Nodes that are not in memory are weighed when they are next read.
func (ix *Index) MoveAlpha(perSecond float64) (done bool) {
	const edgesAtOnce = 1 << 16
	if !ix.biasChange.underWay {
		bias := timeBias(perSecond / 1e9)
		if bias == ix.bias {
			return true
		}
		ix.biasChange = biasChange{old: ix.bias, underWay: true}
		ix.bias = bias
	}
	nodes := max(ix.nodes.Len(), len(ix.overlays.nodes))
	for work := 0; work < edgesAtOnce && int(ix.biasChange.next) < nodes; work++ {
		v := ix.biasChange.next
		ix.biasChange.next++
		if line := ix.nodes.Peek(int(v)); line != nil {
			ix.reweigh(nodeKey(v), line)
			work += line.sealed() + len(line.tail)
		}
		if int(v) < len(ix.overlays.nodes) && ix.overlays.nodes[v] != nil {
			line := &ix.overlays.nodes[v].timeline
			ix.reweigh(nodeKey(v), line)
			work += line.sealed() + len(line.tail)
		}
	}
	ix.biasChange.underWay = int(ix.biasChange.next) < nodes
	return !ix.biasChange.underWay
}

func (ix *Index) reweigh(key timelineKey, line *timeline) {
	ix.weigh(key, line.tail, 0)
	for i, ref := range line.chunks {
		edges := ix.edgesOf(ref.chunk)
		ix.weigh(key, edges, 0)
		ref.last.logCumWeight = edges[len(edges)-1].logCumWeight
		line.chunks[i].total = ix.biasOf(key).totalAt(line.chunks, i)
	}
}

// totalAt derives a chunk's total from the one before it.
func (b timeBias) totalAt(chunks []chunkRef, i int) float64 {
	own := float64(chunks[i].last.logCumWeight)
	if i == 0 {
		return own
	}
	return logAdd(own, chunks[i-1].total-b.decay(chunks[i].last.Time-chunks[i-1].last.Time))
}

// weigh sets the logCumWeight of a chunk's edges from the given one on.
func (ix *Index) weigh(key timelineKey, edges []Edge, from int) {
	if !key.walked() {
		return
	}
	bias := ix.biasOf(key)
	for i := from; i < len(edges); i++ {
		edges[i].logCumWeight = 0
		if i > 0 {
			decay := float32(bias.decay(edges[i].Time - edges[i-1].Time))
			edges[i].logCumWeight = softPlus(edges[i-1].logCumWeight - decay)
		}
	}
}

// logAdd returns log(eᵃ + eᵇ).
func logAdd(a, b float64) float64 {
	if a < b {
		a, b = b, a
	}
	if b-a < -40 {
		return a
	}
	return a + math.Log(1+math.Exp(b-a))
}

const softPlusRange, softPlusSteps = 20, 64

// softPlusTable holds log(1 + e⁻ˣ) at even steps from 0.
var softPlusTable = func() (table [softPlusRange*softPlusSteps + 1]float32) {
	for i := range table {
		table[i] = float32(math.Log1p(math.Exp(-float64(i) / softPlusSteps)))
	}
	return table
}()

// softPlus returns log(1 + eˣ). Reading between a table's steps moves an edge's weight by under 0.01%.
func softPlus(x float32) float32 {
	steps := -x * softPlusSteps
	var above float32
	if x > 0 {
		steps = -steps
		above = x
	}
	if steps >= softPlusRange*softPlusSteps {
		return above
	}
	i := int(steps)
	return above + softPlusTable[i] + (steps-float32(i))*(softPlusTable[i+1]-softPlusTable[i])
}
