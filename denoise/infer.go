package denoise

import (
	"slices"

	"corvid/denoise/netrl"
	"corvid/storage/graph"
)

const (
	// addMargin is how clearly the agent must prefer an absent edge to leaving it out.
	addMargin = 0.05
	// At most one inferred pair stands for this many observed ones.
	observedPerInferred = 20
)

// infer withdraws inferred pairs that did not come about, and now and then
// offers the agent the likeliest new link of the node that has just acted.
func (d *Denoiser) infer(e *graph.Edge) {
	const peak, young, floor = 1.0 / 16, 30_000, 1.0 / 512
	d.expireInferences()
	length := d.view.Events()
	if d.practice.HunchDue += max(floor, peak*min(1, young/float64(length))); d.practice.HunchDue < 1 {
		return
	}
	d.practice.HunchDue--
	to, probability, found := d.hunch(e.Src, d.view.Clock()+1)
	if !found {
		return
	}
	option := hunchOption(to, probability)
	d.present().explore(e.Src, option, false)
	d.agent.Learn(d.agentRNG)

	p := d.view.Oriented(graph.Pair{Src: e.Src, Dst: to})
	room := (d.Ledger.Totals.Inferred+1)*observedPerInferred <= d.Ledger.Totals.Observed
	if _, inferred := d.Ledger.Inferred[p]; room && !inferred && d.owns(p) && d.rules[p] != graph.Drop && d.config.Judge != netrl.Threshold && d.agent.Updates() >= apprenticeship && d.present().value(e.Src, option) > addMargin {
		d.decide(graph.Decision{Pair: p, Time: d.view.Clock()}, graph.Add, graph.Likely, float32(1-probability))
	}
}

// expireInferences gives an inferred pair the task's horizon to occur, and then the time to be judged.
func (d *Denoiser) expireInferences() {
	for list := &d.docket.inferred; len(*list) > 0; *list = (*list)[1:] {
		added := &(*list)[0]
		if d.Ledger.IsInferred(added.Pair, added.Time) {
			if int(d.cause-added.Cause) < taskHorizon+d.Hindsight() {
				return
			}
			d.retireInference(added.Pair, graph.Expired)
		}
	}
}

// retireInference withdraws the pair if it is inferred, and not already withdrawn this turn.
func (d *Denoiser) retireInference(p graph.Pair, reason graph.Reason) {
	if at, inferred := d.Ledger.Inferred[p]; inferred && !slices.Contains(d.withdrawn, p) {
		d.withdrawn = append(d.withdrawn, p)
		d.decide(graph.Decision{Pair: p, Time: at}, graph.Withdraw, reason, 0)
	}
}
