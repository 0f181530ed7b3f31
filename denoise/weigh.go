package denoise

import (
	"errors"
	"math"

	"github.com/sourcegraph/conc/panics"

	"corvid/internal/nn"
	"corvid/storage/graph"
)

// minNoiseToDrop is the noise below which the agent may not drop an event.
const minNoiseToDrop = 0.2

var errNotANumber = errors.New("the probability of noise is not a number")

// sureRepeats is how often chance alone does not bring a pair together again.
const sureRepeats = 3

// evidence is what the graph and the classifier say of a pair under review.
type evidence struct {
	repeats int
	// These are set for a pair with fewer than sureRepeats.
	predicted prediction
	cutoff    graph.Time
	// failure is set if the classifier panicked on the pair.
	failure *panics.Recovered
}

// gatherEvidence reads on all cores what weigh needs for those of some reviews that are wanted. That is nothing
// unless some noise is being dropped. The result is valid until the next call.
func (d *Denoiser) gatherEvidence(reviews []Review, isWanted func(*Review) bool) []evidence {
	const reviewsAtOnce = 16
	all := nn.Resized(d.evidence, len(reviews))
	d.evidence = all
	clear(all)
	if !d.proof.isDropping() {
		return all
	}
	d.onAllCores(len(reviews), reviewsAtOnce, func(w *worker, i int) {
		if isWanted(&reviews[i]) {
			all[i] = w.evidenceOn(&reviews[i])
		}
	})
	return all
}

func (w *worker) evidenceOn(r *Review) evidence {
	w.reviewEvents = w.readEventsOf(r, w.reviewEvents)
	found := evidence{repeats: w.countRepeats(r, w.reviewEvents)}
	if found.repeats < sureRepeats {
		found.failure = panics.Try(func() {
			w.describe(&w.reviewed, w.sampleOf(r))
			found.predicted = w.classifier.predict(&w.tape, w.reviewed.features[:], w.unseenShare(r))
			found.cutoff = w.reviewed.cutoff
		})
	}
	return found
}

// weigh returns what the evidence so far makes of a pair. It changes nothing, so that a pause leaves no trace. If a
// model fails, the pair is kept, since that loses nothing.
func (d *Denoiser) weigh(r *Review, found *evidence) (result outcome) {
	if run := d.runs.suspectAround(r); run != nil && d.isSpray(run) && !d.metAfter(r, run) {
		return outcome{verdict: graph.Drop, reason: graph.InRun, noise: run.noise()}
	}
	if !d.proof.isDropping() {
		return outcome{verdict: graph.Keep, reason: graph.NoNoise}
	}
	if !d.guard(func() { result = d.classify(r, found) }) {
		return outcome{verdict: graph.Keep, reason: graph.ModelFailed}
	}
	return result
}

// weighEarly is weigh for a pause. It leaves a pair that has met again kept, since that meeting may have come late.
func (d *Denoiser) weighEarly(r *Review, found *evidence) outcome {
	result := d.weigh(r, found)
	if result.reason != graph.InRun && d.countRepeats(r, d.eventsOf(r)) > 0 {
		return outcome{verdict: graph.Keep, reason: graph.Repeated}
	}
	return result
}

func (d *Denoiser) classify(r *Review, found *evidence) outcome {
	if found.failure != nil {
		panic(found.failure)
	}
	repeats := found.repeats
	if repeats >= sureRepeats {
		return outcome{verdict: graph.Keep, reason: graph.Repeated}
	}
	predicted := found.predicted
	if repeats > 0 {
		predicted.noise = d.noiseIfRepeated(predicted, repeats)
	}
	result := outcome{verdict: graph.Keep, noise: predicted.noise}
	switch {
	case math.IsNaN(float64(predicted.noise)):
		panic(errNotANumber)
	case repeats > 0 && predicted.noise < 0.5:
		result.reason = graph.Repeated
	case predicted.noise < minNoiseToDrop:
		result.reason = graph.LooksReal
	case d.wouldKeep(r.Pair, found.cutoff, predicted):
		result.reason = graph.AgentKept
	default:
		result.verdict = graph.Drop
		result.reason = predicted.likeliest.reason()
	}
	return result
}

// countRepeats counts the other times at which a pair has met, among its review's events.
func (d *Denoiser) countRepeats(r *Review, events []graph.Edge) (repeats int) {
	previous := r.Time
	for _, e := range events {
		if e.Time != previous && e.Time != r.Time && !d.Verdicts.Of(e.Seq).Verdict().IsFinal() {
			repeats++
		}
		previous = e.Time
	}
	return repeats
}

// noiseIfRepeated is Bayes' rule for a pair that has met again. Noise does so too, as often as decoys do.
func (d *Denoiser) noiseIfRepeated(p prediction, repeats int) float32 {
	const (
		leastChance        = 0.002
		leastRepeatedShare = 0.05
		// realGoesOn is about how often a real pair that has met again does so once more.
		realGoesOn = 0.5
	)
	c := d.classifier
	chance := float64(max(leastChance, d.proof.Early.Chance[p.likeliest].Value()))
	noise := float64(1-c.RepeatedShare) * p.noiseWeight * chance * math.Pow(chance/realGoesOn, float64(repeats-1))
	genuine := float64(max(leastRepeatedShare, c.RepeatedShare))
	if c.hasPositives() {
		genuine *= math.Exp(float64(p.logOdds[repeated]))
	}
	return float32(noise / (noise + genuine))
}
