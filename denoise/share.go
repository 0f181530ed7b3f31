package denoise

import (
	"math"
	"slices"
)

// leastOdds is the number of findings before which no noise is assumed.
const leastOdds = 256

var (
	narrow, wide = knob("QN", 0.2), knob("QW", 0.5)
	extra        = knob("QX", 1)
	margin       = knob("QM", 1)
)

// estimateShares finds how much of each kind of noise the observed events hold.
//
// Real events are rare among the most decoy-like testimonies, so observed
// events found there are mostly noise, and their number gives its share. Some
// are real, the fewer the narrower the region. So the count is taken in a wide
// and a narrow region and carried on to an empty one.
func (a *assessor) estimateShares() {
	a.Shares = [decoyKinds]float32{}
	var overlap [decoyKinds][decoyKinds]float64
	var found [decoyKinds]float64
	for region := range decoyKinds {
		if len(a.Odds[region]) < leastOdds {
			continue
		}
		ranked := make([]float32, len(a.Odds[region]))
		for i, odds := range a.Odds[region] {
			ranked[i] = odds.typicalOf(region)
		}
		slices.Sort(ranked)
		floors := [2]float32{ranked[int((1-narrow)*float64(len(ranked)))], ranked[int((1-wide)*float64(len(ranked)))]}
		for k, findings := range a.Odds {
			density, standardError := densityAtTop(findings, region, floors)
			if k == int(observed) {
				found[region] = density - margin*standardError
			} else {
				overlap[region][k] = max(0, density)
			}
		}
	}
	// Kinds resemble one another, so solve overlap·shares = found, with no share negative.
	var shares [decoyKinds]float64
	for range 30 {
		for k := range shares {
			rest := found[k]
			for other, share := range shares {
				if other != k {
					rest -= overlap[k][other] * share
				}
			}
			shares[k] = (shares[k] + max(0, rest)) / 2
		}
	}
	// Noise is told from what is usual, so it cannot be nearly all that there is.
	scale := min(1, 0.9/(shares[0]+shares[1]+shares[2]))
	for k, share := range shares {
		a.Shares[k] = float32(share * scale)
	}
}

var distinct = float32(knob("DIST", 0.3))

// typicalOf ranks a finding by how much it looks like one kind, and neither observed nor another kind.
func (o Odds) typicalOf(k int) float32 {
	rest := 1.0
	for other, odds := range o {
		if other != k {
			rest += float64(distinct) * math.Exp(float64(odds))
		}
	}
	return o[k] - float32(math.Log(rest))
}

// densityAtTop returns how common the findings are at the very top of a region, relative to its own decoys.
func densityAtTop(findings []Odds, region int, floors [2]float32) (density, standardError float64) {
	var inner, outer float64
	for _, odds := range findings {
		if typical := odds.typicalOf(region); typical >= floors[0] {
			inner++
		} else if typical >= floors[1] {
			outer++
		}
	}
	n := float64(max(1, len(findings)))
	innerDensity, outerDensity := inner/n/narrow, outer/n/(wide-narrow)
	return innerDensity - extra*max(0, outerDensity-innerDensity)*narrow/wide, math.Sqrt(inner+1) / n / narrow
}
