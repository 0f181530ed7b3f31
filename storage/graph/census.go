package graph

import "sort"

// census records when each node first took each role, and which types link.
type census struct {
	roles            []roles
	sources, targets []debut
	kinds            map[[2]Kind]Time
	portraits        map[string]*Portrait
	// mixed is when some node had first been both a source and a target.
	mixed Time
	clock Time
}

type roles struct{ source, target Time }

// debut carries the stream's clock, not the event's time, to keep the lists sorted.
type debut struct {
	node  NodeID
	clock Time
}

func newCensus() census {
	return census{kinds: map[[2]Kind]Time{}, portraits: map[string]*Portrait{}, mixed: Never, clock: MinTime}
}

func (c *census) count(p Pair, t Time, names *Names) {
	for len(c.roles) <= int(max(p.Src, p.Dst)) {
		c.roles = append(c.roles, roles{Never, Never})
	}
	c.clock = max(c.clock, t)
	src, dst := &c.roles[p.Src], &c.roles[p.Dst]
	if src.source == Never {
		c.sources = append(c.sources, debut{p.Src, c.clock})
	}
	if dst.target == Never {
		c.targets = append(c.targets, debut{p.Dst, c.clock})
	}
	src.source, dst.target = min(src.source, t), min(dst.target, t)
	c.mixed = min(c.mixed, max(src.source, src.target), max(dst.source, dst.target))
	kinds := [2]Kind{names.Kind(p.Src), names.Kind(p.Dst)}
	if first, seen := c.kinds[kinds]; !seen || t < first {
		c.kinds[kinds] = t
	}
}

func (c *census) rolesOf(v NodeID) roles {
	if int(v) >= len(c.roles) {
		return roles{Never, Never}
	}
	return c.roles[v]
}

// Population is the nodes that had taken one role by some time.
type Population struct{ debuts []debut }

func populationBefore(debuts []debut, t Time) Population {
	return Population{debuts[:sort.Search(len(debuts), func(i int) bool { return debuts[i].clock >= t })]}
}

// Len returns the number of nodes.
func (p Population) Len() int { return len(p.debuts) }

// At returns the node that was the i-th to take the role.
func (p Population) At(i int) NodeID { return p.debuts[i].node }

// Sources returns the nodes that had been a source before t.
func (v View) Sources(t Time) Population { return populationBefore(v.census.sources, t) }

// Targets returns the nodes that had been a destination before t.
func (v View) Targets(t Time) Population { return populationBefore(v.census.targets, t) }

// WasSource reports whether the node had been a source before t.
func (v View) WasSource(n NodeID, t Time) bool { return v.census.rolesOf(n).source < t }

// WasTarget reports whether the node had been a destination before t.
func (v View) WasTarget(n NodeID, t Time) bool { return v.census.rolesOf(n).target < t }

// Knows reports whether the node had any event before t.
func (v View) Knows(n NodeID, t Time) bool { return v.WasSource(n, t) || v.WasTarget(n, t) }

// TwoSided reports whether, before t, no node had been both a source and a destination.
func (v View) TwoSided(t Time) bool { return v.census.mixed >= t }

// MayLink reports whether a link between two nodes, known before t, would be of
// a sort that the stream had shown by then: by their types, and by their sides
// if it has two. A node never links to itself.
func (v View) MayLink(p Pair, t Time) bool {
	if p.Src == p.Dst || !v.Knows(p.Src, t) || !v.Knows(p.Dst, t) {
		return false
	}
	if v.TwoSided(t) && (!v.WasSource(p.Src, t) || !v.WasTarget(p.Dst, t)) {
		return false
	}
	if len(v.census.kinds) == 1 {
		return true
	}
	names := &v.index.Names
	first, seen := v.census.kinds[[2]Kind{names.Kind(p.Src), names.Kind(p.Dst)}]
	return seen && first < t
}

// Clock returns the time of the newest event, or MinTime.
func (v View) Clock() Time { return v.census.clock }

// Tick moves the clock on to t, unless it is past that.
func (v View) Tick(t Time) { v.census.clock = max(v.census.clock, t) }

// Nodes returns the number of nodes; their ids are all below it.
func (v View) Nodes() int { return len(v.census.roles) }
