package denoise

import (
	"slices"
	"sort"

	"corvid/internal/codec"
	"corvid/internal/paging"
	"corvid/storage/graph"
)

// circle lists every node that one has been paired with.
type circle struct {
	// partners are those that it is established with, in order of time.
	partners []partner
	// strangers are the rest, the newest last.
	strangers []graph.NodeID
}

// partner is a node that another has had a kept event with, since the time of the first to be kept.
type partner struct {
	node  graph.NodeID
	since graph.Time
}

const partnerBytes = 16

var circleFormat = paging.Format[circle]{
	Kind: 'C',
	Size: func(c *circle) int { return 48 + partnerBytes*cap(c.partners) + 4*cap(c.strangers) },
	Encode: func(e *codec.Encoder, v int, c *circle) {
		e.Count(len(c.partners))
		var previous graph.Time
		for _, p := range c.partners {
			e.Int(int64(p.node) - int64(v))
			e.Gap(int64(p.since - previous))
			previous = p.since
		}
		for _, stranger := range c.strangers {
			e.Int(int64(stranger) - int64(v))
		}
	},
	Decode: func(d *codec.Decoder, v int, c *circle) {
		c.partners = make([]partner, d.Count())
		var previous graph.Time
		for i := range c.partners {
			c.partners[i] = partner{graph.NodeID(int64(v) + d.Int()), previous + graph.Time(d.Gap())}
			previous = c.partners[i].since
		}
		for d.More() {
			c.strangers = append(c.strangers, graph.NodeID(int64(v)+d.Int()))
		}
	},
}

func (c *circle) partnersBefore(t graph.Time) []partner {
	if n := len(c.partners); n == 0 || c.partners[n-1].since < t {
		return c.partners
	}
	return c.partners[:sort.Search(len(c.partners), func(i int) bool { return c.partners[i].since >= t })]
}

func (l *Ledger) partnersBefore(v graph.NodeID, t graph.Time) []partner {
	return l.circles.Get(int(v)).partnersBefore(t)
}

// neighbours returns a new list of a node's partners and strangers.
func (l *Ledger) neighbours(v graph.NodeID) []graph.NodeID {
	c := l.circles.Get(int(v))
	nodes := slices.Grow(slices.Clone(c.strangers), len(c.partners))
	for _, p := range c.partners {
		nodes = append(nodes, p.node)
	}
	return nodes
}

func (l *Ledger) eachEnd(p graph.Pair, change func(c *circle, other graph.NodeID)) {
	if change(l.circles.Change(int(p.Src)), p.Dst); p.Src != p.Dst {
		change(l.circles.Change(int(p.Dst)), p.Src)
	}
	l.index.Pages.Grow(partnerBytes)
}

func (l *Ledger) introduce(p graph.Pair) {
	l.eachEnd(p, func(c *circle, other graph.NodeID) { c.strangers = append(c.strangers, other) })
}

func (l *Ledger) establish(p graph.Pair, since graph.Time) {
	l.eachEnd(p, func(c *circle, other graph.NodeID) {
		// Strangers that stay are the oldest, so the search starts from the newest.
		for i, stranger := range slices.Backward(c.strangers) {
			if stranger == other {
				c.strangers = slices.Delete(c.strangers, i, i+1)
				break
			}
		}
		c.partners = slices.Insert(c.partners, len(c.partnersBefore(since+1)), partner{other, since})
	})
}

func (l *Ledger) estrange(p graph.Pair) {
	l.eachEnd(p, func(c *circle, other graph.NodeID) {
		c.partners, c.strangers = slices.DeleteFunc(c.partners, func(p partner) bool { return p.node == other }), append(c.strangers, other)
	})
}
