package denoise

import (
	"slices"

	"corvid/internal/paging"
	"corvid/storage/graph"
)

// VerdictTable holds the latest verdict on every event, and counts them by directed pair.
// Its clean view is the clean graph.
type VerdictTable struct {
	Counters
	index     *graph.Index
	packed    *paging.Table[verdictPage]
	adjacency *paging.Table[adjacency]
	details   *paging.Table[detailPage]
	shadow    bool
}

// Counters is the part of a verdict table that is not stored in the index's pages.
type Counters struct {
	Totals Totals
	// Inferred holds the pairs that are in the clean graph without a kept event, and when each was inferred.
	Inferred map[graph.Pair]graph.Time
	// Types lists the types of event, in the order of their arrival. It is only appended to.
	Types []string
	// Overruled holds the denoiser's drops that users' rules have replaced. They stand again if those are undone.
	Overruled map[graph.Seq]PackedVerdict
}

// Totals counts events by their latest verdict, and pairs in the clean graph by their origin.
type Totals struct {
	Kept     int `json:"kept"`
	Held     int `json:"held"`
	Dropped  int `json:"dropped"`
	Restored int `json:"restored" doc:"Kept events that had been dropped"`
	Deleted  int `json:"deleted"`
	Expired  int `json:"expired" doc:"Events that have passed the retention"`

	Provisional int `json:"provisional,omitempty" doc:"In a group: those above that await their owner's verdict"`

	Observed int `json:"observed_pairs" doc:"Pairs with a kept event"`
	Inferred int `json:"inferred_pairs"`
}

func newVerdictTable(index *graph.Index, shadow bool) VerdictTable {
	return VerdictTable{
		Counters:  Counters{Inferred: map[graph.Pair]graph.Time{}, Overruled: map[graph.Seq]PackedVerdict{}},
		index:     index,
		packed:    paging.NewTable(index.Pages, verdictFormat),
		adjacency: paging.NewTable(index.Pages, adjacencyFormat),
		details:   paging.NewTable(index.Pages, detailFormat),
		shadow:    shadow,
	}
}

func isEstablished(both graph.BothCounts) bool {
	return both[0].Kept > 0 || both[1].Kept > 0 || both[0].HadExpiredKeep || both[1].HadExpiredKeep
}

// precedesKept reports whether a time is before all the kept events of two nodes, of which none has expired.
func precedesKept(both graph.BothCounts, t graph.Time) bool {
	return !slices.ContainsFunc(both[:], func(c *graph.PairCounts) bool {
		return c.HadExpiredKeep || c.Kept > 0 && c.First <= t
	})
}

// Established reports whether the two nodes have a kept event, either way, or had one that expired.
func (t *VerdictTable) Established(p graph.Pair) bool { return isEstablished(t.index.Counts(p)) }

// IsInferred reports whether an inference of this time still stands.
func (t *VerdictTable) IsInferred(p graph.Pair, at graph.Time) bool {
	since, inferred := t.Inferred[p]
	return inferred && since == at
}

// changeCounts returns a pair's counts for changing, and lists the pair if it is new.
func (t *VerdictTable) changeCounts(p graph.Pair) graph.BothCounts {
	both := t.index.ChangeCounts(p)
	if !both[0].Known && !both[1].Known {
		t.addPair(p)
	}
	both[0].Known = true
	return both
}

// apply puts a decision into effect. If the pair has lost a kept event, the caller must call shrinkSpan.
func (t *VerdictTable) apply(d *graph.Decision) (lostKeptEvent bool) {
	if d.Verdict.OnEvent() {
		t.tally(d)
	}
	both := t.changeCounts(d.Pair)
	if !d.Verdict.OnEvent() {
		delete(t.Inferred, d.Pair)
		if d.Verdict == graph.Add {
			t.Inferred[d.Pair] = d.Time
		}
		t.Totals.Inferred = len(t.Inferred)
		return false
	}
	t.setVerdict(d)
	counts := both[0]
	wasEstablished := isEstablished(both)
	hadKept := counts.Kept > 0
	if d.Verdict == graph.Keep && d.Src != d.Dst && wasEstablished && precedesKept(both, d.Time) {
		// A pair is established since its earliest kept event, in whatever order they were kept.
		t.demote(d.Pair)
		t.establish(d.Pair, d.Time)
	}
	t.count(counts, d.Was, -1)
	t.count(counts, d.Verdict, 1)
	switch {
	case d.Verdict == graph.Keep && hadKept:
		counts.First = min(counts.First, d.Time)
		counts.Last = max(counts.Last, d.Time)
	case d.Verdict == graph.Keep:
		counts.First, counts.Last = d.Time, d.Time
	case d.Verdict == graph.Expire && wasEstablished:
		// Only the event that a pair is established since leaves a trace in the log, whatever has become of it.
		if d.Was == graph.Keep || t.establishedSince(d.Pair) == d.Time {
			t.establishForGood(d.Pair, d.Time)
		}
	}
	if (d.Reason == graph.Restored || d.Reason == graph.Disproved) && d.Was != graph.Keep {
		t.Totals.Restored++
	}
	if hasKept := counts.Kept > 0; hasKept != hadKept {
		t.countPair(d, both, wasEstablished, hasKept)
	}
	return d.Was == graph.Keep && d.Verdict != graph.Keep
}

