package denoise

import (
	"slices"

	"corvid/storage/graph"
)

// Review is a new pair that waits for hindsight. Until it has had that, the verdicts on its events may change.
type Review struct {
	// Event is the one that opened the review, with its Pair and Time.
	Event graph.Seq
	graph.Pair
	Time graph.Time
	// Actor is the end that made the event.
	Actor graph.NodeID
	// Arrival counts the events that had been judged by then, and Since is the time that the stream agreed on.
	Arrival int
	Since   graph.Time
	// Late is set if much of the stream is later than the event. Such a pair is not held, and no pause touches it,
	// since the pairs ahead of it in the queue would see that.
	Late bool
	// Trains is set if the classifier is to learn from the pair.
	Trains bool
}

// ReviewQueue lists the reviews in the order of their arrival. No item is changed in place.
type ReviewQueue struct {
	Items []Review
	// Closed lists the events of those that ended before their time.
	Closed map[graph.Seq]bool
	// Paused is the arrival up to which a pause has given verdicts. UpToDate is set until another pause is needed.
	Paused   int
	UpToDate bool
}

const (
	// eventsInReview is the number of events at which a pair is kept without waiting any longer.
	eventsInReview = 32
	// lateEvents is how many later events make an event late. It is below the distance of the features' cutoff.
	lateEvents = maxSpray / 2
	// mostEventsEarly is how much sooner a review may end, to be weighed along with others. Added to lateEvents it is
	// still below that distance, so none of them reads a verdict that another is about to change.
	mostEventsEarly = 128
)

// outcome is what a review makes of a pair.
type outcome struct {
	verdict graph.Verdict
	reason  graph.Reason
	noise   float32
}

// Hindsight returns the number of events for which a new pair is reviewed, unless Settle is set.
func (d *Denoiser) Hindsight() int {
	return max(1, min(max(2000, 2*d.view.Nodes()), d.view.Stream().Len()/8, 500_000))
}

// unseenShare returns the share of a review that is still to come.
func (d *Denoiser) unseenShare(r *Review) float64 {
	waited := float64(d.view.Events() - r.Arrival)
	switch now := d.clock.Now(); {
	case d.config.Settle == 0:
		return max(0, 1-waited/float64(d.Hindsight()))
	case r.Since > now:
		// The stream has not agreed to the event's time. If it never does, the event must not hold up the rest.
		return max(0, 1-waited/(2*graph.ClockQuorum))
	default:
		return max(0, 1-float64(now-r.Since)/float64(d.config.Settle))
	}
}

func (d *Denoiser) newReview(e *graph.Edge) Review {
	stream := d.view.Stream()
	return Review{
		Event:   e.Seq,
		Pair:    e.Pair(),
		Time:    e.Time,
		Actor:   d.actorOf(e.Pair()),
		Arrival: d.view.Events(),
		Since:   max(d.clock.Now(), e.Time),
		Late:    stream.Len() > lateEvents && stream.At(stream.Len()-lateEvents).Time > e.Time,
	}
}

func (d *Denoiser) openReview(r Review) {
	d.reviews.Items = append(d.reviews.Items, r)
	d.underReview[r.Unordered()] = r
}

// closeReview ends a review before its time.
func (d *Denoiser) closeReview(r *Review) {
	if d.reviews.Closed == nil {
		d.reviews.Closed = map[graph.Seq]bool{}
	}
	d.reviews.Closed[r.Event] = true
	delete(d.underReview, r.Unordered())
}

func (d *Denoiser) isOpen(r *Review) bool { return !d.reviews.Closed[r.Event] }

func (d *Denoiser) isOpenAndOwn(r *Review) bool { return d.isOpen(r) && d.owns(r.Pair) }

// Reviews counts those in the queue.
func (d *Denoiser) Reviews() int { return len(d.reviews.Items) }

// oldestArrival returns the arrival of the review that ends next.
func (d *Denoiser) oldestArrival() int {
	if len(d.reviews.Items) == 0 {
		return d.view.Events()
	}
	return d.reviews.Items[0].Arrival
}

// indexReviews rebuilds underReview from the queue.
func (d *Denoiser) indexReviews() {
	clear(d.underReview)
	for _, r := range d.reviews.Items {
		if d.isOpen(&r) {
			d.underReview[r.Unordered()] = r
		}
	}
}

// finishDueReviews gives their last verdicts to the pairs that have had their hindsight.
func (d *Denoiser) finishDueReviews(current graph.Pair) {
	due := d.reviews.Items[:d.countDueReviews(current)]
	if len(due) == 0 {
		return
	}
	found := d.gatherEvidence(due, d.isOpenAndOwn)
	for i := range due {
		r := &due[i]
		d.reviews.Items = d.reviews.Items[1:]
		if r.Trains {
			d.queueExample(r)
		}
		d.finish(r, &found[i])
	}
}

// countDueReviews counts those at the head of the queue that end in this turn. While the classifier weighs them, the
// first that is due takes along those that nearly are, so that there is work for every core.
func (d *Denoiser) countDueReviews(current graph.Pair) (count int) {
	const mostUnseen = 1.0 / 32
	var unseen float64
	for ; count < len(d.reviews.Items); count++ {
		r := &d.reviews.Items[count]
		// The current event's pair waits a turn, by when that event's first verdict will have been applied.
		if d.unseenShare(r) > unseen || r.Unordered() == current.Unordered() && d.isOpen(r) {
			break
		}
		if count == 0 && d.config.Settle == 0 && d.proof.isDropping() {
			unseen = min(mostUnseen, mostEventsEarly/float64(d.Hindsight()))
		}
	}
	return count
}

