package denoise

import (
	"cmp"

	"corvid/storage/graph"
)

// Overrule gives the events in a rule's scope their verdicts, and learns from a rule on a pair. The caller must set
// the rule in Rules before the next event. The result is valid until the next call.
func (d *Denoiser) Overrule(cause graph.Seq, rule graph.Rule) []graph.Decision {
	d.begin(cause)
	if rule.Alerts {
		return nil
	}
	isOnPair := rule.Dst != graph.NoNode
	line := d.view.Stream()
	if isOnPair {
		line = d.view.Pair(rule.Pair)
	} else if rule.Src != graph.NoNode {
		line = d.view.Node(rule.Src)
	}
	var first *graph.Edge
	for i := line.Count(rule.From); i < line.Len() && line.At(i).Time <= rule.To; i++ {
		e := line.At(i)
		if isOnPair && e.Pair() != rule.Pair || !d.Verdicts.Of(e.Seq).stands() {
			continue
		}
		first = cmp.Or(first, e)
		if rule.Verdict == graph.Unjudged {
			d.undo(d.Verdicts.latest(e), &rule.Scope)
		} else {
			d.decideAsUser(d.Verdicts.latest(e), rule.Verdict)
		}
	}
	if rule.Verdict == graph.Drop && rule.To == graph.Never {
		d.withdrawWhere(graph.UserDropped, func(p graph.Pair, _ graph.Time) bool {
			return p == rule.Pair || !isOnPair && (p.Src == rule.Src || p.Dst == rule.Src)
		})
	}
	if first != nil && isOnPair && rule.Src != rule.Dst && rule.Verdict != graph.Unjudged {
		d.guard(func() { d.learnFrom(first, rule.Verdict) })
	}
	return d.decisions
}

// undo gives an event the verdict that it would have without one scope's rule.
func (d *Denoiser) undo(latest graph.Decision, scope *graph.Scope) {
	ruled := d.Rules.verdictOn(latest.Pair, latest.Time, scope)
	own, wasDropped := d.Verdicts.Overruled[latest.Event]
	switch {
	case !latest.Reason.ByUser() || ruled == latest.Verdict:
	case ruled != graph.Unjudged:
		d.decideAsUser(latest, ruled)
	case wasDropped:
		d.decide(latest, graph.Drop, own.Reason(), own.Noise())
	default:
		d.decide(latest, graph.Keep, graph.RuleUndone, 0)
	}
}

func (d *Denoiser) decideAsUser(latest graph.Decision, verdict graph.Verdict) {
	if verdict == graph.Keep {
		d.decide(latest, graph.Keep, graph.UserKept, 0)
	} else {
		d.decide(latest, graph.Drop, graph.UserDropped, 1)
	}
}

// learnFrom trains the classifier and the agent on a user's verdict. Feedback is rare and sure, so it counts as
// several examples. A kept event is an example of both classes of real event.
func (d *Denoiser) learnFrom(event *graph.Edge, verdict graph.Verdict) {
	const copies = 8
	review := Review{Pair: event.Pair(), Time: event.Time, Arrival: d.view.Events() - d.Hindsight()}
	var s describedSample
	d.newWorker().describe(&s, d.sampleOf(&review))
	predicted := d.classifier.predict(&d.classifier.tape, s.features[:], 0)
	isReal := verdict == graph.Keep
	for i := range copies {
		k := predicted.likeliest
		if isReal {
			k = [...]class{repeated, oneOff}[i%2]
		}
		d.classifier.addExample(k, s.features[:])
		d.worldAt(s.cutoff).explore(s.Src, sampleOption(s.Dst, predicted, isReal), predicted.likeliest)
	}
	// Before every class has examples, a step would only teach that everything is of this one.
	if d.classifier.Trained >= minPredictions {
		d.classifier.learn(d.rng)
		d.agent.Learn(d.agentRNG)
	}
}
