package denoise

import "corvid/storage/graph"

// Sweep goes back over events whose reviews have ended, a few in each turn. The zero value has nothing to do.
type Sweep struct {
	// The next event is the first at or after NextTime and NextEvent. The sweep ends before Until.
	NextTime  graph.Time
	NextEvent graph.Seq
	Until     graph.Time
}

// Sweeps holds those that may be under way.
type Sweeps struct {
	// CatchUp weighs the pairs that were kept while the noise among them had not been proved yet.
	CatchUp Sweep
	// Restore takes back the drops of each class that the late audit has not borne out.
	Restore [decoyClasses]Sweep
}

// reviewedUntil returns a time before which all punctual events have had their reviews.
func (d *Denoiser) reviewedUntil() graph.Time {
	for i := range d.reviews.Items {
		if r := &d.reviews.Items[i]; !r.Late {
			return min(r.Time, d.clock.Now())
		}
	}
	return d.clock.Now()
}

// startCatchingUp goes back as far as the examples in which the noise was found.
func (d *Denoiser) startCatchingUp() {
	const mostHindsights = 16
	stream := d.view.Stream()
	events := min(d.classifier.eventsInWindow(d.view.Events()), mostHindsights*d.Hindsight()) + d.Hindsight()
	from := stream.At(max(0, stream.Len()-1-events)).Time
	d.sweeps.CatchUp = Sweep{NextTime: from, Until: d.reviewedUntil()}
	for k := range d.proof.Classes {
		d.proof.Classes[k].Unconfirmed = from
	}
}

func (d *Denoiser) startRestoring(k class, from graph.Time) {
	d.sweeps.Restore[k] = Sweep{NextTime: from, Until: d.reviewedUntil()}
}

func (d *Denoiser) continueSweeps() {
	const restoredInTurn = 256
	for k := range class(decoyClasses) {
		d.advance(&d.sweeps.Restore[k], restoredInTurn, func(e *graph.Edge) {
			if latest := d.Verdicts.latest(e); latest.Reason == k.reason() && !d.hasDecided(e.Seq) {
				d.decide(latest, graph.Keep, graph.Disproved, 0)
			}
		})
	}
	if !d.proof.isDropping() {
		d.sweeps.CatchUp = Sweep{}
	}
	d.catchUp()
}

// advance visits those of a sweep's next events that are the instance's own.
func (d *Denoiser) advance(s *Sweep, events int, visit func(*graph.Edge)) {
	if *s == (Sweep{}) {
		return
	}
	stream := d.view.Stream()
	next := stream.Search(s.NextTime, s.NextEvent)
	for range events {
		if next == stream.Len() || stream.At(next).Time >= s.Until {
			*s = Sweep{}
			return
		}
		e := stream.At(next)
		if d.owns(e.Pair()) {
			visit(e)
		}
		s.NextTime = e.Time
		s.NextEvent = e.Seq + 1
		next++
	}
}

// catchUp weighs those of the sweep's next pairs that have met only once.
func (d *Denoiser) catchUp() {
	const weighedInTurn = 16
	var reviews []Review
	d.advance(&d.sweeps.CatchUp, weighedInTurn, func(e *graph.Edge) {
		_, waits := d.underReview[e.Pair().Unordered()]
		wasWeighed := d.Verdicts.Of(e.Seq).Reason() != graph.NoNoise
		if wasWeighed || waits || d.view.Pair(e.Pair()).Len() > 1 || d.hasDecided(e.Seq) {
			return
		}
		r := Review{Event: e.Seq, Pair: e.Pair(), Time: e.Time, Actor: e.Src, Since: graph.MinTime}
		r.Arrival = d.view.Events() - d.Hindsight()
		reviews = append(reviews, r)
	})
	if len(reviews) == 0 {
		return
	}
	found := d.gatherEvidence(reviews, func(*Review) bool { return true })
	for i := range reviews {
		if result := d.weigh(&reviews[i], &found[i]); result.verdict == graph.Drop {
			d.impose(&reviews[i], result)
		}
	}
}
