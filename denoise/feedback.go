package denoise

import (
	"maps"
	"slices"

	"corvid/storage/graph"
)

// Overrule gives events the verdict that a user chose, for good, and learns from
// it. The result is valid until the next call.
func (d *Denoiser) Overrule(cause graph.Seq, f graph.Feedback) []graph.Decision {
	d.begin(cause)
	line := d.view.Pair(f.Pair)
	from, to := 0, line.Len()
	if f.Time == graph.Never {
		d.rules[f.Pair] = f.Verdict
	} else {
		from, to = line.Count(f.Time), line.Count(f.Time+1)
	}
	var first graph.Decision
	for _, e := range line.AppendRange(nil, from, to) {
		if standing := d.docket.standing(&e); e.Pair() == f.Pair && standing.Verdict != graph.Delete {
			if d.overrule(standing, f.Verdict); first.Event == 0 {
				first = standing
			}
		}
	}
	if f.Verdict == graph.Drop {
		d.retireInference(f.Pair, graph.UserDropped)
	}
	if first.Event != 0 && f.Src != f.Dst {
		d.learnFrom(&first, f.Verdict)
	}
	return d.decisions
}

func (d *Denoiser) overrule(was graph.Decision, verdict graph.Verdict) {
	if verdict == graph.Keep {
		d.decide(was, graph.Keep, graph.UserKept, 0)
	} else {
		d.decide(was, graph.Drop, graph.UserDropped, 1)
	}
}

// learnFrom teaches the evidence and the agent. A user's word is rare and sure, so it counts as several cases.
func (d *Denoiser) learnFrom(event *graph.Decision, verdict graph.Verdict) {
	const weight = 8
	c := d.claimOf(event)
	c.hindsight = min(c.hindsight, d.Hindsight())
	testimony := d.witness.testify(&c)
	f := d.assessor.weigh(testimony, 0)
	for i := range weight {
		k := f.likeliest
		if verdict == graph.Keep {
			k = [...]kind{proven, single}[i%2]
		}
		d.assessor.remember(k, testimony)
		d.beforeClaim().explore(c.Src, claimOption(c.Dst, f, verdict == graph.Keep))
	}
	// Before every kind has been seen, a step would only teach that all is of this one.
	if d.assessor.Studied >= leastOdds {
		d.assessor.learn(d.rng)
		d.agent.Learn(d.agentRNG)
	}
}

// Remove deletes one event of a pair or, if that is 0, all its events up to a time. The result is valid until the next call.
func (d *Denoiser) Remove(cause graph.Seq, p graph.Pair, event graph.Seq, upTo graph.Time) []graph.Decision {
	d.begin(cause)
	line := d.view.Pair(p)
	// An event that is named is most likely a recent one.
	for i := line.Len() - 1; i >= 0 && (event == 0 || len(d.decisions) == 0); i-- {
		e := line.At(i)
		if e.Seq != event && (event != 0 || e.Pair() != p || e.Time > upTo) {
			continue
		}
		if standing := d.docket.standing(e); standing.Verdict != graph.Delete {
			d.decide(standing, graph.Delete, graph.Deleted, 0)
		}
	}
	slices.Reverse(d.decisions)
	return d.decisions
}

// Without returns what was learned, less what refers to some nodes.
func (l Learned) Without(gone func(graph.NodeID) bool) Learned {
	touches := func(p graph.Pair) bool { return gone(p.Src) || gone(p.Dst) }
	l.Practice.Unstudied = slices.DeleteFunc(slices.Clone(l.Practice.Unstudied), func(d graph.Decision) bool { return touches(d.Pair) })
	l.Practice.Owed = slices.DeleteFunc(slices.Clone(l.Practice.Owed), func(o Owed) bool { return touches(o.Pick.Pair) })
	l.Rules, l.Labelling = maps.Clone(l.Rules), Labelling{}
	maps.DeleteFunc(l.Rules, func(p graph.Pair, _ graph.Verdict) bool { return touches(p) })
	return l
}
