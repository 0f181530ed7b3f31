package evaluate

import (
	"fmt"
	"slices"

	"corvid/ingest"
	"corvid/ingest/spool"
	"corvid/storage/graph"
)

// The kinds of account that are planted. The first two should be dropped, and the rest raised.
const (
	// Blast is one account that writes to hundreds of nodes at once.
	Blast NoiseKind = "blast"
	// Spammers are several accounts that each write to a few dozen.
	Spammers NoiseKind = "spammers"
	// Scripts touch one node by the clock.
	Scripts NoiseKind = "scripts"
	// Crawlers slowly visit nodes at random.
	Crawlers NoiseKind = "crawlers"
	// Ring is a few accounts that boost the same rare nodes.
	Ring NoiseKind = "ring"
)

// habit says how a kind of account behaves.
type habit struct {
	accounts, eventsOfEach int
	// span is the share of the stream for which an account is active.
	span float64
	// targets, if set, is how many it keeps to.
	targets int
}

var habits = map[NoiseKind]habit{
	Blast:    {accounts: 1, eventsOfEach: 500, span: 0.002},
	Spammers: {accounts: 8, eventsOfEach: 30, span: 0.0005},
	Scripts:  {accounts: 3, eventsOfEach: 150, span: 0.15, targets: 1},
	Crawlers: {accounts: 3, eventsOfEach: 100, span: 0.25},
	Ring:     {accounts: 5, eventsOfEach: 24, span: 0.04, targets: 8},
}

// plantAccounts returns the events with those of new accounts in the stream's second half, and each account's kind.
func plantAccounts(items []ingest.Item, seed uint64, kinds ...NoiseKind) ([]ingest.Item, map[string]NoiseKind) {
	p := newPlanter(items, Planting{Seed: seed})
	half := len(p.events) / 2
	for i := range p.events[:half+1] {
		p.addNodes(&p.events[i].Event)
	}
	all := slices.Clone(p.events)
	accounts := map[string]NoiseKind{}
	for _, kind := range kinds {
		h := habits[kind]
		length := int(h.span * float64(len(p.events)))
		var stretch []ingest.Item
		var targets []graph.Node
		for i := range h.accounts {
			// The members of a ring act together.
			if kind != Ring || i == 0 {
				stretch = p.events[half+p.rng.IntN(len(p.events)-half-length):][:length+1]
				targets = p.drawTargets(h.targets)
			}
			account := p.newAccount(fmt.Sprintf("planted-%s-%d", kind, i))
			accounts[account.Name] = kind
			for n := range h.eventsOfEach {
				e := stretch[p.rng.IntN(len(stretch))].Event
				e.Src, e.Dst, e.ID = account, targets[p.rng.IntN(len(targets))], ""
				if kind == Scripts {
					first, last := stretch[0].Event.Time, stretch[length].Event.Time
					e.Time = first + (last-first)/graph.Time(h.eventsOfEach)*graph.Time(n)
				}
				all = append(all, ingest.Item{Event: e})
			}
		}
	}
	mixed := make([]ingest.Item, 0, len(all))
	for _, i := range spool.ByTime(len(all), func(i int) graph.Time { return all[i].Event.Time }) {
		mixed = append(mixed, all[i])
	}
	return mixed, accounts
}

// drawTargets returns some of the known targets or, for 0, all of them.
func (p *planter) drawTargets(count int) (targets []graph.Node) {
	if count == 0 {
		return p.known[dstEnd]
	}
	for range count {
		targets = append(targets, p.drawNode(dstEnd))
	}
	return targets
}

// newAccount gives a new node the type of a real source.
func (p *planter) newAccount(id string) graph.Node {
	if nodeType := p.drawNode(srcEnd).Type; nodeType != "" {
		return graph.Node{Name: nodeType + ":" + id, Type: nodeType}
	}
	return graph.Node{Name: id}
}
