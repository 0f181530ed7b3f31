package evaluate

import (
	"math/rand/v2"
	"slices"

	"corvid/ingest"
	"corvid/ingest/spool"
	"corvid/storage/graph"
)

// NoiseKind is a way to make false events.
type NoiseKind string

// The kinds.
const (
	Untouched NoiseKind = "none"
	// Random joins two known nodes.
	Random NoiseKind = "random"
	// Misdirected joins an active node to a recently popular one.
	Misdirected NoiseKind = "misdirected"
	// Sprayed has one node link to many at once.
	Sprayed NoiseKind = "sprayed"
)

// NoiseKinds lists the kinds that add events.
var NoiseKinds = []NoiseKind{Random, Misdirected, Sprayed}

// Planting says what noise to add.
type Planting struct {
	Kind NoiseKind
	// Share is the number of false events for each real one.
	Share float64
	// From is the fraction of the stream that passes before the noise starts.
	From float64
	Seed uint64
}

// The two ends of an event, as indexes.
const (
	srcEnd = iota
	dstEnd
)

// planter goes through a stream in order of time, and makes false events among the nodes that it has seen so far.
type planter struct {
	Planting
	rng *rand.Rand
	// events holds the real events in order of time, and realPairs their pairs.
	events    []ingest.Item
	realPairs map[[2]string]bool
	// tick is the shortest gap between two real events. False events are whole ticks after a real one.
	tick graph.Time
	// known lists the nodes seen so far at each end of an event, and isKnown holds their names.
	known   [2][]graph.Node
	isKnown [2]map[string]bool
}

func newPlanter(items []ingest.Item, planting Planting) *planter {
	p := &planter{
		Planting:  planting,
		rng:       rand.New(rand.NewPCG(planting.Seed, 9)),
		realPairs: map[[2]string]bool{},
		tick:      graph.Never,
		isKnown:   [2]map[string]bool{{}, {}},
	}
	for _, i := range spool.ByTime(len(items), func(i int) graph.Time { return items[i].Event.Time }) {
		if !items[i].IsEvent() {
			continue
		}
		e := &items[i].Event
		if n := len(p.events); n > 0 && e.Time > p.events[n-1].Event.Time {
			p.tick = min(p.tick, e.Time-p.events[n-1].Event.Time)
		}
		p.events = append(p.events, items[i])
		p.realPairs[e.Ends()] = true
	}
	return p
}

// Plant returns the events in order of time with false ones among them, and which those are. No false event is on a
// pair that ever really meets.
func Plant(items []ingest.Item, planting Planting) (mixed []ingest.Item, planted []bool) {
	p := newPlanter(items, planting)
	all := slices.Clone(p.events)
	// due is the number of false events that the stream is short of.
	due := 0.0
	for at := range p.events {
		p.addNodes(&p.events[at].Event)
		if planting.Kind == Untouched || float64(at) < planting.From*float64(len(p.events)) {
			continue
		}
		due += planting.Share
		if due > p.rng.ExpFloat64()*p.burstSize() {
			burst := p.makeBurst(at)
			all = append(all, burst...)
			due -= float64(len(burst))
		}
	}
	// The shuffle keeps false events from always coming last among ties.
	shuffled := p.rng.Perm(len(all))
	for _, i := range spool.ByTime(len(all), func(i int) graph.Time { return all[shuffled[i]].Event.Time }) {
		mixed = append(mixed, all[shuffled[i]])
		planted = append(planted, shuffled[i] >= len(p.events))
	}
	return mixed, planted
}

func (p *planter) addNodes(e *graph.Event) {
	for end, node := range [2]graph.Node{srcEnd: e.Src, dstEnd: e.Dst} {
		if !p.isKnown[end][node.Name] {
			p.isKnown[end][node.Name] = true
			p.known[end] = append(p.known[end], node)
		}
	}
}

func (p *planter) drawNode(end int) graph.Node { return p.known[end][p.rng.IntN(len(p.known[end]))] }

// burstSize is about how many false events come together.
func (p *planter) burstSize() float64 {
	if p.Kind == Sprayed {
		return 30
	}
	return 1
}

// makeBurst returns some false events from one source, at times between the real event at and the fourth after it.
func (p *planter) makeBurst(at int) (burst []ingest.Item) {
	const spanEvents, popularDepth = 4, 3000
	src := p.drawNode(srcEnd)
	start := p.events[at].Event.Time
	span := p.events[min(at+spanEvents, len(p.events)-1)].Event.Time - start
	size := int(p.burstSize()*(0.5+p.rng.Float64()) + 0.5)
	for range size {
		e := graph.Event{Src: src, Dst: p.drawNode(dstEnd)}
		e.Time = start + p.tick*graph.Time(p.rng.Int64N(int64(span/p.tick)+1))
		// A false event borrows its details from a real one, so that they give nothing away.
		e.Details = p.events[p.rng.IntN(at+1)].Event.Details
		e.ID = ""
		if p.Kind == Misdirected {
			e.Src = p.events[at].Event.Src
			e.Dst = p.events[at-p.rng.IntN(min(at+1, popularDepth))].Event.Dst
		}
		if e.Src != e.Dst && !p.realPairs[e.Ends()] {
			burst = append(burst, ingest.Item{Event: e})
		}
	}
	return burst
}
