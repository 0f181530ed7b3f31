package denoise

import (
	"math"
	"slices"

	"corvid/denoise/mixture"
	"corvid/internal/nn"
	"corvid/internal/parallel"
)

const (
	// minPredictions is the number of predictions on a class that an estimate needs. With fewer, no noise is assumed.
	minPredictions = 256
	// In any wide tail, real one-off events are taken to be at most this many times as dense as repeated ones.
	repeatedCover = 3
	// Clean streams hold a few events that look just like decoys. So an estimate under shareFloor becomes 0, and
	// estimates ramp up to their full value at shareFull.
	shareFloor, shareFull = 0.04, 0.12
	// otherDecoyWeight is how much it lowers a sample's score for one class of decoy to look like another.
	otherDecoyWeight = 0.3
)

// estimate is what the tails of one class of decoy show. See package mixture for tails and their densities.
type estimate struct {
	// found is the density of the one-off events that are not real.
	found float64
	// overlap is the density of each class of decoy.
	overlap [decoyClasses]float64
}

// oddsRatios is the exponential of a LogOdds.
type oddsRatios LogOdds

func (l LogOdds) ratios() *oddsRatios {
	ratios := oddsRatios(l)
	nn.Exp(ratios[:])
	return &ratios
}

// shareEstimate is what the latest predictions say of one class of noise.
type shareEstimate struct {
	// share is that of the one-off events.
	share float32
	// suspectFrom and trustedBelow are the suspicions at which two tails of the decoys start.
	suspectFrom, trustedBelow float32
	// unevenness is how much denser the one-off events are among the less typical decoys than among the most typical.
	// It is 1 if all that look like decoys are just like them.
	unevenness float64
}

// suspicion is how much a sample looks like one class of decoy, and neither like an observed pair nor another decoy.
func (c *classifier) suspicion(ratio *oddsRatios, decoy class) float32 {
	return ratio.against(decoy, 1-c.RepeatedShare+c.RepeatedShare*ratio[repeated])
}

func (r *oddsRatios) against(decoy class, likeReference float32) float32 {
	likeOthers := r[(decoy+1)%class(decoyClasses)] + r[(decoy+2)%class(decoyClasses)]
	return r[decoy] / (likeReference + otherDecoyWeight*likeOthers)
}

// estimateShares estimates each class of noise from the latest predictions.
//
// Real events are rare among the samples that look most like decoys, so the one-off events there are mostly noise.
// There are two cautious ways to allow for the real ones, and the one that finds more noise counts.
func (c *classifier) estimateShares() (results [decoyClasses]shareEstimate) {
	var ratios [classes][]oddsRatios
	for k, predictions := range c.LogOdds {
		latest := predictions[max(0, len(predictions)-c.window()):]
		ratios[k] = make([]oddsRatios, len(latest))
		for i, odds := range latest {
			ratios[k][i] = *odds.ratios()
		}
	}
	var estimates [decoyClasses]estimate
	parallel.For(decoyClasses, func(i int) {
		k := class(i)
		if len(c.LogOdds[k]) < minPredictions || len(c.LogOdds[oneOff]) < minPredictions {
			return
		}
		tails := countTails(&ratios, k, func(r *oddsRatios) float32 { return c.suspicion(r, k) })
		estimates[k] = tails.estimateFromTail()
		if c.hasPositives() {
			others := countTails(&ratios, k, func(r *oddsRatios) float32 { return r.against(k, r[repeated]) })
			if second := others.estimateFromRepeated(); second.found > estimates[k].found {
				estimates[k] = second
			}
		}
		results[k].suspectFrom, results[k].trustedBelow = tails.groupLimits(estimates[k].found)
		results[k].unevenness = tails.unevenness()
	})
	shares := solveShares(&estimates)
	scale := min(1, mixture.MaxShare/(shares[random]+shares[misdirected]+shares[sprayed]))
	for k, share := range shares {
		ramp := max(0, share-shareFloor) * shareFull / (shareFull - shareFloor)
		results[k].share = float32(scale * min(share, ramp))
	}
	return results
}

// solveShares solves overlap·shares = found, with no share negative, by damped iteration. The classes of decoy
// resemble one another, so noise of one class also shows in the tails of the others.
func solveShares(estimates *[decoyClasses]estimate) (shares [decoyClasses]float64) {
	for range 30 {
		for k, e := range estimates {
			unexplained := e.found
			for other, share := range shares {
				if other != k {
					unexplained -= e.overlap[other] * share
				}
			}
			shares[k] = (shares[k] + max(0, unexplained)) / 2
		}
	}
	return shares
}

