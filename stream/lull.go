package stream

import "time"

// lull tells a stream that has gone quiet from one that is merely slow.
type lull struct {
	fixed time.Duration
	// events is the count at the last arrival, and gap the smoothed time between arrivals.
	events  uint64
	arrived time.Time
	gap     time.Duration
}

const (
	leastLull  = 5 * time.Second
	gapsInLull = 10
)

func newLull(fixed time.Duration, now time.Time) *lull { return &lull{fixed: fixed, arrived: now} }

// isQuiet takes in the number of events stored by now.
func (l *lull) isQuiet(now time.Time, events uint64) bool {
	since := now.Sub(l.arrived)
	if events != l.events {
		if l.events > 0 {
			l.gap += (since - l.gap) / 16
		}
		l.events, l.arrived = events, now
		return false
	}
	if l.fixed > 0 {
		return since >= l.fixed
	}
	return since >= max(leastLull, gapsInLull*l.gap)
}