// finish ends a review that is leaving the queue.
func (d *Denoiser) finish(r *Review, found *evidence) {
	defer d.runs.forgetEnded(r)
	if !d.isOpen(r) {
		delete(d.reviews.Closed, r.Event)
		return
	}
	delete(d.underReview, r.Unordered())
	if !d.owns(r.Pair) {
		return
	}
	result := d.weigh(r, found)
	stood := d.impose(r, result)
	if stood && result.verdict == graph.Keep {
		d.restoreEarlier(r)
	}
}

// Settle gives every pair under review a verdict with the hindsight there is. It is for a stream that has ended or
// gone quiet. The reviews stay open, so if the stream goes on, they end as they would have. The result is valid
// until the next call.
func (d *Denoiser) Settle(cause graph.Seq) []graph.Decision {
	const reviewsAtOnce = 4096
	d.begin(cause)
	d.adoptHeld()
	queue := &d.reviews
	byArrival := func(r Review, arrival int) int { return r.Arrival - arrival }
	first, _ := slices.BinarySearchFunc(queue.Items, queue.Paused+1, byArrival)
	isWanted := func(r *Review) bool { return !r.Late && d.isOpenAndOwn(r) }
	for part := range slices.Chunk(queue.Items[first:], reviewsAtOnce) {
		found := d.gatherEvidence(part, isWanted)
		for i := range part {
			if r := &part[i]; isWanted(r) {
				d.impose(r, d.weighEarly(r, &found[i]))
			}
		}
	}
	queue.Paused = d.view.Events()
	queue.UpToDate = true
	return d.decisions
}

// NeedsSettling reports whether Settle could change a verdict.
func (d *Denoiser) NeedsSettling() bool { return !d.reviews.UpToDate && d.Verdicts.Totals.Held > 0 }

// adoptHeld makes sure that each held event has an open review, which the next pause will come to. One that was held
// by another instance, or under format 2, may have none.
func (d *Denoiser) adoptHeld() {
	stream := d.view.Stream()
	var orphans []Review
	left := d.Verdicts.Totals.Held
	for i := stream.Len() - 1; i >= 0 && left > 0; i-- {
		e := stream.At(i)
		if d.Verdicts.Of(e.Seq).Verdict() != graph.Hold {
			continue
		}
		left--
		r, found := d.underReview[e.Pair().Unordered()]
		isCovered := found && !r.Late && r.Event <= e.Seq
		if isCovered {
			d.reviews.Paused = min(d.reviews.Paused, r.Arrival-1)
		} else if d.owns(e.Pair()) {
			orphans = append(orphans, d.newReview(e))
		}
	}
	for _, r := range slices.Backward(orphans) {
		if open, found := d.underReview[r.Unordered()]; found && open.Arrival == r.Arrival && open.Event < r.Event {
			continue
		} else if found {
			d.closeReview(&open)
		}
		r.Late = false
		d.openReview(r)
		d.reviews.Paused = min(d.reviews.Paused, r.Arrival-1)
	}
}

// eventsOf returns the events that have come since a review opened, in order of time, and valid until the next call.
func (d *Denoiser) eventsOf(r *Review) []graph.Edge {
	d.pairEvents = d.readEventsOf(r, d.pairEvents)
	return d.pairEvents
}

// readEventsOf is eventsOf in the memory of a caller's buffer.
func (d *Denoiser) readEventsOf(r *Review, buffer []graph.Edge) []graph.Edge {
	line := d.view.Pair(r.Pair)
	at := line.Search(r.Time, r.Event)
	near := line.AppendRange(buffer[:0], at-eventsInReview, at+2*eventsInReview)
	return slices.DeleteFunc(near, func(e graph.Edge) bool { return e.Seq < r.Event })
}

// impose gives a review's events an outcome, and reports whether any of them stands under no user's rule.
func (d *Denoiser) impose(r *Review, result outcome) (stood bool) {
	for _, e := range d.eventsOf(r) {
		standing := d.Verdicts.Of(e.Seq)
		if !standing.stands() || standing.Reason().ByUser() {
			continue
		}
		stood = true
		if !result.agreesWith(standing) {
			d.decide(d.Verdicts.latest(&e), result.verdict, result.reason, result.noise)
		}
	}
	return stood
}

// agreesWith reports whether a new decision would add nothing to the one that stands.
func (o outcome) agreesWith(standing PackedVerdict) bool {
	if standing.Verdict() != o.verdict {
		return false
	}
	switch standing.Reason() {
	case graph.Established, graph.Repeated:
		return true
	case graph.NoNoise:
		return o.reason == graph.NoNoise || o.reason == graph.Repeated
	}
	return standing.Reason() == o.reason && standing.Noise() == roundNoise(o.noise)
}

// restoreEarlier keeps the events that a pair lost before a review. A drop that a user ordered stands.
func (d *Denoiser) restoreEarlier(r *Review) {
	counts := d.index.Counts(r.Pair)
	dropped := counts[0].Dropped + counts[1].Dropped
	line := d.view.Pair(r.Pair)
	for i := 0; dropped > 0 && i < line.Len(); i++ {
		latest := d.Verdicts.latest(line.At(i))
		if latest.Verdict != graph.Drop {
			continue
		}
		dropped--
		if latest.Event < r.Event && !latest.Reason.ByUser() && !d.hasDecided(latest.Event) {
			d.decide(latest, graph.Keep, graph.Restored, 0)
		}
	}
}
