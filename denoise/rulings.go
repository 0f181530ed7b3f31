package denoise

import (
	"math"

	"corvid/internal/codec"
	"corvid/internal/paging"
	"corvid/storage/graph"
)

// Ruling is the decision that stands on one event, packed in a word. It is zero for any other record.
type Ruling uint64

const (
	reasonShift   = 3
	noiseShift    = 8
	revisionShift = 16
)

func rulingOf(d *graph.Decision) Ruling {
	if d.Verdict == graph.Expire {
		return Ruling(graph.Expire)
	}
	return Ruling(d.Verdict) | Ruling(d.Reason)<<reasonShift | Ruling(math.Round(float64(d.Noise)*255))<<noiseShift | Ruling(d.Revision)<<revisionShift
}

// Verdict returns the verdict that stands.
func (r Ruling) Verdict() graph.Verdict { return graph.Verdict(r % (1 << reasonShift)) }

// Reason returns its reason.
func (r Ruling) Reason() graph.Reason { return graph.Reason(uint8(r) >> reasonShift) }

// Noise returns its probability of noise, to within 0.002.
func (r Ruling) Noise() float32 { return float32(uint8(r>>noiseShift)) / 255 }

// Revision returns its revision.
func (r Ruling) Revision() uint64 { return uint64(r >> revisionShift) }

// stands reports whether the event has been judged, and is still in the graph.
func (r Ruling) stands() bool { return r.Verdict() != graph.Unjudged && !r.Verdict().IsFinal() }

// isProvisional reports whether the verdict only fills in until the pair's owner gives one.
func (r Ruling) isProvisional() bool { return r.stands() && r.Revision() == 0 }

const rulingsInPage = 512

type rulingPage [rulingsInPage]Ruling

// A page is saved as runs. Each ruling is written as its difference in bits from the last, which shares most of its revision.
var rulingFormat = paging.Format[rulingPage]{
	Kind: 'R',
	Size: func(*rulingPage) int { return 8 * rulingsInPage },
	Encode: func(e *codec.Encoder, _ int, page *rulingPage) {
		var previous Ruling
		for i := 0; i < len(page); {
			start := i
			for i < len(page) && page[i] == page[start] {
				i++
			}
			if change := uint64(page[start]^previous) << 1; i-start == 1 {
				e.Uint(change)
			} else {
				e.Uint(change | 1)
				e.Count(i - start)
			}
			previous = page[start]
		}
	},
	Decode: func(d *codec.Decoder, _ int, page *rulingPage) {
		var ruling Ruling
		for i := 0; i < len(page) && d.More(); {
			change, run := d.Uint(), 1
			if ruling ^= Ruling(change >> 1); change&1 != 0 {
				run = d.UpTo(len(page) - i)
			}
			for ; run > 0; i, run = i+1, run-1 {
				page[i] = ruling
			}
		}
	},
}

// Ruling returns the decision that stands on an event.
func (l *Ledger) Ruling(event graph.Seq) Ruling {
	return l.rulings.Get(int(event / rulingsInPage))[event%rulingsInPage]
}

// latest returns as much of a judged event's latest decision as the next one needs.
func (l *Ledger) latest(e *graph.Edge) graph.Decision {
	r := l.Ruling(e.Seq)
	return graph.Decision{Event: e.Seq, Pair: e.Pair(), Time: e.Time, Verdict: r.Verdict(), Reason: r.Reason(), Noise: r.Noise(), Revision: r.Revision()}
}

func (l *Ledger) rule(d *graph.Decision) {
	r := &l.rulings.Change(int(d.Event / rulingsInPage))[d.Event%rulingsInPage]
	if r.isProvisional() {
		l.Totals.Provisional--
	}
	if *r = rulingOf(d); r.isProvisional() {
		l.Totals.Provisional++
	}
}