func (t *VerdictTable) count(counts *graph.PairCounts, verdict graph.Verdict, change int) {
	switch verdict {
	case graph.Keep:
		counts.Kept += uint32(change)
		t.Totals.Kept += change
	case graph.Hold:
		counts.Held += uint32(change)
		t.Totals.Held += change
	case graph.Drop:
		counts.Dropped += uint32(change)
		t.Totals.Dropped += change
	case graph.Delete:
		t.Totals.Deleted += change
	case graph.Expire:
		t.Totals.Expired += change
	}
}

// countPair updates the totals of pairs and the adjacency, when a pair gains its first kept event or loses its last.
func (t *VerdictTable) countPair(d *graph.Decision, both graph.BothCounts, wasEstablished, hasKept bool) {
	change := 1
	if !hasKept {
		change = -1
		both[0].First, both[0].Last = 0, 0
	}
	t.Totals.Observed += change
	if d.Src == d.Dst {
		return
	}
	if !wasEstablished {
		t.establish(d.Pair, d.Time)
	} else if !isEstablished(both) {
		t.demote(d.Pair)
	}
}

// shrinkSpan moves a pair's first and last times inward, to those of the kept events that it still has.
func (t *VerdictTable) shrinkSpan(p graph.Pair) {
	counts := t.index.ChangeCounts(p)[0]
	if counts.Kept == 0 {
		return
	}
	line := t.index.Judged().Pair(p)
	isKept := func(i int) bool { return line.At(i).Pair() == p && t.Of(line.At(i).Seq).Verdict() == graph.Keep }
	first := line.Count(counts.First)
	last := line.Count(counts.Last+1) - 1
	// Events with one time are mostly deleted in order, so the far end of a tie is tried first. That keeps a run
	// of deletes linear.
	if tieEnd := line.Count(counts.First+1) - 1; tieEnd >= first && isKept(tieEnd) {
		first = tieEnd
	}
	if tieStart := line.Count(counts.Last); tieStart <= last && isKept(tieStart) {
		last = max(first, tieStart)
	}
	for first < last && !isKept(first) {
		first++
	}
	for first < last && !isKept(last) {
		last--
	}
	if first <= last {
		counts.First = line.At(first).Time
		counts.Last = line.At(last).Time
	}
}

// reestablish has a pair that has lost a kept event count from the earliest that it still has. It follows shrinkSpan.
// Otherwise the lost event would be the one to leave a trace when it expires, and a rebuild could lose the pair.
func (t *VerdictTable) reestablish(p graph.Pair) {
	both := t.index.Counts(p)
	if p.Src == p.Dst || !isEstablished(both) || both[0].HadExpiredKeep || both[1].HadExpiredKeep {
		return
	}
	earliest := graph.Never
	for _, counts := range both {
		if counts.Kept > 0 {
			earliest = min(earliest, counts.First)
		}
	}
	if earliest != t.establishedSince(p) {
		t.demote(p)
		t.establish(p, earliest)
	}
}

// Remember puts back a pair whose first meeting has gone from the log, as established if its verdict is Keep.
func (t *VerdictTable) Remember(p graph.Pair, at graph.Time, verdict graph.Verdict) {
	both := t.changeCounts(p)
	if verdict != graph.Keep {
		return
	}
	if p.Src != p.Dst && !isEstablished(both) {
		t.establish(p, at)
	}
	t.establishForGood(p, at)
}

// establishForGood follows the expiry of an event of an established pair.
func (t *VerdictTable) establishForGood(p graph.Pair, at graph.Time) {
	t.index.ChangeCounts(p)[0].HadExpiredKeep = true
	if p.Src == p.Dst {
		return
	}
	if at < t.establishedSince(p) {
		t.demote(p)
		t.establish(p, at)
	}
}

// EstablishedForGoodAt reports whether a pair has been established since a time that has expired.
func (t *VerdictTable) EstablishedForGoodAt(p graph.Pair, at graph.Time) bool {
	both := t.index.Counts(p)
	return (both[0].HadExpiredKeep || both[1].HadExpiredKeep) && t.establishedSince(p) == at
}
