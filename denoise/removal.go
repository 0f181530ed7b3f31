package denoise

import (
	"maps"
	"slices"

	"corvid/storage/graph"
)

// Remove carries out a deletion: of its target or, if it has none, of its pair's events up to its time.
// The result is valid until the next call.
func (d *Denoiser) Remove(deletion *graph.Record) []graph.Decision {
	d.begin(deletion.Seq)
	p := deletion.Pair
	target := deletion.Target
	line := d.view.Pair(p)
	if deletion.TargetTime != nil {
		e := line.Find(*deletion.TargetTime, target)
		if e != nil && d.Verdicts.Of(target).stands() {
			d.decide(d.Verdicts.latest(e), graph.Delete, graph.Deleted, 0)
		}
		return d.decisions
	}
	// The search goes back from the newest event, and ends once it has seen all that have not been deleted already.
	counts := d.index.Counts(p)[0]
	unseen := counts.Kept + counts.Dropped + counts.Held
	for i := line.Len() - 1; i >= 0 && unseen > 0; i-- {
		e := line.At(i)
		if e.Pair() != p || !d.Verdicts.Of(e.Seq).stands() {
			continue
		}
		unseen--
		if e.Seq == target || target == 0 && e.Time <= deletion.Time {
			d.decide(d.Verdicts.latest(e), graph.Delete, graph.Deleted, 0)
		}
		if e.Seq == target {
			break
		}
	}
	slices.Reverse(d.decisions)
	return d.decisions
}

// Expire decides that the events before a time have expired. Any review of them
// ends first, so that no last published verdict is hold. The result is valid until the next call.
func (d *Denoiser) Expire(cause graph.Seq, before graph.Time) []graph.Decision {
	d.begin(cause)
	var expiring []Review
	for _, r := range d.reviews.Items {
		if r.Time < before {
			expiring = append(expiring, r)
		}
	}
	found := d.gatherEvidence(expiring, d.isOpenAndOwn)
	for i := range expiring {
		d.finish(&expiring[i], &found[i])
	}
	d.reviews.Items = without(d.reviews.Items, func(r Review) bool { return r.Time < before })
	settled := map[graph.Seq]graph.Decision{}
	for _, decision := range d.decisions {
		settled[decision.Event] = decision
	}
	d.withdrawWhere(graph.Expired, func(_ graph.Pair, since graph.Time) bool { return since < before })
	stream := d.view.Stream()
	for i := range stream.Count(before) {
		latest, justSettled := settled[stream.At(i).Seq]
		if !justSettled {
			latest = d.Verdicts.latest(stream.At(i))
		}
		d.decide(latest, graph.Expire, graph.Outlived, 0)
	}
	queue := &d.training
	queue.Ready = without(queue.Ready, func(example Example) bool { return example.Time < before })
	return d.decisions
}

// Without returns what was learned, less what refers to some nodes.
func (l Learned) Without(erased func(graph.NodeID) bool) Learned {
	touches := func(p graph.Pair) bool { return erased(p.Src) || erased(p.Dst) }
	queue := &l.TrainQueue
	queue.Ready = without(queue.Ready, func(example Example) bool { return touches(example.Pair) })
	queue.PendingRewards = without(queue.PendingRewards, func(r PendingReward) bool { return touches(r.Pick.Pair) })
	l.Labelling = Labelling{}
	l.Reviews.Items = without(l.Reviews.Items, func(r Review) bool { return touches(r.Pair) })
	l.Proof.Checks = without(l.Proof.Checks, func(c Check) bool { return touches(c.Pair) })
	l.Proof.LastSources = without(l.Proof.LastSources, erased)
	l.Runs = l.Runs.clone()
	maps.DeleteFunc(l.Runs.Open, func(v graph.NodeID, _ Run) bool { return erased(v) })
	maps.DeleteFunc(l.Runs.Suspects, func(v graph.NodeID, _ []Run) bool { return erased(v) })
	return l
}

// without returns a copy of a queue less some items. A snapshot may still be reading the queue itself.
func without[T any](queue []T, unwanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(queue), unwanted)
}