// estimateFromTail applies [mixture.FromTails], less one standard error. It needs no pair to repeat, but misses
// noise that is much less varied than the decoys.
func (t *tailCounts) estimateFromTail() (e estimate) {
	density := func(k class) float64 {
		return mixture.FromTails(t.share(k, mixture.Narrow), t.share(k, mixture.Wide))
	}
	e.found = density(oneOff) - t.standardError(oneOff, mixture.Narrow)/mixture.Narrow
	for other := range e.overlap {
		e.overlap[other] = max(0, density(class(other)))
	}
	return e
}

// estimateFromRepeated counts the one-off events in a tail beyond those that could be real, going by the repeated
// events there. Those hold no noise, so noise cannot shift its tails. It returns the largest estimate of any tail.
func (t *tailCounts) estimateFromRepeated() (e estimate) {
	for _, width := range [...]float64{0.2, 0.4, 0.6, 0.8, 0.9, 0.95, 0.98} {
		explained := repeatedCover * (t.share(repeated, width) + t.standardError(repeated, width))
		found := (t.share(oneOff, width) - t.standardError(oneOff, width) - explained) / (width - explained)
		if explained < width/2 && found > e.found {
			e.found = found
			for other := range e.overlap {
				e.overlap[other] = max(0, t.share(class(other), width)-explained) / (width - explained)
			}
		}
	}
	return e
}

// tailWidths lists the tails that are counted, the narrowest first.
var tailWidths = [...]float64{mixture.Narrow, 0.4, mixture.Wide, 0.6, 0.8, 0.9, 0.95, 0.98}

// tailCounts counts the samples of every class that lie in each tail of one class of decoy.
type tailCounts struct {
	within [classes][len(tailWidths)]int
	totals [classes]int
	starts [len(tailWidths)]float32
}

// countTails counts by one way to score samples.
func countTails(ratios *[classes][]oddsRatios, decoy class, scoreOf func(*oddsRatios) float32) *tailCounts {
	decoyScores := make([]float32, len(ratios[decoy]))
	for i := range decoyScores {
		decoyScores[i] = scoreOf(&ratios[decoy][i])
	}
	slices.Sort(decoyScores)
	counts := &tailCounts{}
	starts := &counts.starts
	for tail, width := range tailWidths {
		starts[tail] = mixture.TailStart(decoyScores, width)
	}
	for k, samples := range ratios {
		counts.totals[k] = len(samples)
		for i := range samples {
			score := scoreOf(&samples[i])
			for tail := len(starts) - 1; tail >= 0 && score >= starts[tail]; tail-- {
				counts.within[k][tail]++
			}
		}
	}
	return counts
}

// groupLimits returns the scores from which a pair is a suspect, and below which it is trusted. The suspects must
// hold a good part of the noise that was found, or the audits would not test it. So their tail widens where noise
// looks like the less typical decoys.
func (t *tailCounts) groupLimits(found float64) (suspectFrom, trustedBelow float32) {
	const suspectWidth, trustedWidth, leastPart = 0.4, 0.8, 0.3
	suspect := slices.Index(tailWidths[:], suspectWidth)
	for suspect < len(tailWidths)-2 && t.share(oneOff, tailWidths[suspect]) < leastPart*found {
		suspect++
	}
	trusted := max(suspect+1, slices.Index(tailWidths[:], trustedWidth))
	return t.starts[suspect], t.starts[trusted]
}

// unevenness compares the density of the one-off events in the wide tail with that in the band below it.
func (t *tailCounts) unevenness() float64 {
	const outer = 0.9
	inWide := t.share(oneOff, mixture.Wide)
	band := (t.share(oneOff, outer) - inWide) / (outer - mixture.Wide)
	return band / max(1e-9, (inWide-t.standardError(oneOff, mixture.Wide))/mixture.Wide)
}

// share returns the share of a class that lies in a tail.
func (t *tailCounts) share(k class, width float64) float64 {
	return float64(t.within[k][slices.Index(tailWidths[:], width)]) / float64(max(1, t.totals[k]))
}

func (t *tailCounts) standardError(k class, width float64) float64 {
	n := float64(max(1, t.totals[k]))
	return math.Sqrt(t.share(k, width)*n+1) / n
}
